"""Splitting CSV and its relatives into cells, with the delimiter that the header shows."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice

from arena.errors import BadInput

# A title and its notes may push the header this far down.
HEADER_SEARCH_ROWS = 50

# In order of preference: a comma inside a heading is far more common than any of the others.
_DELIMITERS = "\t;|,"

# A cell may hold a whole transcript. The module has one limit for the process.
csv.field_size_limit(2**31 - 1)

HeaderTest = Callable[[list[str], list[str]], bool]
"""Whether a row's cells, given those of the next row, are the header."""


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
