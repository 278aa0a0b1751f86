"""Lays a leaderboard out for a page: its rows, with their ranks and interval bars."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from arena.api.pages.filters import digits_for
from arena.evaluation.display import MEASURE_NAMES
from arena.evaluation.leaderboard import Interval, Leaderboard, LeaderboardEntry, RankedBy

Measure = Literal[RankedBy, "alpha_rank"]
Ranked = tuple[LeaderboardEntry, int | None, float | None, Interval | None]
"""An entry with its rank, value and interval."""

ROWS_PER_PAGE = 50
LEADERS = 5
LABELS: dict[str, str] = dict(MEASURE_NAMES.items(), alpha_rank="Alpha-Rank")
CAVEATS = {
    "elo": "Elo predicts who beats whom from one number each. It misleads when agents beat each "
    "other in a cycle, and it rewards beating many similar opponents.",
    "nash": "The Nash average is the payoff against the pool's unbeatable mixture, so clones and "
    "weak agents cannot move it. It misleads lower down: it ignores results against anyone "
    "outside that mixture.",
    "alpha_rank": "Alpha-Rank is the share of time an evolving population spends as each agent. "
    "It copes with cycles, but misleads about margins: the narrowest win counts as a rout, and "
    "it has no interval.",
    "mean_return": "The mean return is what an agent earned in its episodes. It misleads if you "
    "expect other company than it was examined in.",
}
TASK_NASH_CAVEAT = (
    "The Nash average is the score on the hardest mixture of the scenarios or tasks, each rescaled "
    "from 0 to 1. It misleads lower down: it ignores results outside that mixture."
)


@dataclass(frozen=True)
class Bar:
    """Positions from 0 to 100 on an axis that a pool shares."""

    low: float
    point: float
    high: float


@dataclass(frozen=True)
class Row:
    entry: LeaderboardEntry
    rank: int | None
    tied: bool
    value: float | None
    interval: Interval | None
    bar: Bar | None


@dataclass(frozen=True)
class Table:
    measure: Measure
    measures: list[Measure]
    """All that this board has."""
    caveat: str
    digits: int
    rows: list[Row]
    found: int
    """How many rows match the search, on all pages."""
    page: int
    pages: int
    pooled: bool
    """Whether its agents fall into several pools, which are ranked apart."""


def lay_out(
    board: Leaderboard,
    by: Measure | None = None,
    *,
    search: str = "",
    page: int = 1,
    size: int | None = None,
    only: str | None = None,
) -> Table:
    """Without a `size`, every row is on one page. Given an agent's id, `only` its row is kept."""
    candidates: list[Measure] = [board.ranked_by, "elo", "nash", "alpha_rank"]
    measures = [
        measure
        for measure in dict.fromkeys(candidates)
        if measure == board.ranked_by
        or any(getattr(entry, measure) is not None for entry in board.entries)
    ]
    measure = by if by in measures else board.ranked_by
    ranked = _ranked(board, measure)
    found = [each for each in ranked if search.casefold() in each[0].name.casefold()]
    size = size or max(len(found), 1)
    pages = max(math.ceil(len(found) / size), 1)
    page = min(max(page, 1), pages)
    on_page = found[(page - 1) * size : page * size]
    by_task = board.ranked_by == "mean_return" or bool(board.payoffs.tasks)
    return Table(
        measure=measure,
        measures=measures,
        caveat=TASK_NASH_CAVEAT if measure == "nash" and by_task else CAVEATS[measure],
        digits=0 if measure == "elo" else digits_for(value for _, _, value, _ in ranked),
        rows=_rows([each for each in on_page if only in (None, each[0].agent_id)], ranked),
        found=len(found),
        page=page,
        pages=pages,
        pooled=len({entry.pool for entry in board.entries} - {None}) > 1,
    )


def _rows(shown: list[Ranked], ranked: list[Ranked]) -> list[Row]:
    """Ties and axes are those of the whole board."""
    sharing = Counter((entry.pool, rank) for entry, rank, _, _ in ranked)
    ends: dict[int | None, list[float]] = defaultdict(list)
    for entry, _, value, interval in ranked:
        if value is not None:
            # A newcomer's wide interval runs off the axis rather than squeezing the others.
            ends[entry.pool] += interval if interval and not entry.provisional else [value]
    axes = {pool: (min(values), max(values)) for pool, values in ends.items()}
    return [
        Row(
            entry,
            rank,
            tied=sharing[entry.pool, rank] > 1,
            value=value,
            interval=interval,
            bar=None if value is None else place_bar(value, interval, axes[entry.pool]),
        )
        for entry, rank, value, interval in shown
    ]


def _ranked(board: Leaderboard, measure: Measure) -> list[Ranked]:
    if measure != "alpha_rank":
        entries = (board if measure == board.ranked_by else board.reranked(measure)).entries
        return [(entry, entry.rank, *entry.estimate(measure)) for entry in entries]

    rated = [entry for entry in board.entries if entry.alpha_rank is not None]
    rated.sort(key=lambda entry: (entry.pool or 0, -_shown_mass(entry)))
    masses = [(entry.pool, _shown_mass(entry)) for entry in rated]
    pools = [pool for pool, _ in masses]
    ranks = [1 + masses.index((pool, mass)) - pools.index(pool) for pool, mass in masses]
    return [
        *((entry, rank, entry.alpha_rank, None) for entry, rank in zip(rated, ranks, strict=True)),
        *((entry, None, None, None) for entry in board.entries if entry.alpha_rank is None),
    ]


def _shown_mass(entry: LeaderboardEntry) -> float:
    """Agents whose Alpha-Ranks read the same share a rank."""
    return round(entry.alpha_rank or 0.0, 3)


def place_bar(value: float, interval: Interval | None, axis: Interval) -> Bar:
    start, end = axis

    def place(point: float) -> float:
        share = (point - start) / (end - start) if end > start else 0.5
        return round(100 * min(max(share, 0), 1), 1)

    low, high = interval or (value, value)
    return Bar(place(low), place(value), place(high))


def estimate_digits(
    entries: Sequence[LeaderboardEntry], field: Literal["measures", "metrics", "scenarios"]
) -> dict[str, int]:
    """The columns of a table of side estimates, each with the decimals that suit it."""
    columns: dict[str, list[float]] = defaultdict(list)
    for entry in entries:
        for name, estimate in getattr(entry, field).items():
            columns[name].append(estimate.value)
    return {name: digits_for(values) for name, values in columns.items()}
