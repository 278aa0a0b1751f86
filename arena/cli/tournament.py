from typing import Annotated

import typer

from arena.cli.arguments import (
    AgentNames,
    AsJson,
    ExportPaths,
    GameName,
    Opponents,
    PairingEpisodes,
    Partners,
    Seed,
)
from arena.cli.run import OutFolder
from arena.cli.terminal import progress_bar, show_leaderboard
from arena.matchmaking.formats import FormatName


def tournament(
    game: GameName,
    agents: AgentNames,
    format: Annotated[
        FormatName, typer.Option(help="Who plays whom. A gauntlet's challenger is the first agent.")
    ] = "round_robin",
    episodes: PairingEpisodes = None,
    seed: Seed = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Also play the game's held-out variants, each apart.")
    ] = False,
    opponents: Opponents = None,
    partners: Partners = None,
    export: ExportPaths = None,
    out: OutFolder = None,
    as_json: AsJson = False,
) -> None:
    """Play a tournament, and print its standings and ratings."""
    from arena.local.tournament import all_void, tournament

    with progress_bar("Playing") as progress:
        board = tournament(
            game,
            *agents,
            format=format,
            episodes=episodes,
            seed=seed,
            held_out=held_out,
            opponents=opponents,
            partners=partners,
            out=out,
            progress=progress,
        )
    show_leaderboard(board, as_json, export)
    if all_void(board):
        raise typer.Exit(1)
