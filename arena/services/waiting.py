"""Why an agent, a match, a tournament or a report is not moving, and for about how long."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from sqlalchemy import ColumnElement, case, func, select, tuple_

from arena.reports.numbers import duration
from arena.services.quotas import time_used_up
from arena.services.turns import MOST_HELD
from arena.services.workers import live_workers
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.jobs import JobKind, is_over_quota, is_ready, order_within
from arena.store.shares import NOMINAL_JOB_SECONDS, Priority, Share, standings
from arena.store.statuses import Status
from arena.store.tables import Job

NOTICED = timedelta(seconds=1)
"""A job that a worker has room for is taken sooner than this."""


def unserved(queue: str) -> str:
    return f"No worker serves the {queue} queue. Start one with `arena worker --queues {queue}`."


def hindrance(db: Transaction, job: Job) -> str | None:
    """For operators: a job's own reason can name hosts and paths."""
    if job.status == Status.FAILED:
        return job.reason
    if job.stranded_at:
        return unserved(job.queue)
    if job.status == Status.QUEUED and db.scalar(select(is_over_quota()).where(Job.id == job.id)):
        return time_used_up()
    return job.reason and f"It is being tried again. {job.reason}"


def why_waiting(db: Transaction, *subjects: str, jobs_left: int = 0) -> str | None:
    """None if the workers have time for all of its jobs. `jobs_left` includes unqueued ones."""
    own = Job.kind.in_(list(JobKind)) & Job.subject.in_(subjects) & (Job.status != Status.FAILED)
    hindered = Job.stranded_at.is_not(None) | Job.reason.is_not(None) | is_over_quota()
    first = (Job.status == Status.QUEUED) & hindered
    order = (case((first, 0), else_=1), Job.priority.desc(), Job.part.desc(), Job.id.desc())
    if (row := db.execute(select(Job, first).where(own).order_by(*order).limit(1)).first()) is None:
        return None
    job, is_hindered = row
    if not is_hindered:
        return Load.of(db).explain(job, own, jobs_left)
    if job.stranded_at:
        return unserved(job.queue)
    if job.reason:
        pause = duration((job.run_at - now()).total_seconds())
        return f"Its job met trouble, and will run again in about {pause}."
    return time_used_up()


@dataclass
class Load:
    """What the workers have to do. The forecasts suppose that no other work comes."""

    db: Transaction

    @classmethod
    def of(cls, db: Transaction) -> "Load":
        load: Load = db.info.setdefault("load", cls(db))
        return load

    @cached_property
    def demand(self) -> dict[Share, int]:
        """The jobs that are ready or running."""
        key = (Job.account, Job.priority, Job.queue)
        query = select(*key, func.count()).where(_wants_time()).group_by(*key)
        return {Share(a, Priority(p), q): count for a, p, q, count in self.db.execute(query)}

    @cached_property
    def queues(self) -> list[str]:
        """Once for each worker that serves it."""
        return [queue for worker in live_workers(self.db) for queue in worker.queues.split(",")]

    @cached_property
    def job_seconds(self) -> dict[Share, float | None]:
        return {s: each.job_seconds for s, each in standings(self.db, self.demand).items()}

    def rate(self, share: Share) -> float:
        """The workers that a share gets. What one cannot use is spread over the rest."""
        rivals = [each for each in self.demand if each.queue == share.queue]
        left, weights = (
            float(self.queues.count(share.queue)),
            sum(r.priority.weight for r in rivals),
        )
        for each in sorted(rivals, key=lambda rival: self.demand[rival] / rival.priority.weight):
            taken = min(self.demand[each], left * each.priority.weight / weights)
            if each == share:
                return taken
            left, weights = left - taken, weights - each.priority.weight
        return left

    def work_left(self, job: Job) -> float:
        usual = job.expected_seconds or self.job_seconds.get(Share.of(job)) or NOMINAL_JOB_SECONDS
        return max(usual - job.seconds, NOMINAL_JOB_SECONDS / 10)

    def explain(self, last: Job, own: ColumnElement[bool], jobs_left: int) -> str | None:
        """`last` is the last of a subject's jobs, which are `own`."""
        share = Share.of(last)
        if share not in self.demand or share.queue not in self.queues:
            return None
        usual = self.job_seconds[share]
        if share.queue == "llm":
            return self._behind_endpoint(last, usual)
        order = order_within(share)
        up_to = tuple_(*order) <= tuple_(*(getattr(last, column.key) for column in order))
        each = func.coalesce(Job.expected_seconds, usual or NOMINAL_JOB_SECONDS)
        sums = select(func.sum(each - Job.seconds), func.count(), func.count().filter(own))
        same_line = share.jobs() & (Job.endpoints == last.endpoints) & _wants_time()
        seconds, count, own_count = self.db.execute(sums.where(same_line, up_to)).one()
        rivals = sum(n for other, n in self.demand.items() if other.queue == share.queue)
        if not count or rivals <= max(self.queues.count(share.queue), own_count):
            return None
        ahead = f", behind {count - own_count:,} of the same kind and owner" * (count > own_count)
        why = f"It takes turns on the workers with other jobs{ahead}."
        if crowded := self._crowded_out(share):
            return f"{why} Its turn should come in about {duration(crowded)}."
        if usual is None and last.expected_seconds is None:
            return f"{why} Its turn comes every few seconds."
        seconds = max(seconds, 0) + max(jobs_left - own_count, 0) * (usual or 0)
        forecast = seconds / max(self.rate(share), 1e-3)
        what = "It" if jobs_left else "What it has queued"
        return f"{why} {what} should be done in about {duration(forecast)}."

    def _behind_endpoint(self, job: Job, usual: float | None) -> str | None:
        if job.status != Status.QUEUED or now() - job.run_at < NOTICED:
            return None
        soon = f", which takes about {duration(usual)}" if usual else ""
        return f"Its agent has all the jobs that it may at once. It starts when one ends{soon}."

    def _crowded_out(self, share: Share) -> float | None:
        """How long until a worker has room, if each holds its fill of such jobs."""
        alike = (Job.priority == int(share.priority)) & (Job.queue == share.queue)
        held = self.db.scalars(select(Job).where(Job.status == Status.RUNNING, alike)).all()
        full = len(held) >= MOST_HELD * self.queues.count(share.queue)
        if not full or any(job.account == share.account for job in held):
            return None
        return min(self.work_left(job) / max(self.rate(Share.of(job)), 1e-3) for job in held)

    def in_running_order(self, jobs: Sequence[Job]) -> list[Job]:
        """The order in which queued jobs would start, if each took as long as its share's last."""
        standing = standings(self.db, {Share.of(job) for job in jobs})
        before: dict[Share, float] = {}
        starts: dict[str, tuple[float, float, int, str]] = {}
        for job in sorted(jobs, key=_place_in_share):
            share, moment = Share.of(job), now()
            waited = standing[share].waited(job.run_at) * (share not in before)
            rank = standing[share].rank(share, waited=waited, extra=before.get(share, 0.0))
            delay = max((job.run_at - moment).total_seconds(), 0.0)
            starts[job.id] = delay, rank, job.priority, job.id
            before[share] = before.get(share, 0.0) + self.work_left(job)
        return sorted(jobs, key=lambda job: starts[job.id])


def _wants_time() -> ColumnElement[bool]:
    return is_ready() | (Job.status == Status.RUNNING)


def _place_in_share(job: Job) -> tuple[int, str]:
    return job.part if len(order_within(Share.of(job))) > 1 else 0, job.id
