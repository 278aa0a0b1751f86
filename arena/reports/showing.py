"""Shows a document in a notebook and at a prompt. Names are other people's text, and stay inert."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from pydantic import BaseModel

from arena.reports.display import Column, printable

Section = str | list[Column]
"""A paragraph, or a table."""

# Or a notebook would typeset whatever lies between two dollar signs in a name.
NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


class Shown(BaseModel):
    @abstractmethod
    def _sections(self) -> Iterable[Section]: ...

    @abstractmethod
    def to_records(self) -> list[dict[str, Any]]:
        """Flat rows at full precision, as `pandas.DataFrame` takes them."""

    def __str__(self) -> str:
        sections = [section for section in self._sections() if section]
        return "\n".join(
            printable(section) if isinstance(section, str) else f"\n{_text_table(section)}\n"
            for section in sections
        ).strip("\n")

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        parts = [
            f"<p>{_inert(section)}</p>" if isinstance(section, str) else _html_table(section)
            for section in self._sections()
            if section
        ]
        return f'<div class="{NO_FORMULAS}">{"".join(parts)}</div>'


def _inert(text: str) -> str:
    return escape(printable(text))


def _text_table(columns: Sequence[Column]) -> str:
    padded = []
    for column in columns:
        cells = [printable(cell) for cell in (column.heading, *column.cells)]
        align, width = str.rjust if column.numeric else str.ljust, max(map(len, cells))
        padded.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def _html_table(columns: Sequence[Column]) -> str:
    def row(tag: str, texts: Iterable[str]) -> str:
        sides = ("right" if column.numeric else "left" for column in columns)
        cells = (
            f'<{tag} style="text-align: {side}">{_inert(text)}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = row("th", (column.heading for column in columns))
    rows = (row("td", texts) for texts in zip(*(each.cells for each in columns), strict=True))
    return f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
