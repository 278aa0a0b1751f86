"""Makes a match's row, and puts its shards on the queue."""

from collections.abc import Sequence
from itertools import islice

from sqlalchemy import select

from arena.agents.base import Profile
from arena.engine.plan import MatchPlan
from arena.engine.tally import Tally
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.reports.comparison import Terms
from arena.services.entries import entry_with_owner, name_tags
from arena.services.workers import serves
from arena.store import jobs
from arena.store.database import Transaction
from arena.store.jobs import JobKind
from arena.store.shares import Priority
from arena.store.statuses import Origin
from arena.store.tables import Entry, Job, Match, Participant, Shard

QUEUED_SHARDS = 256
"""Of one match at a time. A slow agent's may have half a million."""
PRIORITIES = {
    Origin.HUMAN: Priority.PERSON,
    Origin.REQUEST: Priority.REQUEST,
    Origin.COMPARISON: Priority.REQUEST,
    Origin.CURVE: Priority.REQUEST,
    Origin.TOURNAMENT: Priority.TOURNAMENT,
    Origin.EXPLOIT: Priority.NEWCOMER,
}


def create_match(
    db: Transaction,
    entries: Sequence[Entry],
    plan: MatchPlan,
    *,
    origin: Origin,
    rated: bool,
    requester_id: str | None = None,
    tournament_id: str | None = None,
    scenario: str | None = None,
    terms: Terms | None = None,
) -> Match:
    match = Match(
        game=plan.game,
        origin=origin,
        rated=rated,
        plan=plan,
        agents=name_tags([entry.agent for entry in entries]),
        slow=any(profile.slow for profile in profiles_of(entries)),
        tally=Tally.empty(len(entries)),
        requester_id=requester_id,
        tournament_id=tournament_id,
        account=tournament_id or requester_id or ladder_account(plan.game, entries),
        scenario=scenario,
        terms=terms,
    )
    db.add(match)
    db.flush()
    db.add_all(
        Participant(agent_id=id_, match_id=match.id) for id_ in {e.agent_id for e in entries}
    )
    queue_remaining(db, match)
    return match


def queue_remaining(db: Transaction, match: Match) -> None:
    """The next shards that have not been played, or else the job that concludes it.

    A comparison is judged after each shard, and an endpoint's shards would compete for its budget
    and its concurrency, so theirs go one at a time.
    """
    if missing := _unplayed(db, match):
        _queue_shards(db, match, missing)
    else:
        queue_conclusion(db, match)


def refill_queue(db: Transaction, match: Match) -> None:
    """After a shard of a match that is locked. Jobs that exist are left alone: they may be too."""
    if match.plan.shards > QUEUED_SHARDS and match.shards_done % (QUEUED_SHARDS // 2) == 0:
        queued = set(db.scalars(select(Job.part).filter_by(kind=JobKind.PLAY, subject=match.id)))
        if fresh := [shard for shard in _unplayed(db, match) if shard not in queued]:
            _queue_shards(db, match, fresh)


def _unplayed(db: Transaction, match: Match) -> list[int]:
    played = set(db.scalars(select(Shard.number).filter_by(match_id=match.id)))
    return list(islice((n for n in range(match.plan.shards) if n not in played), QUEUED_SHARDS))


def _queue_shards(db: Transaction, match: Match, missing: list[int]) -> None:
    entries = entries_of(db, match)
    queue = queue_for(db, entries)
    jobs.enqueue(
        db,
        JobKind.PLAY,
        match.id,
        priority=PRIORITIES.get(Origin(match.origin), ladder_priority(match)),
        account=match.account,
        parts=missing[:1] if goes_in_order(match, queue) else missing,
        queue=queue,
        endpoints=[entry.agent_id for entry in entries if entry.admitted_profile.queue == "llm"],
    )


def queue_conclusion(db: Transaction, match: Match) -> None:
    jobs.enqueue(
        db, JobKind.CONCLUDE, match.id, priority=Priority.BOOKKEEPING, account=match.account
    )


def goes_in_order(match: Match, queue: str) -> bool:
    return match.terms is not None or (match.slow and queue == "llm")


def stored_total(db: Transaction, match: Match) -> Tally:
    """Of the shards that have been played."""
    tallies = db.scalars(select(Shard.tally).filter_by(match_id=match.id).order_by(Shard.number))
    return sum(tallies, Tally.empty(len(match.agents)))


def ladder_priority(match: Match) -> Priority:
    """Somebody is waiting for a quick agent's rating; nobody is for a house agent's."""
    house_only = all(tag.id.startswith(HOUSE_PREFIX) for tag in match.agents)
    return Priority.LADDER if house_only or match.slow else Priority.NEWCOMER


def ladder_account(game_key: str, entries: Sequence[Entry]) -> str:
    """The owner of the agent that makes it slow, or else of the newest; or else the game."""
    owned = [entry for entry in entries if entry.agent.owner_id]
    owned.sort(key=lambda entry: (entry.admitted_profile.slow, entry.agent.created_at))
    return str(owned[-1].agent.owner_id) if owned else game_key


def queue_for(db: Transaction, entries: Sequence[Entry]) -> str:
    """Large models go to a GPU only if a worker has one; otherwise they run on the CPU."""
    wanted = {profile.queue for profile in profiles_of(entries)}
    if "llm" in wanted:
        return "llm"
    return "gpu" if "gpu" in wanted and serves(db, "gpu") else "cpu"


def profiles_of(entries: Sequence[Entry]) -> list[Profile]:
    return [entry.admitted_profile for entry in entries]


def entries_of(db: Transaction, match: Match) -> list[Entry]:
    return [entry_with_owner(db, tag.id, match.game) for tag in match.agents]
