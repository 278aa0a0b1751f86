"""Crafter's environment, mended so that a seed and the moves decide everything.

It reaches into Crafter's private parts, which is why the extra pins that closely.
"""

import copy
from functools import cache, lru_cache
from typing import Any

import crafter
import numpy as np

from arena.games.arrays import Array
from arena.games.catalog.crafter.sight import DUSK, HEIGHT, WIDTH

PIXELS = 64
WORLDS_KEPT = 64


class RepeatableEnv(crafter.Env):  # type: ignore[misc]
    """It also draws nothing until it is asked to, since drawing is most of a step's time."""

    _before_noise: Any = None

    def _balance_chunk(self, chunk: Any, creatures: Any) -> None:
        """Crafter draws the one to remove from a set, whose order follows memory addresses."""
        numbers = self._world._obj_map
        super()._balance_chunk(chunk, sorted(creatures, key=lambda each: numbers[tuple(each.pos)]))

    def _obs(self) -> None:
        """At night, Crafter's picture takes its noise from the generator that moves the creatures.

        A step takes the same numbers here, so that the world goes on as Crafter's does.
        """
        random, night = self._world.random, self._world.daylight < DUSK
        self._before_noise = random.get_state() if night else None
        if night:
            random.random_sample(WIDTH * HEIGHT * (PIXELS // WIDTH) ** 2)

    def picture(self, pixels: int) -> Array:
        """Looking changes nothing, however often and at whatever size."""
        random = self._world.random
        state = random.get_state()
        try:
            random.set_state(self._before_noise or state)
            return np.ascontiguousarray(self.render((pixels, pixels)))
        finally:
            random.set_state(state)

    def __deepcopy__(self, memo: dict[int, Any]) -> "RepeatableEnv":
        twin = memo[id(self)] = copy.copy(self)
        memo[id(self._textures)] = self._textures
        twin.__dict__ = copy.deepcopy(dict(vars(self)), memo)
        return twin


def new_env(seed: int, length: int) -> RepeatableEnv:
    env = copy.deepcopy(_generated(seed))
    env._length = length
    return env


@lru_cache(maxsize=WORLDS_KEPT)
def _generated(seed: int) -> RepeatableEnv:
    """Generating takes as long as 200 steps, and each agent plays a deal, as does its replay."""
    env = copy.deepcopy(_blank())
    env._seed = seed
    env.reset()
    return env


@cache
def _blank() -> RepeatableEnv:
    """Its copies share its textures, which are slow to read."""
    env = RepeatableEnv(size=(PIXELS, PIXELS), seed=0)
    env._sem_view = tuple  # Each step would otherwise draw a map of the whole world, for `info`.
    return env
