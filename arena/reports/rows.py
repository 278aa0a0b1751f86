"""Documents as flat rows at full precision, with an interval as two columns."""

from typing import Any

from arena.reports.leaderboard import Interval, LeaderboardEntry


def interval_cells(stem: str, interval: Interval | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {f"{stem}_low": low, f"{stem}_high": high}


def entry_row(entry: LeaderboardEntry) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for field, value in entry:
        if isinstance(value, dict):
            for name, estimate in value.items():
                stem = name if field == "measures" else f"{field.removesuffix('s')}:{name}"
                row |= {stem: estimate.value, **interval_cells(stem, estimate.interval)}
        elif field == "exploitability":
            row[field] = value and value.value
            row[f"{field}_is_lower_bound"] = value and value.lower_bound
        elif field == "rank_range":
            row["rank_best"], row["rank_worst"] = value or (None, None)
        elif field.endswith("interval"):
            stem = field.removesuffix("_interval").replace("interval", "mean_return")
            row |= interval_cells(stem, value)
        else:
            row[field] = " ".join(value) if isinstance(value, list) else value
    return row
