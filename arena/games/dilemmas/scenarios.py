"""The scenarios of a dilemma: fixed house populations, as in Melting Pot (Leibo et al., 2021)."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from arena.games.house import Scenario

Populations = Mapping[str, Sequence[str]]
"""By name, the house agents that fill the other seats in turn."""


def population_scenarios(
    seats: int, *, minority: Populations, majority: Populations
) -> list[Scenario]:
    """The entrant alone in some populations, just over half the table in others, and self-play.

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
