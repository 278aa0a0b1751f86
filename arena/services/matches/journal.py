"""The moves of a slow shard, stored as they are accepted."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future

from sqlalchemy import delete, select

from arena.agents.base import Agent, Profile
from arena.engine.journal import Move
from arena.engine.plan import MatchPlan
from arena.engine.record import Record
from arena.engine.shard import play_shard
from arena.errors import AgentUnavailable
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, TextTurn
from arena.games.spaces import TEXT_VIEW
from arena.services.attempt import Attempt
from arena.store.database import Transaction, upsert
from arena.store.tables import JournalMove


class OpenSeat(Agent):
    """Leaves every decision open, as a person's seat does until they move."""

    def __init__(self, *, reads_text: bool) -> None:
        self.profile = Profile(format="absent", view=TEXT_VIEW if reads_text else None, roles=[])
        self.open_turns: dict[int, TextTurn] = {}

    def act(self, decisions: Decisions) -> Sequence[Future[Answers]]:
        if self.profile.view:
            self.open_turns.update(
                zip(decisions.tickets.tolist(), decisions.observations, strict=True)
            )
        return []


class DownSeat(Agent):
    """Fails at its first decision, in place of an agent that an outage has paused."""

    def __init__(self, profile: Profile, reason: str) -> None:
        self.profile, self.reason = profile, reason

    def act(self, decisions: Decisions) -> Answers:
        raise AgentUnavailable(self.reason)


class ReadOnlyJournal:
    def __init__(self, moves: list[Move]) -> None:
        self.moves = moves

    def recall(self) -> Iterable[Move]:
        return self.moves

    def store(self, moves: Sequence[Move]) -> None:
        raise TypeError("A journal that was only read was given a move.")


class ShardJournal:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.shard = (attempt.lease.subject, attempt.lease.part)

    def recall(self) -> Iterable[Move]:
        with self.attempt.site.database.reading() as db:
            return read_moves(db, *self.shard)

    def store(self, moves: Sequence[Move]) -> None:
        self.attempt.persist(lambda db: write_moves(db, *self.shard, moves, repeatable=True))


def read_moves(db: Transaction, match_id: str, shard: int) -> list[Move]:
    query = select(JournalMove.move).filter_by(match_id=match_id, shard=shard)
    return list(db.scalars(query))


def write_moves(
    db: Transaction, match_id: str, shard: int, moves: Sequence[Move], *, repeatable: bool = False
) -> None:
    rows = [{"ticket": move.ticket, "turn": move.turn, "move": move} for move in moves]
    statement = upsert(db, JournalMove).values(match_id=match_id, shard=shard)
    # Past the ORM, whose bulk insert costs several times as much, at every move.
    db.connection().execute(statement.on_conflict_do_nothing() if repeatable else statement, rows)


def clear_journal(db: Transaction, match_id: str, shard: int) -> None:
    db.execute(delete(JournalMove).filter_by(match_id=match_id, shard=shard))


def resume(
    game: Game, plan: MatchPlan, shard: int, moves: list[Move]
) -> tuple[Record, dict[int, TextTurn]]:
    """The record as far as the journal goes, and by ticket, the text turns that are then open."""
    seats = [OpenSeat(reads_text=agent in plan.talkers) for agent in range(plan.agent_count)]
    record = play_shard(game, plan, shard, seats, journal=ReadOnlyJournal(moves))
    return record, {ticket: turn for seat in seats for ticket, turn in seat.open_turns.items()}
