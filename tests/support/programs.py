"""Finds the real programs that tests run against."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest


def find_program(name):
    """A missing program skips the test; in CI, which installs them all, it fails it."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(
        name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian), "/usr/sbin"])
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what="the condition", seconds=120):
    """The condition's first true value. The limit only stops a test that has gone wrong."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value
