"""Limits on how often, and how many at once. Each server process counts for itself."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from arena.errors import TooMany

MOST_KEYS = 100_000
PATIENCE_SECONDS = 5


class Throttle:
    """A token bucket for each key: `most` at once, and as many again every `seconds`."""

    def __init__(self, most: int, seconds: float, refusal: str) -> None:
        self._most, self._interval, self._refusal = most, seconds / most, refusal
        self._used: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, key: Hashable) -> None:
        with self._lock:
            moment = time.monotonic()
            used, then = self._used.pop(key, (0.0, moment))
            used = max(used - (moment - then) / self._interval, 0.0)
            wait = (used + 1 - self._most) * self._interval
            self._used[key] = (used if wait > 0 else used + 1, moment)
            if len(self._used) > MOST_KEYS:
                self._used.popitem(last=False)
        if wait > 0:
            raise TooMany(f"{self._refusal} Try again in {math.ceil(wait)} s.", wait)

    def give_back(self, key: Hashable) -> None:
        with self._lock:
            if key in self._used:
                used, then = self._used[key]
                self._used[key] = (used - 1, then)


class ConcurrencyLimit:
    """For slow work in a request, which must leave threads and memory for the others."""

    def __init__(self, most: int, refusal: str) -> None:
        self._free, self._refusal = threading.BoundedSemaphore(most), refusal

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free.acquire(timeout=PATIENCE_SECONDS):
            raise TooMany(f"{self._refusal} Try again in a moment.", PATIENCE_SECONDS)
        try:
            yield
        finally:
            self._free.release()
