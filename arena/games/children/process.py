"""The children that serve games: a few for each program, each with many episodes."""

import atexit
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, cast
from weakref import WeakSet

from arena.errors import GameFailed, MissingExtra
from arena.games.arrays import Json
from arena.games.children.programs import Program
from arena.games.children.serve import PROTOCOL
from arena.games.speech import tidy_speech
from arena.settings import Settings

CALLS_PER_REQUEST = 64
MOST_CHILDREN = 4
"""For one program in one process. Another is started only while all are busy."""
IDLE_SECONDS = 300
WATCH_SECONDS = 0.25
LONGEST_COMPLAINT = 400

Call = Sequence[Any]
"""An episode's number or None, a method, and its arguments."""

logger = logging.getLogger(__name__)


class ChildLost(GameFailed):
    """It died, hung or lost its place in the protocol, and its episodes went with it."""


class Child:
    """Any thread may call it, and they take turns."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.users: WeakSet[object] = WeakSet()
        """It is not stopped for being idle while any of these lives."""
        self.ended: deque[int] = deque()
        """Episodes to forget. A finaliser adds to it, so it needs no lock."""
        self.lock = threading.Lock()
        self._seconds = Settings.from_environment().game_seconds
        self._due: float | None = None
        self._used, self._greeted = time.monotonic(), False
        self._stopped, self._cause = threading.Event(), ""
        self._printed = b""
        pipe = subprocess.PIPE
        try:
            self._folder = tempfile.TemporaryDirectory(".arena-game", ignore_cleanup_errors=True)
            self._process = subprocess.Popen(
                program.command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self._folder.name,
                env=dict(program.variables),
                start_new_session=True,
            )
        except OSError as error:
            raise GameFailed(
                f"{program.title} could not be started: {error.strerror}. {program.remedy}"
            ) from None
        self._collector = threading.Thread(target=self._collect_output, daemon=True)
        self._collector.start()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._stopped.is_set() and self._process.poll() is None

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """A result for each. Whatever goes wrong raises `GameFailed`."""
        results = []
        for first in range(0, len(calls), CALLS_PER_REQUEST):
            with self.lock:
                results += self._request(calls[first : first + CALLS_PER_REQUEST])
        return results

    def stop(self, cause: str = "was stopped") -> None:
        self._cause = self._cause or cause
        self._stopped.set()
        if self._process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._folder.cleanup()

    def _request(self, calls: Sequence[Call]) -> list[Any]:
        title = self.program.title
        if not self._greeted:
            greeting = self._exchange(None)
            if missing := greeting.get("missing"):
                self.stop()
                raise MissingExtra(
                    f"{title} needs {_brief(missing)}, which is not installed. "
                    f"{self.program.remedy}"
                )
            if greeting.get("protocol") != PROTOCOL:
                raise self._lost(f"does not speak protocol {PROTOCOL}")
            self._greeted = True
        ended = [self.ended.popleft() for _ in range(len(self.ended))]
        reply = self._exchange({"calls": calls, "ended": ended})
        if "error" in reply:
            logger.debug("%s printed: %s", title, self._printed.decode(errors="replace"))
            raise GameFailed(f"{title} failed, and no agent is to blame: {_brief(reply['error'])}.")
        results = reply.get("results")
        if not isinstance(results, list) or len(results) != len(calls):
            raise self._lost("did not answer what was asked")
        return results

    def _exchange(self, request: Json | None) -> Json:
        self._due = time.monotonic() + self._seconds
        try:
            if request:
                stdin = cast(IO[bytes], self._process.stdin)
                stdin.write(json.dumps(request).encode() + b"\n")
                stdin.flush()
            line = cast(IO[bytes], self._process.stdout).readline()
        except (OSError, ValueError):
            line = b""
        except BaseException:
            # Its answer would be taken for that of the next request.
            self.stop()
            raise
        finally:
            self._due, self._used = None, time.monotonic()
        with suppress(ValueError):
            if isinstance(reply := json.loads(line), dict):
                return reply
        if line.endswith(b"\n"):
            raise self._lost("wrote a line that is no reply")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        raise self._lost(f"ended with status {self._process.returncode}")

    def _lost(self, cause: str) -> ChildLost:
        self.stop(cause)
        self._collector.join(1)
        last_line = self._printed.decode(errors="replace").strip().rpartition("\n")[2]
        words = f" Its last words were: {_brief(last_line)}." if last_line else ""
        return ChildLost(
            f"The process of {self.program.title} {self._cause}, and no agent is to blame.{words}"
        )

    def _watch(self) -> None:
        while not self._stopped.wait(WATCH_SECONDS):
            now, due = time.monotonic(), self._due
            if due is None and self._process.poll() is not None:
                self.stop(f"ended with status {self._process.returncode}")
            elif due is not None and now > due:
                self.stop(f"gave no answer within {self._seconds:g} s (ARENA_GAME_SECONDS)")
            elif due is None and now - self._used > IDLE_SECONDS and not self.users:
                self.stop()
        with self.lock:
            for pipe in (self._process.stdin, self._process.stdout):
                with suppress(OSError):
                    cast(IO[bytes], pipe).close()

    def _collect_output(self) -> None:
        with cast(IO[bytes], self._process.stderr) as pipe:
            while data := os.read(pipe.fileno(), 2**16):
                self._printed = (self._printed + data)[-(2**13) :]


_lock = threading.Lock()
_children: dict[tuple[int, Program], list[Child]] = {}
"""By process too, since a fork must not share its parent's pipes."""


def child_of(program: Program) -> Child:
    with _lock:
        known = _children.setdefault((os.getpid(), program), [])
        known[:] = [child for child in known if child.alive]
        free = [child for child in known if not child.lock.locked()]
        if not free and len(known) < MOST_CHILDREN:
            known.append(Child(program))
            return known[-1]
        return min(free or known, key=lambda child: len(child.users))


def ask(program: Program, function: str, *arguments: Any) -> Any:
    """Calls one of the driver's own functions, which belong to no episode."""
    with suppress(ChildLost):
        return child_of(program).call([[None, function, *arguments]])[0]
    return child_of(program).call([[None, function, *arguments]])[0]


@atexit.register
def stop_children() -> None:
    for (pid, _), children in list(_children.items()):
        for child in children if pid == os.getpid() else ():
            child.stop()


def _brief(text: object) -> str:
    return tidy_speech(str(text), LONGEST_COMPLAINT).rstrip(".")
