"""What games of free-text moves share: the check of a move, and a baseline that needs no list."""

import random
import re
import string
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from arena.errors import IncompatibleAgent
from arena.games.contract import Batch, Game
from arena.games.decisions import Answers, Decisions, Fault, TextTurn
from arena.games.house import HouseAgent, HousePolicy
from arena.games.speech import quote, tidy_speech

MOST_GUESSES = 400
QUOTED_CHARACTERS = 100
EXAMPLE = re.compile(r"\[[^\[\]\n]{1,60}\]")
PART = re.compile(r"\d+|(?<![A-Za-z])[A-Za-z](?![A-Za-z])|[A-Za-z]+")
WORD = re.compile(r"\w+")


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


def guesser(tries: int = MOST_GUESSES) -> HouseAgent:
    """Give few `tries` where an objection tells a secret, as when a wrong answer is illegal."""
    return HouseAgent(
        "Varies the example moves in its text at random, until the game takes one.",
        partial(_guessing, tries),
        gives_moves=True,
    )


def _guessing(tries: int, game: Game, options: Any) -> HousePolicy:
    def guess(turn: TextTurn, key: int) -> str:
        tried = set[str]()
        for move in islice(_guesses(f"{game.rules}\n{turn.situation}", key), 4 * MOST_GUESSES):
            if move not in tried and (len(tried) + 1 == tries or turn.objection(move) is None):
                break
            tried.add(move)
        return move

    def choose(decisions: Decisions) -> Answers:
        # The text is not taken from its view, since it also stands in for agents with another.
        moves = {
            ticket: guess(decisions.batch.text(*divmod(ticket, game.seats)), key)
            for ticket, key in zip(decisions.tickets.tolist(), decisions.keys.tolist(), strict=True)
        }
        return Answers(decisions.tickets, np.zeros(len(decisions), np.int64), speech=moves)

    return choose


def _guesses(text: str, key: int) -> Iterator[str]:
    """First what the text has in square brackets, and then endless variations of that.

    A text without brackets gives its words.
    """
    draws = random.Random(key)
    words = list(dict.fromkeys(WORD.findall(text))) or ["pass"]
    examples = list(dict.fromkeys(EXAMPLE.findall(text))) or words
    numbers = [word for word in words if word.isdecimal()] or ["0"]

    def vary(part: re.Match[str]) -> str:
        if part[0].isdecimal():
            return draws.choice(numbers) if draws.random() < 0.3 else str(small(draws.randint(3, 10)))
        if len(part[0]) == 1:
            letters = string.ascii_uppercase if part[0].isupper() else string.ascii_lowercase
            return letters[small(draws.choice((4, 8, 8, 26)))]
        return part[0] if draws.random() < 0.8 else draws.choice(words)

    small = draws.randrange
    yield from draws.sample(examples, min(len(examples), MOST_GUESSES // 2))
    while True:
        yield PART.sub(vary, draws.choice(examples))
