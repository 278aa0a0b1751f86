"""Rows that each count many games of one pairing."""

import math
from collections import Counter

from arena.result_files.columns import Columns
from arena.result_files.numbers import NumberReader, is_missing
from arena.result_files.options import RateOptions
from arena.result_files.table import Row, Table

Tally = tuple[int, int, int]
"""The first agent's wins, its losses, and the draws."""

MOST_GAMES = 10**12


def read_tallies(
    table: Table, columns: Columns, body: list[Row], options: RateOptions
) -> list[Tally]:
    """From columns of wins, losses and perhaps draws."""
    numbers = NumberReader.for_cells(table, (), options.decimal)
    tallies = []
    for row in body:
        wins, losses, draws = [*(_count(numbers, row, c) for c in columns.counts), 0][:3]
        played = wins + losses + draws
        if played and any(is_missing(row.cell(column)) for column in columns.counts[:2]):
            raise table.error(row, "the wins or the losses are missing. Write 0 if there are none.")
        if columns.games is not None and _count(numbers, row, columns.games) not in (0, played):
            raise table.error(
                row,
                f"the wins, losses and draws add up to {played}, not to the "
                f"{row.cell(columns.games)} under {columns.header.cell(columns.games)!r}. "
                "Head the draws' column 'draws', or correct the row.",
            )
        tallies.append((wins, losses, draws))
    _refuse_mirrored(table, columns, body, tallies)
    return tallies


def read_repeats(table: Table, column: int, body: list[Row], options: RateOptions) -> list[int]:
    """How often each row's result occurred."""
    numbers = NumberReader.for_cells(table, (), options.decimal)
    return [_count(numbers, row, column) for row in body]


def _count(numbers: NumberReader, row: Row, column: int) -> int:
    value = numbers.read(row, column)
    if math.isnan(value):
        return 0
    if not (0 <= value <= MOST_GAMES and value.is_integer()) or "%" in row.cell(column):
        raise numbers.table.error(
            row,
            f"{row.cell(column)!r} is not a count of games. Give a whole number from 0 to "
            f"{MOST_GAMES:,}; for a table of win rates, use --payoffs.",
        )
    return int(value)


def _refuse_mirrored(table: Table, columns: Columns, body: list[Row], tallies: list[Tally]) -> None:
    """Counting the same games from both sides would narrow every interval."""
    rows = Counter(
        (row.cell(columns.names[0]).casefold(), row.cell(columns.names[1]).casefold(), *tally)
        for row, tally in zip(body, tallies, strict=True)
        if any(tally) and row.cell(columns.names[0]) != row.cell(columns.names[1])
    )
    if rows and all(
        rows[second, first, losses, wins, draws] == times
        for (first, second, wins, losses, draws), times in rows.items()
    ):
        raise table.error(
            columns.header,
            "every row has a mirror image, so the same games may be counted from both sides. "
            "Keep one row of each pairing; if they are different games, add the two rows up.",
        )
