"""What every worker does, however its jobs reach it: run them, report, and stop well."""

import importlib
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import suppress

from arena.errors import StoreUnavailable
from arena.services import jobs, workers
from arena.services.agents.running import unload_idle
from arena.services.attempt import Attempt
from arena.services.site import Site
from arena.store.jobs import Lease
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


class Worker(ABC):
    """It computes one job at a time. Serving only `llm`, where jobs mostly wait, it takes many."""

    def __init__(self, site: Site, queues: Collection[str], stopping: threading.Event) -> None:
        self.site, self.queues, self.stopping = site, queues, stopping
        self.name = workers.process_name()
        self.places = site.settings.llm_threads if set(queues) == {"llm"} else 1
        self._running: set[Attempt] = set()
        self._changed = threading.Condition()
        self._busy_at = time.monotonic()

    @abstractmethod
    def fetch(self) -> None:
        """Claim jobs and `start` them, each after `wait_for_room`, until `stopping` is set."""

    def run(self) -> None:
        """Until `stopping` is set, as it also is when a job hangs."""
        threading.Thread(target=self._report, name="report", daemon=True).start()
        fetcher = threading.Thread(target=self.fetch, name="fetch", daemon=True)
        fetcher.start()
        cold = self.site.settings.preload and set(self.queues) != {"llm"}
        while not self.stopping.wait(WATCH_SECONDS):
            running = self._attempts()
            if not fetcher.is_alive() or [attempt for attempt in running if fail_if_hung(attempt)]:
                self.stopping.set()
            idle = not running and time.monotonic() - self._busy_at > IDLE_BEFORE_PRELOAD_SECONDS
            if cold and idle:
                # Paid now, and not by the first upload.
                cold = False
                importlib.import_module("torch")
        self._wind_up()

    def wait_for_room(self) -> bool:
        """False if the worker is stopping."""
        with self._changed:
            while len(self._running) >= self.places and not self.stopping.is_set():
                self._changed.wait(WATCH_SECONDS)
        return not self.stopping.is_set()

    def start(self, lease: Lease) -> None:
        attempt = Attempt(self.site, lease)
        with self._changed:
            self._running.add(attempt)
        start_thread(self._work, attempt)

    def _work(self, attempt: Attempt) -> None:
        suspect = self.places > 1 and attempt.lease.failures >= SUSPECT_FAILURES
        try:
            (run_isolated if suspect else run_attempt)(attempt)
        finally:
            with self._changed:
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
            self.stopping.wait(1.0 if guard.failing else workers.REPORT_SECONDS)

    def _wind_up(self) -> None:
        """Jobs may finish for a while. The rest are handed back, and lose no attempt."""
        with self._changed:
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
    def fetch(self) -> None:
        guard, pause = LoopGuard("Taking jobs"), SHORTEST_POLL_SECONDS
        while self.wait_for_room():
            lease = None
            with guard:
                lease = jobs.claim_job(self.site, queues=self.queues, worker=self.name)
            if lease:
                pause = SHORTEST_POLL_SECONDS
                self.start(lease)
            else:
                self.stopping.wait(OUTAGE_POLL_SECONDS if guard.failing else pause)
                pause = min(1.5 * pause, LONGEST_POLL_SECONDS)
