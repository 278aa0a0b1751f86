"""Jobs on a queue that no worker serves: they say so, move if they can, and at last fail."""

from datetime import datetime, timedelta

from sqlalchemy import select, update

from arena.services.jobs import give_up
from arena.services.site import Site
from arena.services.waiting import unserved
from arena.services.workers import SILENCE, served_queues
from arena.store.database import Transaction, news_of
from arena.store.jobs import QUEUES, unlocked
from arena.store.statuses import Status
from arena.store.tables import Job

FAILURES_AT_ONCE = 100


def attend_to_stranded(db: Transaction, site: Site, moment: datetime) -> None:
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
        moving = change.where(deserted).values(queue="cpu", sent_at=None, stranded_at=None)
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
