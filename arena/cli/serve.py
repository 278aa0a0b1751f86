"""The commands that run until they are stopped: the server, a worker and the scheduler."""

import socket
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.terminal import say
from arena.errors import BadInput
from arena.machine import raise_file_limit, short_of_files

if TYPE_CHECKING:
    from arena.services.site import Site

# Open event streams would otherwise hold a shutdown up for ever.
SHUTDOWN_SECONDS = 2
CROWDED_PAUSE_SECONDS = 0.001


def serve(
    demo: Annotated[
        bool, typer.Option("--demo", help="Enter house and example agents, and play them.")
    ] = False,
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Local worker processes. By default one a core, up to 8."),
    ] = None,
) -> None:
    """Run the web arena: pages, API, workers and the scheduler."""
    import uvicorn

    from arena.agents.sandbox.memory import sharing_memory
    from arena.api.app import create_app
    from arena.services.demo import enter_demo
    from arena.workers import pool
    from arena.workers.dispatcher import dispatching
    from arena.workers.lifecycle import stop_on_signals
    from arena.workers.scheduler import scheduling

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.hub.close()
            await super().shutdown(sockets)

    site = open_site()
    settings, listener = site.settings, _listen(host, port)
    processes = pool.default_processes() if workers is None else workers
    shares = pool.share_out(pool.default_queues(), processes) if processes else []
    # Uvicorn raises its signal again once it has stopped, which must not cut the rest short.
    stopping = stop_on_signals()
    with (
        sharing_memory(),
        dispatching(site),
        pool.working(site, shares),
        scheduling(site, "server"),
    ):
        if demo:
            enter_demo(site)
        config = uvicorn.Config(
            app := create_app(site),
            loop="asyncio",  # uvloop, which some extras bring, would pass over `_Listener.accept`.
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        address = _address(listener)
        say(f"Arena is at {address}, with its data in {settings.data_dir}.")
        if settings.admin_token is None:
            say(f"Sign in: {address}/sign-in?token={site.vault.admin_token}")
            say("That token also works for the API, as `Authorization: Bearer TOKEN`.")
        if not stopping.is_set():
            Server(config).run([listener])


def open_site() -> "Site":
    """The arena that the environment describes, with this process set up for a long run."""
    from arena.logs import configure_logs
    from arena.services.site import Site
    from arena.settings import Settings

    settings = Settings.from_environment()
    configure_logs(settings.log_format, settings.log_level)
    raise_file_limit()
    return Site.open(settings)


class _Listener(socket.socket):
    """Leaves a burst of connections in the queue, where it would take the database's files."""

    def accept(self) -> tuple[socket.socket, Any]:
        if short_of_files():
            time.sleep(CROWDED_PAUSE_SECONDS)  # The event loop asks again at once.
            raise BlockingIOError
        return super().accept()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    # Connections inherit it. asyncio does not set it for a socket made this way, and each answer
    # would then wait 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return _Listener(fileno=listener.detach())


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def worker(
    queues: Annotated[
        str | None,
        typer.Option(help="Of cpu, gpu and llm. By default cpu and llm, and gpu if there is one."),
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(min=1, help="Processes for the cpu queue. By default one a core, up to 8."),
    ] = None,
    device: Annotated[int, typer.Option(min=0, help="Which GPU the gpu queue owns.")] = 0,
) -> None:
    """Run jobs: from Celery if ARENA_BROKER_URL is set, or else straight from the database."""
    from arena.agents.sandbox.memory import sharing_memory
    from arena.store.jobs import QUEUES
    from arena.workers import pool
    from arena.workers.dispatcher import dispatching
    from arena.workers.lifecycle import stop_on_signals

    named = pool.default_queues() if queues is None else [q.strip() for q in queues.split(",")]
    if unknown := [name for name in named if name not in QUEUES]:
        raise BadInput(f"There is no queue {unknown[0]!r}. Choose from {', '.join(QUEUES)}.")
    shares = pool.share_out(named, processes or pool.default_processes())
    site, stopping = open_site(), stop_on_signals()
    with (
        sharing_memory(),
        dispatching(site) as dispatcher,
        pool.working(site, shares, device=device),
    ):
        source = "Celery" if dispatcher else "the database"
        say(f"Taking jobs from {source}: {'; '.join(' and '.join(each) for each in shares)}.")
        stopping.wait()


def scheduler() -> None:
    """Start due tournaments, and recover lost jobs. Any number may run at once."""
    from arena.workers.dispatcher import dispatching
    from arena.workers.lifecycle import stop_on_signals
    from arena.workers.scheduler import scheduling

    site, stopping = open_site(), stop_on_signals()
    with dispatching(site), scheduling(site, "scheduler"):
        say("The scheduler is running.")
        stopping.wait()
