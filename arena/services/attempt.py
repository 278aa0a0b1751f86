"""What a job's handler is given, and what it hands back."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from arena.errors import StoreUnavailable
from arena.preemption import Control
from arena.services.site import Site
from arena.store import jobs
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.jobs import Lease

Result = TypeVar("Result")
Commit = Callable[[Transaction], object]
"""Writes a job's result. It runs in the transaction that finishes the job, or not at all."""

STOP_CHECK_SECONDS = 0.1


class Abandoned(BaseException):
    """The lease is lost, the worker is stopping, or the job's work is out of date."""


class Attempt(Control):
    """Its clock counts the seconds that it has worked."""

    def __init__(self, site: Site, lease: Lease, stop: threading.Event | None = None) -> None:
        self.site, self.lease, self.stop = site, lease, stop or threading.Event()
        self.may_run = threading.Event()
        self.may_run.set()
        self.paused_since = now()
        self.checked = self._charged = 0.0
        # The seconds before its last pause, and when that ended; None during a pause.
        self._time: tuple[float, float | None] = (0.0, time.monotonic())

    def clock(self) -> float:
        before, resumed = self._time
        return before if resumed is None else before + time.monotonic() - resumed

    @property
    def uncharged(self) -> float:
        return self.clock() - self._charged

    def pause(self) -> None:
        """It takes effect at the next `check`, and lasts until `may_run` is set."""
        self.paused_since = now()
        self.may_run.clear()

    def check(self) -> None:
        """Call it often. A job that has not for ARENA_STALL_SECONDS is taken to hang."""
        self.checked = self.clock()
        if not self.may_run.is_set():
            self._set_running(False)
            while not self.may_run.wait(STOP_CHECK_SECONDS) and not self.stop.is_set():
                pass
            self._set_running(True)
        if self.stop.is_set():
            raise Abandoned

    def renew(self) -> None:
        """Keeps the lease, and charges for the time so far. A lost lease stops the attempt."""
        with self.site.database.writing() as db:
            if job := jobs.hold(db, self.lease):
                self._charged, job.paused = self.clock(), self._time[1] is None
                idle = self._charged - self.checked
                jobs.renew(db, job, seconds=self.site.settings.lease_seconds, idle=idle)
                jobs.charge_for(db, job, self._charged)
            else:
                self.stop.set()

    def persist(self, work: Callable[[Transaction], Result]) -> Result:
        """For writes along the way, such as progress: they too need the lease.

        It sits out an outage of the database, and may then repeat what was committed.
        """

        def fenced(db: Transaction) -> Result:
            if jobs.hold(db, self.lease) is None:
                raise Abandoned
            return work(db)

        return self.site.database.persist(fenced, unless=self.stop)

    def _set_running(self, running: bool) -> None:
        self._time = (self.clock(), time.monotonic() if running else None)
        with suppress(StoreUnavailable):
            self.renew()


def nothing(db: Transaction) -> None:
    """The result of a job that found nothing to do."""
