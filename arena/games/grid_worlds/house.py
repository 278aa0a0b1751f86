"""Makes a house agent of a rule that chooses an aim at every step."""

from collections.abc import Callable

import numpy as np

from arena.games.arrays import Bools, Ints
from arena.games.decisions import Answers, Decisions
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.game import SIGHT_VIEW, GridWorld
from arena.games.house import HouseAgent, HousePolicy
from arena.games.options import Options

FOR_EVER = 10**6
"""More steps than any episode has."""

AimRule = Callable[[GridWorld, Decisions], Ints | int]
"""Gives an aim for each decision."""


def house_agent(description: str, aim: AimRule) -> HouseAgent:
    def build(game: GridWorld, options: Options) -> HousePolicy:
        def choose(decisions: Decisions) -> Answers:
            aims = np.zeros(len(decisions), dtype=np.int64) + aim(game, decisions)
            actions = game.steer(decisions.observations, aims, decisions.seats, decisions.keys)
            return Answers(decisions.tickets, actions)

        return choose

    return HouseAgent(description, build, SIGHT_VIEW, gives_moves=True)


def steps_since(decisions: Decisions, event: str, happens: Ints | Bools, *, at_first: int) -> Ints:
    """For each seat, how long ago it last noticed the event. `at_first` is that at step 0."""
    tickets, clock = decisions.tickets, decisions.observations[:, at.CLOCK]
    last = decisions.memory.get(event, np.empty(0, dtype=np.int64))
    if len(last) <= tickets.max():
        room = tickets.max() + 1 - len(last)
        last = decisions.memory[event] = np.pad(last, (0, room), constant_values=-at_first)
    last[tickets] = np.where(happens, clock, last[tickets])
    return np.asarray(clock - last[tickets])
