"""How a document shows in a terminal, at a prompt and in a notebook.

Names are other people's text, and stay inert in each.
"""

import io
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from arena.reports.numbers import Interval, interval, number

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

# Or a notebook would typeset whatever lies between two dollar signs in a name.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
_UNLIMITED_WIDTH = 10_000
_LEAST_TEXT_WIDTH = 8
# A line under the headings and no other, in characters that every stream can carry.
_RULE = "    \n" * 2 + " -- \n" + "    \n" * 5


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool = True
    spare: int = 0
    """A narrow terminal leaves out the highest first, and never those at 0."""


def turned(names: Column, columns: Sequence[Column]) -> list[Column]:
    """The same table with a row for each of its columns, for when they are too many."""
    first = Column("", [column.heading for column in columns], numeric=False)
    rows = zip(*(column.cells for column in columns), strict=True)
    return [first, *(Column(name, [*row]) for name, row in zip(names.cells, rows, strict=True))]


class Heading(str):
    """Opens a part of a document."""


class Verbatim(str):
    """Text whose lines are kept, such as a position."""


Section = str | list[Column]
"""A paragraph or a table. An empty one is left out."""


class Document(BaseModel):
    @abstractmethod
    def sections(self) -> Iterable[Section]:
        """What its command prints on standard output."""

    def warnings(self) -> list[str]:
        """What its command prints on standard error."""
        return []

    @abstractmethod
    def to_records(self) -> list[dict[str, Any]]:
        """Flat rows at full precision, as `pandas.DataFrame` takes them."""

    def __str__(self) -> str:
        return as_text([*self.sections(), *self.warnings()])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return as_html([*self.sections(), *self.warnings()])


def interval_cells(stem: str, interval: Interval | None) -> dict[str, float | None]:
    """An interval as two fields of a record."""
    low, high = interval or (None, None)
    return {f"{stem}_low": low, f"{stem}_high": high}


def with_interval(value: float | None, ends: Interval | None, digits: int) -> str:
    """Both in one cell of a table."""
    return number(value, digits) + (f" ({interval(ends, digits)})" if ends else "")


def printable(text: str) -> str:
    """Without the characters that move a cursor, end a line or turn the text around."""
    unsafe = ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")
    lines = text.split("\n") if isinstance(text, Verbatim) else [text]
    return "\n".join(
        "".join(" " if unicodedata.category(c) in unsafe else c for c in line) for line in lines
    )


def as_text(sections: Iterable[Section]) -> str:
    from rich.console import Console

    output = io.StringIO()
    print_sections(sections, Console(file=output, force_terminal=False, force_jupyter=False))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def as_html(sections: Iterable[Section]) -> str:
    return f'<div class="{_NO_FORMULAS}">{"".join(map(_html, filter(None, sections)))}</div>'


def print_sections(sections: Iterable[Section], console: "Console") -> None:
    from rich.text import Text

    def inert(text: str) -> str:
        # "?" stands for what a stream cannot carry, as when Windows sends the output to a file.
        return printable(text).encode(console.encoding, "replace").decode(console.encoding)

    if not console.is_terminal:  # A file or a pipe has no edge to wrap at.
        console.width = _UNLIMITED_WIDTH
    previous: Section = Heading()
    for section in filter(None, sections):
        apart = isinstance(section, list | Verbatim | Heading) or isinstance(
            previous, list | Verbatim
        )
        if apart and not isinstance(previous, Heading):
            console.print()
        if isinstance(section, str):
            style = "bold" if isinstance(section, Heading) else ""
            console.print(Text(inert(section), style), soft_wrap=isinstance(section, Verbatim))
        else:
            console.print(_fitted_table(section, console, inert))
        previous = section


def _fitted_table(
    columns: list[Column], console: "Console", inert: Callable[[str], str]
) -> "Table":
    """Where room is short, spare columns go first, then words wrap, and numbers only then."""
    from rich.box import Box
    from rich.table import Table
    from rich.text import Text

    def width(column: Column) -> int:
        return max(map(len, [*column.heading.split(), *column.cells]), default=0)

    while sum(width(each) + 2 for each in columns) - 2 > console.width:
        sparest = max(columns, key=lambda column: column.spare)
        if not sparest.spare:
            break
        columns = [column for column in columns if column is not sparest]
    least = sum(2 + (width(each) if each.numeric else _LEAST_TEXT_WIDTH) for each in columns) - 2
    most = sum(2 + max(width(each), len(each.heading)) for each in columns) - 2
    tight, rule = least <= console.width < most, Box(_RULE, ascii=True)
    table = Table(box=rule, collapse_padding=True, pad_edge=False, show_edge=False)
    for column in columns:
        # Text objects, because plain strings would be read as markup.
        table.add_column(
            Text(inert(column.heading)),
            justify="right" if column.numeric else "left",
            overflow="fold",
            width=width(column) if column.numeric and tight else None,
        )
    for cells in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*(Text(inert(cell)) for cell in cells))
    return table


def _html(section: Section) -> str:
    if not isinstance(section, str):
        return _html_table(section)
    tag = "pre" if isinstance(section, Verbatim) else "p"
    style = ' style="font-weight: bold"' * isinstance(section, Heading)
    return f"<{tag}{style}>{escape(printable(section))}</{tag}>"


def _html_table(columns: Sequence[Column]) -> str:
    def row(tag: str, texts: Iterable[str]) -> str:
        sides = ("right" if column.numeric else "left" for column in columns)
        cells = (
            f'<{tag} style="text-align: {side}">{escape(printable(text))}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = row("th", (column.heading for column in columns))
    rows = (row("td", texts) for texts in zip(*(each.cells for each in columns), strict=True))
    return f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
