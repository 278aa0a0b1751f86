"""How a process is started by another, and how it learns that it should end."""

import faulthandler
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from arena.errors import ArenaError, StoreUnavailable
from arena.logs import configure_logs
from arena.services.site import Site
from arena.settings import Settings

log = logging.getLogger(__name__)

WIND_UP_SECONDS = 10.0
SHORTEST_FREEZE_SECONDS = 120.0


def start_child(
    module: str, *arguments: str, environment: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """The child ends when `let_go` is called, or when this process does, even by `kill -9`."""
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)


def let_go(child: subprocess.Popen[bytes]) -> None:
    if child.stdin:
        child.stdin.close()


def describe_end(status: int) -> str:
    """Completes "Its worker ..."."""
    if status >= 0:
        return f"died with status {status}" if status else "stopped"
    try:
        name = signal.Signals(-status).name
    except ValueError:
        name = f"signal {-status}"
    return f"died of {name}" + (", perhaps for lack of memory," if name == "SIGKILL" else "")


def stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the signal may interrupt one that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping


def stop_with_parent(*, seconds_to_stop: float, longest_freeze: float) -> threading.Event:
    """For a child. It is ended by force if it is slow to stop, or if native code never returns."""
    stopping = stop_on_signals()
    # On Windows, a read that waits on standard input hangs the loading of NumPy's libraries.
    from_parent = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def watch_parent() -> None:
        os.read(from_parent, 1)
        stopping.set()

    def watch_self() -> None:
        # This timer needs no interpreter lock, so it fires when no thread can run to reset it.
        while not stopping.wait(longest_freeze / 10):
            faulthandler.dump_traceback_later(longest_freeze, exit=True)
        faulthandler.dump_traceback_later(seconds_to_stop, exit=True)

    faulthandler.enable()
    faulthandler.dump_traceback_later(longest_freeze, exit=True)
    for watch in (watch_parent, watch_self):
        threading.Thread(target=watch, name=watch.__name__, daemon=True).start()
    return stopping


def begin() -> tuple[Site, threading.Event]:
    """The arena, once its stores answer, and the event that says when to stop."""
    settings = Settings.from_environment()
    configure_logs(settings.log_format, settings.log_level)
    stopping = stop_with_parent(
        seconds_to_stop=settings.stop_seconds + WIND_UP_SECONDS,
        longest_freeze=max(4 * settings.lease_seconds, SHORTEST_FREEZE_SECONDS),
    )
    while not stopping.is_set():
        try:
            return Site.open(settings), stopping
        except StoreUnavailable as error:
            log.warning("%s", error)
            stopping.wait(2.0)
        except ArenaError as error:
            log.error("%s", error)
            sys.exit(2)
    sys.exit(0)
