from pathlib import Path
from typing import Annotated

import typer

from arena.cli.arguments import AgentNames, AsJson, GameName, Seed
from arena.cli.run import OutFolder
from arena.cli.terminal import progress_bar, show


def play(
    game: GameName,
    agents: AgentNames,
    episodes: Annotated[
        int | None,
        typer.Option(
            min=1, help="Rounded up to whole blocks. By default up to 1000, or 20 with an LLM."
        ),
    ] = None,
    seed: Seed = None,
    openings: Annotated[
        bool, typer.Option(help="Start each block of a board game from a few random moves.")
    ] = False,
    rotate: Annotated[
        bool | None,
        typer.Option(
            help="Change seats within a block. The default, except for a cooperative team with "
            "an agent for each seat."
        ),
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes. They change no result.")] = 1,
    best_moves: Annotated[
        bool, typer.Option(help="In a board game, report the share of moves that were best.")
    ] = False,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A new file for the episodes: .jsonl, with LLM transcripts, or .pgn for chess.",
        ),
    ] = None,
    out: OutFolder = None,
    as_json: AsJson = False,
) -> None:
    """Play a match. Too few agents are repeated to fill the seats."""
    from arena.local.play import play as play_agents

    with progress_bar("Playing") as progress:
        result = play_agents(
            game,
            *agents,
            episodes=episodes,
            seed=seed,
            openings=openings,
            rotate=rotate,
            workers=workers,
            best_moves=best_moves,
            save=save,
            out=out,
            progress=progress,
        )
    show(result, as_json)
    if not result.episodes:
        raise typer.Exit(1)
