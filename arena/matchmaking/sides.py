"""Games of two sides, such as predators and prey, in which one agent holds a whole side."""

from collections.abc import Collection
from typing import NamedTuple

from arena.games.contract import Game


class Sides(NamedTuple):
    lineup: tuple[int, ...]
    """Each seat's side: 0 for that of the first seat, and 1 for the other."""
    roles: tuple[frozenset[str], frozenset[str]]
    alike: bool
    """Whether the table can be turned so that they change places, as a block then does."""

    def fits(self, side: int, roles: Collection[str]) -> bool:
        return self.roles[side].issubset(roles)


def two_sides(game: Game) -> Sides | None:
    """None for a head-to-head game, which has Elo."""
    if game.head_to_head or not game.teams or len(set(game.teams)) != 2:
        return None
    lineup = tuple(int(team != game.teams[0]) for team in game.teams)
    first, second = (
        frozenset(role.name for role, own in zip(game.roles, lineup, strict=True) if own == side)
        for side in (0, 1)
    )
    seats = [(side, role.name) for side, role in zip(lineup, game.roles, strict=True)]
    swapped = [(1 - side, role) for side, role in seats]
    alike = any(seats[shift:] + seats[:shift] == swapped for shift in range(game.seats))
    return Sides(lineup, (first, second), alike)
