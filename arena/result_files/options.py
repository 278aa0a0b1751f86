"""What a user can say about a results file."""

from dataclasses import dataclass
from typing import Literal

from arena.result_files.numbers import DecimalMark

# Ratings use dense n-by-n tables.
MOST_AGENTS = 1000


@dataclass(frozen=True)
class RateOptions:
    """Columns are named by their headings; those that are left out are looked for."""

    kind: Literal["games", "payoffs", "tasks"] = "games"
    first: str | None = None
    second: str | None = None
    winner: str | None = None
    first_score: str | None = None
    second_score: str | None = None
    draw_labels: tuple[str, ...] = ()
    skip_labels: tuple[str, ...] = ()
    """Results whose rows are left out; in a table of numbers, names of rows and columns."""
    win_labels: str | None = None
    """The labels for a win by each agent, as `FIRST,SECOND`; or `names`."""
    encoding: str | None = None
    decimal: DecimalMark | None = None
    rescale_tasks: bool = True
    anchor: tuple[str, float] | None = None
    resamples: int | None = None
    """For the intervals of Nash averages. By default, as many as the pool's size makes quick."""
