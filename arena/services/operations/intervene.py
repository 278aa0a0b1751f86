"""An operator retries or cancels a job, and with it whatever the job was for."""

from sqlalchemy import select

from arena.errors import Conflict
from arena.services.access import Viewer
from arena.services.agents.submit import request_admission
from arena.services.exploits.reports import cancel_report
from arena.services.matches.conclude import cancel_match
from arena.services.matches.stoppages import reopen, resume_match
from arena.services.operations.read import JobDocument, describe_job
from arena.services.tournaments.start import STOPPED, cancel_tournament
from arena.store import jobs
from arena.store.competitions import Phase
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.statuses import OPEN, AgentStatus, Outcome, Status
from arena.store.tables import Agent, Job, Match, Report, Tournament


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
        _retry_match(db, job, viewer)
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
    if job.kind == JobKind.PURGE:
        raise Conflict("It removes a deleted agent's files, which cannot be undone. Let it run.")
    if job.kind == JobKind.ROUND and fetch(db, Phase, job.subject).starting:
        raise Conflict("It starts a competition's final, which cannot do without it. Let it run.")
    reason, was_open = f"Cancelled by {viewer.name}.", job.status != Status.FAILED
    document = describe_job(db, job)
    db.delete(job)
    db.flush()
    if was_open:
        _cancel_subject(db, job, viewer, reason)
    return document.model_copy(update={"status": Status.CANCELLED, "reason": reason})


def _cancel_subject(db: Transaction, job: Job, viewer: Viewer, reason: str) -> None:
    if job.kind in (JobKind.PLAY, JobKind.CONCLUDE):
        if fetch(db, Match, job.subject).status in OPEN:
            cancel_match(db, job.subject, viewer)
    elif job.kind == JobKind.ADVANCE:
        cancel_tournament(db, job.subject, viewer)
    elif job.kind == JobKind.EXPLOIT:
        cancel_report(db, fetch(db, Report, job.subject).agent_id, job.subject, viewer)
    elif job.kind == JobKind.ADMIT:
        agent = fetch(db, Agent, job.subject, lock=True)
        if agent.status == AgentStatus.CHECKING:
            agent.status, agent.reason = AgentStatus.REJECTED, f"{reason} Resume it to try again."


def _retry_match(db: Transaction, job: Job, viewer: Viewer) -> None:
    match = fetch(db, Match, job.subject)
    if job.kind == JobKind.CONCLUDE and match.outcome == Outcome.CANCELLED:
        return
    if match.tournament_id:
        if fetch(db, Tournament, match.tournament_id).status == Status.FAILED:
            raise Conflict("Its tournament has failed. Retry the tournament's own job first.")
        resume_match(db, match.id, viewer)
        return
    match = fetch(db, Match, match.id, lock=True)
    _require(match.outcome == Outcome.ERROR, "match", match.status)
    reopen(db, match)


def _retry_tournament(db: Transaction, tournament: Tournament) -> None:
    _require(tournament.status == Status.FAILED, "tournament", tournament.status)
    tournament.status, tournament.reason, tournament.ended_at = Status.RUNNING, None, None
    stopped = select(Match).filter_by(tournament_id=tournament.id, reason=STOPPED)
    for match in db.scalars(stopped.with_for_update(key_share=True)).all():
        reopen(db, match)


def _require(condition: bool, noun: str, status: str) -> None:
    if not condition:
        raise Conflict(f"Its {noun} is {status} now, so there is nothing to retry. Cancel the job.")
