from pathlib import Path
from typing import Annotated

import typer

from arena.cli.arguments import AsJson
from arena.cli.terminal import complain, progress_bar, show

OutFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Keeps the work, so that the same command goes on from there."
    ),
]


def run(
    study: Annotated[Path, typer.Argument(help="A TOML file with `games` and `[agents]`.")],
    out: OutFolder = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Give the calls and dollars, and spend nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Play a study of many agents in many games, within a cap in dollars, or go on with it."""
    from arena.local.studies.run import run
    from arena.reports.numbers import dollars

    if estimate:
        show(run(study, out, estimate=True), as_json)
        return
    with progress_bar("Playing") as bar:

        def progress(done: int, planned: int, calls: int, spent: float) -> None:
            bar(done, planned, f"{calls:,} calls" + f", {dollars(spent)}" * (spent > 0))

        report = run(study, out, progress=progress)
    show(report, as_json)
    complain(f"Its pages start at {Path(out or '', 'site', 'index.html')}.")
    if not report.episodes:
        raise typer.Exit(1)
