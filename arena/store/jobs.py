"""The job queue. A job is a row: claimed atomically, leased, and fenced by its attempt."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, case, delete, func, select
from sqlalchemy.orm import InstrumentedAttribute

from arena.store.columns import now
from arena.store.database import Transaction, news_of, shared_clock, upsert
from arena.store.shares import METERED, Priority, Share, charge
from arena.store.statuses import Status
from arena.store.tables import Job, User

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
    PURGE = "purge"
    CURVE = "curve"
    ROUND = "round"


@dataclass(frozen=True)
class Lease:
    job_id: str
    attempt: int
    kind: JobKind
    subject: str
    part: int
    share: Share
    endpoints: tuple[str, ...] = ()
    failures: int = 0


class Line(NamedTuple):
    """A share's jobs that are ready. Those that wait for other endpoints form other lines."""

    share: Share
    endpoints: tuple[str, ...]
    first_id: str
    since: datetime


def enqueue(
    db: Transaction,
    kind: JobKind,
    subject: str,
    *,
    priority: Priority,
    account: str | None = None,
    parts: Collection[int] = (0,),
    queue: str = "cpu",
    endpoints: Collection[str] = (),
    delay: float = 0.0,
    expected_seconds: float | None = None,
) -> None:
    """Asking for a job that waits adds nothing; asking for one that runs makes it run again.

    Without an `account`, the subject has a share of its own.
    """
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
    job: dict[str, Any] = {
        "kind": kind,
        "subject": subject,
        "queue": queue,
        "priority": int(priority),
    }
    job |= {"status": Status.QUEUED, "run_at": now() + timedelta(seconds=delay)}
    job |= {"account": account or subject, "endpoints": " ".join(sorted(set(endpoints)))}
    job |= {"expected_seconds": expected_seconds}
    db.execute(statement, [{**job, "part": part} for part in parts])
    news_of(db).jobs = True


def is_over_quota() -> ColumnElement[bool]:
    metered = Job.priority.in_(map(int, METERED)) & (Job.queue != "llm")
    return metered & Job.account.in_(select(User.id).where(User.over_quota))


def is_ready() -> ColumnElement[bool]:
    return (Job.status == Status.QUEUED) & (Job.run_at <= now()) & ~is_over_quota()


def count_ready(db: Transaction, queue: str, *, most: int) -> int:
    some = select(Job.id).where(is_ready(), Job.queue == queue).limit(most)
    return db.scalar(select(func.count()).select_from(some.subquery())) or 0


def lines(db: Transaction, queues: Collection[str]) -> list[Line]:
    key = (Job.queue, Job.priority, Job.account, Job.endpoints)
    query = select(*key, func.min(Job.id), func.min(Job.run_at)).group_by(*key)
    rows = db.execute(query.where(is_ready(), Job.queue.in_(queues)))
    return [
        Line(Share(account, Priority(priority), queue), tuple(endpoints.split()), first, since)
        for queue, priority, account, endpoints, first, since in rows
    ]


def order_within(share: Share) -> tuple[InstrumentedAttribute[Any], ...]:
    """A person's small match does not wait for the whole of their large one."""
    return (Job.part, Job.id) if share.priority == Priority.REQUEST else (Job.id,)


def claim(db: Transaction, line: Line, *, worker: str, seconds: float) -> Lease | None:
    in_line = is_ready() & line.share.jobs() & (Job.endpoints == " ".join(line.endpoints))
    first = select(Job).where(in_line).order_by(*order_within(line.share)).limit(1)
    if (job := db.scalar(first.with_for_update(skip_locked=True))) is None:
        return None
    renew(db, job, seconds=seconds)
    job.status, job.worker, job.attempt, job.again = Status.RUNNING, worker, job.attempt + 1, False
    job.stranded_at = None
    identity = (job.id, job.attempt, JobKind(job.kind), job.subject, job.part)
    return Lease(*identity, line.share, line.endpoints, job.failures)


def _is_held(lease: Lease) -> ColumnElement[bool]:
    return (
        (Job.id == lease.job_id) & (Job.attempt == lease.attempt) & (Job.status == Status.RUNNING)
    )


def hold(db: Transaction, lease: Lease) -> Job | None:
    """The job, locked until the commit; None if the lease is lost, and nothing may be written."""
    return db.scalar(select(Job).where(_is_held(lease)).with_for_update())


def renew(db: Transaction, job: Job, *, seconds: float, idle: float = 0.0) -> None:
    """`idle` is how long it has worked without progress."""
    job.lease_until = shared_clock(db) + timedelta(seconds=seconds)
    if not job.paused:
        job.progressed_at = now() - timedelta(seconds=idle)


def charge_for(db: Transaction, job: Job, worked: float) -> None:
    """`worked` is the attempt's whole time so far."""
    if worked > job.seconds:
        fresh, job.seconds = worked - job.seconds, worked
        charge(db, Share.of(job), fresh)


def finish(db: Transaction, job: Job) -> None:
    if job.again:
        release(db, job, delay=max((job.run_at - now()).total_seconds(), 0.0))
        job.failures, job.setbacks, job.reason = 0, 0, None
    else:
        db.delete(job)
    db.flush()


def release(db: Transaction, job: Job, *, delay: float = 0.0) -> None:
    job.status, job.worker, job.lease_until = Status.QUEUED, None, None
    job.seconds, job.paused = 0.0, False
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
    job.stranded_at = None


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
    # A job that is locked is left to `interrupt`.
    doomed = unlocked(Job.kind.in_(kinds), Job.subject == subject, Job.status != Status.FAILED)
    db.execute(delete(Job).where(doomed).execution_options(synchronize_session=False))


def interrupt(db: Transaction, condition: ColumnElement[bool]) -> None:
    """Running jobs lose their leases and start afresh, at no cost of an attempt."""
    for job in _running(db, condition):
        release(db, job)
