from typing import Annotated

import typer

from arena.cli.arguments import AgentNames, AsJson, ExportPaths, PairingEpisodes, Seed
from arena.cli.run import OutFolder
from arena.cli.terminal import progress_bar, show_leaderboard


def overall(
    agents: AgentNames,
    game: Annotated[list[str], typer.Option(help="A game that all the agents play. Repeat it.")],
    episodes: PairingEpisodes = None,
    seed: Seed = None,
    export: ExportPaths = None,
    out: OutFolder = None,
    as_json: AsJson = False,
) -> None:
    """Hold a tournament in each of several games, and rank the agents across them."""
    from arena.local.overall import overall
    from arena.local.tournament import all_void

    with progress_bar("Playing") as progress:
        board = overall(game, *agents, episodes=episodes, seed=seed, out=out, progress=progress)
    show_leaderboard(board, as_json, export)
    if all(map(all_void, board.games.values())):
        raise typer.Exit(1)
