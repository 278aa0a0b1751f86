"""Rates results that were played elsewhere."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import Field

from arena.errors import BadInput
from arena.games.options import Options, parse_options
from arena.leaderboards.from_tables import rate_file, rate_table
from arena.reports.leaderboard import Leaderboard
from arena.result_files.formats import table_of_records, table_of_values
from arena.result_files.options import RateOptions
from arena.result_files.table import Table

Kind = Literal["games", "payoffs", "tasks"]


class DataFrame(Protocol):
    def itertuples(self, index: bool, name: None) -> Iterable[tuple[Any, ...]]: ...


class _Arguments(Options):
    kind: Kind
    draw: tuple[str, ...]
    skip: tuple[str, ...]
    win_labels: str | None
    anchor: tuple[str, float] | None
    decimal: Literal[".", ","] | None
    resamples: int | None = Field(ge=0, le=100_000)


def rate(
    results: str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, Any]],
    *,
    kind: Kind = "games",
    first: str | None = None,
    second: str | None = None,
    winner: str | None = None,
    first_score: str | None = None,
    second_score: str | None = None,
    draw: str | Sequence[str] = (),
    skip: str | Sequence[str] = (),
    win_labels: str | None = None,
    anchor: tuple[str, float] | None = None,
    raw_scores: bool = False,
    resamples: int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Leaderboard:
    """Rate a file as `arena rate` does, or a pandas DataFrame, or a dict for each game.

    With `kind` "payoffs" it is a square table, and with "tasks" one of agents by tasks; a
    DataFrame then has the agents as its index. `first` to `second_score` name columns that are
    not found by themselves, and `draw` gives further labels for a draw. `skip` gives results
    whose rows are left out, and `win_labels="H,A"` the labels for a win by each agent.
    `anchor=("random", 0)` shifts Elo to give that agent that rating.
    `raw_scores` leaves each task on its own scale.
    """
    arguments = {
        "kind": kind,
        "draw": _labels(draw),
        "skip": _labels(skip),
        "win_labels": win_labels,
        "anchor": anchor,
        "decimal": decimal,
        "resamples": resamples,
    }
    given = parse_options(_Arguments, arguments, subject="rate")
    options = RateOptions(
        **given.model_dump(exclude={"draw", "skip"}),
        draw_labels=given.draw,
        skip_labels=given.skip,
        first=first,
        second=second,
        winner=winner,
        first_score=first_score,
        second_score=second_score,
        rescale_tasks=not raw_scores,
        encoding=encoding,
    )
    if not isinstance(results, str | os.PathLike):
        return rate_table(_as_table(results, options), options)
    path = Path(results).expanduser()
    try:
        with path.open("rb") as file:
            if file.seekable():
                return rate_file(file, path.name, options)
            with tempfile.TemporaryFile() as copy:  # A pipe can be read only once.
                shutil.copyfileobj(file, copy)
                return rate_file(copy, path.name, options)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _labels(given: Any) -> list[str]:
    """A column of results may hold numbers, so `draw=0` is as good as `draw="0"`."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(label) for label in (given if several else [given])]


def _as_table(results: Any, options: RateOptions) -> Table:
    if hasattr(results, "itertuples"):
        named = options.kind != "games"
        header = [results.index.name, *results.columns] if named else results.columns
        values = results.astype(object).where(results.notna(), None)
        return table_of_values("The DataFrame", header, values.itertuples(index=named, name=None))
    return table_of_records("The list", _records(results), options)


def _records(results: Any) -> Iterator[Mapping[Any, Any]]:
    for row in results if isinstance(results, Iterable) else [results]:
        if not isinstance(row, Mapping):
            raise BadInput(
                f"This {type(results).__name__} cannot be rated. Give a path, a DataFrame, or a "
                'dict for each game, such as {"model_a": "x", "model_b": "y", "winner": "model_a"}.'
            )
        yield row
