"""Which jobs the broker has yet to be told of, and which it has forgotten."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select, update

from arena.store.columns import now
from arena.store.database import Transaction, news_of, shared_clock
from arena.store.statuses import Status
from arena.store.tables import Job

BATCH = 500
# A message may be on its way to the broker, or from it to a worker, for this long.
IN_TRANSIT = timedelta(seconds=2)


class Lane(NamedTuple):
    """The broker keeps a list for each, and serves a list in the order that it was filled."""

    queue: str
    priority: int


class Notice(NamedTuple):
    job_id: str
    lane: Lane


def _unsent() -> ColumnElement[bool]:
    return (Job.status == Status.QUEUED) & Job.sent_at.is_(None) & (Job.run_at <= now())


def any_unsent(db: Transaction) -> bool:
    return db.scalar(select(Job.id).where(_unsent()).limit(1)) is not None


def take_unsent(db: Transaction) -> list[Notice]:
    """The most urgent jobs, marked as sent. Commit, and then send them."""
    query = select(Job).where(_unsent()).order_by(Job.priority, Job.id).limit(BATCH)
    jobs, moment = db.scalars(query.with_for_update(skip_locked=True)).all(), shared_clock(db)
    for job in jobs:
        job.sent_at = moment
    return [Notice(job.id, Lane(job.queue, job.priority)) for job in jobs]


def count_sent(db: Transaction, *, settled: bool) -> dict[Lane, int]:
    """With `settled`, only those whose message has had time to arrive."""
    sent = Job.sent_at < shared_clock(db) - IN_TRANSIT if settled else Job.sent_at.is_not(None)
    counts = select(Job.queue, Job.priority, func.count()).where(Job.status == Status.QUEUED, sent)
    rows = db.execute(counts.group_by(Job.queue, Job.priority))
    return {Lane(queue, priority): count for queue, priority, count in rows}


def resend_lost(db: Transaction, messages: Mapping[Lane, int]) -> int:
    """Where a lane has fewer messages than jobs, the jobs that were sent first have none.

    So a backlog is never sent twice merely for being old. Returns how many were lost.
    """
    lost = 0
    for lane, waiting in count_sent(db, settled=True).items():
        if (missing := waiting - messages.get(lane, 0)) > 0:
            sent = select(Job.id).filter_by(status=Status.QUEUED, **lane._asdict())
            oldest = sent.where(Job.sent_at.is_not(None)).order_by(Job.sent_at, Job.id)
            chosen = Job.id.in_(oldest.limit(missing).with_for_update(skip_locked=True))
            db.execute(update(Job).where(chosen).values(sent_at=None))
            lost += missing
            news_of(db).jobs = True
    return lost
