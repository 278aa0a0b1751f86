from typing import Annotated

import typer

from arena.cli.arguments import AgentNames, AsJson, ExportPaths, GameName, PairingEpisodes, Seed
from arena.cli.terminal import print_json, progress_bar


def tournament(
    game: GameName,
    agents: AgentNames,
    episodes: PairingEpisodes = None,
    seed: Seed = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Also play the game's held-out variants, each apart.")
    ] = False,
    export: ExportPaths = None,
    as_json: AsJson = False,
) -> None:
    """Play a round robin, and print its leaderboard."""
    from arena.agents.spec import parse_spec
    from arena.cli.leaderboard_table import print_leaderboard
    from arena.games.registry import load_game
    from arena.local.tournament import all_void
    from arena.local.tournament import tournament as hold_tournament
    from arena.reports.export_paths import check_export_paths, export_to_paths

    check_export_paths(export or [])
    with progress_bar("Playing") as progress:
        specs = [parse_spec(agent) for agent in agents]
        board = hold_tournament(
            load_game(game),
            specs,
            episodes=episodes,
            seed=seed,
            held_out=held_out,
            progress=progress,
        )
    (print_json if as_json else print_leaderboard)(board)
    export_to_paths(board, export or [])
    if all_void(board):
        raise typer.Exit(1)
