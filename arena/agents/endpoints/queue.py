"""Limits the calls in flight to each endpoint, across all the agents of this process."""

import heapq
import itertools
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from arena.errors import AgentUnavailable, PromptRefused

T = TypeVar("T")
WIDENING = 0.25
"""How many more calls may be in flight after each answer, once they have been cut down."""

_lock = threading.Lock()
_arrivals = itertools.count()


@dataclass(order=True)
class Task(Generic[T]):
    ticket: int
    step: Callable[[], T | None] = field(compare=False)
    """Makes one call. None puts the task back in the queue."""
    future: Future[T] = field(default_factory=Future, compare=False)
    arrival: int = field(default_factory=_arrivals.__next__)


class Lane:
    """One agent's decisions in one shard. They fail together, and the next shard starts afresh.

    The lowest ticket goes first, so that blocks finish in order and an outage voids few of them.
    """

    def __init__(self, endpoint: Hashable, limit: int) -> None:
        self._endpoint_name, self._limit = endpoint, limit
        self._window = float(limit)
        self._waiting: list[Task[Any]] = []
        self._failure: Exception | None = None
        self._slowed_at = 0.0
        self.answered_at = 0.0
        self.stopped = threading.Event()

    def submit(self, tasks: Iterable[Task[Any]]) -> None:
        with _lock:
            for task in tasks:
                heapq.heappush(self._waiting, task)
            if self._failure is None and self._waiting:
                _endpoints.setdefault(self._endpoint_name, _Endpoint()).admit(self)
        if self._failure:
            self.fail(self._failure)

    def fail(self, failure: Exception) -> None:
        """Calls in flight still deliver their answers, since those are paid for."""
        with _lock:
            self._failure = self._failure or failure
            abandoned, self._waiting = self._waiting, []
        self.stopped.set()
        for task in abandoned:
            if _claim(task):
                task.future.set_exception(self._failure)

    def slow_down(self, started: float) -> None:
        """The call that began then found the endpoint swamped, so halve the calls in flight.

        As in TCP, calls that were in flight together count once.
        """
        with _lock:
            if started > self._slowed_at:
                self._window, self._slowed_at = max(self._window / 2, 1), time.monotonic()

    def _run(self, task: Task[Any]) -> None:
        if not _claim(task):
            return
        try:
            result = task.step()
        except PromptRefused as refusal:
            task.future.set_exception(refusal)
            return
        except Exception as failure:
            self.fail(failure)
            task.future.set_exception(self._failure)
            return
        if result is None:
            self.submit([task])
            return
        with _lock:
            self._window = min(self._window + WIDENING, self._limit)
            self.answered_at = time.monotonic()
        task.future.set_result(result)


class Lanes:
    """An agent's lanes: one for each shard that it is playing."""

    def __init__(self, endpoint: Hashable, limit: int) -> None:
        self._endpoint_name, self._limit = endpoint, limit
        self._open: weakref.WeakSet[Lane] = weakref.WeakSet()

    def of(self, memory: dict[str, Any]) -> Lane:
        if "lane" not in memory:
            memory["lane"] = Lane(self._endpoint_name, self._limit)
            with _lock:
                self._open.add(memory["lane"])
        lane: Lane = memory["lane"]
        return lane

    def close(self) -> None:
        with _lock:
            lanes = list(self._open)
        for lane in lanes:
            lane.fail(AgentUnavailable("The agent was closed before it had answered."))


class _Endpoint:
    """Lanes take turns. Each starts a call only while fewer than its limit are in flight."""

    def __init__(self) -> None:
        self._lanes: deque[Lane] = deque()
        self._in_flight = 0

    def admit(self, lane: Lane) -> None:
        if lane not in self._lanes:
            self._lanes.append(lane)
        self._start_calls()

    def _start_calls(self) -> None:
        self._lanes = deque(lane for lane in self._lanes if lane._waiting)
        while lane := next((x for x in self._lanes if self._in_flight < int(x._window)), None):
            task = heapq.heappop(lane._waiting)
            self._lanes.remove(lane)
            if lane._waiting:
                self._lanes.append(lane)
            self._in_flight += 1
            # An executor's threads are joined at exit, which would hold up Ctrl-C.
            threading.Thread(target=self._call, args=(lane, task), daemon=True).start()

    def _call(self, lane: Lane, task: Task[Any]) -> None:
        try:
            lane._run(task)
        finally:
            with _lock:
                self._in_flight -= 1
                self._start_calls()


_endpoints: dict[Hashable, _Endpoint] = {}


def _claim(task: Task[Any]) -> bool:
    """False if it was cancelled before its first call."""
    return task.future.running() or task.future.set_running_or_notify_cancel()
