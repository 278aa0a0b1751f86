"""A leaderboard's rows: what each holds, how they are ranked, and their columns as text."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from arena.reports import numbers
from arena.reports.document import Column, interval_cells, turned
from arena.reports.numbers import Interval, number

MOST_METRIC_COLUMNS = 16
RankedBy = Literal["elo", "nash", "mean_return", "alpha_rank"]
# Only boards that release 0.1.0 stored have "filled": a Nash average took an unplayed pair as even.
Flag = Literal[
    "unplayed", "undefeated", "winless", "placed", "exact", "anchor", "incomplete", "filled"
]
# Each says that the results set no finite Elo.
PLACED_FLAGS: frozenset[Flag] = frozenset({"undefeated", "winless", "placed"})

MEASURE_NAMES: dict[RankedBy, str] = {
    "elo": "Elo",
    "nash": "Nash average",
    "mean_return": "Mean return",
    "alpha_rank": "Alpha-Rank",
}
_SIDE_MEASURE_NAMES = {
    "others_return": "Others' return",
    "self_play": "Self-play",
    "self_play_gap": "Self-play gap",
}
INTERVAL_OF = {"elo": "elo_interval", "nash": "nash_interval", "mean_return": "interval"}
_FIXED_DIGITS = {"elo": 0, "alpha_rank": 3, "nash_weight": 3}
_SPARE = {"alpha_rank": 4, "mean_return": 3, "nash_weight": 2}


class Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Estimate(Finite):
    value: float
    interval: Interval | None = None


class Gap(BaseModel):
    """Between two agents' ratings in one game. Deals that they shared are compared in pairs."""

    ahead: str
    behind: str
    role: str | None
    lead: Estimate


class ExploitabilityFigure(Finite):
    value: float
    interval: Interval | None
    method: str
    lower_bound: bool
    unit: str

    @property
    def informative(self) -> bool:
        """A lower bound of zero holds for every agent: it says only that the search failed."""
        return not self.lower_bound or self.value > 0

    @property
    def uncertain(self) -> bool:
        """An exact value has no interval to show, nor has a bound from deterministic play."""
        return self.interval is not None and self.interval[0] != self.interval[1]


class LeaderboardEntry(Finite):
    """One agent's row. Intervals are 95%; a field that does not apply is null."""

    name: str
    agent_id: str | None = None
    group: str | None = None
    """Such as the method of which it is a seed."""
    rank: int | None = None
    """Its place in its pool, in the order of the estimates. A provisional agent has none."""
    rank_range: tuple[int, int] | None = None
    """The best and the worst place that the intervals allow."""
    episodes: int | None = None
    mean_return: float | None = None
    interval: Interval | None = None
    elo: float | None = None
    elo_interval: Interval | None = None
    nash: float | None = None
    nash_interval: Interval | None = None
    nash_weight: float | None = None
    alpha_rank: float | None = None
    pool: int | None = None
    fault_rate: float | None = None
    faults: dict[str, int] = {}
    """By kind."""
    exploitability: ExploitabilityFigure | None = None
    measures: dict[str, Estimate] = {}
    """With no Elo: `win_rate`, `others_return`, `self_play`, `self_play_gap` and `shapley`; with
    two sides, `side_rating`, `equilibrium_weight` and `equilibrium_return`."""
    metrics: dict[str, Estimate] = {}
    """The game's own."""
    scenarios: dict[str, Estimate] = {}
    provisional: bool = False
    flags: list[Flag] = []

    def estimate(self, measure: RankedBy) -> tuple[float | None, Interval | None]:
        if measure == "alpha_rank":
            return self.alpha_rank, None
        return getattr(self, measure), getattr(self, INTERVAL_OF[measure])

    def to_record(self) -> dict[str, Any]:
        """Every field at full precision, with an interval as two."""
        row: dict[str, Any] = {}
        for field, value in self:
            if field == "faults":
                row |= {f"faults:{kind}": count for kind, count in value.items()}
            elif isinstance(value, dict):
                for name, estimate in value.items():
                    stem = name if field == "measures" else f"{field.removesuffix('s')}:{name}"
                    row |= {stem: estimate.value, **interval_cells(stem, estimate.interval)}
            elif field == "exploitability":
                row[field] = value and value.value
                row[f"{field}_is_lower_bound"] = value and value.lower_bound
                row |= interval_cells(field, value and value.interval)
            elif field == "rank_range":
                row["rank_best"], row["rank_worst"] = value or (None, None)
            elif field.endswith("interval"):
                stem = field.removesuffix("_interval").replace("interval", "mean_return")
                row |= interval_cells(stem, value)
            else:
                row[field] = " ".join(value) if isinstance(value, list) else value
        return row


