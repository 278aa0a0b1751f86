"""Rebuilds an episode from its record, a frame per turn."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from arena.engine.record import Episode
from arena.engine.recorded_turns import recorded_turns
from arena.games.arrays import Array, Json
from arena.games.contract import ONLY, Batch, Game
from arena.games.optional import WithholdsSpeech


class PlayedMove(BaseModel):
    seat: int
    action: int | list[float] | None = None
    """Null for a forfeit, and for a move that the viewer may not see."""
    name: str | None = None
    """A free-text move is its own name."""
    opening: bool = False
    speech: str | None = None
    fault: str | None = None
    note: Json | None = None


class Frame(BaseModel):
    index: int
    moves: list[PlayedMove]
    """The moves that led here. In a crowded game, only some."""
    state: dict[str, Any]
    to_move: list[int]
    returns: list[float] | None
    """So far; null while the episode goes on, in games with hidden information."""
    over: bool


@dataclass(frozen=True)
class Position:
    """A replayed episode before one of its turns. `batch` is valid until the next is drawn."""

    turn: int
    batch: Batch
    movers: list[int]
    actions: Array | None
    """What the movers went on to play; None where the record ends."""


def positions(game: Game, episode: Episode) -> Iterator[Position]:
    for turn in recorded_turns(game, [episode]):
        movers = turn.movers[0].nonzero()[0]
        actions = turn.actions[0, movers] if turn.played[0] else None
        yield Position(turn.number, turn.batch, movers.tolist(), actions)


def replay(
    game: Game,
    episode: Episode,
    *,
    informed: Collection[int],
    notes_of: Collection[int] = (),
    since: int = 0,
) -> list[Frame]:
    """As seen with the knowledge of the `informed` seats. An open episode gives its start.

    Frames before the turn `since` are left out, except for the last position.
    """
    frames: list[Frame] = []
    moves: list[PlayedMove] = []

    def describe(position: Position, seat: int) -> PlayedMove:
        moment = (position.turn, seat)
        fault = episode.faults.get(moment)
        move = PlayedMove(
            seat=seat,
            opening=position.turn < episode.opening_length,
            fault=fault.label if fault else None,
            note=episode.notes.get(moment) if seat in notes_of else None,
        )
        witnesses = position.batch.witnesses(0, seat)
        if position.actions is None or not (witnesses is None or set(witnesses) & set(informed)):
            return move
        action = position.actions[position.movers.index(seat)].tolist()
        words = episode.speech.get(moment)
        heard = words and (seat in informed or _audible(position.batch, seat, words))
        if game.free_text:
            if heard or not words:
                move.action, move.name = action, words or "no move"
        else:
            move.action, move.speech = action, words if heard else None
            move.name = None if game.continuous else position.batch.move_name(0, seat, action)
        return move

    def listed(position: Position) -> list[PlayedMove]:
        """Of a crowd, only the seat that is followed and the moves with something to show."""
        seats = position.movers
        if game.crowded:
            followed = informed if len(informed) == 1 else ()
            seats = [s for s in seats if s in followed or (position.turn, s) in remarkable]
        return [describe(position, seat) for seat in seats]

    remarkable = {*episode.faults, *episode.speech, *episode.notes}
    for position in positions(game, episode):
        if position.turn < since and position.actions is not None:
            moves = listed(position)
            continue
        secret = game.hidden_information and position.movers
        returns = position.batch.returns(ONLY)[0]
        if game.crowded and position.movers:  # Their digits would be most of a replay's size.
            returns = returns.round(3)
        frame = Frame(
            index=position.turn,
            moves=moves,
            state=position.batch.frame(0, informed),
            to_move=position.movers,
            returns=None if secret else returns.tolist(),
            over=not position.movers,
        )
        frames.append(frame)
        moves = listed(position)
    if episode.finished and not frames[-1].over:
        ending = {"to_move": [], "returns": episode.returns, "over": True}
        forfeits = [move for move in moves if move.fault]
        frames.append(
            frame.model_copy(update={"index": frame.index + 1, "moves": forfeits, **ending})
        )
    return frames


def last_frame(game: Game, episode: Episode) -> Frame:
    """Of a finished episode, with its secrets shown."""
    return replay(game, episode, informed=range(game.seats), since=len(episode.actions))[-1]


def _audible(batch: Batch, seat: int, words: str) -> bool:
    return not isinstance(batch, WithholdsSpeech) or batch.audible(0, seat, words)
