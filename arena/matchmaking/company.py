"""A user's own partners or opponents, in place of a game's house scenarios."""

import copy
from collections.abc import Collection, Mapping

from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.house import Scenario

COMPANY_PREFIX = "company/"
"""With its name, the key of such an agent, which a scenario names in place of a house agent."""


def company_lineups(game: Game, roles: Collection[str]) -> dict[str, tuple[int, ...]]:
    """How an agent (0) can sit with copies of one (1) that fits these roles, by its own roles.

    It is alone among them or, where there are sides, holds a whole side.
    """
    sides, lineups = game.teams or range(game.seats), dict[str, tuple[int, ...]]()
    for side in dict.fromkeys(sides):
        lineup = tuple(int(each != side) for each in sides)
        seated = list(zip(game.roles, lineup, strict=True))
        if 1 in lineup and all(role.name in roles for role, other in seated if other):
            own = dict.fromkeys(role.name for role, other in seated if not other)
            lineups.setdefault(" and ".join(own), lineup)
    return lineups


def with_company(game: Game, company: Mapping[str, Collection[str]]) -> Game:
    """The same rules, examined among these agents, which are given by name with their roles."""
    scenarios = []
    for name, roles in company.items():
        if not (lineups := company_lineups(game, roles)):
            raise BadInput(
                f"{name} cannot hold all the other seats of {game.name}. Name an agent or a team "
                "that fits their roles."
            )
        for own, lineup in lineups.items():
            seats = tuple(COMPANY_PREFIX + name if other else None for other in lineup)
            scenarios.append(
                Scenario(f"as {own}, with {name}" if len(lineups) > 1 else name, seats)
            )
    scenarios += [each for each in game.scenarios() if not any(each.seats)]
    examined = copy.copy(game)
    examined.scenarios = scenarios.copy  # type: ignore[method-assign]
    return examined
