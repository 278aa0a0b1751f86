from typing import Annotated

import typer

from arena.cli.arguments import AGENT_HELP, AsJson, GameName, Opponents, PaperPaths, Partners, Seed
from arena.cli.run import OutFolder
from arena.cli.terminal import progress_bar, show
from arena.errors import BadInput


def compare(
    game: GameName,
    new: Annotated[str, typer.Argument(metavar="NEW", help=AGENT_HELP)],
    old: Annotated[str, typer.Argument(metavar="OLD", help="The agent or method to beat.")],
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    margin: Annotated[
        float | None,
        typer.Option(help="The least gain worth finding: 10 Elo by default, or else in returns."),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The risk of a false 'better'.")] = 0.05,
    beta: Annotated[float, typer.Option(help="The risk of missing a gain of the margin.")] = 0.05,
    max_episodes: Annotated[
        int | None, typer.Option(min=1, help="Give up here. By default 200,000; 200 with an LLM.")
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, help="For methods: per pairing or scenario. By default 1000."),
    ] = None,
    opponents: Opponents = None,
    partners: Partners = None,
    seed: Seed = None,
    export: PaperPaths = None,
    out: OutFolder = None,
    as_json: AsJson = False,
) -> None:
    """Test whether NEW is better than OLD: two agents, or two patterns of training seeds."""
    from arena.local.agents import expand
    from arena.local.compare import are_methods
    from arena.local.compare import compare as run_test
    from arena.reports.comparison import ONLY_METHODS_ARE_DRAWN
    from arena.reports.saving import FIGURES

    if more:
        raise BadInput(
            f"There are {len(more) + 2} agents, so the shell may have expanded the patterns. "
            "Put each in quotes: 'a/*/actor.pt' 'b/*/actor.pt'."
        )
    drawn = any(path.suffix[1:].lower() in FIGURES for path in export or ())
    if drawn and not are_methods([expand(new), expand(old)]):
        raise BadInput(ONLY_METHODS_ARE_DRAWN)
    with progress_bar("Playing") as progress:
        report = run_test(
            game,
            new,
            old,
            margin=margin,
            alpha=alpha,
            beta=beta,
            max_episodes=max_episodes,
            episodes=episodes,
            opponents=opponents,
            partners=partners,
            seed=seed,
            out=out,
            progress=progress,
        )
    show(report, as_json)
    for path in export or ():
        report.save(path)
    if not report.episodes:
        raise typer.Exit(1)
