"""What one seat has left of its time bank. Whatever does its thinking charges it here."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import psutil

from arena.agents.base import AgentFault
from arena.games.decisions import Fault


@dataclass
class Balance:
    whole: float
    left: float

    @property
    def reason(self) -> str:
        return f"It used up its {self.whole:g} s for the episode (set by time_bank=)."

    def charge(self, seconds: float) -> None:
        self.left = max(self.left - seconds, 0.0)

    def require_time(self) -> None:
        if not self.left:
            raise AgentFault(Fault.TIMEOUT, self.reason)


class Stopwatch:
    """Times a child's call, without the time in which other work had the processor."""

    def __init__(self, processes: Sequence[psutil.Process]) -> None:
        self._agent = processes[-1] if processes else None  # The others are bubblewrap's.
        self._waited, self._used = self._read()
        self._started = time.monotonic()

    def seconds(self, starved: float, most_stretch: float) -> float:
        """`starved` was sampled from outside, which misses the waits of a short call."""
        elapsed, (waited, used) = time.monotonic() - self._started, self._read()
        # A process that its own threads keep waiting is still using the processor.
        least = max(min(used - self._used, elapsed), elapsed / most_stretch)
        return max(elapsed - max(starved, waited - self._waited, 0), least)

    def _read(self) -> tuple[float, float]:
        waited = used = 0.0
        if self._agent:
            with suppress(OSError, psutil.Error):
                used = sum(self._agent.cpu_times()[:2])
                waited = (
                    int(Path(f"/proc/{self._agent.pid}/schedstat").read_text().split()[1]) / 1e9
                )
        return waited, used


_running: ContextVar[Balance | None] = ContextVar("balance", default=None)


def running_balance() -> Balance | None:
    return _running.get()


@contextmanager
def running(balance: Balance | None) -> Iterator[None]:
    token = _running.set(balance)
    try:
        yield
    finally:
        _running.reset(token)
