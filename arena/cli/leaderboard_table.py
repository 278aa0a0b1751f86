"""Showing a leaderboard in the terminal."""

from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from arena.cli.terminal import encodable
from arena.reports.display import Column, board_title, display_columns, metric_columns, printable
from arena.reports.leaderboard import Leaderboard

# What a narrow terminal gives up, in this order, so that no number is cut short.
_DISPENSABLE = ("Alpha-Rank", "Mean return", "Nash weight", "Rank range")


def print_leaderboard(board: Leaderboard, console: Console | None = None) -> None:
    console = console or Console()
    for place, part in enumerate([*board.by_role(), *board.held_out]):
        if place:
            console.print()
        held_out = ", held out" * (place >= len(board.by_role()))
        _print_fitted(part, display_columns(part), console, board_title(part) + held_out)
        if metrics := metric_columns(part):
            console.print()
            _print_fitted(part, metrics, console, "")
        if part.notes:
            console.print()
        for note in part.notes:
            text = Text(encodable(printable(note), console.encoding))
            console.print(text, soft_wrap=not console.is_terminal)


def _print_fitted(
    board: Leaderboard, columns: list[Column], console: Console, heading: str
) -> None:
    columns = [
        replace(column, cells=[encodable(cell, console.encoding) for cell in column.cells])
        for column in columns
    ]
    unlimited = console.options.update_width(10_000)
    for spare in _DISPENSABLE if console.is_terminal else ():
        too_wide = (
            console.measure(_table(heading, columns), options=unlimited).maximum > console.width
        )
        if too_wide and not (spare == "Mean return" and board.ranked_by == "mean_return"):
            columns = [column for column in columns if column.heading != spare]
    table = _table(heading, columns)
    if not console.is_terminal:  # A file or a pipe has no edge to wrap at.
        table.width = console.measure(table, options=unlimited).maximum
    console.print(table, crop=False)


def _table(heading: str, columns: list[Column]) -> Table:
    title = Text(printable(heading), style="bold") if heading else None
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.collapse_padding, table.show_edge = True, False
    for column in columns:
        if column.numeric:
            widest = max(map(len, [*column.heading.split(), *column.cells]))
            table.add_column(column.heading, justify="right", width=widest)
        else:
            table.add_column(column.heading, overflow="fold")
    # Text objects, because plain strings would be read as markup.
    for cells in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, cells))
    return table
