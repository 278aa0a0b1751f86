"""A leaderboard as columns of rounded text, for the terminal, Markdown and LaTeX."""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from arena.reports.leaderboard import Estimate, Interval, Leaderboard, LeaderboardEntry, RankedBy

MEASURE_NAMES: dict[RankedBy, str] = {
    "elo": "Elo",
    "nash": "Nash average",
    "mean_return": "Mean return",
    "alpha_rank": "Alpha-Rank",
}

_FORMS = {"elo": "z.0f", "alpha_rank": ".3f"}

INCONCLUSIVE = "inconclusive"
"""Stands for a lower bound of zero on exploitability."""

SIDE_MEASURE_NAMES = {
    "win_rate": "Win rate",
    "others_return": "Others' return",
    "self_play": "Self-play",
    "self_play_gap": "Self-play gap",
    "shapley": "Shapley",
}


def side_measure_name(name: str) -> str:
    return SIDE_MEASURE_NAMES.get(name, name.replace("_", " ").capitalize())


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool = True


def printable(text: str) -> str:
    """Without the characters that move a cursor, end a line or turn the text around."""
    unsafe = ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")
    return "".join(" " if unicodedata.category(c) in unsafe else c for c in text)


def board_title(board: Leaderboard) -> str:
    """Empty for a board of no one game."""
    return " as ".join(filter(None, [board.game, board.role]))


def rank_range(entry: LeaderboardEntry) -> str:
    """Such as "2 to 5": a dash would be read as a minus, or as a date."""
    return " to ".join(map(str, dict.fromkeys(entry.rank_range or ())))


def display_columns(board: Leaderboard) -> list[Column]:
    """The ranking measure comes first, and columns with nothing in them are left out."""
    entries = board.entries

    def column(heading: str, read: Callable[[LeaderboardEntry], float | None], form: str) -> Column:
        return Column(heading, [_number(read(entry), form) for entry in entries])

    columns = [
        column("Rank", lambda entry: entry.rank, "d"),
        Column("Agent", [printable(entry.name) for entry in entries], numeric=False),
    ]
    if len({entry.pool for entry in entries} - {None}) > 1:
        columns.insert(0, column("Pool", lambda entry: entry.pool, "d"))
    for measure in sorted(MEASURE_NAMES, key=lambda measure: measure != board.ranked_by):
        estimates = [entry.estimate(measure) for entry in entries]
        form = _FORMS.get(measure) or _form([value for value, _ in estimates])
        columns.append(Column(MEASURE_NAMES[measure], [_number(v, form) for v, _ in estimates]))
        if measure == board.ranked_by:
            columns.append(Column("95% interval", [_range(span, form) for _, span in estimates]))
            columns.append(Column("Rank range", [rank_range(entry) for entry in entries]))
    columns += _side_columns([entry.measures for entry in entries])
    columns.append(Column("Exploitability", [_exploitability(entry) for entry in entries]))
    remarks = [", ".join([*entry.flags, *["provisional"] * entry.provisional]) for entry in entries]
    columns += [
        column("Nash weight", lambda entry: entry.nash_weight, ".3f"),
        column("Episodes", lambda entry: entry.episodes, ",d"),
        column("Faults", lambda entry: entry.fault_rate or None, ".2%"),
        Column("Remarks", remarks, numeric=False),
    ]
    return [column for column in columns if any(column.cells) or column.heading == "Agent"]


def metric_columns(board: Leaderboard) -> list[Column]:
    """The game's own metrics, which would make the main table too wide; empty if it has none."""
    columns = _side_columns([entry.metrics for entry in board.entries])
    names = Column("Agent", [printable(entry.name) for entry in board.entries], numeric=False)
    return [names, *columns] if columns else []


def _side_columns(rows: list[dict[str, Estimate]]) -> list[Column]:
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row[name].value if name in row else None for row in rows]
        columns.append(Column(side_measure_name(name), [_number(v, _form(values)) for v in values]))
    return columns


def _exploitability(entry: LeaderboardEntry) -> str:
    figure = entry.exploitability
    if figure is None:
        return ""
    if not figure.informative:
        return INCONCLUSIVE
    # Zero would be a claim, so a small figure keeps its first digit.
    rounds_away = figure.value > 1e-9 and not round(figure.value, 3)
    return "≥ " * figure.lower_bound + format(figure.value, ".1g" if rounds_away else "z.3f")


def _form(values: list[float | None]) -> str:
    """Decimals enough for three or four digits of the largest value."""
    largest = max((abs(value) for value in values if value), default=0.5)
    digits = 2 - math.floor(math.log10(largest))
    return f"z.{min(max(digits, 1), 6)}f"


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _range(interval: Interval | None, form: str) -> str:
    return "" if interval is None else f"[{interval[0]:{form}}, {interval[1]:{form}}]"
