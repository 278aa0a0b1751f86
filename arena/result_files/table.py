"""A results file of any format, as rows of text that remember their line."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import charset_normalizer

from arena.errors import BadInput
from arena.result_files.pgn import Opening, first_tag_line, read_pgn

# Brackets and commas of an array, and whole lines of comment.
_BETWEEN_OBJECTS = r"(?:[\s,\[\]\ufeff\x1a]|(?:#|//|```).*)*+"
_FORMATS = "CSV, TSV, JSON Lines or PGN"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
# A title and its notes may push the header this far down.
HEADER_SEARCH_ROWS = 50

# In order of preference: a comma inside a heading is far more common than any of the others.
_DELIMITERS = "\t;|,"

# A cell may hold a whole transcript. The module has one limit for the process.
csv.field_size_limit(2**31 - 1)

HeaderTest = Callable[[list[str], list[str]], bool]
"""Whether a row's cells, given those of the next row, are the header."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    file_name: str
    rows: list[Row]
    """Without the blank ones."""
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    """What `Row.line` counts."""
    openings: list[Opening] = field(default_factory=list)
    """In PGN, one for each row below the header."""

    def __post_init__(self) -> None:
        if not self.rows:
            raise BadInput(f"{self.file_name} is empty. Give a file of results as {_FORMATS}.")

    def error(self, row: Row, problem: str) -> BadInput:
        place = f", {self.unit} {row.line}" if row.line else ""
        return BadInput(f"{self.file_name}{place}: {problem}")


def read_table(data: bytes, file_name: str, encoding: str | None, is_header: HeaderTest) -> Table:
    """The format is told from the content, since names such as `results.txt` say nothing."""
    text, notes = _decode(data, file_name, encoding)
    text = re.sub(r"\r\r?\n|\r", "\n", text).lstrip("\ufeff")
    if re.match(r"\s*+.*?\0", text):
        raise _not_text(file_name, encoding)
    if re.match(rf'{_BETWEEN_OBJECTS}\{{\s*["}}]', text):
        return Table(file_name, _record_rows(_json_records(text, file_name), 1), notes=notes)
    delimiter, header_line = find_header(
        text, lambda cells, following: is_header(_row(0, cells).cells, _row(0, following).cells)
    )
    tag_line = first_tag_line(text)
    if tag_line and (header_line is None or tag_line < header_line):
        games = list(read_pgn(text))
        rows = [Row(1, ["White", "Black", "Result"])]
        rows += [_row(game.line, [game.white, game.black, game.result]) for game in games]
        return Table(file_name, rows, notes=notes, openings=[game.opening for game in games])
    split = (_row(line, cells) for line, cells in split_rows(text, delimiter, file_name))
    return Table(file_name, [row for row in split if row.cells], delimiter, notes)


def table_of_values(name: str, header: Iterable[Any], body: Iterable[Iterable[Any]]) -> Table:
    """Rows that are already in memory. A missing value is None."""
    rows = (_row(number, map(_text, values)) for number, values in enumerate([header, *body]))
    return Table(name, [row for row in rows if row.cells], unit="row")


def table_of_records(name: str, records: Iterable[Mapping[Any, Any]]) -> Table:
    return Table(name, _record_rows(enumerate(records, 1), 0), unit="row")


def _decode(data: bytes, file_name: str, encoding: str | None) -> tuple[str, list[str]]:
    if encoding:
        try:
            return data.decode(encoding), []
        except LookupError as error:
            raise BadInput(f"There is no encoding {encoding!r}. Try utf-8 or cp1251.") from error
        except ValueError as error:
            raise _not_text(file_name, encoding) from error
    # Names are not prose, and judging them as language misreads even valid UTF-8. With a sample
    # of one byte, the library takes the first of these encodings that fits the whole file.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _not_text(file_name, encoding)
    note = "The file was read as Windows-1252. If names look wrong, give its --encoding."
    return str(match), [note] if match.encoding == "cp1252" else []


def _not_text(file_name: str, encoding: str | None) -> BadInput:
    return BadInput(
        f"{file_name} is not text in {encoding or 'UTF-8 or Windows-1252'}. Save it as "
        f"{_FORMATS} in UTF-8, or give its --encoding, such as utf-16-le or cp1251."
    )


def _text(value: Any) -> str:
    if isinstance(value, float):
        # A column of whole numbers turns into floats as soon as one of them is missing.
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None or isinstance(value, list | dict) else str(value)


def _tidy(cell: str) -> str:
    visible = re.sub(r"[\0\ufeff\u200b\x1a]|\x1b\[[\d;]*m", "", cell)
    return unicodedata.normalize("NFC", " ".join(visible.split()))


# Names and labels come again and again; transcripts do not, and must not stay in memory.
_tidy_short = lru_cache(maxsize=4096)(_tidy)


def _row(line: int, cells: Iterable[str]) -> Row:
    tidy = [_tidy_short(cell) if len(cell) < 200 else _tidy(cell) for cell in cells]
    while tidy and not tidy[-1]:
        tidy.pop()
    return Row(line, tidy)


def _record_rows(records: Iterable[tuple[int, Mapping[Any, Any]]], header_line: int) -> list[Row]:
    """The records' keys become the header."""
    columns: dict[str, int] = {}
    rows = []
    for line, record in records:
        cells = {
            columns.setdefault(_tidy_short(str(key)).casefold(), len(columns)): _text(value)
            for key, value in record.items()
            if value is not None and not isinstance(value, list | dict)
        }
        rows.append(_row(line, [cells.get(column, "") for column in range(len(columns))]))
    return [Row(header_line, list(columns)), *rows] if rows else []


def _json_records(text: str, file_name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Objects one after another, or in one array."""
    decoder, separators = json.JSONDecoder(), re.compile(_BETWEEN_OBJECTS)
    line, start, end = 1, 0, 0
    while (gap := separators.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise BadInput(
                f"{file_name}, line {line}: this is not a complete JSON object. Write one game a "
                'line, such as {"model_a": "x", "model_b": "y", "winner": "model_a"}.'
            )
        yield line, record


def find_header(text: str, is_header: HeaderTest) -> tuple[str, int | None]:
    """The delimiter under which a header comes first, and that header's line.

    If there is none, the delimiter that splits the most rows serves to say what was found.
    """
    tops = {delimiter: _top_rows(text, delimiter) for delimiter in _DELIMITERS}
    found = {}
    for delimiter, rows in tops.items():
        for (line, cells), (_, following) in zip(rows, [*rows[1:], (0, [])], strict=False):
            if len(cells) > 1 and is_header(cells, following):
                found[delimiter] = line
                break
    if found:
        return min(found.items(), key=lambda item: item[1])
    return max(tops, key=lambda each: sum(len(cells) > 1 for _, cells in tops[each])), None


def split_rows(text: str, delimiter: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells."""
    # Strict, because an unclosed quote would otherwise swallow the rest of the file in silence.
    unpadded = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(_lines(unpadded), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"{file_name}, line {line}: the row cannot be read ({error}). Close any open "
            "quotation mark, and double those inside a quoted cell."
        ) from error


def _top_rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    return list(islice(rows, HEADER_SEARCH_ROWS))


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".+\n?|\n", text))
