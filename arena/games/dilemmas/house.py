"""A dilemma's house agents, each a rule over a few named facts, and its scenarios."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from arena.games.arrays import Array
from arena.games.decisions import Answers, Decisions
from arena.games.house import HouseAgent, HousePolicy, Scenario
from arena.games.options import Options

SUMMARY_VIEW = "summary"
"""The house agents' own view: a few named facts that the seat knows."""

Rule = Callable[[Any], Any]
"""Takes summaries as a record array, whose facts it reads by name, and gives a value for each."""
Populations = Mapping[str, Sequence[str]]
"""By name, the house agents that fill the other seats in turn."""


def rule_agent(description: str, rule: Rule) -> HouseAgent:
    def build(game: object, options: Options) -> HousePolicy:
        def choose(decisions: Decisions) -> Answers:
            actions = np.zeros(len(decisions), dtype=np.int64)
            actions[:] = rule(decisions.observations)
            return Answers(decisions.tickets, actions)

        return choose

    return HouseAgent(description, build, SUMMARY_VIEW, deterministic=True)


def summary(**facts: Any) -> Array:
    columns = [(name, values.dtype) for name, values in facts.items()]
    return np.rec.fromarrays(list(facts.values()), dtype=columns)


def population_scenarios(
    seats: int, *, minority: Populations, majority: Populations
) -> list[Scenario]:
    """The entrant alone in some populations, just over half the table in others, and self-play.

    The populations are fixed, as in Melting Pot (Leibo et al., 2021).
    Two seats have no majority and no room for a mix, so there each house agent is a scenario.
    """
    self_play = Scenario.self_play(seats)
    if seats == 2:
        houses = dict.fromkeys(house for group in minority.values() for house in group)
        return [*(Scenario.alone_among(house, seats) for house in houses), self_play]
    return [
        *(_seated(f"alone among {name}", seats, 1, group) for name, group in minority.items()),
        *(
            _seated(f"majority with {name}", seats, seats // 2 + 1, group)
            for name, group in majority.items()
        ),
        self_play,
    ]


def _seated(name: str, seats: int, entrants: int, group: Sequence[str]) -> Scenario:
    # Side by side, so that both fall into each group where alternate seats form groups.
    houses = cycle(group)
    return Scenario(name, tuple(None if seat < entrants else next(houses) for seat in range(seats)))
