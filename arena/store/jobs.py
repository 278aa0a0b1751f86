"""The job queue. A job is a row: claimed atomically, leased, and fenced by its attempt."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum

from sqlalchemy import ColumnElement, case, delete, select, update

from arena.store.columns import now
from arena.store.database import Transaction, news_of, shared_clock, upsert
from arena.store.statuses import Status
from arena.store.tables import Job

QUEUES = ("cpu", "gpu", "llm")
MOST_FAILURES = 4
# With these pauses, a store may be away for about a quarter of an hour.
MOST_SETBACKS = 36
LONGEST_PAUSE_SECONDS = 30.0


class JobKind(StrEnum):
    ADMIT = "admit"
    PLAY = "play"
    CONCLUDE = "conclude"
    PUBLISH = "publish"
    BOOTSTRAP = "bootstrap"
    ADVANCE = "advance"
    EXPLOIT = "exploit"


class Priority(IntEnum):
    """The lowest number goes first."""

    ADMISSION = 0
    BOOKKEEPING = 1
    REQUEST = 2
    TOURNAMENT = 3
    NEWCOMER = 4
    LADDER = 5
    BACKGROUND = 6


@dataclass(frozen=True)
class Lease:
    job_id: str
    attempt: int
    kind: JobKind
    subject: str
    part: int
    failures: int = 0


def enqueue(
    db: Transaction,
    kind: JobKind,
    subject: str,
    *,
    priority: Priority,
    parts: Collection[int] = (0,),
    queue: str = "cpu",
    delay: float = 0.0,
) -> None:
    """Asking for a job that waits adds nothing; asking for one that runs makes it run again."""
    running = Job.status == Status.RUNNING
    failed = Job.status == Status.FAILED
    sooner = Job.priority > int(priority)
    insert = upsert(db, Job)
    due = insert.excluded.run_at
    # The earliest request sets the time, but none cuts short the pause after a failure.
    untroubled = Job.failures + Job.setbacks == 0
    moved = (running & ~Job.again) | ((due < Job.run_at) & (running | untroubled))
    statement = insert.on_conflict_do_update(
        index_elements=[Job.kind, Job.subject, Job.part],
        set_={
            "run_at": case((moved, due), else_=Job.run_at),
            "again": running,
            "priority": case((sooner, int(priority)), else_=Job.priority),
            "status": case((running, Job.status), else_=Status.QUEUED.value),
            "failures": case((failed, 0), else_=Job.failures),
            "setbacks": case((failed, 0), else_=Job.setbacks),
            "reason": case((failed, None), else_=Job.reason),
        },
    )
    job = {"kind": kind, "subject": subject, "queue": queue, "priority": int(priority)}
    job |= {"status": Status.QUEUED, "run_at": now() + timedelta(seconds=delay)}
    db.execute(statement, [{**job, "part": part} for part in parts])
    news_of(db).jobs = True


def _ready(queues: Collection[str]) -> ColumnElement[bool]:
    return (Job.status == Status.QUEUED) & Job.queue.in_(queues) & (Job.run_at <= now())


def any_ready(db: Transaction, queues: Collection[str]) -> bool:
    return db.scalar(select(Job.id).where(_ready(queues)).limit(1)) is not None


def any_overdue(db: Transaction, *, ahead_of: Priority, seconds: float) -> bool:
    """Whether a more urgent job for the CPU has been ready for this long."""
    waited = Job.run_at <= now() - timedelta(seconds=seconds)
    urgent = select(Job.id).where(_ready(["cpu"]), waited, Job.priority < int(ahead_of))
    return db.scalar(urgent.limit(1)) is not None


def claim(db: Transaction, *, queues: Collection[str], worker: str, seconds: float) -> Lease | None:
    first = select(Job).where(_ready(queues)).order_by(Job.priority, Job.id).limit(1)
    return _lease(db, db.scalar(first.with_for_update(skip_locked=True)), worker, seconds)


def claim_sent(
    db: Transaction, job_id: str, *, queues: Collection[str], worker: str, seconds: float
) -> Lease | None:
    """The job that a message names; None if the message is a repeat, or out of date."""
    waiting = (Job.status == Status.QUEUED) & Job.queue.in_(queues) & Job.sent_at.is_not(None)
    named = select(Job).where(Job.id == job_id, waiting)
    return _lease(db, db.scalar(named.with_for_update()), worker, seconds)


def _lease(db: Transaction, job: Job | None, worker: str, seconds: float) -> Lease | None:
    if job is None:
        return None
    until = shared_clock(db) + timedelta(seconds=seconds)
    job.status, job.worker, job.attempt, job.again = Status.RUNNING, worker, job.attempt + 1, False
    job.lease_until, job.sent_at, job.stranded_at = until, None, None
    return Lease(job.id, job.attempt, JobKind(job.kind), job.subject, job.part, job.failures)


def _is_held(lease: Lease) -> ColumnElement[bool]:
    return (
        (Job.id == lease.job_id) & (Job.attempt == lease.attempt) & (Job.status == Status.RUNNING)
    )


def hold(db: Transaction, lease: Lease) -> Job | None:
    """The job, locked until the commit; None if the lease is lost, and nothing may be written."""
    return db.scalar(select(Job).where(_is_held(lease)).with_for_update())


def renew(db: Transaction, lease: Lease, *, seconds: float) -> bool:
    until = shared_clock(db) + timedelta(seconds=seconds)
    renewal = update(Job).where(_is_held(lease)).values(lease_until=until).returning(Job.id)
    return db.scalar(renewal) is not None


def finish(db: Transaction, job: Job) -> None:
    if job.again:
        release(db, job, delay=max((job.run_at - now()).total_seconds(), 0.0))
        job.failures, job.setbacks, job.reason = 0, 0, None
    else:
        db.delete(job)
    db.flush()


def release(db: Transaction, job: Job, *, delay: float = 0.0) -> None:
    job.status, job.worker, job.lease_until, job.sent_at = Status.QUEUED, None, None, None
    job.run_at = now() + timedelta(seconds=delay)
    news_of(db).jobs = True


def record_failure(db: Transaction, job: Job, reason: str) -> bool:
    """Queue the job again after a pause; or return True if it has failed too often."""
    job.failures += 1
    return _try_later(db, job, reason, job.failures, MOST_FAILURES)


def record_setback(db: Transaction, job: Job, reason: str) -> bool:
    """As `record_failure`, with far more patience, for what is not the job's doing."""
    job.setbacks += 1
    return _try_later(db, job, reason, job.setbacks, MOST_SETBACKS)


