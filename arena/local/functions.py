"""The functions that play and judge agents in this process, with no server."""

from typing import TYPE_CHECKING, Literal

from arena.local import tournament as holding
from arena.local.agents import AgentLike
from arena.local.arguments import checked, find_game, seated
from arena.reports.leaderboard import Leaderboard

if TYPE_CHECKING:
    from arena.games.environment import Environment


def tournament(
    game: str,
    *agents: AgentLike,
    episodes: int | None = None,
    seed: int | None = None,
    held_out: bool = False,
) -> Leaderboard:
    """Play a round robin, with `episodes` for each pairing, and rate the agents.

    `held_out` also plays the game's held-out variants, each with a board of its own.
    """
    given = checked("tournament", episodes=episodes, seed=seed)
    with seated(game, agents) as (rules, specs):
        return holding.tournament(
            rules, specs, episodes=given.episodes, seed=given.seed, held_out=held_out
        )


def environment(
    game: str, *, view: str | None = None, render_mode: Literal["ansi"] | None = None
) -> "Environment":
    """The game as a PettingZoo AEC environment, with its first tensor view or with `view`."""
    from arena.games.environment import Environment

    return Environment(find_game(game), view, render_mode)
