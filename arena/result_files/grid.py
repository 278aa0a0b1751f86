"""A table of numbers with names in its first row and column: payoffs, or scores on tasks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from arena.errors import BadInput
from arena.ratings.pairs import Bools, Floats
from arena.reports.leaderboard import name_some
from arena.result_files.numbers import NumberReader
from arena.result_files.options import MOST_AGENTS, RateOptions
from arena.result_files.summaries import find_summaries, named_like_summary
from arena.result_files.table import Row, Table

# Opposite cells may miss their sum by this share of the largest payoff, from rounding or noise.
_SLACK = 0.25
MOST_LINES = 3 * MOST_AGENTS
"""Rows or columns, remarks included. A table is held whole, so no more of it is read."""
_NUMERAL = re.compile(r"\W*[\d½]")
_NAME_HEADINGS = ("agent", "model", "name", "player", "policy")


@dataclass(frozen=True)
class Grid:
    """Rows and columns are sorted by name. A missing value is NaN."""

    table: Table
    rows: list[Row]
    agents: list[str]
    columns: list[str]
    values: Floats
    notes: list[str]


def is_grid_header(cells: list[str], following: list[str]) -> bool:
    return any(cells[1:]) and any(cell and _is_number(cell) for cell in following[1:])


def read_grid(table: Table, options: RateOptions) -> Grid:
    square, decimal = options.kind == "payoffs", options.decimal
    skip = {label.casefold() for label in options.skip_labels}
    rows = []
    for row in table.rows:
        rows.append(row)
        if max(len(rows), len(row.cells)) > MOST_LINES:
            raise _too_large(table)
    indent = min(next(i for i, cell in enumerate([*row.cells, "x"]) if cell) for row in rows)
    rows = [Row(row.line, row.cells[indent:]) for row in rows]
    header, headings = _header(table, rows)
    below = [row for row in rows if row.line > header.line and row.cells != header.cells]
    # In a square table, whatever has both a row and a column is an agent.
    agents = {row.cell(0).casefold() for row in below} & {h.casefold() for h in headings}

    def holds_data(name: str, cells: Iterable[str]) -> bool:
        if name.casefold() in skip:
            return False
        if square and name.casefold() in agents:
            return True
        return not (square and named_like_summary(name)) and any(map(_NUMERAL.match, cells))

    body = [row for row in below if holds_data(row.cell(0), row.cells[1:])]
    kept = [c for c, h in enumerate(headings, 1) if holds_data(h, (row.cell(c) for row in body))]
    if max(len(body), len(kept)) > 2 * MOST_AGENTS:
        raise _too_large(table)
    doubts = [] if square else _doubts_about_names(table, header, headings, body)
    if not square:
        body, kept = _without_summaries(table, header, headings, body, kept, options)
        if names := [row.cell(0) for row in body if named_like_summary(row.cell(0))]:
            doubts.append(
                f"Rated as agents, since they do not sum up the other rows: {name_some(names)}. "
                "--skip NAME leaves a row out."
            )
    lines = {row.line for row in body}
    left_out = [f"{table.unit} {row.line}" for row in below if row.line not in lines]
    left_out += [f"column {h!r}" for c, h in enumerate(headings, 1) if c not in kept]
    headings = [headings[column - 1] for column in kept]
    body = [Row(row.line, [row.cell(column) for column in (0, *kept)]) for row in body]
    _require_distinct(table, [(header, heading) for heading in headings])
    keys = [heading.casefold() for heading in headings]
    if not (body and kept):
        raise table.error(header, "no row of numbers follows. Add one for each agent.")
    if max(len(body), len(keys)) > MOST_AGENTS:
        raise _too_large(table)
    _require_distinct(table, [(row, row.cell(0)) for row in body])
    if square:
        _require_square(table, header, headings, body)

    body.sort(key=lambda row: row.cell(0).casefold())
    order = sorted(range(len(keys)), key=keys.__getitem__)
    if square:  # People cross out the diagonal in many ways.
        body = [
            _blank_unless_number(row, 1 + column) for row, column in zip(body, order, strict=True)
        ]
    numbers = NumberReader.for_cells(table, (c for row in body for c in row.cells[1:]), decimal)
    values = np.array([[numbers.read(row, 1 + column) for column in order] for row in body])
    what = "Totals, remarks and names to skip" if skip else "Totals and remarks"
    notes = [f"{what} were left out: {name_some(left_out)}."] if left_out else []
    names, columns = [row.cell(0) for row in body], [headings[column] for column in order]
    return Grid(table, body, names, columns, values, table.notes + notes + doubts)


def antisymmetric_payoffs(grid: Grid) -> tuple[Floats, Bools, str]:
    """The payoffs, the cells that are known, and a sentence on how the table was read."""
    values = np.where(np.eye(len(grid.agents), dtype=np.bool_), np.nan, grid.values)
    given = values[~np.isnan(values)]
    if not len(given):
        raise BadInput(f"{grid.table.file_name} holds no payoff between two agents. Fill one in.")
    sums, diagonal = values + values.T, np.diag(grid.values)
    paired = ~np.isnan(sums)
    if not paired.any():  # Half a table: only its diagonal can say what an even match is.
        sums = np.diag(2 * diagonal)

    def adds_up_to(total: float, slack: float) -> bool:
        misses = np.abs(sums - total)[paired] if paired.any() else np.abs(2 * diagonal - total)
        return not (misses > slack).any()

    largest, could_be_rates = float(np.abs(given).max()), given.min() >= 0
    if could_be_rates and 0 < largest <= 1 and (paired.any() or adds_up_to(1, _SLACK)):
        payoffs, reading = values - 0.5, "win rates P, and turned into payoffs (P - Pᵀ)/2"
    elif could_be_rates and 1 < largest <= 100 and adds_up_to(100, 100 * _SLACK):
        payoffs, reading = values / 100 - 0.5, "win rates in percent, and turned into payoffs"
    elif adds_up_to(0, _SLACK * largest):
        payoffs, reading = values, "the row's payoffs, averaged with minus the column's"
    else:
        row, column = divmod(int(np.nanargmax(np.abs(sums))), len(sums))
        raise grid.table.error(
            grid.rows[row],
            f"{grid.agents[row]} gets {grid.values[row, column]:g} against {grid.agents[column]}, "
            f"which gets {grid.values[column, row]:g} in return. Give win rates from 0 to 1, or "
            "payoffs whose opposite cells add up to 0; for scores on tasks, use --tasks.",
        )
    payoffs = np.nan_to_num(np.where(np.isnan(payoffs), -payoffs.T, payoffs))
    known = ~np.isnan(values) | ~np.isnan(values.T)
    return (payoffs - payoffs.T) / 2, known, f"The table was read as {reading}."


def require_complete(grid: Grid) -> None:
    if missing := np.argwhere(np.isnan(grid.values)).tolist():
        row, column = missing[0]
        raise grid.table.error(
            grid.rows[row],
            f"{grid.agents[row]} has no score on {grid.columns[column]}. "
            "Fill it in, or remove that agent or task.",
        )


def _too_large(table: Table) -> BadInput:
    return BadInput(f"{table.file_name} has over {MOST_AGENTS:,} rows or columns. Split it up.")


def _without_summaries(
    table: Table,
    header: Row,
    headings: list[str],
    body: list[Row],
    kept: list[int],
    options: RateOptions,
) -> tuple[list[Row], list[int]]:
    """The rows and columns of a table of tasks that were not worked out from the others."""
    names, tasks = [row.cell(0) for row in body], [headings[column - 1] for column in kept]
    if not (body and kept and any(map(named_like_summary, names + tasks))):
        return body, kept
    cells = [[row.cell(column) for column in kept] for row in body]
    numbers = NumberReader.for_cells(table, chain.from_iterable(cells), options.decimal)
    values = np.array([[numbers.read(row, column) for column in kept] for row in body])
    rows = find_summaries(names, values, cells)
    agents = [row for row in range(len(body)) if row not in rows]
    by_task = list(zip(*(cells[row] for row in agents), strict=True))
    columns = find_summaries(tasks, values[agents].T, by_task)
    for column, task in enumerate(tasks):
        if named_like_summary(task) and column not in columns:
            raise table.error(
                header,
                f"the column {task!r} is named like a summary, but does not follow from the "
                f"others. Leave it out with --skip {task!r}; if it is a task, rename it.",
            )
    return [body[row] for row in agents], [c for i, c in enumerate(kept) if i not in columns]


def _header(table: Table, rows: list[Row]) -> tuple[Row, list[str]]:
    """The first row with a name above every column of numbers; titles are narrower."""
    widest = max(rows, key=lambda row: len(row.cells))
    width = len(widest.cells)
    for row, following in pairwise(rows):
        if width > 1 and len(row.cells) == width and all(row.cells[1:]):
            if row.cell(0) and _mostly_numbers(row) and not _is_numeric_header(row, following):
                break
            return row, row.cells[1:]
        # R writes no cell for the corner.
        names_only = len(row.cells) == width - 1 > 1 and all(row.cells) and not _mostly_numbers(row)
        if names_only and following.cell(0) and _mostly_numbers(following):
            return row, row.cells
    raise table.error(
        widest,
        f"no header names all {width - 1} columns of this row. Put names in the first row and the "
        "first column, and quotes around any number with a decimal comma.",
    )


def _doubts_about_names(
    table: Table, header: Row, headings: list[str], body: list[Row]
) -> list[str]:
    """Numbers may be names, such as training steps; or else an index, or a task's scores."""
    numbered = body and all(_is_number(row.cell(0)) for row in body)
    if not numbered or header.cell(0).casefold() in _NAME_HEADINGS:
        return []
    if named := [heading for heading in headings if heading.casefold() in _NAME_HEADINGS]:
        raise table.error(
            header,
            f"the first column holds numbers, and the names seem to be under {named[0]!r}. "
            "Make that the first column, and remove any index.",
        )
    return ["The numbers in the first column were taken as the agents' names."]


def _is_number(cell: str) -> bool:
    return not cell.strip("0123456789.,+-−%eE ")


def _mostly_numbers(row: Row) -> bool:
    return 2 * sum(map(_is_number, row.cells[1:])) > len(row.cells) - 1


def _is_numeric_header(header: Row, following: Row) -> bool:
    """Whether a row of numbers is a header all the same: of training steps, say, or levels."""
    whole = all(cell.isdigit() for cell in header.cells[1:])
    corner = header.cell(0).casefold() in _NAME_HEADINGS
    return corner or (whole and following.cell(0) in header.cells[1:])


def _blank_unless_number(row: Row, column: int) -> Row:
    if any(character.isdigit() for character in row.cell(column)):
        return row
    return Row(row.line, [*row.cells[:column], "", *row.cells[column + 1 :]])


def _require_distinct(table: Table, names: Sequence[tuple[Row, str]]) -> None:
    seen = set()
    for row, name in names:
        if not name:
            raise table.error(row, "the row has no name. Put the agent's in the first column.")
        if name.casefold() in seen:
            raise table.error(row, f"{name!r} appears twice. Rename or remove one of them.")
        seen.add(name.casefold())


def _require_square(table: Table, header: Row, headings: list[str], body: list[Row]) -> None:
    remedy = "A payoff table has the same agents both ways; for scores on tasks, use --tasks."
    columns = {heading.casefold(): heading for heading in headings}
    for row in body:
        if columns.pop(row.cell(0).casefold(), None) is None:
            raise table.error(row, f"{row.cell(0)!r} has a row but no column. {remedy}")
    if columns:
        heading = next(iter(columns.values()))
        raise table.error(header, f"{heading!r} has a column but no row. {remedy}")
