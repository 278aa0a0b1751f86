from typing import Annotated

import typer

from arena.cli.arguments import AgentNames, AsJson, ExportPaths, PairingEpisodes, Seed
from arena.cli.terminal import progress_bar, show_leaderboard


def overall(
    agents: AgentNames,
    game: Annotated[list[str], typer.Option(help="A game that all the agents play. Repeat it.")],
    episodes: PairingEpisodes = None,
    seed: Seed = None,
    export: ExportPaths = None,
    as_json: AsJson = False,
) -> None:
    """Hold a tournament in each of several games, and rank the agents across them."""
    from arena.games.registry import load_game
    from arena.leaderboards.overall import overall_board
    from arena.leaderboards.pairwise import RESAMPLES
    from arena.local.play import fresh_seed
    from arena.local.tournament import all_void, tournament

    games = [load_game(name) for name in game]
    seed = fresh_seed() if seed is None else seed
    boards = []
    for rules in games:
        with progress_bar(rules.name) as progress:
            own = tournament(rules, *agents, episodes=episodes, seed=seed, progress=progress)
        boards.append((rules, own))
    board = overall_board(boards, resamples=RESAMPLES)
    board.notes.append(f"The seed was {seed}.")
    show_leaderboard(board, as_json, export)
    if all(all_void(own) for _, own in boards):
        raise typer.Exit(1)
