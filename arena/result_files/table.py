"""Results of any format, as rows of text that remember their line."""

import pickle
import re
import sqlite3
import tempfile
import unicodedata
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from arena.errors import BadInput
from arena.result_files.pgn import Opening
from arena.result_files.text import FORMATS

# A title and its notes may push the header this far down.
HEADER_SEARCH_ROWS = 50
ROW_BYTES = 400
"""About what a row takes in memory, beside its text."""
BATCH_BYTES = 2**20


class Row(NamedTuple):
    line: int
    cells: list[str]
    opening: Opening | None = None
    """Of a game in PGN."""
    times: int = 1
    """How many rows it stands for, once those that are alike have been grouped."""
    later_lines: Sequence[int] = ()
    """Of the first few of those."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table:
    """`rows` can be gone through once, and begins with `top`. `unit` is what a line counts."""

    def __init__(
        self,
        file_name: str,
        rows: Iterable[Row],
        delimiter: str | None = None,
        notes: Sequence[str] = (),
        unit: str = "line",
    ) -> None:
        self.file_name, self.delimiter, self.unit = file_name, delimiter, unit
        self.notes, rest = list(notes), iter(rows)
        self.top = list(islice(rest, 2 * HEADER_SEARCH_ROWS))
        self.rows = chain(self.top, rest)
        if not self.top:
            raise BadInput(f"{file_name} is empty. Give a file of results as {FORMATS}.")

    def error(self, row: Row, problem: str) -> BadInput:
        place = f", {self.unit} {row.line}" if row.line else ""
        return BadInput(f"{self.file_name}{place}: {problem}")


class Spool:
    """Rows that can be gone through again. Unless they are few, they wait in a temporary file."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._file = tempfile.SpooledTemporaryFile(BATCH_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: list[int] = []
        self._last: list[Row] = []
        size = 0
        for row in rows:
            self._last.append(row)
            if (size := size + ROW_BYTES + sum(map(len, row.cells))) > BATCH_BYTES:
                self._starts.append(self._file.tell())
                with using_disk():
                    pickle.dump(list(map(tuple, self._last)), self._file)
                self._last, size = [], 0

    def __iter__(self) -> Iterator[Row]:
        for start in self._starts:
            self._file.seek(start)
            yield from map(Row._make, pickle.load(self._file))
        yield from self._last


@contextmanager
def using_disk() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise BadInput(
            f"So many results need a temporary file, which cannot be written ({error}). "
            "Set TMPDIR to a folder with more room."
        ) from error


def _tidy(cell: str) -> str:
    if cell.isascii() and cell.isprintable():
        return " ".join(cell.split())
    visible = re.sub(r"[\0\ufeff\u200b\x1a]|\x1b\[[\d;]*m", "", cell)
    return unicodedata.normalize("NFC", " ".join(visible.split()))


# Names and labels come again and again; transcripts do not, and must not stay in memory.
_tidy_short = lru_cache(maxsize=4096)(_tidy)


def tidy(cells: Iterable[str]) -> list[str]:
    """Trimmed, and without the empty ones at the end."""
    trimmed = [_tidy_short(cell) if len(cell) < 200 else _tidy(cell) for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed
