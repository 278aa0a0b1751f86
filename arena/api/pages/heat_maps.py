"""Lays a leaderboard's payoffs out as a table of shaded cells."""

import math
from dataclasses import dataclass

from arena.api.pages.boards import Table
from arena.leaderboards.boards import KINDS
from arena.leaderboards.kinds import BoardKind
from arena.reports.entries import LeaderboardEntry
from arena.reports.leaderboard import Leaderboard
from arena.reports.numbers import digits_for

MOST_AGENTS, MOST_TASKS = 20, 40
SHADES = 5
# A value within this share of one shade's width from zero is left neutral.
NEUTRAL = 0.1


@dataclass(frozen=True)
class Cell:
    value: float | None
    episodes: int | None
    shade: str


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


def heat_map(board: Leaderboard, table: Table) -> HeatMap | None:
    """The first agents of this page; those that a search found are shown against the leaders."""
    kind, payoffs = KINDS[board.kind], board.payoffs
    across = (payoffs.tasks or []) if kind.by_task else payoffs.agents
    row_of = {name: place for place, name in enumerate(payoffs.agents)}
    column_of = {name: place for place, name in enumerate(across)}
    rows = columns = [row.entry for row in table.rows if row.entry.name in row_of][:MOST_AGENTS]
    if kind.by_task:
        columns = [LeaderboardEntry(name=task) for task in across[:MOST_TASKS]]
    elif table.found < len(board.entries):
        columns = [entry for entry in board.entries if entry.name in row_of][:MOST_AGENTS]

    def read(row: int, column: int) -> tuple[float | None, int | None]:
        episodes = payoffs.episodes[row][column] if payoffs.episodes else None
        unmet = episodes == 0 or (kind.margins and row == column)
        return None if unmet else payoffs.matrix[row][column], episodes

    grid = [[read(row_of[row.name], column_of[each.name]) for each in columns] for row in rows]
    known = [value for line in grid for value, _ in line if value is not None]
    if not known:
        return None
    zero = 0.0 if kind.margins else min(known)
    reach = max(abs(value - zero) for value in known)
    cells = [
        [Cell(value, episodes, shade(value, zero, reach)) for value, episodes in line]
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
