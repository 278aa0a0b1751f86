"""Finds the real programs that tests run against."""

import os
import shutil
import socket
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import pytest


def find_program(name):
    """A missing program skips the test; in CI, which installs them all, it fails it."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(
        name,
        path=os.pathsep.join([os.environ["PATH"], *map(str, debian), "/usr/sbin", "/usr/games"]),
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def _own_ports():
    """Below those that the system hands out, and apart from those of the other test processes.

    A port that the system chose could be given to a connection before its server has started.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 10
    ports = range(12_000 + 2_000 * worker, 14_000 + 2_000 * worker)
    return islice(cycle(ports), os.getpid() % 20 * 100, None)


_ports = _own_ports()


def free_port():
    for port in islice(_ports, 2_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")


def wait_for(condition, what="the condition", seconds=120):
    """The condition's first true value. The limit only stops a test that has gone wrong."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value
