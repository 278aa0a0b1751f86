"""A person in a seat. Their turn holds no worker: each move is journalled and wakes the shard."""

from datetime import timedelta

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from arena.agents.base import Profile
from arena.engine.journal import Move
from arena.engine.plan import fresh_seed, plan_match
from arena.engine.replay import Frame, last_frame, positions, replay
from arena.errors import BadInput, Conflict, Forbidden
from arena.games.contract import Game, role_names
from arena.games.decisions import TextTurn
from arena.games.free_text import check_move
from arena.games.registry import load_game
from arena.games.spaces import LONGEST_MOVE, TEXT_VIEW
from arena.reports.endings import cut_short, episode_headline, seat_names_in
from arena.services.access import Viewer
from arena.services.agents.reasons import reason_of
from arena.services.entries import find_entry, open_ladder
from arena.services.games import game_for
from arena.services.matches.conclude import end_match
from arena.services.matches.create import create_match, profiles_of, queue_remaining
from arena.services.matches.journal import read_moves, resume, write_moves
from arena.services.matches.read import MatchDocument, describe_match
from arena.services.matches.replays import shard_record
from arena.services.quotas import require_work_allowance
from arena.services.site import Site
from arena.services.waiting import why_waiting
from arena.store.columns import now
from arena.store.database import Transaction, fetch, upsert
from arena.store.shapes import NameTag
from arena.store.statuses import OPEN, AgentStatus, Origin, Outcome, Status
from arena.store.tables import Agent, Entry, Match

HUMAN_ID = "human"
LONGEST_ABSENCE = timedelta(days=1)


class SeatRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    game: str
    agents: list[str] = Field(
        [], max_length=64, description="Repeated to fill the seats. None in a game of one seat."
    )
    seat: int = Field(0, ge=0, description="The person's own.")


class MoveRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    turn: int = Field(ge=0, description="As given with the moves, so that none is played twice.")
    action: int | None = None
    text: str = Field("", max_length=2 * LONGEST_MOVE, description="The move, if it is free text.")
    say: str = Field("", max_length=10_000)


class Turn(BaseModel):
    turn: int
    situation: str
    moves: dict[int, str]
    speech_limit: int
    move_limit: int = Field(description="If not 0, the move is text of at most this length.")


class SeatView(BaseModel):
    status: Status
    reason: str | None
    seat: int
    names: list[str]
    """By seat."""
    seat_names: list[str]
    ending: str | None
    cut_short: str | None
    frames: list[Frame]
    your_turn: Turn | None


def playable_by_people(game: Game) -> bool:
    return TEXT_VIEW in game.string_views and not game.continuous


def take_seat(db: Transaction, site: Site, request: SeatRequest, viewer: Viewer) -> Match:
    viewer.require_member("play")
    require_work_allowance(db, site, viewer)
    game = game_for(db, request.game, viewer)
    if not playable_by_people(game):
        raise BadInput(f"{game.name} has no moves that a person could name. Choose another game.")
    if game.solo and (request.agents or request.seat):
        raise BadInput(f"{game.name} has one seat. Name no agent, and take seat 0.")
    if not (game.solo or request.agents):
        raise BadInput(f"{game.name} has {game.seats} seats. Name an agent for the others.")
    if request.seat >= game.seats or len(request.agents) >= game.seats:
        raise BadInput(
            f"{game.name} has seats 0 to {game.seats - 1}. Take one, and name at most "
            f"{game.seats - 1} agents for the rest."
        )
    open_ladder(db, game)
    entries = [_person(db, game), *(find_entry(db, game, name, viewer) for name in request.agents)]
    lineup = [1 + place % len(request.agents) for place in range(game.seats - 1)]
    lineup.insert(request.seat, 0)
    plan = plan_match(game, profiles_of(entries), episodes=1, seed=fresh_seed(), lineup=lineup)
    seating = next((order for order in plan.seating if order[request.seat] == 0), None)
    if seating is None:
        raise BadInput("Those agents do not fit the other seats. Take another seat.")
    plan = plan.model_copy(update={"seating": [seating]})
    match = create_match(
        db, entries, plan, origin=Origin.HUMAN, rated=False, requester_id=viewer.id
    )
    match.agents = [NameTag(id=HUMAN_ID, name=viewer.name or ""), *match.agents[1:]]
    return match


