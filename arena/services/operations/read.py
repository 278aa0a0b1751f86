"""The processes, the queues and the jobs, as the API and the operators' page show them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from arena.services import workers
from arena.services.access import Viewer
from arena.services.paging import Page, Paging, paginate_list
from arena.services.waiting import Load, hindrance, unserved
from arena.store.competitions import Phase
from arena.store.database import Transaction, fetch
from arena.store.jobs import QUEUES, JobKind
from arena.store.shares import Priority
from arena.store.statuses import Status
from arena.store.tables import Agent, Job, Ladder, Match, Report, Tournament, User, Worker


class Subject(BaseModel):
    type: Literal["agent", "match", "tournament", "report", "ladder", "phase"]
    id: str
    name: str
    page: str


class JobDocument(BaseModel):
    id: str
    kind: JobKind
    subject: Subject
    part: int = Field(description="Of a match, the shard.")
    queue: str
    priority: str
    owner: str | None = Field(description="The user in whose share of the workers' time it runs.")
    tournament: Subject | None
    status: Status
    paused: bool = Field(description="It is running, but another job has its turn.")
    seconds: float = Field(description="How long this attempt has worked.")
    reason: str | None
    failures: int
    worker: str | None
    created_at: datetime
    progressed_at: datetime | None
    failed_at: datetime | None


class JobFilter(Paging):
    status: Literal["queued", "running", "failed"] | None = None
    queue: Literal["cpu", "gpu", "llm"] | None = None
    subject: str | None = None


class ProcessDocument(BaseModel):
    name: str
    role: str
    queues: list[str]
    alive: bool = Field(description="False once it has been silent for half a minute.")
    jobs: int
    started_at: datetime
    seen_at: datetime


class QueueDocument(BaseModel):
    name: str
    workers: int
    queued: int = 0
    running: int = 0
    failed: int = 0
    oldest: datetime | None = Field(None, description="Since when its oldest job has waited.")


class Overview(BaseModel):
    warnings: list[str]
    queues: list[QueueDocument]
    processes: list[ProcessDocument]


def get_overview(db: Transaction, viewer: Viewer) -> Overview:
    viewer.require_admin("see the workers and the queues")
    live, queues = workers.live_processes(db), count_queues(db)
    running = select(Job.worker, func.count()).filter_by(status=Status.RUNNING)
    held = dict(db.execute(running.group_by(Job.worker)).all())
    warnings = [unserved(queue.name) for queue in queues if queue.queued and not queue.workers]
    if all(process.role == "worker" for process in live):
        warnings.append(
            "No scheduler is running, so lost jobs are not recovered and schedules start "
            "nothing. Start `arena scheduler`."
        )
    processes = [
        ProcessDocument(
            name=process.name,
            role=process.role,
            queues=process.queues.split(",") if process.queues else [],
            alive=process in live,
            jobs=held.get(process.name, 0),
            started_at=process.started_at,
            seen_at=process.seen_at,
        )
        for process in db.scalars(select(Worker).order_by(Worker.role, Worker.name))
    ]
    warnings += workers.disagreements(live)
    return Overview(warnings=warnings, queues=queues, processes=processes)


def count_queues(db: Transaction) -> list[QueueDocument]:
    served = [name for worker in workers.live_workers(db) for name in worker.queues.split(",")]
    queues = {name: QueueDocument(name=name, workers=served.count(name)) for name in QUEUES}
    counts = select(Job.queue, Job.status, func.count(), func.min(Job.run_at))
    for name, status, count, oldest in db.execute(counts.group_by(Job.queue, Job.status)):
        setattr(queues[name], status, count)
        if status == Status.QUEUED:
            queues[name].oldest = oldest
    return list(queues.values())


def count_matches(db: Transaction) -> dict[str, int]:
    counts = db.execute(select(Match.status, func.count()).group_by(Match.status))
    return {status.value: 0 for status in Status} | dict(counts.all())


def list_jobs(db: Transaction, wanted: JobFilter, viewer: Viewer) -> Page[JobDocument]:
    """Those that failed, those that run, and then the rest in the order in which they will."""
    viewer.require_admin("see the jobs")
    equal = wanted.model_dump(include={"status", "queue", "subject"}, exclude_none=True)
    found = db.scalars(select(Job).filter_by(**equal).order_by(Job.paused, Job.id)).all()
    failed, running, queued = (
        [job for job in found if job.status == status]
        for status in (Status.FAILED, Status.RUNNING, Status.QUEUED)
    )
    ordered = [*reversed(failed), *running, *Load.of(db).in_running_order(queued)]
    return paginate_list(ordered, wanted, lambda job: describe_job(db, job))


def get_job(db: Transaction, job_id: str, viewer: Viewer) -> JobDocument:
    viewer.require_admin("see a job")
    return describe_job(db, fetch(db, Job, job_id))


def describe_job(db: Transaction, job: Job) -> JobDocument:
    owner, tournament = db.get(User, job.account), db.get(Tournament, job.account)
    return JobDocument(
        id=job.id,
        kind=JobKind(job.kind),
        subject=_subject_of(db, JobKind(job.kind), job.subject),
        part=job.part,
        queue=job.queue,
        priority=Priority(job.priority).name.lower(),
        owner=owner.name if owner else None,
        tournament=_subject_of(db, JobKind.ADVANCE, tournament.id) if tournament else None,
        status=Status(job.status),
        paused=job.paused,
        seconds=job.seconds,
        reason=hindrance(db, job),
        failures=job.failures,
        worker=job.worker,
        created_at=job.created_at,
        progressed_at=job.progressed_at,
        failed_at=job.run_at if job.status == Status.FAILED else None,
    )


def _subject_of(db: Transaction, kind: JobKind, key: str) -> Subject:
    match kind:
        case JobKind.ADMIT | JobKind.PURGE:
            name = fetch(db, Agent, key).name
            return Subject(type="agent", id=key, name=name, page=f"/agents/{key}")
        case JobKind.PLAY | JobKind.CONCLUDE | JobKind.CURVE:
            name = " v ".join(tag.name for tag in fetch(db, Match, key).agents)
            return Subject(type="match", id=key, name=name, page=f"/matches/{key}")
        case JobKind.ADVANCE:
            name = fetch(db, Tournament, key).name
            return Subject(type="tournament", id=key, name=name, page=f"/tournaments/{key}")
        case JobKind.ROUND:
            phase = fetch(db, Phase, key)
            page = f"/competitions/{phase.competition_id}"
            return Subject(type="phase", id=key, name=phase.name, page=page)
        case JobKind.EXPLOIT:
            agent = fetch(db, Agent, fetch(db, Report, key).agent_id)
            return Subject(type="report", id=key, name=agent.name, page=f"/agents/{agent.id}")
        case JobKind.PUBLISH | JobKind.BOOTSTRAP:
            name = fetch(db, Ladder, key).name
            return Subject(type="ladder", id=key, name=name, page=f"/leaderboards/{name}")
