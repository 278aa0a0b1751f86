"""Numbers as spreadsheets write them, with one decimal mark for the whole file."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from arena.result_files.table import Row, Table

DecimalMark = Literal[".", ","]

_MISSING = {"", "-", "–", "—", "?", "*", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_PLAIN = str.maketrans({"−": "-", "–": "-", " ": None, "'": None, "’": None})
# 1,234 and 1.234 may each be a thousand and more, or one and a bit.
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?")
_FORMS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][+-]?\d+)?%?"),
    ",": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][+-]?\d+)?%?"),
}


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def _possible_marks(cell: str) -> list[DecimalMark]:
    plain = cell.translate(_PLAIN)
    return [mark for mark, form in _FORMS.items() if form.fullmatch(plain)]


@dataclass(frozen=True)
class NumberReader:
    table: Table
    decimal: DecimalMark | None
    """None if the file does not show it."""

    @classmethod
    def for_cells(cls, table: Table, cells: Iterable[str], decimal: DecimalMark | None) -> Self:
        """Take the decimal mark from the cells that can be read in only one way."""
        if decimal is None:
            shown = {marks[0] for marks in map(_possible_marks, cells) if len(marks) == 1}
            decimal = shown.pop() if len(shown) == 1 else None
        return cls(table, decimal)

    def read(self, row: Row, column: int) -> float:
        """NaN for a cell that is blank or marked as missing."""
        cell = row.cell(column)
        if is_missing(cell):
            return math.nan
        if cell in ("½", "1/2"):
            return 0.5
        text = cell.translate(_PLAIN)
        # Semicolons are the sign of a country that groups thousands with a point.
        doubtful = "," in text or self.table.delimiter == ";"
        if self.decimal is None and doubtful and _EITHER_WAY.fullmatch(text):
            raise self.table.error(
                row,
                f"{cell!r} may have a decimal mark or a thousands separator. "
                "Give the decimal mark with --decimal . or --decimal ,",
            )
        for mark in [self.decimal] if self.decimal else _FORMS:
            if _FORMS[mark].fullmatch(text) and re.match(r"[+-]?[.,]?\d", text):
                digits = text.replace("," if mark == "." else ".", "").replace(",", ".")
                value = float(digits.rstrip("%")) / (100 if text.endswith("%") else 1)
                if abs(value) < 1e100:
                    return value
        raise self.table.error(
            row, f"{cell!r} is not a usable number. Correct it, or leave it blank."
        )