def view_seat(db: Transaction, site: Site, match_id: str, viewer: Viewer) -> SeatView:
    match, game, seat = _own_seat(db, match_id, viewer, lock=False)
    record = shard_record(db, site, match, 0)
    assert record is not None  # A person's match is slow, so it has a journal at least.
    episode = record.episode(0)
    blind = game.solo and game.frames_show_secrets
    frames = replay(game, episode, informed=[] if blind else [seat])
    if episode.finished:
        frames[-1] = last_frame(game, episode)
    pending = None if episode.finished else _pending(db, match, game, seat)
    turn = pending and Turn(
        turn=pending[0],
        situation=pending[1].situation,
        moves=dict(pending[1].moves),
        speech_limit=pending[1].speech_limit,
        move_limit=pending[1].move_limit,
    )
    names = [match.agents[agent].name for agent in episode.occupants]
    return SeatView(
        status=Status(match.status),
        reason=reason_of(db, match, viewer) or (None if turn else why_waiting(db, match.id)),
        seat=seat,
        names=names,
        seat_names=seat_names_in(game, episode),
        ending=episode_headline(game, episode, names),
        cut_short=None if episode.finished or match.status in OPEN else cut_short(match.reason),
        frames=frames,
        your_turn=turn,
    )


def play_move(db: Transaction, match_id: str, request: MoveRequest, viewer: Viewer) -> None:
    match, game, seat = _own_seat(db, match_id, viewer, lock=True)
    pending = _pending(db, match, game, seat)
    if pending is None or pending[0] != request.turn:
        raise Conflict("That turn is not waiting for you. Look at the position again.")
    action, words = _checked(request, pending[1])
    write_moves(db, match.id, 0, [Move(seat, request.turn, action, speech=words or None)])
    match.updated_at = now()
    queue_remaining(db, match)


def _checked(request: MoveRequest, turn: TextTurn) -> tuple[int, str]:
    """The action, and the words that go with it."""
    if turn.move_limit:
        move, fault, problem = check_move(request.text, turn.move_limit, turn.objection)
        if fault:
            raise BadInput(problem if request.text else "Write your move, and give it as `text`.")
        return 0, move
    if request.action is None or request.action not in turn.moves:
        legal = ", ".join(f"{action} ({name})" for action, name in turn.moves.items())
        if request.action is None:
            raise BadInput(f"A move here is an `action`. Choose from: {legal}.")
        raise BadInput(f"{request.action} is not a legal action here. Choose from: {legal}.")
    return request.action, request.say


def has_seat(db: Transaction, match_id: str, viewer: Viewer) -> bool:
    match = fetch(db, Match, match_id)
    return (
        match.origin == Origin.HUMAN and viewer.id is not None and match.requester_id == viewer.id
    )


def unfinished_games(db: Transaction, viewer: Viewer) -> list[MatchDocument]:
    own = select(Match).where(Match.origin == Origin.HUMAN, Match.requester_id == (viewer.id or ""))
    matches = db.scalars(own.where(Match.status.in_(OPEN)).order_by(Match.id.desc()))
    return [describe_match(db, match, viewer) for match in matches]


def close_deserted(db: Transaction) -> None:
    idle = Match.status.in_(OPEN) & (Match.updated_at < now() - LONGEST_ABSENCE)
    query = select(Match).where(Match.origin == Origin.HUMAN, idle)
    for match in db.scalars(query.with_for_update(skip_locked=True)).all():
        end_match(db, match, Status.CANCELLED, "Nobody moved for a day.", Outcome.CANCELLED)


def _own_seat(
    db: Transaction, match_id: str, viewer: Viewer, *, lock: bool
) -> tuple[Match, Game, int]:
    viewer.require_member("play")
    match = fetch(db, Match, match_id, lock=lock)
    if not has_seat(db, match_id, viewer):
        raise Forbidden("You have no seat in this match. Start a game of your own.")
    return match, load_game(match.game), match.plan.seating[0].index(0)


def _pending(db: Transaction, match: Match, game: Game, seat: int) -> tuple[int, TextTurn] | None:
    if match.status not in OPEN:
        return None
    record, open_turns = resume(game, match.plan, 0, read_moves(db, match.id, 0))
    if seat not in open_turns:
        return None
    return sum(1 for _ in positions(game, record.episode(0))) - 1, open_turns[seat]


def _person(db: Transaction, game: Game) -> Entry:
    profile = Profile(format="human", view=TEXT_VIEW, roles=role_names(game), slow=True)
    agent = {
        "name": "a person",
        "version": 0,
        "kind": "human",
        "source": "",
        "status": AgentStatus.ACTIVE,
    }
    db.execute(upsert(db, Agent).values(id=HUMAN_ID, **agent).on_conflict_do_nothing())
    entry = upsert(db, Entry).values(
        agent_id=HUMAN_ID, game=game.key, profile=profile, on_ladder=False
    )
    db.execute(entry.on_conflict_do_nothing())
    return db.get_one(Entry, (HUMAN_ID, game.key))
