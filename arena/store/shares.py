"""How much of the workers' time each share has had. A share is one account's work of one kind."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from arena.store.columns import now
from arena.store.database import Transaction, upsert
from arena.store.tables import Job, Usage

HALF_LIFE_SECONDS = 10.0
"""Time that a share has had counts against it for about this long."""
NOMINAL_JOB_SECONDS = 1.0
NEWEST_JOB_WEIGHT = 0.3


class Priority(IntEnum):
    """The kinds of work, the most urgent first."""

    PERSON = 0
    ADMISSION = 1
    BOOKKEEPING = 2
    NEWCOMER = 3
    TOURNAMENT = 4
    REQUEST = 5
    REPORT = 6
    LADDER = 7
    BACKGROUND = 8

    @property
    def weight(self) -> int:
        """Shares that compete get time in proportion to it."""
        return (256, 64, 64, 32, 16, 16, 8, 4, 1)[self]


METERED = (Priority.REQUEST, Priority.REPORT)
"""What counts in a member's quota, unless it only waits for an endpoint."""


class Share(NamedTuple):
    account: str
    """The id of a user or a tournament, or a game's key."""
    priority: Priority
    queue: str

    @classmethod
    def of(cls, job: Job) -> "Share":
        return cls(job.account, Priority(job.priority), job.queue)

    def jobs(self) -> ColumnElement[bool]:
        same_work = (Job.priority == int(self.priority)) & (Job.queue == self.queue)
        return same_work & (Job.account == self.account)


@dataclass(frozen=True)
class Standing:
    recent_seconds: float = 0.0
    served_at: datetime | None = None
    job_seconds: float | None = None

    def rank(self, share: Share, *, waited: float = 0.0, extra: float = 0.0) -> float:
        """The lowest goes first: decayed usage over weight, as in Unix and Slurm.

        The next job is counted in advance, so that among fresh shares the urgent go first. That
        fades as it waits, so that any share gets its turn in the end.
        """
        ahead = NOMINAL_JOB_SECONDS * _fading(waited)
        return (self.recent_seconds + extra + ahead) / share.priority.weight

    def waited(self, ready_since: datetime) -> float:
        return (now() - max(ready_since, self.served_at or ready_since)).total_seconds()


def standings(db: Transaction, shares: Collection[Share]) -> dict[Share, Standing]:
    found, moment = dict.fromkeys(shares, Standing()), now()
    for row in db.scalars(select(Usage).where(Usage.account.in_({s.account for s in shares}))):
        share = Share(row.account, Priority(row.priority), row.queue)
        found[share] = Standing(_recent(row, moment), row.at, row.job_seconds)
    return found


def charge(db: Transaction, share: Share, seconds: float, *, whole_job: float = 0.0) -> None:
    """Do it last in a transaction, so that its lock can be part of no deadlock."""
    key = {"account": share.account, "priority": int(share.priority), "queue": share.queue}
    if (row := db.get(Usage, key, with_for_update=True)) is None:
        db.execute(upsert(db, Usage).values(**key).on_conflict_do_nothing())
        row = db.get_one(Usage, key, with_for_update=True)
    moment = now()
    row.recent_seconds = _recent(row, moment) + seconds
    row.day_seconds = row.day_seconds * (row.at >= start_of_day()) + seconds
    row.at = moment
    if whole_job:
        usual = row.job_seconds or whole_job
        row.job_seconds = usual + NEWEST_JOB_WEIGHT * (whole_job - usual)


def metered_seconds(db: Transaction) -> dict[str, float]:
    """By account, today."""
    metered = Usage.priority.in_(map(int, METERED)) & (Usage.queue != "llm")
    today = select(Usage.account, func.sum(Usage.day_seconds)).where(Usage.at >= start_of_day())
    return dict(db.execute(today.where(metered).group_by(Usage.account)).all())


def start_of_day() -> datetime:
    return now().replace(hour=0, minute=0, second=0, microsecond=0)


def _recent(row: Usage, moment: datetime) -> float:
    return row.recent_seconds * _fading((moment - row.at).total_seconds())


def _fading(seconds: float) -> float:
    return float(0.5 ** (max(seconds, 0.0) / HALF_LIFE_SECONDS))
