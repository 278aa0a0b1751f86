"""The test's own arena on a real port, for clients. Its jobs run whenever a client waits."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from tests.support.arenas import ADMIN_TOKEN
from tests.support.programs import wait_for


@contextmanager
def listening(app):
    """Yields the address of this ASGI application."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, lifespan="off", loop="asyncio")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: server.started, "the server")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving(site, monkeypatch):
    """Points ARENA_URL and ARENA_TOKEN at a `LocalArena`."""
    with listening(site.client.app) as url:
        monkeypatch.setenv("ARENA_URL", url)
        monkeypatch.setenv("ARENA_TOKEN", ADMIN_TOKEN)
        monkeypatch.setattr("arena.client.client.sleep", lambda seconds: site.work())
        monkeypatch.setattr("arena.client.connection.sleep", lambda seconds: None)
        yield url
