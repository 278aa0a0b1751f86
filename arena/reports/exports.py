"""A leaderboard as a file. Agents' names are other people's text, and stay inert in each format."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from arena.errors import BadInput
from arena.reports.chart import draw_chart
from arena.reports.display import display_columns, printable
from arena.reports.leaderboard import Leaderboard, LeaderboardEntry
from arena.reports.rows import entry_row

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


@dataclass(frozen=True)
class Export:
    content: bytes
    media_type: str


def export_board(board: Leaderboard, suffix: str) -> Export:
    """`suffix` is one of `EXPORT_FORMATS`, with or without its dot."""
    media_type, write = EXPORT_FORMATS[export_format(suffix)]
    content = write(board)
    return Export(content.encode() if isinstance(content, str) else content, media_type)


def export_format(suffix: str) -> str:
    name = suffix.lower().removeprefix(".")
    name = {"markdown": "md", "latex": "tex"}.get(name, name)
    if name not in EXPORT_FORMATS:
        choices = ", ".join(f".{name}" for name in EXPORT_FORMATS)
        raise BadInput(f"A leaderboard cannot be exported as {suffix!r}. Use one of {choices}.")
    return name


def _csv(board: Leaderboard) -> str:
    """Every field at full precision, with an interval as two columns."""
    blank = entry_row(LeaderboardEntry(name=""))  # So that an empty board has a header too.
    return csv_table([entry_row(entry) for entry in board.entries], blank)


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


def _markdown(board: Leaderboard) -> str:
    def inert(text: str) -> str:
        escaped = re.sub(r"[\\`*_\[\]|~$#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
        return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    columns = display_columns(board)
    cells = [
        [column.heading, "---:", *column.cells]
        if column.numeric
        else [column.heading, "---", *map(inert, column.cells)]
        for column in columns
    ]
    rows = [f"| {' | '.join(row)} |" for row in zip(*cells, strict=True)]
    return "\n\n".join(["\n".join(rows), *map(inert, board.notes)]) + "\n"


def _latex(board: Leaderboard) -> str:
    """A plain tabular that needs no package, with the notes as comments."""
    columns = display_columns(board)
    cells = [
        [text.translate(_LATEX) for text in (column.heading, *column.cells)] for column in columns
    ]
    for column, texts in zip(columns, cells, strict=True):
        if column.numeric:
            texts[1:] = [text.replace("-", "$-$") for text in texts[1:]]
    heading, *rows = (" & ".join(row) + r" \\" for row in zip(*cells, strict=True))
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    lines = [
        *(f"% {printable(note).translate(_LATEX)}" for note in board.notes),
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", heading, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


EXPORT_FORMATS: dict[str, tuple[str, Callable[[Leaderboard], str | bytes]]] = {
    "csv": ("text/csv; charset=utf-8", _csv),
    "json": ("application/json", lambda board: board.model_dump_json() + "\n"),
    "md": ("text/markdown; charset=utf-8", _markdown),
    "tex": ("application/x-tex", _latex),
    "svg": ("image/svg+xml", lambda board: draw_chart(board, "svg")),
    "png": ("image/png", lambda board: draw_chart(board, "png")),
}
