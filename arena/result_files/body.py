"""The rows of a list of games, cut down to the columns that matter, and grouped where alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import itemgetter

from arena.errors import BadInput
from arena.reports.leaderboard import name_some
from arena.result_files.columns import Columns
from arena.result_files.labels import label_key
from arena.result_files.options import RateOptions
from arena.result_files.summaries import named_like_summary
from arena.result_files.table import ROW_BYTES, Row, Spool, Table

LINES_SHOWN = 5
GROUPS_BYTES = 64 * 2**20
"""Enough for every result between 200 agents. Past it, grouping starts afresh."""


@dataclass
class LeftOut:
    reason: str
    count: int = 0
    lines: list[int] = field(default_factory=list)
    """The first few."""

    def add(self, row: Row) -> None:
        self.count += row.times
        self.lines = sorted([*self.lines, row.line, *row.later_lines])[:LINES_SHOWN]

    def notes(self, unit: str) -> list[str]:
        if not self.count:
            return []
        more = [f"{self.count - LINES_SHOWN} more"] if self.count > LINES_SHOWN else []
        lines = name_some([*map(str, self.lines), *more], limit=LINES_SHOWN + 1)
        if self.count == 1:
            return [f"1 row {self.reason} was left out ({unit} {lines})."]
        return [f"{self.count} rows {self.reason} were left out ({unit}s {lines})."]


def read_body(
    table: Table, columns: Columns, options: RateOptions, skipped: LeftOut, other: LeftOut
) -> tuple[Columns, Spool]:
    """The rows to read, in the order of their first lines, and where their columns now are.

    Those to skip are added to `skipped`, and those that are no game, such as totals, to `other`.
    """
    games = () if columns.games is None else (columns.games,)
    used = [*columns.names, *columns.results, *games]
    # An agent may be called "median", and then has an opponent somewhere.
    agents: set[str] = set()

    def noting_agents(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            if row.cells[1]:
                agents.update(filter(named_like_summary, row.cells[:2]))
            yield row

    rows = Spool(noting_agents(_grouped(table, columns.header, used)))
    skip = set(map(label_key, options.skip_labels))
    if both := skip & set(map(label_key, options.draw_labels)):
        raise BadInput(f"{min(both)!r} is given with both --draw and --skip. Choose one.")
    narrow = _narrowed(columns, used)
    labelled = narrow.results or narrow.names

    def wanted() -> Iterator[Row]:
        for row in rows:
            name, opponent = row.cells[:2]
            if not opponent and name not in agents and (not name or named_like_summary(name)):
                other.add(row)
            elif skip and any(label_key(row.cell(column)) in skip for column in labelled):
                skipped.add(row)
            else:
                yield row

    return narrow, Spool(wanted())


def _narrowed(columns: Columns, used: list[int]) -> Columns:
    return replace(
        columns,
        header=columns.header._replace(cells=list(map(columns.header.cell, used))),
        names=(0, 1),
        winner=None if columns.winner is None else 2,
        scores=columns.scores and (2, 3),
        counts=tuple(range(2, 2 + len(columns.counts))),
        games=None if columns.games is None else len(used) - 1,
    )


def _grouped(table: Table, header: Row, used: list[int]) -> Iterator[Row]:
    """Most files say the same few things again and again, and each need be read only once."""
    groups: dict[tuple[str, ...], list[int]] = {}  # How many rows, and then their first lines.
    size, pick, last = 0, itemgetter(*used), max(used)

    def gathered() -> Iterator[Row]:
        for cells, (times, line, *later) in groups.items():
            yield Row(line, list(cells), None, times, later)
        groups.clear()

    for row in islice(table.rows, table.top.index(header) + 1, None):
        if row.cells == header.cells:  # Files that were joined end to end repeat their header.
            continue
        if len(row.cells) > len(header.cells):
            raise table.error(
                row,
                f"there are {len(row.cells)} cells under {len(header.cells)} headings. Give each "
                f"column a heading, and put quotes around any cell that holds {table.delimiter!r}.",
            )
        key = pick(row.cells) if last < len(row.cells) else tuple(map(row.cell, used))
        if row.opening:
            yield Row(row.line, list(key), row.opening)
        elif group := groups.get(key):
            group[0] += 1
            if group[0] <= LINES_SHOWN:
                group.append(row.line)
        else:
            groups[key] = [1, row.line]
            if (size := size + ROW_BYTES + sum(map(len, key))) > GROUPS_BYTES:
                yield from gathered()
                size = 0
    yield from gathered()
