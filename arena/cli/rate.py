"""`arena rate`: a leaderboard from results that were played elsewhere."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from arena.cli.arguments import AsJson, ExportPaths
from arena.cli.terminal import show_leaderboard
from arena.errors import BadInput

_COLUMNS = "Reading the file"


def _column(holds: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="COLUMN", help=f"The column with {holds}.", rich_help_panel=_COLUMNS
    )
    return option


def rate(
    file: Annotated[Path, typer.Argument(help="Games as CSV, TSV, JSON Lines or PGN; or a table.")],
    payoffs: Annotated[
        bool, typer.Option("--payoffs", help="FILE is a square table of win rates or payoffs.")
    ] = False,
    tasks: Annotated[
        bool, typer.Option("--tasks", help="FILE is a table of agents (rows) by tasks.")
    ] = False,
    raw_scores: Annotated[
        bool, typer.Option("--raw-scores", help="Do not rescale each task to 0..1.")
    ] = False,
    first: Annotated[str | None, _column("the first agent")] = None,
    second: Annotated[str | None, _column("the second agent")] = None,
    winner: Annotated[str | None, _column("the winner")] = None,
    first_score: Annotated[str | None, _column("the first agent's score")] = None,
    second_score: Annotated[str | None, _column("the second agent's score")] = None,
    draw: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A further label for a draw.", rich_help_panel=_COLUMNS),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL",
            help="Leave out rows with this result; in a table, the row or column of this name.",
            rich_help_panel=_COLUMNS,
        ),
    ] = None,
    win_labels: Annotated[
        str | None,
        typer.Option(
            metavar="FIRST,SECOND",
            help="The labels for a win by each agent, such as H,A; or: names.",
            rich_help_panel=_COLUMNS,
        ),
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark.", rich_help_panel=_COLUMNS)
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="If not recognised: cp1251, utf-16-le, ...", rich_help_panel=_COLUMNS),
    ] = None,
    anchor: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ELO", help="Shift Elo to give NAME this rating."),
    ] = None,
    resamples: Annotated[
        int | None,
        typer.Option(
            min=0, max=100_000, help="Bootstrap resamples for Nash intervals; 0 for none."
        ),
    ] = None,
    export: ExportPaths = None,
    as_json: AsJson = False,
) -> None:
    """Rate results that were played elsewhere."""
    from arena.local.rate import rate as rate_results

    if payoffs and tasks:
        raise BadInput(
            "A table holds either payoffs or tasks. Give --payoffs or --tasks, not both."
        )
    # Typer would keep the last of several values and drop the rest without a word.
    anchors = set(map(_parse_anchor, anchor or ()))
    if len(anchors) > 1:
        raise BadInput(
            "Only one --anchor can be held: it shifts every rating alike, and the games set the "
            "gaps between agents. Keep the anchor whose rating you trust most."
        )
    if file.exists() and any(path.exists() and path.samefile(file) for path in export or ()):
        raise BadInput(f"The export would overwrite {file}. Choose another path.")
    board = rate_results(
        file,
        kind="payoffs" if payoffs else "tasks" if tasks else "games",
        first=first,
        second=second,
        winner=winner,
        first_score=first_score,
        second_score=second_score,
        draw=draw or (),
        skip=skip or (),
        win_labels=win_labels,
        encoding=encoding,
        decimal=decimal,
        raw_scores=raw_scores,
        anchor=next(iter(anchors), None),
        resamples=resamples,
    )
    show_leaderboard(board, as_json, export)


def _parse_anchor(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        rating = float(number)
    except ValueError:
        rating = math.nan
    if not name or not math.isfinite(rating):
        raise BadInput(f"The anchor {text!r} is not NAME=ELO. Write it as, say, random=0.")
    return name, rating
