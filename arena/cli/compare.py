from typing import Annotated

import typer

from arena.cli.arguments import AGENT_HELP, AsJson, GameName, Seed
from arena.cli.terminal import progress_bar, show


def compare(
    game: GameName,
    new: Annotated[str, typer.Argument(metavar="NEW", help=AGENT_HELP)],
    old: Annotated[str, typer.Argument(metavar="OLD", help="The agent to beat.")],
    margin: Annotated[
        float | None,
        typer.Option(help="The least gain worth finding: 10 Elo by default, or chips in poker."),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The risk of a false 'better'.")] = 0.05,
    beta: Annotated[float, typer.Option(help="The risk of missing a gain of the margin.")] = 0.05,
    max_episodes: Annotated[
        int | None, typer.Option(min=1, help="Give up here. By default 200,000; 200 with an LLM.")
    ] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Test whether NEW is better than OLD, stopping as soon as that is known."""
    from arena.local.compare import compare as run_test

    with progress_bar("Playing") as progress:
        report = run_test(
            game,
            new,
            old,
            margin=margin,
            alpha=alpha,
            beta=beta,
            max_episodes=max_episodes,
            seed=seed,
            progress=progress,
        )
    show(report, as_json)
    if not report.episodes:
        raise typer.Exit(1)
