"""What every worker does, however its jobs reach it: run them, report, and stop well."""

import importlib
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress

from arena.errors import StoreUnavailable
from arena.services import jobs, turns, workers
from arena.services.agents.running import unload_idle
from arena.services.attempt import Attempt
from arena.services.site import Site
from arena.store.jobs import Line
from arena.workers.loop_guard import LoopGuard
from arena.workers.runner import (
    SUSPECT_FAILURES,
    fail_if_hung,
    run_attempt,
    run_isolated,
    start_thread,
)

WATCH_SECONDS = 0.25
HAND_BACK_SECONDS = 2.0
IDLE_BEFORE_PRELOAD_SECONDS = 0.5
SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.005, 0.1
OUTAGE_POLL_SECONDS = 1.0
# However long the queue is, looking at it takes a busy worker a fiftieth of its time at most.
WORK_PER_LOOK = 50
CANCEL_SECONDS = 5.0

log = logging.getLogger(__name__)


class Worker(ABC):
    """Its jobs compute in turns, each in a thread. Those that wait for endpoints need no turn."""

    def __init__(self, site: Site, queues: Collection[str], stopping: threading.Event) -> None:
        self.site, self.queues, self.stopping = site, queues, stopping
        self.name = workers.process_name()
        self._running: set[Attempt] = set()
        self._turn: tuple[Attempt, float] | None = None
        """Whose it is, and that attempt's clock when it began."""
        self._changed, self._ended = threading.Condition(), threading.Event()
        self._busy_at = time.monotonic()

    @abstractmethod
    def sleep(self, idle_seconds: float) -> None:
        """Until there may be a job, or `stopping` is set."""

    def run(self) -> None:
        """Until `stopping` is set, as it also is when a job hangs."""
        threading.Thread(target=self._report, name="report", daemon=True).start()
        fetcher = threading.Thread(target=self._fetch, name="fetch", daemon=True)
        fetcher.start()
        cold = self.site.settings.preload and set(self.queues) != {"llm"}
        wanted_at = time.monotonic()
        while not self.stopping.wait(WATCH_SECONDS):
            running = self._attempts()
            if not fetcher.is_alive() or [attempt for attempt in running if fail_if_hung(attempt)]:
                self.stopping.set()
            if not running or not all(attempt.stop.is_set() for attempt in running):
                wanted_at = time.monotonic()
            elif time.monotonic() - wanted_at > CANCEL_SECONDS:
                log.warning("A cancelled job does not stop, so its worker does.")
                self.stopping.set()
            idle = not running and time.monotonic() - self._busy_at > IDLE_BEFORE_PRELOAD_SECONDS
            if cold and idle:
                # Paid now, and not by the first upload.
                cold = False
                importlib.import_module("torch")
        self._wind_up()

    def _fetch(self) -> None:
        guard = LoopGuard("Taking jobs")
        while not self.stopping.is_set():
            self._ended.clear()
            turned, started = False, time.thread_time()
            with guard:
                turned = self._take_turn()
            if guard.failing:
                self.stopping.wait(OUTAGE_POLL_SECONDS)
            elif turned and self._turn is None:
                continue
            elif self._attempts() or self._ended.is_set():
                looked = time.thread_time() - started
                self._ended.wait(max(LONGEST_POLL_SECONDS, WORK_PER_LOOK * looked * (not turned)))
            else:
                self.sleep(time.monotonic() - self._busy_at)

    def _take_turn(self) -> bool:
        """Whether a job was started or resumed."""
        held = [attempt for attempt in self._attempts() if not attempt.stop.is_set()]
        if self._turn and self._turn[0] not in held:
            self._turn = None
        turn = self._turn and turns.Turn(self._turn[0], self._turn[0].clock() - self._turn[1])
        for choice in turns.next_turns(self.site, self.queues, held, turn):
            if self.stopping.is_set():
                break
            if attempt := self._start(choice) if isinstance(choice, Line) else choice:
                if attempt.lease.share.queue != "llm":
                    if turn:
                        turn.attempt.pause()
                    self._turn = attempt, attempt.clock()
                    attempt.may_run.set()
                return True
        return False

    def _start(self, line: Line) -> Attempt | None:
        if (lease := turns.claim_from(self.site, line, self.name)) is None:
            return None
        attempt = Attempt(self.site, lease)
        with self._changed:
            self._running.add(attempt)
        start_thread(self._work, attempt)
        return attempt

    def _work(self, attempt: Attempt) -> None:
        try:
            (run_isolated if attempt.lease.failures >= SUSPECT_FAILURES else run_attempt)(attempt)
        finally:
            with self._changed:
                self._ended.set()
                self._running.remove(attempt)
                self._busy_at = time.monotonic()
                self._changed.notify_all()

    def _attempts(self) -> list[Attempt]:
        with self._changed:
            return list(self._running)

    def _report(self) -> None:
        guard, terms = LoopGuard("Reporting"), workers.shared_terms(self.site, "worker")
        while not self.stopping.is_set():
            with guard, self.site.database.writing() as db:
                workers.report_alive(db, self.name, self.queues, terms=terms)
            with LoopGuard("Unloading agents"):
                unload_idle()
            self.stopping.wait(1.0 if guard.failing else workers.REPORT_SECONDS)

    def _wind_up(self) -> None:
        """Jobs may finish for a while. The rest are handed back, and lose no attempt."""
        with self._changed:
            for attempt in self._running:
                attempt.may_run.set()
            self._changed.wait_for(
                lambda: all(attempt.stop.is_set() for attempt in self._running),
                self.site.settings.stop_seconds,
            )
            for attempt in self._running:
                attempt.stop.set()
            self._changed.wait_for(lambda: not self._running, HAND_BACK_SECONDS)
        with suppress(StoreUnavailable), self.site.database.writing() as db:
            jobs.hand_back_all(db, self.name)
            workers.forget_workers(db, [self.name])
        unload_idle(keep=0)


class LocalWorker(Worker):
    def sleep(self, idle_seconds: float) -> None:
        self.stopping.wait(min(max(idle_seconds / 2, SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS))
