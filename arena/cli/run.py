from pathlib import Path
from typing import Annotated

import typer

from arena.cli.arguments import AsJson
from arena.cli.terminal import complain, progress_bar, show


def run(
    study: Annotated[Path, typer.Argument(help="A TOML file with `games` and `[agents]`.")],
    out: Annotated[Path | None, typer.Option(help="The folder that keeps its work.")] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Give the calls and dollars, and spend nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Play a study of many agents in many games, within a cap in dollars, or go on with it."""
    from arena.errors import BadInput
    from arena.local.studies.run import run
    from arena.reports.numbers import dollars

    if estimate:
        show(run(study, out, estimate=True), as_json)
        return
    if out is None:
        raise BadInput("A study keeps its work in a folder. Name one with --out.")
    with progress_bar("Playing") as bar:

        def progress(done: int, planned: int, calls: int, spent: float) -> None:
            bar(done, planned, f"{calls:,} calls" + f", {dollars(spent)}" * (spent > 0))

        report = run(study, out, progress=progress)
    show(report, as_json)
    complain(f"Its pages start at {out / 'site' / 'index.html'}.")
    if not report.episodes:
        raise typer.Exit(1)
