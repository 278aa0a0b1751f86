"""A match whose agent cannot play on: it waits, goes on, or ends as a walkover."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select

from arena.engine.record import Outage
from arena.errors import Conflict
from arena.local.play import describe_outage
from arena.services.access import Viewer
from arena.services.agents.change import set_status
from arena.services.agents.reasons import public_reason
from arena.services.entries import request_publication
from arena.services.matches.conclude import end_match
from arena.services.matches.create import queue_remaining, stored_total
from arena.services.matches.events import add_progress
from arena.services.site import Site
from arena.store import jobs
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.shapes import Stoppage
from arena.store.shares import Priority
from arena.store.statuses import OPEN, AgentStatus, Origin, Outcome, Status
from arena.store.tables import Agent, Event, Job, Match, Tournament

LONGEST_WAIT = timedelta(days=30)
"""Outside a tournament, where nobody else is held up."""
TRIES_IN_GRACE = 12


def stop(
    db: Transaction, site: Site, match: Match, outage: Outage, revisions: Sequence[int]
) -> None:
    """The match is locked and summed up. `revisions` are its agents' when the shard began."""
    patience = (
        timedelta(seconds=site.settings.grace_seconds) if match.tournament_id else LONGEST_WAIT
    )
    graces = dict(match.stoppage.graces) if match.stoppage else {}
    ids = [match.agents[each.agent].id for each in outage.each]
    agents = _locked(db, ids)
    for agent, each in zip(agents, outage.each, strict=True):
        # If its owner has changed it meanwhile, the trouble may be over.
        unchanged = agent.status == AgentStatus.ACTIVE and agent.revision == revisions[each.agent]
        if unchanged and each.cause != "refusals":
            # An agent's own error could carry what it saw of a hidden phase to its owner.
            reason = "It could not play on." if match.hidden_by else each.reason
            set_status(db, agent, AgentStatus.PAUSED, reason, stoppage=each.cause)
        # Only playing on puts a deadline off. Calls count, since one episode can outlast a grace.
        progress = match.tally.episodes + match.tally.agents[each.agent].usage.get("calls", 0)
        if agent.id not in graces or graces[agent.id][0] < progress:
            graces[agent.id] = progress, now() + patience
    stoppage = Stoppage(
        agent_id=ids[0],
        others=ids[1:],
        cause=outage.cause,
        revision=revisions[outage.agent],
        graces=graces,
        tried_at=now(),
    )
    public = Outage(outage.agent, public_reason(agents[0], outage.reason))
    match.reason = describe_outage(public, [tag.name for tag in match.agents])
    match.status, match.stoppage = Status.WAITING, stoppage
    jobs.withdraw(db, [JobKind.PLAY], match.id)
    add_progress(db, match, match.tally)
    if match.rated:
        request_publication(db, match.game)
    _review(db, site, match)


def review_waiting(site: Site) -> None:
    """The scheduler's duty. Looking first keeps it off the write lock while nothing is due."""
    with site.database.reading() as db:
        waiting = db.scalars(select(Match).filter_by(status=Status.WAITING)).all()
        due = [match.id for match in waiting if _next_step(db, site, match)]
    for match_id in due:
        with site.database.writing() as db:
            _review(db, site, fetch(db, Match, match_id, lock=True))


def _next_step(db: Transaction, site: Site, match: Match) -> str | None:
    if match.status != Status.WAITING or not match.stoppage:
        return None
    stoppage = match.stoppage
    down, until = [db.get_one(Agent, key) for key in stoppage.down], stoppage.until
    agent = max(down, key=has_withdrawn)
    if has_withdrawn(agent):
        nothing_to_keep = agent.status == AgentStatus.RETIRED or not match.slow
        return "walkover" if match.tournament_id or nothing_to_keep or now() >= until else None
    refused = stoppage.cause == "refusals" and agent.revision == stoppage.revision
    unwanted = match.origin == Origin.LADDER and agent.on_request
    if all(each.status == AgentStatus.ACTIVE for each in down) and not (refused or unwanted):
        return "resume"
    if now() >= until:
        return "walkover"
    pause = timedelta(seconds=site.settings.grace_seconds / TRIES_IN_GRACE)
    may_pass = match.tournament_id and any(each.stoppage != "budget" for each in down)
    return "retry" if may_pass and now() >= stoppage.tried_at + pause else None


def has_withdrawn(agent: Agent) -> bool:
    """A person has paused or retired it, as opposed to an outage."""
    return agent.status != AgentStatus.ACTIVE and agent.stoppage is None


def provider_is_down(agent: Agent) -> bool:
    return agent.stoppage == "provider" and agent.kind != "file"


def _locked(db: Transaction, agent_ids: Sequence[str]) -> list[Agent]:
    """Locks are taken in one order, so that two matches of the same agents cannot deadlock."""
    agents = {key: fetch(db, Agent, key, lock=True) for key in sorted(agent_ids)}
    return [agents[key] for key in agent_ids]


def _review(db: Transaction, site: Site, match: Match) -> None:
    if not match.stoppage:
        return
    down, graces = _locked(db, match.stoppage.down), match.stoppage.graces
    if (step := _next_step(db, site, match)) is None:
        return
    if step == "walkover":
        late = [each.id for each in down if now() >= graces[each.id][1]]
        seated = [db.get_one(Agent, tag.id) for tag in match.agents]
        failed = [each.id for each in seated if each.id in late or has_withdrawn(each)]
        match.failed = list(dict.fromkeys(failed))
        status = Status.FINISHED if match.tally.episodes else Status.FAILED
        end_match(db, match, status, match.reason, Outcome.WALKOVER)
        return
    for agent in down:
        if step == "retry" and agent.stoppage == "provider":
            agent.revision += 1
            set_status(db, agent, AgentStatus.ACTIVE, None)
    reopen(db, match)


def reopen(db: Transaction, match: Match) -> None:
    """Goes on from what is stored: shards that were played, and moves that were paid for."""
    if match.status not in OPEN:
        # A stream has one `end`, and it comes last.
        db.execute(delete(Event).filter_by(match_id=match.id, kind="end"))
    match.status = Status.RUNNING if match.shards_done else Status.QUEUED
    match.reason = match.outcome = match.distinct_episodes = None
    kept = match.tally.model_copy(update={"void_episodes": 0})
    match.tally = kept if match.slow else stored_total(db, match)
    add_progress(db, match, match.tally)
    queue_remaining(db, match)


def resume_match(db: Transaction, match_id: str, viewer: Viewer) -> Match:
    """Goes on with a tournament's match that Arena failed to play, or that was cancelled."""
    viewer.require_admin("resume a match")
    match = fetch(db, Match, match_id)
    if not match.tournament_id:
        raise Conflict("Only a tournament's match can be resumed. Ask for this one again.")
    tournament = fetch(db, Tournament, match.tournament_id, lock=True)
    if tournament.status not in OPEN:
        raise Conflict(f"Its tournament has {tournament.status}, so the match can no longer count.")
    if any(each.match_id == match.id and each.decided for each in tournament.pairings):
        raise Conflict("Its tournament has counted this match, so there is nothing to resume.")
    match = fetch(db, Match, match_id, lock=True)
    if match.outcome not in (Outcome.ERROR, Outcome.CANCELLED):
        raise Conflict(f"The match is {match.status}, so there is nothing to resume.")
    db.execute(delete(Job).filter_by(subject=match.id, status=Status.FAILED))
    reopen(db, match)
    tournament.status, tournament.reason = Status.RUNNING, None
    jobs.enqueue(db, JobKind.ADVANCE, tournament.id, priority=Priority.BOOKKEEPING)
    return match
