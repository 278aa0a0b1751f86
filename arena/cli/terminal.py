"""Results go to standard output; progress and warnings go to standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel

    from arena.reports.display import Column


def inert(text: str) -> str:
    """Without control characters, with which a name or a reply could steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def encodable(text: str, encoding: str | None) -> str:
    """With "?" for what a stream cannot carry, as when Windows sends the output to a file."""
    return text.encode(encoding, "replace").decode(encoding) if encoding else text


def say(text: str = "") -> None:
    print(encodable(inert(text), sys.stdout.encoding), flush=True)


def complain(text: str) -> None:
    print(inert(text), file=sys.stderr)


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


def show_readings() -> None:
    """Says how each file was read, whichever command opens it."""
    logger = logging.getLogger("arena.readings")
    logger.handlers, logger.propagate = [_Complaints()], False
    logger.setLevel(logging.INFO)


def print_json(document: "BaseModel") -> None:
    print(document.model_dump_json(indent=2, ensure_ascii=True))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """The first `left` columns hold words, and the rest numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, column in enumerate(columns):
        table.add_column(column, justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(encodable(inert(cell), sys.stdout.encoding)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_columns(columns: Sequence["Column"]) -> None:
    """Those that hold words must come first."""
    rows = zip(*(column.cells for column in columns), strict=True)
    left = sum(not column.numeric for column in columns)
    print_table([column.heading for column in columns], rows, left=left)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of the amount done and the total. Only a terminal is shown the bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
