"""Lays a leaderboard out for a page: its rows with their interval bars, and its heat map."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from arena.leaderboards.boards import KINDS
from arena.leaderboards.kinds import BoardKind
from arena.reports.entries import (
    LeaderboardEntry,
    RankedBy,
    measure_digits,
    rank_entries,
    rank_range,
)
from arena.reports.leaderboard import Leaderboard, name_some
from arena.reports.numbers import Interval, digits_for, number, typeset

ROWS_PER_PAGE = 50
LEADERS = 5
MOST_AGENTS, MOST_TASKS = 20, 40
SHADES = 5
# A value within this share of one shade's width from zero is left neutral.
NEUTRAL = 0.1
CAVEATS = {
    "elo": "Elo predicts who beats whom from one number each. It misleads when agents beat each "
    "other in a cycle, and it rewards beating many similar opponents.",
    "alpha_rank": "Alpha-Rank is the share of time an evolving population spends as each agent. "
    "It copes with cycles, but misleads about margins: the narrowest win counts as a rout, and "
    "it has no interval.",
    "mean_return": "The mean return is what an agent earned in its episodes. It misleads if you "
    "expect other conditions or company than it was examined in.",
}


@dataclass(frozen=True)
class Bar:
    """Positions from 0 to 100 on an axis that a pool shares."""

    low: float
    point: float
    high: float


@dataclass(frozen=True)
class Row:
    entry: LeaderboardEntry
    tied: bool
    rank_range: str
    value: float | None
    interval: Interval | None
    bar: Bar | None


@dataclass(frozen=True)
class Table:
    measure: RankedBy
    measures: list[RankedBy]
    """All that this board has."""
    caveat: str
    digits_of: dict[str, int]
    """The decimals of each measure, and of the Nash weights."""
    rows: list[Row]
    found: int
    """How many rows match the search, on all pages."""
    ranked: int
    """How many agents have a rank."""
    page: int
    pages: int
    pooled: bool
    """Whether its agents fall into several pools, which are ranked apart."""

    @property
    def digits(self) -> int:
        return self.digits_of[self.measure]


def lay_out(
    board: Leaderboard,
    by: RankedBy | None = None,
    *,
    search: str = "",
    page: int = 1,
    size: int | None = None,
    only: str | None = None,
    whole_bars: bool = False,
) -> Table:
    """Without a `size`, every row is on one page. Given an agent's id, `only` its row is kept.

    With `whole_bars`, the axis has room for provisional agents' intervals too.
    """
    candidates: list[RankedBy] = [board.ranked_by, "elo", "nash", "alpha_rank"]
    measures = [
        measure
        for measure in dict.fromkeys(candidates)
        if measure == board.ranked_by
        or any(getattr(entry, measure) is not None for entry in board.entries)
    ]
    measure = by if by in measures else board.ranked_by
    ranked = board.entries if measure == board.ranked_by else rank_entries(board.entries, measure)
    found = [each for each in ranked if search.casefold() in each.name.casefold()]
    size = size or max(len(found), 1)
    pages = max(math.ceil(len(found) / size), 1)
    page = min(max(page, 1), pages)
    on_page = found[(page - 1) * size : page * size]
    return Table(
        measure=measure,
        measures=measures,
        caveat=(CAVEATS | {"nash": KINDS[board.kind].nash_caveat})[measure],
        digits_of={each: measure_digits(ranked, each) for each in (*measures, "nash_weight")},
        rows=_rows(
            [each for each in on_page if only in (None, each.agent_id)], ranked, measure, whole_bars
        ),
        found=len(found),
        ranked=sum(each.rank is not None for each in ranked),
        page=page,
        pages=pages,
        pooled=len({entry.pool for entry in board.entries} - {None}) > 1,
    )


def _rows(
    shown: list[LeaderboardEntry],
    ranked: list[LeaderboardEntry],
    measure: RankedBy,
    whole_bars: bool,
) -> list[Row]:
    """Ties and axes are those of the whole board."""
    sharing = Counter((entry.pool, entry.rank) for entry in ranked)
    ends: dict[int | None, list[float]] = defaultdict(list)
    settled = set() if whole_bars else {entry.pool for entry in ranked if entry.rank}
    for entry in ranked:
        value, interval = entry.estimate(measure)
        if value is not None:
            # A newcomer's wide interval runs off the axis rather than squeezing the others.
            runs_off = entry.provisional and entry.pool in settled
            ends[entry.pool] += interval if interval and not runs_off else [value]
    axes = {pool: (min(values), max(values)) for pool, values in ends.items()}
    rows = []
    for entry in shown:
        value, interval = entry.estimate(measure)
        bar = None if value is None else place_bar(value, interval, axes[entry.pool])
        tied = sharing[entry.pool, entry.rank] > 1
        rows.append(Row(entry, tied, rank_range(entry), value, interval, bar))
    return rows


def leader_sentence(board: Leaderboard, unit: str) -> str:
    """What a board of mean returns comes to; empty for any other, whose table says it at once."""
    ranked = [entry for entry in board.entries if entry.rank]
    if board.ranked_by != "mean_return" or len(ranked) < 2:
        return ""
    leader, digits = ranked[0], measure_digits(ranked, "mean_return")
    sentence = f"{leader.name} earns most: {typeset(number(leader.mean_return, digits))} {unit}."
    if close := [e.name for e in ranked[1:] if e.rank_range and e.rank_range[0] == 1]:
        sentence += f" The results cannot tell it from {name_some(close, 3)}."
    if kind := [e for e in ranked if "others_return" in e.measures]:
        best = max(kind, key=lambda entry: entry.measures["others_return"].value)
        sentence += f" The others earn most beside {best.name}."
    return sentence


def place_bar(value: float, interval: Interval | None, axis: Interval) -> Bar:
    start, end = axis

    def place(point: float) -> float:
        share = (point - start) / (end - start) if end > start else 0.5
        return round(100 * min(max(share, 0), 1), 1)

    low, high = interval or (value, value)
    return Bar(place(low), place(value), place(high))


@dataclass(frozen=True)
class Cell:
    value: float | None
    episodes: int | None
    shade: str
    margin: float | None
    """Half the width of its interval."""


@dataclass(frozen=True)
class HeatMap:
    rows: list[LeaderboardEntry]
    columns: list[LeaderboardEntry]
    cells: list[list[Cell]]
    digits: int
    kind: BoardKind

    @property
    def agent_ids(self) -> dict[str, str | None]:
        return {entry.name: entry.agent_id for entry in self.rows}


def heat_map(board: Leaderboard, table: Table, main: Leaderboard | None = None) -> HeatMap | None:
    """The first agents of this page; those that a search found are shown against the leaders.

    `main` is the board of the game's first role, which has those of the others.
    """
    kind, payoffs = KINDS[board.kind], board.payoffs
    across = payoffs.across
    row_of = {name: place for place, name in enumerate(payoffs.agents)}
    column_of = {name: place for place, name in enumerate(across)}
    rows = columns = [row.entry for row in table.rows if row.entry.name in row_of][:MOST_AGENTS]
    if kind.by_task:
        columns = [LeaderboardEntry(name=task) for task in across[:MOST_TASKS]]
    elif payoffs.opponents is not None:
        named = {entry.name: entry for part in (main or board).by_role() for entry in part.entries}
        columns = [named.get(name) or LeaderboardEntry(name=name) for name in across[:MOST_AGENTS]]
    elif table.found < len(board.entries):
        columns = [entry for entry in board.entries if entry.name in row_of][:MOST_AGENTS]

    def read(row: int, column: int) -> tuple[float | None, int | None, float | None]:
        episodes = payoffs.episodes[row][column] if payoffs.episodes else None
        unmet = episodes == 0 or (kind.margins and row == column)
        ends = payoffs.interval(row, column)
        margin = (ends[1] - ends[0]) / 2 if ends else None
        return None if unmet else payoffs.matrix[row][column], episodes, margin

    grid = [[read(row_of[row.name], column_of[each.name]) for each in columns] for row in rows]
    known = [value for line in grid for value, _, _ in line if value is not None]
    if not known:
        return None
    zero = 0.0 if kind.margins else min(known)
    reach = max(abs(value - zero) for value in known)
    cells = [
        [
            Cell(value, episodes, shade(value, zero, reach), margin)
            for value, episodes, margin in line
        ]
        for line in grid
    ]
    digits = digits_for(known)
    if digits == 3 and max(map(abs, known)) >= 0.1:  # Cells are narrow.
        digits = 2
    return HeatMap(rows, columns, cells, digits, kind)


def shade(value: float | None, zero: float, reach: float) -> str:
    """A CSS class: neutral at `zero`, and deepest at `reach` from it."""
    if value is None:
        return "unmet"
    level = min(math.ceil(SHADES * abs(value - zero) / (reach or 1) - NEUTRAL), SHADES)
    return f"{'up' if value > zero else 'down'}-{level}"
