"""The tick: recovers lost jobs, starts due tournaments and wakes matches. Many may run at once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from arena.errors import StoreUnavailable
from arena.services import housekeeping, jobs, workers
from arena.services.competitions.rounds import review_phases
from arena.services.ladders.leaders import measure_a_leader
from arena.services.matches.human import close_deserted
from arena.services.matches.stoppages import review_waiting
from arena.services.quotas import review_quotas
from arena.services.site import Site
from arena.services.tournaments.schedules import start_due_tournaments
from arena.store.columns import now
from arena.store.database import shared_clock
from arena.workers.loop_guard import LoopGuard

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0
STOP_SECONDS = 5.0
LEADERS_SECONDS = 15.0


class DatabaseContact:
    """How long the database has answered without a break.

    During an outage nobody can renew a lease or report, so silence is held against a worker
    only once it has had the time to break it.
    """

    def __init__(self, lease_seconds: float) -> None:
        self._longest_gap = timedelta(seconds=max(lease_seconds / 2, 2 * TICK_SECONDS))
        self._since: datetime | None = None
        self._last: datetime | None = None

    def unbroken(self, moment: datetime) -> timedelta:
        if not self._since or not self._last or moment - self._last > self._longest_gap:
            self._since = moment
        self._last = moment
        return moment - self._since

    def lose(self) -> None:
        self._since = None


def recover(site: Site, contact: DatabaseContact | None = None) -> None:
    try:
        with site.database.writing() as db:
            moment = shared_clock(db)
            unbroken = contact.unbroken(moment) if contact else timedelta.max
            dead = workers.dead_local_workers(db)
            jobs.recover_jobs(db, dead)
            workers.forget_workers(db, dead)
            jobs.interrupt_unwanted(db)
            if unbroken.total_seconds() >= site.settings.lease_seconds:
                jobs.expire_leases(db, moment)
            if unbroken.total_seconds() >= 2 * workers.REPORT_SECONDS:
                jobs.attend_to_stranded(db, site, moment)
    except StoreUnavailable:
        if contact:
            contact.lose()
        raise


def run_due_work(site: Site) -> None:
    with site.database.writing() as db:
        start_due_tournaments(db, site, now())
        close_deserted(db)
    review_quotas(site)
    review_waiting(site)
    review_phases(site)


@contextmanager
def scheduling(site: Site, role: workers.Role) -> Iterator[None]:
    """Each duty has a thread, so that none waits for another, and no failure stops it."""
    name, terms = workers.process_name(), workers.shared_terms(site, role)
    contact, leaving = DatabaseContact(site.settings.lease_seconds), threading.Event()
    told: set[str] = set()

    def report() -> None:
        with site.database.writing() as db:
            workers.report_alive(db, name, (), role=role, terms=terms)
            disagreements = set(workers.disagreements(workers.live_processes(db)))
        for disagreement in disagreements - told:
            log.error("%s", disagreement)
        told.update(disagreements)

    def repeat(activity: str, duty: Callable[[], None], seconds: float, first: float) -> None:
        guard, pause = LoopGuard(activity), first
        while not leaving.wait(pause):
            with guard:
                duty()
            pause = seconds

    hourly = housekeeping.EVERY_SECONDS
    rested = min(max(site.settings.idle_reports_after_seconds, TICK_SECONDS), LEADERS_SECONDS)
    duties = [
        ("Reporting", report, workers.REPORT_SECONDS, 0.0),
        ("Recovering jobs", lambda: recover(site, contact), TICK_SECONDS, 0.0),
        ("Starting tournaments", lambda: run_due_work(site), TICK_SECONDS, 0.0),
        ("Measuring leaders", lambda: measure_a_leader(site), rested, rested),
        ("Housekeeping", lambda: housekeeping.tidy_arena(site), hourly, hourly / 60),
    ]
    threads = [threading.Thread(target=repeat, args=d, name=d[0], daemon=True) for d in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        leaving.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        with suppress(StoreUnavailable), site.database.writing() as db:
            workers.forget_workers(db, [name])
