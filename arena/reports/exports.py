"""Tables as files. Agents' names are other people's text, and stay inert in each format."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from arena.reports.document import Column, printable

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "≥": r"$\geq$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's \\, these would be read as its argument.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


def csv_table(rows: Sequence[Mapping[str, object]], first_fields: Iterable[str]) -> str:
    fields = dict.fromkeys([*first_fields, *(name for row in rows for name in row)])
    output = io.StringIO()
    writer = csv.DictWriter(output, list(fields), lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_inert_row, rows))
    return output.getvalue()


def _inert_row(cells: Mapping[str, object]) -> dict[str, object]:
    row = dict(cells)
    for field, value in row.items():
        if isinstance(value, str):
            # A spreadsheet runs a cell that starts like a formula, and may split cells at ";".
            row[field] = re.sub(r'(^|;)(?=[\s"]*[=+@-])', r"\1'", printable(value))
    return row


def markdown_table(columns: Sequence[Column], notes: Sequence[str]) -> str:
    def inert(text: str) -> str:
        escaped = re.sub(r"[\\`*_\[\]|~$#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
        return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    cells = [
        [inert(column.heading), "---:", *column.cells]
        if column.numeric
        else [column.heading, "---", *map(inert, column.cells)]
        for column in columns
    ]
    rows = [f"| {' | '.join(row)} |" for row in zip(*cells, strict=True)]
    return "\n\n".join(["\n".join(rows), *map(inert, notes)]) + "\n"


def latex_table(columns: Sequence[Column], notes: Sequence[str]) -> str:
    """A plain tabular that needs no package, with the notes as comments."""
    cells = [
        [printable(text).translate(_LATEX) for text in (column.heading, *column.cells)]
        for column in columns
    ]
    for column, texts in zip(columns, cells, strict=True):
        if column.numeric:
            texts[1:] = [text.replace("-", "$-$") for text in texts[1:]]
    heading, *rows = (" & ".join(row) + r" \\" for row in zip(*cells, strict=True))
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    lines = [
        *(f"% {printable(note).translate(_LATEX)}" for note in notes),
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", heading, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
