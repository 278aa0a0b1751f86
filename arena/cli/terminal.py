"""Results go to standard output; progress and warnings go to standard error."""

import logging
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel

    from arena.reports.document import Document
    from arena.reports.leaderboard import Leaderboard

BARS = " ▁▂▃▄▅▆▇█"
MOST_BARS = 32


def inert(text: str) -> str:
    """Without control characters, with which a name or a reply could steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def say(text: str = "") -> None:
    """With "?" for what the stream cannot carry, as when Windows sends the output to a file."""
    encoding = sys.stdout.encoding or "utf-8"
    print(inert(text).encode(encoding, "replace").decode(encoding), flush=True)


def complain(text: str) -> None:
    print(inert(text), file=sys.stderr)


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


def show_notices() -> None:
    """Says how each file was read and what sampling will cost, whichever command is run."""
    for logger in map(logging.getLogger, ("arena.readings", "arena.exploit")):
        logger.handlers, logger.propagate = [_Complaints()], False
        logger.setLevel(logging.INFO)


def print_json(document: "BaseModel") -> None:
    print(document.model_dump_json(indent=2, ensure_ascii=True))


def show(document: "Document", as_json: bool) -> None:
    from rich.console import Console

    from arena.reports.document import print_sections

    if as_json:
        print_json(document)
    else:
        print_sections(document.sections(), Console())
    for warning in document.warnings():
        complain(warning)


def show_leaderboard(board: "Leaderboard", as_json: bool, export: Sequence[Path] | None) -> None:
    show(board, as_json)
    for path in export or ():
        board.save(path)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, left: int = 1) -> None:
    """The first `left` columns hold words, and the rest numbers."""
    from rich.console import Console

    from arena.reports.document import Column, print_sections

    columns = [
        Column(heading, [row[index] for row in rows], numeric=index >= left)
        for index, heading in enumerate(headings)
    ]
    print_sections([columns], Console())


def sparkline(values: Sequence[float], low: float, high: float) -> str:
    """A bar for each of some evenly spaced values. Only `low` itself is blank."""
    width = min(len(values), MOST_BARS)
    picked = (values[place * (len(values) - 1) // max(width - 1, 1)] for place in range(width))
    heights = (round((value - low) / (high - low or 1), 3) for value in picked)
    return "".join(BARS[math.ceil(height * (len(BARS) - 1))] for height in heights)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Yields a function of the amount done, the total, and any new description.

    Only a terminal is shown the bar.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total, text=None: bar.update(
            task, completed=done, total=total, description=text
        )
