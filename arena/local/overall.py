"""Ranks agents across games, with a tournament in each."""

import os
from collections.abc import Sequence

from arena.errors import BadInput
from arena.games.contract import Game
from arena.leaderboards.overall import overall_board
from arena.leaderboards.pairwise import RESAMPLES
from arena.local.agents import AgentLike
from arena.local.arguments import checked, find_game, seated
from arena.local.kept.keeper import keeping
from arena.local.play import Progress
from arena.local.tournament import by_name, hold
from arena.reports.tournament import OverallBoard
from arena.reports.usage import totals


def overall(
    games: Sequence[str | Game],
    *agents: AgentLike,
    episodes: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> OverallBoard:
    """Hold a round robin in each game, and rank the agents across them.

    The leaderboard also has each game's, as `games`. The other arguments are `tournament`'s.
    """
    given = checked("overall", episodes=episodes, seed=seed)
    if isinstance(games, str | Game) or not games:
        raise BadInput("The first argument lists the games, as in ['othello', 'kuhn_poker'].")
    rules = list({game.key: game for game in map(find_game, games)}.values())
    with (
        seated(rules[0], agents) as (_, specs),
        keeping("overall", out, by_name(specs), given.seed) as keeper,
    ):
        boards = [(g, hold(g, keeper, "round_robin", given.episodes, progress)) for g in rules]
        across = overall_board(boards, resamples=RESAMPLES)
        across.notes.append(f"The seed was {keeper.seed}.")
        board = OverallBoard(
            **across.model_dump(),
            **totals(keeper.usage()),
            seed=keeper.seed,
            games={game.name: own for game, own in boards},
        )
        keeper.finish(board)
    return board
