"""A game as an environment to train in."""

from typing import TYPE_CHECKING, Literal

from arena.local.arguments import find_game

if TYPE_CHECKING:
    from arena.games.environment import Environment


def environment(
    game: str, *, view: str | None = None, render_mode: Literal["ansi"] | None = None
) -> "Environment":
    """The game as a PettingZoo AEC environment, with its first tensor view or with `view`."""
    from arena.games.environment import Environment

    return Environment(find_game(game), view, render_mode)
