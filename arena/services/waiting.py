"""Why an agent, a match, a tournament or a report is not moving."""

from sqlalchemy import select

from arena.store.database import Transaction
from arena.store.jobs import JobKind
from arena.store.statuses import Status
from arena.store.tables import Job


def unserved(queue: str) -> str:
    return f"No worker serves the {queue} queue. Start one with `arena worker --queues {queue}`."


def hindrance(job: Job) -> str | None:
    if job.status == Status.FAILED:
        return job.reason
    if job.stranded_at:
        return unserved(job.queue)
    return job.reason and f"It is being tried again. {job.reason}"


def why_waiting(db: Transaction, *subjects: str) -> str | None:
    """None if its jobs are running, or only waiting their turn."""
    hindered = Job.stranded_at.is_not(None) | Job.reason.is_not(None)
    own = Job.kind.in_(list(JobKind)) & Job.subject.in_(subjects)
    job = db.scalar(select(Job).where(own, Job.status == Status.QUEUED, hindered).limit(1))
    if job is None:
        return None
    # A job's own reason can name hosts and paths, which are for operators.
    return unserved(job.queue) if job.stranded_at else "Its job met trouble, and will run again."