def _try_later(db: Transaction, job: Job, reason: str, count: int, most: int) -> bool:
    job.reason = reason
    release(db, job, delay=min(0.25 * 2**count, LONGEST_PAUSE_SECONDS))
    if count >= most:
        mark_failed(job, reason)
    return count >= most


def mark_failed(job: Job, reason: str) -> None:
    """From now on, its `run_at` says when it failed."""
    job.status, job.reason, job.run_at = Status.FAILED, reason, now()
    job.sent_at = job.stranded_at = None


def expired(db: Transaction, moment: datetime) -> list[Job]:
    return _running(db, Job.lease_until < moment)


def held_by(db: Transaction, worker: str) -> list[Job]:
    return _running(db, Job.worker == worker)


def _running(db: Transaction, condition: ColumnElement[bool]) -> list[Job]:
    query = select(Job).where(Job.status == Status.RUNNING, condition)
    return list(db.scalars(query.with_for_update(skip_locked=True)))


def unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """For changing many jobs at once, which could deadlock with any that is being finished."""
    return Job.id.in_(select(Job.id).where(*conditions).with_for_update(skip_locked=True))


def withdraw(db: Transaction, kinds: Collection[JobKind], subject: str) -> None:
    """Delete a subject's open jobs. One that is running finds its lease gone, and stops."""
    # A job that is locked is being finished, and will check its subject.
    doomed = unlocked(Job.kind.in_(kinds), Job.subject == subject, Job.status != Status.FAILED)
    db.execute(delete(Job).where(doomed).execution_options(synchronize_session=False))
