"""Makes a house agent of a rule that says which way to push."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.games.arrays import Floats, Ints
from arena.games.decisions import Answers, Decisions
from arena.games.house import HouseAgent, HousePolicy
from arena.games.options import Options
from arena.games.particles.world import MOVES, PUSHES, ParticleGame
from arena.games.spaces import PETTINGZOO_VIEW


class Surroundings(NamedTuple):
    """A batch of observations, taken apart. Whatever is not the seat's own is relative to it."""

    seats: Ints
    velocity: Floats
    position: Floats
    landmarks: Floats
    others: Floats
    tail: Floats


def steering(
    description: str,
    aim: Callable[[Any, Surroundings], Floats],
    roles: tuple[str, ...] | None = None,
) -> HouseAgent:
    """A house agent that makes the push nearest to what `aim` asks for; 1 is a full push."""

    def build(game: ParticleGame, options: Options) -> HousePolicy:
        ends = np.cumsum([1, 1, len(game.bodies) - game.seats, game.seats - 1])

        def choose(decisions: Decisions) -> Floats | Answers:
            pairs = decisions.observations.reshape(len(decisions), -1, 2)
            velocity, position, *rest = np.split(pairs, ends, axis=1)
            wish = aim(game, Surroundings(decisions.seats, velocity[:, 0], position[:, 0], *rest))
            if game.continuous:
                wish = wish / np.maximum(np.abs(wish).max(axis=1, keepdims=True), 1)
                return Answers(decisions.tickets, np.maximum(wish @ PUSHES.T, 0))
            errors = np.square(wish[:, None] - PUSHES).sum(axis=2)
            return np.asarray(np.eye(len(MOVES), dtype=np.float32)[errors.argmin(axis=1)])

        return choose

    return HouseAgent(description, build, PETTINGZOO_VIEW, deterministic=True, roles=roles)


def nearest(offsets: Floats) -> Floats:
    """Of each row's offsets, the shortest."""
    shortest: Ints = np.square(offsets).sum(axis=2).argmin(axis=1)
    return offsets[np.arange(len(offsets)), shortest]
