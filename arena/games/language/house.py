"""Makes a house agent of a script, which gives one seat's move and words."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from arena.games.decisions import Answers, Decisions
from arena.games.house import HouseAgent
from arena.games.keys import derive, uniform
from arena.games.language.dialogue import KNOWLEDGE_VIEW

Item = TypeVar("Item")


class Draws(NamedTuple):
    """A script's randomness for one decision. Its phrasing tells nothing of its move."""

    for_move: float
    for_words: float

    def move(self, choices: Sequence[Item]) -> Item:
        return choices[int(self.for_move * len(choices))]

    def best(self, choices: Sequence[Item], worth: Callable[[Item], float]) -> Item:
        """Ties are broken at random, so that no seat or place in a list is favoured."""
        worths = [worth(choice) for choice in choices]
        enough = max(worths) - 1e-9
        return self.move([c for c, w in zip(choices, worths, strict=True) if w >= enough])

    def words(self, *phrases: str) -> str:
        return phrases[int(self.for_words * len(phrases))]


Script = Callable[[Any, Draws], tuple[int, str]]
"""From a seat's knowledge to its action and its words."""


def scripted(description: str, script: Script) -> HouseAgent:
    def answer(decisions: Decisions) -> Answers:
        pairs = uniform(derive(decisions.keys[:, None], np.arange(2))).tolist()
        replies = [
            script(known, Draws(*pair))
            for known, pair in zip(decisions.observations, pairs, strict=True)
        ]
        spoken = zip(decisions.tickets.tolist(), replies, strict=True)
        return Answers(
            decisions.tickets,
            np.array([action for action, _ in replies]),
            speech={ticket: words for ticket, (_, words) in spoken if words},
        )

    return HouseAgent(description, lambda game, options: answer, KNOWLEDGE_VIEW, gives_moves=True)
