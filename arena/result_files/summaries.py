"""Rows and columns that a spreadsheet's author worked out from the others."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arena.ratings.pairs import Floats

_TOTALS = ("total", "totals", "grand total", "sum")
_FORMULAS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_TOTALS, np.sum),
    **dict.fromkeys(("mean", "average", "avg"), np.mean),
    "median": np.median,
}


def named_like_summary(name: str) -> bool:
    return _key(name) in _FORMULAS


def find_summaries(
    names: Sequence[str], values: Floats, cells: Sequence[Sequence[str]]
) -> set[int]:
    """The rows at either end of a table that are named like a summary and work out as one.

    The name alone proves nothing: `median` and `average` are also names of agents.
    """
    plain = [row for row, name in enumerate(names) if not named_like_summary(name)]
    ends = [row for row in range(len(names)) if not plain or not plain[0] <= row <= plain[-1]]

    def works_out(row: int, parts: list[int]) -> bool:
        given = ~np.isnan(values[row]) & ~np.isnan(values[parts]).any(axis=0)
        if len(parts) < 2 or not given.any():
            return False
        worked = _FORMULAS[_key(names[row])](values[parts][:, given], axis=0)
        rounding = np.array([_rounding(cell) for cell in cells[row]])[given]
        # The parts may have been rounded after the summary was taken.
        slack = np.where(rounding < 0.5, 2 * rounding, rounding) + 1e-9 * np.abs(worked)
        return bool((np.abs(values[row, given] - worked) <= slack).all())

    # The rows nearer the middle may be agents with such names, and then count among the parts.
    found: set[int] = set()
    for row in sorted(ends, key=lambda row: min((abs(row - p) for p in plain), default=row)):
        others = [other for other in range(len(names)) if other != row and other not in found]
        outer = range(row, len(names)) if not plain or row > plain[-1] else range(row)
        if works_out(row, [other for other in others if other not in outer]):
            found.add(row)
    return found


def _key(name: str) -> str:
    return name.casefold().rstrip(":")


def _rounding(cell: str) -> float:
    """Half a unit of the last digit that is shown."""
    decimals = re.search(r"[.,](\d+)", cell)
    return 0.5 * 0.1 ** ((len(decimals[1]) if decimals else 0) + 2 * cell.endswith("%"))
