"""What each kind of job does, and the life of one attempt at it."""

import logging
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from threading import Event
from typing import NamedTuple

from sqlalchemy import exists, or_, select, update

from arena.services.agents.admit import admission_failed, admit
from arena.services.attempt import Attempt, Commit
from arena.services.competitions.rounds import round_failed, start_round
from arena.services.curves import continue_curve
from arena.services.deleting import purge
from arena.services.exploits.measure import measure, report_failed
from arena.services.ladders.publish import bootstrap, publish
from arena.services.matches.conclude import conclude, match_failed
from arena.services.matches.play import play
from arena.services.site import Site
from arena.services.tournaments.advance import advance
from arena.services.tournaments.start import tournament_failed
from arena.services.waiting import unserved
from arena.services.workers import SILENCE, served_queues
from arena.store import jobs, shares
from arena.store.database import Transaction, news_of
from arena.store.jobs import QUEUES, JobKind, Lease, unlocked
from arena.store.statuses import OPEN, UNDER_WAY, AgentStatus, Status
from arena.store.tables import Agent, Job, Match, Report

log = logging.getLogger(__name__)

# An outage's own message can name hosts and paths, which are for operators.
STORE_STAYED_AWAY = "The database or the file store stayed away. An administrator can retry it."

FAILURES_AT_ONCE = 100


class Handler(NamedTuple):
    run: Callable[[Attempt], Commit]
    """Does the work outside any transaction. It may be run more than once."""
    give_up: Callable[[Transaction, str, str], None] | None = None
    """Tells the job's subject that the job has failed for good, and why."""


HANDLERS = {
    JobKind.ADMIT: Handler(admit, admission_failed),
    JobKind.PLAY: Handler(play, match_failed),
    JobKind.CONCLUDE: Handler(conclude, match_failed),
    JobKind.PUBLISH: Handler(publish),
    JobKind.BOOTSTRAP: Handler(bootstrap),
    JobKind.ADVANCE: Handler(advance, tournament_failed),
    JobKind.EXPLOIT: Handler(measure, report_failed),
    JobKind.PURGE: Handler(purge),
    JobKind.CURVE: Handler(continue_curve),
    JobKind.ROUND: Handler(start_round, round_failed),
}


def finish_job(
    site: Site, lease: Lease, commit: Commit, stop: Event | None = None, *, worked: float = 0.0
) -> bool:
    """Store the result and finish the job together; False if the lease is no longer held."""

    def finish(db: Transaction, job: Job) -> None:
        uncharged = max(worked - job.seconds, 0.0)
        jobs.finish(db, job)
        commit(db)
        if worked:
            shares.charge(db, lease.share, uncharged, whole_job=worked)

    return _settle(site, lease, finish, stop)


def hand_back(site: Site, lease: Lease, stop: Event | None = None) -> None:
    """For a worker that is stopping: the attempt does not count as a failure."""
    _settle(site, lease, jobs.release, stop)


def hand_back_all(db: Transaction, worker: str) -> None:
    for job in jobs.held_by(db, worker):
        jobs.release(db, job)


def fail_attempt(site: Site, lease: Lease, reason: str, stop: Event | None = None) -> None:
    _settle(site, lease, lambda db, job: _fail(db, job, reason), stop)


def postpone(site: Site, lease: Lease, reason: str, stop: Event | None = None) -> None:
    """For an attempt that met an outage: it does not count as a failure."""

    def set_back(db: Transaction, job: Job) -> None:
        if jobs.record_setback(db, job, reason):
            tries = f"It was tried {job.setbacks} times."
            give_up(db, job, f"{reason} {tries}", public_reason=f"{STORE_STAYED_AWAY} {tries}")

    _settle(site, lease, set_back, stop)


def recover_jobs(db: Transaction, dead_workers: Collection[str], how: str = "died") -> None:
    for worker in dead_workers:
        for job in jobs.held_by(db, worker):
            _lose(db, job, f"Its worker {how} while running it.")


def expire_leases(db: Transaction, moment: datetime) -> None:
    for job in jobs.expired(db, moment):
        log.warning("Worker %s fell silent while running job %s.", job.worker, job.id)
        _lose(db, job, "Its worker fell silent while running it.")


def interrupt_unwanted(db: Transaction) -> None:
    """Those that a cancellation missed, since they were writing. Run again, they do nothing."""
    wanted = {
        JobKind.PLAY: (Match.id == Job.subject) & Match.status.in_(UNDER_WAY),
        JobKind.EXPLOIT: (Report.id == Job.subject) & Report.status.in_(OPEN),
        JobKind.ADMIT: (Agent.id == Job.subject) & (Agent.status == AgentStatus.CHECKING),
    }
    jobs.interrupt(db, or_(*((Job.kind == k) & ~exists().where(w) for k, w in wanted.items())))


def give_up(db: Transaction, job: Job, reason: str, *, public_reason: str | None = None) -> None:
    log.error("Job %s (%s %s) has failed for good: %s", job.id, job.kind, job.subject, reason)
    jobs.mark_failed(job, reason)
    if tell := HANDLERS[JobKind(job.kind)].give_up:
        tell(db, job.subject, public_reason or reason)


def _settle(
    site: Site, lease: Lease, change: Callable[[Transaction, Job], None], stop: Event | None
) -> bool:
    """Waits for a database that is away, until `stop` is set."""

    def if_held(db: Transaction) -> bool:
        job = jobs.hold(db, lease)
        if job:
            change(db, job)
        return job is not None

    return site.database.persist(if_held, unless=stop)


def _lose(db: Transaction, job: Job, reason: str) -> None:
    """A job that was paused cannot have been the end of its worker."""
    if job.paused:
        jobs.release(db, job)
    else:
        _fail(db, job, reason)


def _fail(db: Transaction, job: Job, reason: str) -> None:
    if jobs.record_failure(db, job, reason):
        give_up(db, job, f"{reason} It was tried {job.failures} times.")


def attend_to_stranded(db: Transaction, site: Site, moment: datetime) -> None:
    """Jobs on a queue that no worker serves say so, move if they can, and at last fail."""
    served = served_queues(db)
    waiting, marked = Job.status == Status.QUEUED, Job.stranded_at.is_not(None)
    change = update(Job).execution_options(synchronize_session=False)
    newly = unlocked(waiting, ~marked, Job.queue.in_(set(QUEUES) - served))
    db.execute(change.where(newly).values(stranded_at=moment))
    rescued = unlocked(waiting, marked, Job.queue.in_(served))
    db.execute(change.where(rescued).values(stranded_at=None))
    if "cpu" in served and "gpu" not in served:
        # Slower, but the same result. A GPU worker that is only restarting keeps its jobs.
        deserted = unlocked(waiting, Job.queue == "gpu", Job.stranded_at < moment - SILENCE)
        moving = change.where(deserted).values(queue="cpu", stranded_at=None)
        if db.scalars(moving.returning(Job.id)).all():
            news_of(db).jobs = True
    patience = site.settings.unserved_seconds
    overdue = select(Job).where(waiting, Job.stranded_at < moment - timedelta(seconds=patience))
    for _ in range(FAILURES_AT_ONCE):
        # One by one, since a match that fails withdraws its other shards.
        job = db.scalar(overdue.limit(1).with_for_update(skip_locked=True))
        if job is None:
            break
        give_up(
            db, job, f"{unserved(job.queue)} It waited {patience:g} s (ARENA_UNSERVED_SECONDS)."
        )
