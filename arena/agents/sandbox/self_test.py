"""The service of a child that tries what confinement must forbid, on its parent's own canary."""

import os
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

from arena.agents.sandbox.wire import Message


class Service:
    def try_out(self, request: Message) -> Iterator[Message]:
        upload, canary = Path(request.body["upload"]), Path(request.body["canary"])
        forbidden: dict[str, Callable[[], object]] = {
            "read a file outside its folder": canary.read_bytes,
            "change its own files": lambda: upload.write_bytes(b""),
            "open a socket": lambda: socket.socket().close(),
            "open a Unix socket": lambda: socket.socket(socket.AF_UNIX).close(),
            "start a process": lambda: os.fork() or os._exit(0),
        }
        upload.read_bytes()
        could = [name for name, attempt in forbidden.items() if _succeeds(attempt)]
        yield Message({"could": could})


def _succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True
