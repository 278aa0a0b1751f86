"""How long work lets a worker pause or stop it. Outside a worker, nothing ever does."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SLICE_SECONDS = 0.25


class OutOfTime(BaseException):
    """Raised at a checkpoint after a `TimeLimit` has passed. It is no error of the work's."""

    def __init__(self, limit: "TimeLimit") -> None:
        self.limit = limit


class Control:
    """Whoever runs the work."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        """Once it is set, `check` raises."""

    def check(self) -> None:
        """Returns when the work may go on."""

    def clock(self) -> float:
        return time.monotonic()

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        token = _control.set(self)
        try:
            yield
        finally:
            _control.reset(token)


class TimeLimit(Control):
    """Ends the work that it is in charge of, once `clock` passes `due`."""

    def __init__(self, seconds: float) -> None:
        self._outer = current_control()
        self.stop, self.due = self._outer.stop, self.clock() + seconds

    def check(self) -> None:
        self._outer.check()
        if self.clock() > self.due:
            raise OutOfTime(self)

    def clock(self) -> float:
        return self._outer.clock()


class Unpaused(Control):
    """For work that others may be waiting for. It can still be stopped."""

    def __init__(self) -> None:
        self._outer = current_control()
        self.stop = self._outer.stop

    def check(self) -> None:
        if self.stop.is_set():
            self._outer.check()

    def clock(self) -> float:
        return self._outer.clock()


_NOBODY = Control()
_control: ContextVar[Control] = ContextVar("control", default=_NOBODY)


def current_control() -> Control:
    return _control.get()


def checkpoint() -> None:
    """Call it often, and never with a lock held: it waits while other work has its turn."""
    _control.get().check()


def clock() -> float:
    """Seconds that stand still while the work is paused."""
    return _control.get().clock()


class Slicer:
    """Cuts batches of independent rows so that a checkpoint comes a few times a second."""

    def __init__(self, first: int) -> None:
        self._rows = first

    def slices(self, count: int) -> Iterator[slice]:
        done = 0
        while done < count:
            checkpoint()
            size, started = min(self._rows, count - done), clock()
            yield slice(done, done + size)
            self._rows = max(int(size * SLICE_SECONDS / max(clock() - started, 1e-6)), 1)
            done += size
