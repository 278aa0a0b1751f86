"""What games of free-text moves share: their turns, and the check of a move."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from arena.errors import IncompatibleAgent
from arena.games.contract import Batch, Game
from arena.games.decisions import Fault, TextTurn
from arena.games.speech import quote, tidy_speech

QUOTED_CHARACTERS = 100


class Verdict(NamedTuple):
    move: str
    """As the game gets it: one line of printable characters. Empty after a fault."""
    fault: Fault | None = None
    problem: str = ""


def free_turn(batch: Batch, episode: int, seat: int, situation: str, limit: int) -> TextTurn:
    objection = partial(batch.objection, episode, seat)
    return TextTurn(situation, {}, move_limit=limit, objection=objection)


def check_move(text: str, limit: int, objection: Callable[[str], str | None]) -> Verdict:
    """A move that is too long is refused whole, since a part of it may mean something else."""
    if len(text) > limit:
        return Verdict("", Fault.ILLEGAL, f"The move is longer than {limit:,} characters.")
    if not (move := tidy_speech(text, limit)):
        return Verdict("", Fault.EMPTY, "The move was empty.")
    if (reason := objection(move)) is None:
        return Verdict(move)
    shown = move if len(move) <= QUOTED_CHARACTERS else f"{move[:QUOTED_CHARACTERS]}…"
    return Verdict("", Fault.ILLEGAL, f"{quote(shown)} is not a legal move. {reason}".strip())


def refuse_networks(game: Game, name: str) -> None:
    if game.free_text:
        raise IncompatibleAgent(
            f"{name} is a network or a table, which chooses among numbered actions, but a move of "
            f"{game.name} is free text. Enter an LLM, a Python agent, a program or a remote agent."
        )
