"""`guess`, the baseline of games whose legal moves cannot be listed."""

import random
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from arena.games.decisions import Answers, Decisions, TextTurn
from arena.games.house import HouseAgent, HousePolicy

MOST_GUESSES = 1000
READ_CHARACTERS = 6000
"""From each end of a text: the rules come first, and the position last."""
EXAMPLE = re.compile(r"(?!^\[[\w ]+\]\s+\S)\[[^\[\]\n]{1,60}\]", re.MULTILINE)
"""What is in square brackets, unless it names the speaker of a line."""
PART = re.compile(r"\d+|[A-Za-z]+")
WORD = re.compile(r"\w+")

Candidates = Callable[[str], Iterable[str]]
"""From a mover's text to moves among which a legal one is sure to be."""


def guesser(examples: Sequence[str] = (), candidates: Candidates | None = None) -> HouseAgent:
    """Give `examples` of moves where the game's own text has none that serve, or `candidates`
    where legal moves are too rare to be hit on."""
    return HouseAgent(
        "Varies the example moves in its text at random, until the game takes one.",
        partial(_guessing, examples, candidates),
        gives_moves=True,
    )


def _guessing(
    examples: Sequence[str], candidates: Candidates | None, game: Any, options: Any
) -> HousePolicy:
    def guess(turn: TextTurn, key: int) -> str:
        if candidates and (moves := sorted(set(candidates(turn.situation)))):
            random.Random(key).shuffle(moves)
            return next((move for move in moves if turn.objection(move) is None), moves[0])
        tried = set[str]()
        guesses = _guesses(f"{game.rules}\n{turn.situation}", key, examples)
        for move in islice(guesses, 4 * MOST_GUESSES):
            last = len(tried) + 1 == MOST_GUESSES
            if move not in tried and (last or turn.objection(move) is None):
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


def _guesses(text: str, key: int, given: Sequence[str] = ()) -> Iterator[str]:
    """What the text has in square brackets, among endless variations of that.

    A text without brackets gives its words.
    """
    if len(text) > 2 * READ_CHARACTERS:
        text = f"{text[:READ_CHARACTERS]}\n{text[-READ_CHARACTERS:]}"
    draws, words = random.Random(key), list(dict.fromkeys(WORD.findall(text))) or ["pass"]
    examples = given or list(dict.fromkeys(EXAMPLE.findall(text))) or words
    unused = [] if given else draws.sample(examples, len(examples))
    while True:
        literal = unused and draws.random() < 0.7
        yield unused.pop() if literal else _varied(draws.choice(examples), words, draws)


def _varied(example: str, words: list[str], draws: random.Random) -> str:
    """Numbers and lone letters are drawn anew, often near the one before, as a board's moves are.

    In an example without digits, a word may stand for a number or for another word.
    """
    last: dict[str, int] = {}
    bold = draws.random() < 0.5 and not any(map(str.isdecimal, example))
    near, new_letters = draws.random() < 0.7, draws.random() < 0.7

    def draw(kind: str, most: int) -> int:
        close = near and kind in last
        last[kind] = abs(last[kind] + draws.randint(-1, 1)) if close else draws.randrange(most)
        return last[kind]

    def vary(part: re.Match[str]) -> str:
        if part[0].isdecimal() or (bold and draws.random() < (0.5 if part.start() < 2 else 0.8)):
            return str(draw("number", draws.choice((3, 6, 10, 10, 100))))
        if len(part[0]) == 1 and new_letters:
            letters = string.ascii_uppercase if part[0].isupper() else string.ascii_lowercase
            return letters[draw("letter", draws.choice((4, 8, 8, 26))) % len(letters)]
        return draws.choice(words) if bold and draws.random() < 0.3 else part[0]

    return PART.sub(vary, example)
