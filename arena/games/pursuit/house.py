"""House partners: one that follows a rule of thumb, and one that has solved the game."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from arena.games.arrays import Floats
from arena.games.decisions import Decisions
from arena.games.house import RANDOM, HouseAgent, HousePolicy
from arena.games.options import Options
from arena.games.pursuit.game import STATE_VIEW, Pursuit, State

DISCOUNT = 0.99
"""It prefers the quicker of two plans that are as safe."""

Rule = Callable[[Pursuit, State, int], Sequence[int]]
"""The actions among which a seat draws."""


def house_agents(greedy: Rule, description: str) -> Mapping[str, HouseAgent]:
    return {
        "random": RANDOM,
        "greedy": HouseAgent(description, lambda game, _: _following(game, greedy), STATE_VIEW),
        "planner": HouseAgent(
            "Plays its part of the best plan for two, and trusts its partner to play the other.",
            _planner,
            STATE_VIEW,
            deterministic=True,
        ),
    }


def _following(game: Pursuit, rule: Rule) -> HousePolicy:
    def weigh(decisions: Decisions) -> Floats:
        weights = np.zeros(decisions.legal.shape, np.float32)
        for row, state, seat in zip(weights, decisions.observations, decisions.seats, strict=True):
            row[list(rule(game, state, seat))] = 1
        return weights

    return weigh


def _planner(game: Pursuit, options: Options) -> HousePolicy:
    return _following(game, lambda game, state, seat: [best_plan(game)[state][seat]])


@cache
def best_plan(game: Pursuit) -> dict[State, tuple[int, int]]:
    """By value iteration over every state that can be reached. Ties go to the lowest actions."""
    states = list(game.starts)
    numbers = {state: number for number, state in enumerate(states)}
    choices: list[tuple[int, int]] = []
    firsts, ends, counts = [], [], []
    for state in states:  # The list grows meanwhile.
        firsts.append(len(choices))
        for moves in product(game.actions(state, 0), game.actions(state, 1)):
            choices.append(moves)
            counts.append(len(outcomes := game.successors(state, moves)))
            for after in outcomes:
                if after.won is None and after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                ends.append(numbers[after] if after.won is None else -1 - after.won)

    values, sizes, targets = np.zeros(len(states) + 2), np.array(counts), np.array(ends)
    values[-2], starts = 1.0, np.cumsum(sizes) - sizes
    while True:
        worths = DISCOUNT * np.add.reduceat(values[targets], starts) / sizes
        improved = np.maximum.reduceat(worths, firsts)
        if np.allclose(improved, values[:-2], rtol=0, atol=1e-12):
            break
        values[:-2] = improved
    options = np.split(worths.round(9), firsts[1:])
    return {
        state: choices[first + int(own.argmax())]
        for state, first, own in zip(states, firsts, options, strict=True)
    }
