"""An operator retries or cancels a job, and with it whatever the job was for."""

from sqlalchemy import delete, select

from arena.engine.plan import MatchPlan
from arena.engine.tally import Tally
from arena.errors import Conflict
from arena.services.access import Viewer
from arena.services.agents.submit import request_admission
from arena.services.exploits.reports import cancel_report
from arena.services.matches.conclude import cancel_match
from arena.services.matches.create import entries_of, queue_shards
from arena.services.matches.events import add_progress
from arena.services.operations.read import JobDocument, describe_job
from arena.services.tournaments.start import STOPPED, cancel_tournament
from arena.store import jobs
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind, Priority
from arena.store.tables import (
    Agent,
    AgentStatus,
    Event,
    Job,
    Match,
    Report,
    Shard,
    Status,
    Tournament,
)

# In these formats, no pairing depends on an earlier result.
FIXED_DRAWS = ("round_robin", "gauntlet")


def retry_job(db: Transaction, job_id: str, viewer: Viewer) -> JobDocument:
    """Reopens what failed with it. Shards that were played are kept."""
    viewer.require_admin("retry a job")
    job = fetch(db, Job, job_id, lock=True)
    if job.status != Status.FAILED:
        raise Conflict(f"The job is {job.status}; only one that has failed can be retried.")
    job.failures, job.setbacks, job.reason = 0, 0, None
    jobs.release(db, job)
    db.flush()
    if job.kind in (JobKind.PLAY, JobKind.CONCLUDE):
        _retry_match(db, fetch(db, Match, job.subject), Priority(job.priority))
    elif job.kind == JobKind.ADVANCE:
        _retry_tournament(db, fetch(db, Tournament, job.subject, lock=True))
    elif job.kind == JobKind.ADMIT:
        agent = fetch(db, Agent, job.subject, lock=True)
        _require(agent.status == AgentStatus.REJECTED, "agent", agent.status)
        request_admission(db, agent)
    elif job.kind == JobKind.EXPLOIT:
        report = fetch(db, Report, job.subject, lock=True)
        _require(report.status == Status.FAILED, "report", report.status)
        report.status, report.reason, report.progress = Status.QUEUED, None, 0.0
    return describe_job(db, job)


def cancel_job(db: Transaction, job_id: str, viewer: Viewer) -> JobDocument:
    """An open job's subject is cancelled with it. A failed job is only taken off the list."""
    viewer.require_admin("cancel a job")
    job = fetch(db, Job, job_id, lock=True)
    reason, was_open = f"Cancelled by {viewer.name}.", job.status != Status.FAILED
    document = describe_job(db, job)
    db.delete(job)
    db.flush()
    if was_open:
        _cancel_subject(db, job, viewer, reason)
    return document.model_copy(update={"status": Status.CANCELLED, "reason": reason})


def _cancel_subject(db: Transaction, job: Job, viewer: Viewer, reason: str) -> None:
    if job.kind in (JobKind.PLAY, JobKind.CONCLUDE):
        cancel_match(db, job.subject, viewer)
    elif job.kind == JobKind.ADVANCE:
        cancel_tournament(db, job.subject, viewer)
    elif job.kind == JobKind.EXPLOIT:
        cancel_report(db, fetch(db, Report, job.subject).agent_id, job.subject, viewer)
    elif job.kind == JobKind.ADMIT:
        agent = fetch(db, Agent, job.subject, lock=True)
        if agent.status == AgentStatus.CHECKING:
            agent.status, agent.reason = AgentStatus.REJECTED, f"{reason} Resume it to try again."


def _retry_match(db: Transaction, match: Match, priority: Priority) -> None:
    if match.tournament_id:
        # An `advance` that is under way takes this match for lost, and must not commit.
        db.execute(delete(Job).filter_by(kind=JobKind.ADVANCE, subject=match.tournament_id))
        _readmit(db, fetch(db, Tournament, match.tournament_id, lock=True), match)
    match = fetch(db, Match, match.id, lock=True)
    _require(match.status == Status.FAILED, "match", match.status)
    _reopen(db, match, priority)


def _readmit(db: Transaction, tournament: Tournament, match: Match) -> None:
    if tournament.status == Status.FAILED:
        raise Conflict("Its tournament has failed. Retry the tournament's own job first.")
    _require(tournament.status != Status.CANCELLED, "tournament", tournament.status)
    rounds = {pairing["match_id"]: pairing["round"] for pairing in tournament.pairings}
    latest = max(pairing["round"] for pairing in tournament.pairings)
    if tournament.format not in FIXED_DRAWS and rounds[match.id] < latest:
        raise Conflict(
            "Its tournament has drawn later rounds without this match, so it can no longer "
            "count. Hold the tournament again, or cancel the job."
        )
    tournament.status, tournament.ended_at = Status.RUNNING, None
    tournament.pairings = [
        {**pairing, "decided": False} if pairing["match_id"] == match.id else pairing
        for pairing in tournament.pairings
    ]
    jobs.enqueue(db, JobKind.ADVANCE, tournament.id, priority=Priority.BOOKKEEPING)


def _retry_tournament(db: Transaction, tournament: Tournament) -> None:
    _require(tournament.status == Status.FAILED, "tournament", tournament.status)
    tournament.status, tournament.reason, tournament.ended_at = Status.RUNNING, None, None
    stopped = select(Match).filter_by(tournament_id=tournament.id, reason=STOPPED)
    for match in db.scalars(stopped.with_for_update(key_share=True)).all():
        _reopen(db, match, Priority.TOURNAMENT)


def _reopen(db: Transaction, match: Match, priority: Priority) -> None:
    match.status, match.reason = Status.RUNNING if match.shards_done else Status.QUEUED, None
    # A stream has one `end`, and it comes last.
    db.execute(delete(Event).filter_by(match_id=match.id, kind="end"))
    add_progress(db, match, Tally(**match.tally))
    played = set(db.scalars(select(Shard.number).filter_by(match_id=match.id)))
    missing = [shard for shard in range(MatchPlan(**match.plan).shards) if shard not in played]
    if not missing:
        jobs.enqueue(db, JobKind.CONCLUDE, match.id, priority=Priority.BOOKKEEPING)
    # A comparison goes a shard at a time, so the job that failed is all that it lacks.
    elif match.terms is None:
        queue_shards(db, match, entries_of(db, match), priority, shards=missing)


def _require(condition: bool, noun: str, status: str) -> None:
    if not condition:
        raise Conflict(f"Its {noun} is {status} now, so there is nothing to retry. Cancel the job.")
