"""Reads CSV, JSON and PGN, and rows that are already in memory, into a table."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import IO, Any

from arena.errors import BadInput
from arena.result_files.columns import HEADINGS_SHOWN, is_games_header, known_headings, squeezed
from arena.result_files.grid import MOST_LINES, is_grid_header
from arena.result_files.options import RateOptions
from arena.result_files.pgn import first_tag_line, read_pgn
from arena.result_files.table import HEADER_SEARCH_ROWS, Row, Spool, Table, tidy
from arena.result_files.text import LONGEST, Text

# Brackets and commas of an array, and whole lines of comment.
_BETWEEN_OBJECTS = r"(?:[\s,\[\]\ufeff\x1a]|(?:#|//|```).*)*+"
# In order of preference: a comma inside a heading is far more common than any of the others.
_DELIMITERS = "\t;|,"

# A cell may hold a whole transcript. The module has one limit for the process.
csv.field_size_limit(max(csv.field_size_limit(), LONGEST))

Records = Iterable[tuple[int, Mapping[Any, Any]]]
"""Each with its line."""


def read_table(file: IO[bytes], file_name: str, options: RateOptions) -> Table:
    """The format is told from the content, since names such as `results.txt` say nothing."""
    text = Text(file, file_name, options.encoding)
    if re.match(rf'{_BETWEEN_OBJECTS}\{{\s*["}}]', text.head):
        return Table(file_name, _record_rows(_json_records(text), 1, options), notes=text.notes)
    delimiter, header_line = _find_header(text, options)
    tag_line = first_tag_line(text.head)
    if tag_line and (header_line is None or tag_line < header_line):
        games = (Row(g.line, tidy([g.white, g.black, g.result]), g.opening) for g in read_pgn(text))
        rows = chain([Row(1, ["White", "Black", "Result"])], games)
        return Table(file_name, rows, notes=text.notes)
    return Table(file_name, _split_rows(text, delimiter), delimiter, text.notes)


def table_of_values(name: str, header: Iterable[Any], body: Iterable[Iterable[Any]]) -> Table:
    """Rows that are already in memory. A missing value is None."""
    numbered = enumerate(chain([header], body))
    rows = (Row(number, tidy(map(_text, values))) for number, values in numbered)
    return Table(name, (row for row in rows if row.cells), unit="row")


def table_of_records(
    name: str, records: Iterable[Mapping[Any, Any]], options: RateOptions
) -> Table:
    return Table(name, _record_rows(enumerate(records, 1), 0, options), unit="row")


def _text(value: Any) -> str:
    if isinstance(value, float):
        # A column of whole numbers turns into floats as soon as one of them is missing.
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None or isinstance(value, (list, dict)) else str(value)


def _record_rows(records: Records, header_line: int, options: RateOptions) -> Iterator[Row]:
    """The records' keys become the header.

    Each record may bring keys of its own. So after the first few, a list of games gets a column
    only for a key that can say who played or who won; and a table only enough to be too wide.
    """
    columns: dict[str, int] = {}
    games = options.kind == "games"
    first_few, known = (HEADINGS_SHOWN, known_headings(options)) if games else (MOST_LINES + 1, ())

    @lru_cache(maxsize=4096)
    def column_of(key: str) -> int | None:
        heading = "".join(tidy([key])).casefold()
        if len(columns) < first_few or squeezed(heading) in known:
            columns.setdefault(heading, len(columns))
        return columns.get(heading)

    def row_of(line: int, record: Mapping[Any, Any]) -> Row:
        cells = [""] * len(columns)
        for key, value in record.items():
            plain = value is not None and not isinstance(value, (list, dict))
            if plain and (column := column_of(str(key))) is not None:
                cells[column : column + 1] = [value if isinstance(value, str) else _text(value)]
        return Row(line, tidy(cells))

    rows = (row_of(line, record) for line, record in records)
    body = iter(Spool(rows if games else islice(rows, MOST_LINES)))
    if first := next(body, None):
        yield from chain([Row(header_line, list(columns)), first], body)


def _json_records(source: Text) -> Records:
    """Objects one after another, or in one array."""
    decoder, separators = json.JSONDecoder(), re.compile(_BETWEEN_OBJECTS)
    pieces, text = source.pieces(), ""
    line, counted, end = 1, 0, 0
    while gap := separators.match(text, end):
        start = gap.end()
        try:
            record, after = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            record = None
        too_long = record is None and len(text) - end > LONGEST
        if record is None and not too_long and (piece := next(pieces, "")):
            line += text.count("\n", counted, end)
            text, counted, end = text[end:] + piece, 0, 0
            continue
        if start == len(text) and not too_long:
            return
        line += text.count("\n", counted, start)
        if not isinstance(record, dict):
            size = f" of at most {LONGEST:,} characters" if too_long else ""
            raise BadInput(
                f"{source.file_name}, line {line}: this is not a complete JSON object{size}. Write "
                'one game a line, such as {"model_a": "x", "model_b": "y", "winner": "model_a"}.'
            )
        counted, end = start, after
        yield line, record


def _find_header(text: Text, options: RateOptions) -> tuple[str, int | None]:
    """The delimiter under which a header comes first, and that header's line.

    If there is none, the delimiter that splits the most rows serves to say what was found.
    """

    def is_header(cells: list[str], following: list[str]) -> bool:
        if options.kind == "games":
            return is_games_header(tidy(cells), options)
        return is_grid_header(tidy(cells), tidy(following))

    found, split = {}, {}
    for delimiter in _DELIMITERS:
        rows = list(islice(_loose_rows(text, delimiter), HEADER_SEARCH_ROWS))
        split[delimiter] = sum(len(cells) > 1 for _, cells in rows)
        for (line, cells), (_, following) in zip(rows, [*rows[1:], (0, [])], strict=False):
            if len(cells) > 1 and is_header(cells, following):
                found[delimiter] = line
                break
    if found:
        return min(found.items(), key=lambda item: item[1])
    return max(split, key=split.__getitem__), None


def _split_rows(text: Text, delimiter: str) -> Iterator[Row]:
    padded_quote = re.compile(rf'" +(?={re.escape(delimiter)}|$)', re.MULTILINE)
    unpadded = (padded_quote.sub('"', piece) for piece in text.whole_lines())
    # Strict, because an unclosed quote would otherwise swallow the rest of the file in silence.
    reader = csv.reader(_lines(unpadded), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in map(tidy, reader):
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"{text.file_name}, line {line}: the row cannot be read ({error}). Close any open "
            "quotation mark, and double those inside a quoted cell."
        ) from error


def _loose_rows(text: Text, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Under a delimiter that may be wrong, and so may open a quotation that never ends."""
    reader = csv.reader(_lines(text.whole_lines()), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, pieces))
