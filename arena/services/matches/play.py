"""The job that plays one shard."""

from contextlib import ExitStack
from functools import partial

from sqlalchemy import select

from arena.agents.base import Agent as Player
from arena.engine.record import Outage
from arena.engine.shard import BLOCKS_PER_DROP, droppable_blocks, play_shard
from arena.engine.tally import Tally, tally_record
from arena.errors import AgentUnavailable, ArenaError, GameFailed, StoreUnavailable
from arena.games.contract import Game
from arena.games.readiness import missing
from arena.games.registry import load_game
from arena.services.agents.running import borrow, runs_own_code
from arena.services.attempt import Attempt, Commit, nothing
from arena.services.matches import events
from arena.services.matches.broadcast import Broadcast, show_frames
from arena.services.matches.conclude import end_match, is_played_out, sum_up
from arena.services.matches.create import (
    entries_of,
    goes_in_order,
    queue_conclusion,
    queue_for,
    queue_remaining,
    refill_queue,
    stored_total,
)
from arena.services.matches.journal import DownSeat, OpenSeat, ShardJournal, clear_journal
from arena.services.matches.stoppages import has_withdrawn, provider_is_down, stop
from arena.store.database import Transaction, fetch
from arena.store.statuses import UNDER_WAY, AgentStatus, Origin, Outcome, Status
from arena.store.tables import Entry, Json, Match, Participant, Shard


def play(attempt: Attempt) -> Commit:
    site, shard = attempt.site, attempt.lease.part
    with site.database.reading() as db:
        match = fetch(db, Match, attempt.lease.subject)
        if match.status not in UNDER_WAY or db.get(Shard, (match.id, shard)) is not None:
            return nothing
        entries = entries_of(db, match)
        droppable = _droppable(db, match, entries)
    game, plan = load_game(match.game), match.plan
    if match.origin == Origin.LADDER and not match.slow and (lack := missing(game)):
        return partial(_call_off, match_id=match.id, reason=lack.explain(game.id))
    broadcast = Broadcast(attempt, game, match)
    with ExitStack() as stack:
        players = _seat(attempt, stack, game, match, entries)
        if isinstance(players, Outage):
            return _stopping(attempt, match, entries, players, [])
        record = play_shard(
            game,
            plan,
            shard,
            players,
            observer=broadcast.observe,
            journal=ShardJournal(attempt) if match.slow else None,
            droppable=droppable,
        )
    frames = broadcast.frames(record)
    if record.outage and not record.complete:
        for outage in record.outage.each:
            if entries[outage.agent].agent.kind == "file":
                # No process could be started for it, which is this machine's trouble.
                raise AgentUnavailable(outage.reason)
        return _stopping(attempt, match, entries, record.outage, frames)
    if not record.complete:
        return partial(show_frames, match_id=match.id, frames=frames)
    return partial(
        _store,
        match_id=match.id,
        shard=shard,
        tally=tally_record(game, record),
        blob=site.blobs.put(record.to_bytes()),
        frames=frames,
    )


def _call_off(db: Transaction, *, match_id: str, reason: str) -> None:
    """It was booked before its game's library went. The ladder books another when that is back."""
    match = fetch(db, Match, match_id, lock=True)
    if match.status in UNDER_WAY:
        end_match(db, match, Status.CANCELLED, reason, Outcome.CANCELLED)


def _droppable(db: Transaction, match: Match, entries: list[Entry]) -> list[int]:
    if match.origin == Origin.LADDER:
        return [_droppable_on_ladder(db, match, entry) for entry in entries]
    return droppable_blocks(match.plan, stored_total(db, match)) if match.slow else []


def _droppable_on_ladder(db: Transaction, match: Match, entry: Entry) -> int:
    """Its matches are short, so the share is of all the agent's rated matches in the game."""
    if entry.agent.kind != "llm":
        return 0
    own = select(Match.id, Match.agents, Match.tally).filter_by(game=match.game).join(Participant)
    blocks, dropped = match.plan.blocks, 0
    for row in db.execute(own.where(Participant.agent_id == entry.agent_id, Match.rated)):
        # What this match has dropped so far in the open shard is in its journal, and counts there.
        tally = stored_total(db, match) if row.id == match.id else row.tally
        blocks += 0 if row.id == match.id else tally.blocks
        seated = zip(row.agents, tally.agents, strict=True)
        dropped += sum(each.dropped_blocks for tag, each in seated if tag.id == entry.agent_id)
    return blocks // BLOCKS_PER_DROP - dropped


def _seat(
    attempt: Attempt, stack: ExitStack, game: Game, match: Match, entries: list[Entry]
) -> list[Player] | Outage:
    absent = [n for n, entry in enumerate(entries) if entry.agent.status != AgentStatus.ACTIVE]
    # A walkover is worth a point only to an opponent that can play, so that is still asked.
    down = [n for n in absent if match.tournament_id and provider_is_down(entries[n].agent)]
    if absent := [n for n in absent if n not in down]:
        index = max(absent, key=lambda n: has_withdrawn(entries[n].agent))
        return Outage(index, entries[index].agent.reason or f"It is {entries[index].agent.status}.")
    players: list[Player] = []
    for index, entry in enumerate(entries):
        try:
            if entry.agent.kind == "human":
                players.append(OpenSeat(reads_text=True))
            elif index in down:
                players.append(DownSeat(entry.admitted_profile, entry.agent.reason or ""))
            else:
                players.append(stack.enter_context(borrow(attempt.site, entry, game)))
        except ArenaError as error:
            # What Arena alone runs loaded at admission, so its failing now is Arena's.
            arenas = isinstance(error, StoreUnavailable | AgentUnavailable | GameFailed)
            if arenas or not runs_own_code(entry):
                raise
            return Outage(index, str(error))
    return players


def _stopping(
    attempt: Attempt, seen: Match, entries: list[Entry], outage: Outage, frames: list[Json]
) -> Commit:
    total, distinct = sum_up(attempt, seen)

    def commit(db: Transaction) -> None:
        match = show_frames(db, match_id=seen.id, frames=frames)
        if match.status in UNDER_WAY:
            match.tally, match.distinct_episodes = total, distinct
            stop(db, attempt.site, match, outage, [entry.agent.revision for entry in entries])

    return commit


def _store(
    db: Transaction, *, match_id: str, shard: int, tally: Tally, blob: str, frames: list[Json]
) -> None:
    match = show_frames(db, match_id=match_id, frames=frames)
    if match.status not in UNDER_WAY:
        return
    db.add(Shard(match_id=match.id, number=shard, blob=blob, tally=tally))
    if match.slow:
        clear_journal(db, match.id, shard)
    # A slow match's tally already holds the beginning of this shard.
    total = stored_total(db, match) if match.slow else match.tally + tally
    match.tally, match.shards_done = total, match.shards_done + 1
    events.add_progress(db, match, total)
    if is_played_out(match, total):
        queue_conclusion(db, match)
    elif goes_in_order(match, queue_for(db, entries_of(db, match)) if match.slow else "cpu"):
        queue_remaining(db, match)
    else:
        refill_queue(db, match)
