"""How a game declares its house agents and scenarios, and the agents that several games have."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from arena.games.arrays import Array, Floats
from arena.games.decisions import Answers, Decisions
from arena.games.options import Options
from arena.games.sampling import sample_continuous
from arena.games.spaces import Continuous

HousePolicy = Callable[[Decisions], Floats | Answers]
"""Gives a weight per action where it can, since exact exploitability needs them; else moves."""


@dataclass(frozen=True)
class HouseAgent:
    description: str
    build: Callable[[Any, Any], HousePolicy]
    """Takes the game and the options."""
    view: str | None = None
    """Any view that the game's batch answers, a private one too. It shows only the seat's share."""
    options: type[Options] = Options
    deterministic: bool = False
    roles: tuple[str, ...] | None = None
    """The roles it can play; None for all."""
    gives_moves: bool = False
    """Its policy draws its own moves and returns `Answers`, so it has no probabilities to show.

    A deterministic one need not say so, since its move has probability 1.
    """


@dataclass(frozen=True)
class Scenario:
    """A fixed company in which an entrant is examined, in games that have no Elo."""

    name: str
    seats: tuple[str | None, ...]
    """A house agent for each seat, or None for the entrant."""

    @classmethod
    def alone_among(cls, house: str, seats: int) -> Self:
        return cls(house, (None, *[house] * (seats - 1)))

    @classmethod
    def self_play(cls, seats: int) -> Self:
        return cls("self-play", (None,) * seats)


def _random_policy(game: Any, options: Options) -> HousePolicy:
    def choose(decisions: Decisions) -> Floats | Answers:
        actions = game.roles[decisions.seats[0]].actions
        if not isinstance(actions, Continuous):
            return decisions.legal.astype(np.float32)
        return Answers(decisions.tickets, sample_continuous(actions, decisions.keys))

    return choose


RANDOM = HouseAgent("Any legal move, with equal probability.", _random_policy)


def idle_agent(wait: int) -> HouseAgent:
    """It stands in for absent members in Shapley values."""

    def choose(decisions: Decisions) -> Answers:
        return Answers(decisions.tickets, np.full(len(decisions), wait))

    return HouseAgent("Waits at every step.", lambda game, options: choose, deterministic=True)


def maximising(values_of: Callable[[Array], Array]) -> HousePolicy:
    """Equal weight on the actions of highest value. `values_of` takes the observations."""

    def weigh(decisions: Decisions) -> Floats:
        values = values_of(decisions.observations)
        return np.asarray(values == values.max(axis=1, keepdims=True), dtype=np.float32)

    return weigh