def rank_entries(entries: Iterable[LeaderboardEntry], measure: RankedBy) -> list[LeaderboardEntry]:
    """Sort pool by pool, best first, with agents that have no estimate last.

    A provisional agent keeps its place in that order, but has no rank and moves nobody's.
    """
    ordered = sorted(entries, key=lambda entry: (entry.name, entry.agent_id or ""))
    ordered = [entry.model_copy(update={"rank": None, "rank_range": None}) for entry in ordered]
    rated = [entry for entry in ordered if entry.estimate(measure)[0] is not None]
    # Rounding must neither order nor separate agents that are level. Most Alpha-Ranks are all
    # but zero, so those are level if they read the same.
    largest = max((abs(entry.estimate(measure)[0] or 0.0) for entry in rated), default=0.0)
    rounding = 1e-3 if measure == "alpha_rank" else 1e-8 * largest or 1e-12

    def steps(entry: LeaderboardEntry) -> list[int]:
        value, interval = entry.estimate(measure)
        return [round((each or 0.0) / rounding) for each in (value, *(interval or (value, value)))]

    rated.sort(key=lambda entry: (entry.pool or 0, -steps(entry)[0], _tie_break(entry)))
    for _, pool in groupby(rated, key=lambda entry: entry.pool or 0):
        established = [entry for entry in pool if not entry.provisional]
        rows = [steps(entry) for entry in established]
        values, lows, highs = (sorted(row[column] for row in rows) for column in range(3))
        for entry, (value, low, high) in zip(established, rows, strict=True):
            entry.rank = 1 + len(rows) - bisect_right(values, value)
            if entry.estimate(measure)[1]:
                surely_above = len(rows) - bisect_right(lows, high)
                perhaps_above = len(rows) - bisect_right(highs, low) - (high > low)
                entry.rank_range = (1 + surely_above, 1 + perhaps_above)
    return rated + [entry for entry in ordered if entry.estimate(measure)[0] is None]


def _tie_break(entry: LeaderboardEntry) -> float:
    """All agents in an equilibrium share a Nash average, so their weight orders them."""
    return -round(entry.nash_weight or 0.0, 6)


def side_measure_name(name: str) -> str:
    return _SIDE_MEASURE_NAMES.get(name, name.replace("_", " ").capitalize())


def rank_range(entry: LeaderboardEntry) -> str:
    """Such as "2 to 5", or "2" alone."""
    return " to ".join(map(str, dict.fromkeys(entry.rank_range or ())))


def measure_digits(entries: Iterable[LeaderboardEntry], measure: str) -> int:
    """The decimals of one field of these entries, wherever they are shown."""
    if measure in _FIXED_DIGITS:
        return _FIXED_DIGITS[measure]
    return numbers.digits_for(getattr(entry, measure) for entry in entries)


def estimate_digits(
    entries: Iterable[LeaderboardEntry], field: Literal["measures", "metrics", "scenarios"]
) -> dict[str, int]:
    """The names in one field of side estimates, each with the decimals that suit it."""
    rows: list[Mapping[str, Estimate]] = [getattr(entry, field) for entry in entries]
    return {
        name: numbers.digits_for(row[name].value for row in rows if name in row)
        for name in dict.fromkeys(name for row in rows for name in row)
    }


def entry_columns(entries: Sequence[LeaderboardEntry], ranked_by: RankedBy) -> list[Column]:
    """The ranking measure comes first, and columns with nothing in them are left out."""

    def column(heading: str, field: str) -> Column:
        digits, spare = measure_digits(entries, field), _SPARE.get(field, 0) * (field != ranked_by)
        return Column(heading, [number(getattr(e, field), digits) for e in entries], spare=spare)

    pooled = len({entry.pool for entry in entries} - {None}) > 1
    digits, names = measure_digits(entries, ranked_by), _names(entries)
    remarks = [", ".join([*entry.flags, *["provisional"] * entry.provisional]) for entry in entries]
    columns = [
        Column("Pool", [number(entry.pool, 0) * pooled for entry in entries]),
        Column("Rank", [number(entry.rank, 0) for entry in entries]),
        names,
        column(MEASURE_NAMES[ranked_by], ranked_by),
        Column(
            "95% interval", [numbers.interval(e.estimate(ranked_by)[1], digits) for e in entries]
        ),
        Column("Rank range", [rank_range(entry) for entry in entries], spare=1),
        *(column(name, measure) for measure, name in MEASURE_NAMES.items() if measure != ranked_by),
        *_side_columns(entries, "measures"),
        Column("Exploitability", [_exploitability(entry.exploitability) for entry in entries]),
        column("Nash weight", "nash_weight"),
        Column("Episodes", [numbers.whole(entry.episodes) for entry in entries]),
        Column("Faults", [numbers.percent(entry.fault_rate or None, 1) for entry in entries]),
        Column("Remarks", remarks, numeric=False),
    ]
    return [column for column in columns if any(column.cells) or column is names]


def metric_columns(entries: Sequence[LeaderboardEntry]) -> list[Column]:
    """The game's own metrics, which would make the main table too wide; empty if it has none."""
    columns = _side_columns(entries, "metrics")
    if len(columns) > max(MOST_METRIC_COLUMNS, len(entries)):
        return turned(_names(entries), columns)
    return [_names(entries), *columns] if columns else []


def _names(entries: Sequence[LeaderboardEntry]) -> Column:
    return Column("Agent", [entry.name for entry in entries], numeric=False)


def _side_columns(
    entries: Sequence[LeaderboardEntry], field: Literal["measures", "metrics"]
) -> list[Column]:
    rows = [getattr(entry, field) for entry in entries]
    return [
        Column(
            side_measure_name(name),
            [number(row[name].value, digits) if name in row else "" for row in rows],
        )
        for name, digits in estimate_digits(entries, field).items()
    ]


def _exploitability(figure: ExploitabilityFigure | None) -> str:
    if figure is None:
        return ""
    if not figure.informative:
        return "inconclusive"
    spread = f" ({numbers.interval(figure.interval)})" if figure.uncertain else ""
    return numbers.exploitability(figure.value, figure.lower_bound) + spread
