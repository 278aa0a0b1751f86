"""The job that plays one shard."""

from contextlib import ExitStack
from functools import partial

from arena.agents.base import Agent as Player
from arena.engine.plan import MatchPlan
from arena.engine.record import Outage
from arena.engine.shard import play_shard
from arena.engine.tally import Tally, tally_record
from arena.errors import ArenaError, StoreUnavailable
from arena.evaluation.compare import Terms, judge
from arena.evaluation.play import describe_outage
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.services.agents.change import set_status
from arena.services.agents.reasons import public_reason
from arena.services.agents.warm import borrow
from arena.services.attempt import Attempt, Commit, nothing
from arena.services.matches import events
from arena.services.matches.broadcast import Broadcast, show_frames
from arena.services.matches.create import entries_of, queue_shards
from arena.services.matches.journal import OpenSeat, ShardJournal, clear_journal
from arena.store import jobs
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind, Priority
from arena.store.tables import OPEN, Agent, AgentStatus, Entry, Json, Match, Shard


def play(attempt: Attempt) -> Commit:
    site, shard = attempt.site, attempt.lease.part
    with site.database.reading() as db:
        match = fetch(db, Match, attempt.lease.subject)
        if match.status not in OPEN or db.get(Shard, (match.id, shard)) is not None:
            return nothing
        entries = entries_of(db, match)
    game, plan = load_game(match.game), MatchPlan(**match.plan)
    broadcast = Broadcast(attempt, game, match)
    with ExitStack() as stack:
        players = _seat(attempt, stack, game, entries)
        if isinstance(players, Outage):
            void = Tally.empty(plan.agent_count)
            void.void_episodes = len(plan.episodes_of(shard))
            return partial(_store, match_id=match.id, shard=shard, tally=void, outage=players)
        journal = ShardJournal(attempt) if match.slow else None
        record = play_shard(game, plan, shard, players, observer=broadcast.observe, journal=journal)
    frames = broadcast.frames(record)
    if not record.finished.all() and record.outage is None:
        return partial(show_frames, match_id=match.id, frames=frames)
    return partial(
        _store,
        match_id=match.id,
        shard=shard,
        tally=tally_record(game, record),
        outage=record.outage,
        blob=site.blobs.put(record.to_bytes()),
        frames=frames,
    )


def _seat(
    attempt: Attempt, stack: ExitStack, game: Game, entries: list[Entry]
) -> list[Player] | Outage:
    players: list[Player] = []
    for index, entry in enumerate(entries):
        if entry.agent.status != AgentStatus.ACTIVE:
            return Outage(index, entry.agent.reason or f"It is {entry.agent.status}.")
        try:
            if entry.agent.kind == "human":
                players.append(OpenSeat(reads_text=True))
            else:
                players.append(stack.enter_context(borrow(attempt.site, entry, game)))
        except ArenaError as error:
            if isinstance(error, StoreUnavailable) or entry.agent.kind == "house":
                raise
            return Outage(index, str(error))
    return players


def _store(
    db: Transaction,
    *,
    match_id: str,
    shard: int,
    tally: Tally,
    outage: Outage | None,
    blob: str | None = None,
    frames: list[Json] | None = None,
) -> None:
    match = show_frames(db, match_id=match_id, frames=frames or [])
    if match.status not in OPEN:
        return
    db.add(Shard(match_id=match.id, number=shard, blob=blob, tally=tally.model_dump()))
    if match.slow and blob:
        clear_journal(db, match.id, shard)
    total = Tally(**match.tally) + tally
    match.tally, match.shards_done = total.model_dump(), match.shards_done + 1
    events.add_progress(db, match, total)
    if outage:
        _pause(db, match, outage)
    if match.shards_done == MatchPlan(**match.plan).shards or _is_decided(match, total, outage):
        jobs.enqueue(db, JobKind.CONCLUDE, match.id, priority=Priority.BOOKKEEPING)
    elif match.terms is not None:
        queue_shards(db, match, entries_of(db, match), Priority.REQUEST, shards=[shard + 1])


def _is_decided(match: Match, total: Tally, outage: Outage | None) -> bool:
    if match.terms is None:
        return False
    verdict = judge(load_game(match.game), ["new", "old"], total, Terms(**match.terms))
    return outage is not None or verdict.decision != "undecided"


def _pause(db: Transaction, match: Match, outage: Outage) -> None:
    agent = fetch(db, Agent, match.agents[outage.agent]["id"], lock=True)
    public = Outage(outage.agent, public_reason(agent, outage.reason))
    match.reason = describe_outage(public, [tag["name"] for tag in match.agents])
    if agent.status == AgentStatus.ACTIVE:
        set_status(db, agent, AgentStatus.PAUSED, outage.reason)
