"""An environment's `Text` actions as free-text moves."""

import random
from typing import Any

from gymnasium import spaces
from pettingzoo.utils.wrappers import AssertOutOfBoundsWrapper

from arena.games.spaces import LONGEST_MOVE, FreeText

SAMPLED_CHARACTERS = 8


class TextActions:
    def __init__(self, space: spaces.Text, env: Any) -> None:
        self._space, self._characters = space, sorted(space.character_set)
        self.actions = FreeText(max_length=min(space.max_length, LONGEST_MOVE))
        # Gymnasium's default has no space or punctuation, which its users seldom mean.
        declared = space.character_set != spaces.Text(1).character_set
        self._strict = declared or _asserts_membership(env)

    @property
    def default(self) -> str:
        """For a seat that faults: the least that its space allows."""
        filler = " " if " " in self._space.character_set else self._characters[0]
        return filler * self._space.min_length

    def objection(self, move: str) -> str | None:
        if len(move) < self._space.min_length:
            return f"It needs at least {self._space.min_length} characters."
        strange = sorted(set(move) - self._space.character_set) if self._strict else []
        return f"It may not hold any of these: {''.join(strange)!r}." if strange else None

    def sample(self, key: int) -> str:
        length = max(self._space.min_length, min(SAMPLED_CHARACTERS, self._space.max_length))
        draws = random.Random(key)
        return "".join(
            draws.choices(self._characters, k=draws.randint(self._space.min_length or 1, length))
        )


def _asserts_membership(env: Any) -> bool:
    while env is not None and not isinstance(env, AssertOutOfBoundsWrapper):
        env = vars(env).get("env") or vars(env).get("aec_env")
    return env is not None
