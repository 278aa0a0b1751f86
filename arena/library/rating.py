"""Rates results that were played elsewhere."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import Field

from arena.errors import BadInput
from arena.evaluation.imported.boards import rate_file, read_results_file
from arena.evaluation.imported.options import RateOptions
from arena.games.options import Options, parse_options
from arena.library.leaderboard import Leaderboard

Kind = Literal["games", "payoffs", "tasks"]


class DataFrame(Protocol):
    def to_csv(self, *, index: bool) -> str: ...


class _Arguments(Options):
    kind: Kind
    draw: tuple[str, ...]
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
    anchor: tuple[str, float] | None = None,
    raw_scores: bool = False,
    resamples: int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Leaderboard:
    """Rate a file as `arena rate` does, or a pandas DataFrame, or a dict for each game.

    With `kind` "payoffs" it is a square table, and with "tasks" one of agents by tasks; a
    DataFrame then has the agents as its index. `first` to `second_score` name columns that are
    not found by themselves, and `draw` gives further labels for a draw. `anchor=("random", 0)`
    shifts Elo to give that agent that rating. `raw_scores` leaves each task on its own scale.
    """
    arguments = {
        "kind": kind,
        "draw": [draw] if isinstance(draw, str) else draw,
        "anchor": anchor,
        "decimal": decimal,
        "resamples": resamples,
    }
    given = parse_options(_Arguments, arguments, subject="rate")
    options = RateOptions(
        **given.model_dump(exclude={"draw"}),
        draw_labels=given.draw,
        first=first,
        second=second,
        winner=winner,
        first_score=first_score,
        second_score=second_score,
        rescale_tasks=not raw_scores,
        encoding=encoding,
    )
    return Leaderboard.model_validate(rate_file(*_as_file(results, kind), options).model_dump())


def _as_file(results: Any, kind: Kind) -> tuple[bytes, str]:
    if isinstance(results, str | os.PathLike):
        path = Path(results).expanduser()
        return read_results_file(path), path.name
    if hasattr(results, "to_csv"):
        return results.to_csv(index=kind != "games").encode(), "The DataFrame"
    rows = list(results) if isinstance(results, Iterable) else [results]
    if not all(isinstance(row, Mapping) for row in rows):
        raise BadInput(
            f"This {type(results).__name__} cannot be rated. Give a path, a DataFrame, or a dict "
            'for each game, such as {"model_a": "x", "model_b": "y", "winner": "model_a"}.'
        )
    return "\n".join(json.dumps(dict(row), default=str) for row in rows).encode(), "The list"
