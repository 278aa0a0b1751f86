"""The column of results, read in one way for the whole file."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from arena.errors import BadInput
from arena.result_files.columns import Columns, squeezed
from arena.result_files.numbers import is_missing
from arena.result_files.options import RateOptions
from arena.result_files.table import Row, Spool, Table

_DRAW = re.compile(r"tied?|drawn?|(tie|draw)?(both|all)(bad|good)")
_CHESS = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5, "½-½": 0.5, "0.5-0.5": 0.5, "1/2": 0.5, "½": 0.5}
_WORDS = {"win": 1.0, "won": 1.0, "w": 1.0, "d": 0.5}
_WORDS |= {"loss": 0.0, "lost": 0.0, "lose": 0.0, "l": 0.0}
_PUNCTUATION = str.maketrans({"–": "-", "−": "-", ":": "-", ",": ".", " ": None})


@dataclass(frozen=True)
class _Reading:
    meaning: str
    option: str
    """The value of --win-labels that chooses it."""
    scores: dict[str, float] | None
    """The first agent's score for each label; None if the label is the winner's name."""
    note: str | None = None


_NAMES = _Reading("the winner's name", "names", None)
_OUTCOME = _Reading("the first agent's win or loss", "win,loss", _WORDS)
_POINTS = _Reading("the first agent's points", "1,0", {"1": 1.0, "0.5": 0.5, "0": 0.0})
_SIGN = _Reading(
    "the sign of the first agent's lead",
    "1,-1 --draw 0",
    {"1": 1.0, "0": 0.5, "-1": 0.0},
    "The results were read as the first agent's: 1 is a win, 0 a draw and -1 a loss.",
)


def read_labels(
    table: Table, columns: Columns, winner: int, body: Spool, options: RateOptions
) -> tuple[Callable[[Row], float], list[str]]:
    """What gives the first agent's score in a row, or NaN if there is no result; and notes.

    A reading must fit every row. If none does, or two that fit disagree, the user is asked.
    """
    own_draws = set(map(label_key, options.draw_labels))
    first, second = columns.names

    @lru_cache(maxsize=4096)
    def meaning(way: int, label: str, named: float | None) -> float | None:
        key, scores = label_key(label), readings[way].scores
        if key in own_draws:
            return 0.5
        if scores is None:
            found = named
        else:
            found = scores.get(squeezed(label) if label[:1].isalpha() else key, scores.get(key))
        if found is not None and label:
            return found
        if is_missing(label):
            return math.nan
        return 0.5 if _DRAW.fullmatch(squeezed(label)) else _CHESS.get(key)

    def score(way: int, row: Row) -> float | None:
        names = {row.cell(first).casefold(): 1.0, row.cell(second).casefold(): 0.0}
        return meaning(way, label := row.cell(winner), names.get(label.casefold()))

    telling = {"0", "-1", *_sides(columns)} - own_draws
    labels = telling.intersection(label_key(row.cell(winner)) for row in body)
    readings = _given(options.win_labels) or _possible(columns, winner, labels)
    misfits = [
        next(
            ((position, row) for position, row in enumerate(body) if score(way, row) is None), None
        )
        for way in range(len(readings))
    ]
    if all(misfits):
        position, row = furthest = max(filter(None, misfits), key=lambda each: each[0])
        above = readings[misfits.index(furthest)] if position else None
        raise _not_understood(table, row, winner, above)

    chosen, *rivals = (way for way, misfit in enumerate(misfits) if not misfit)
    reading = readings[chosen]

    def read(row: Row, way: int = chosen) -> float:
        return cast(float, score(way, row))

    for way in rivals:
        for row in body:
            one, other, rival = read(row), read(row, way), readings[way]
            if one != other and not (math.isnan(one) and math.isnan(other)):
                raise table.error(
                    row,
                    f"the result {row.cell(winner)!r} can be read in two ways. If it is "
                    f"{reading.meaning}, add --win-labels {reading.option}; if it is "
                    f"{rival.meaning}, add --win-labels {rival.option}.",
                )
    if reading is _POINTS and "0" in labels and 0.5 not in map(read, body):
        note = "A result of 0 was read as the first agent's loss, and no draw occurs."
        return read, [f"{note} If 0 means a draw, add --draw 0."]
    return read, [reading.note] if reading.note else []


@lru_cache(maxsize=64)
def label_key(label: str) -> str:
    """One spelling for a label, since a spreadsheet may write 1 as +1, 1.0 or 1,00."""
    plain = label.casefold().translate(_PUNCTUATION)
    number = re.fullmatch(r"[+-]?(\d{1,6}(\.\d{1,2}0*)?|\.\d{1,2})", plain)
    return f"{float(plain) + 0:.8g}" if number else plain


def _given(win_labels: str | None) -> list[_Reading]:
    if win_labels is None:
        return []
    if win_labels == _NAMES.option:
        return [_NAMES]
    keys = [label_key(label) for label in win_labels.split(",")]
    if len(keys) != 2 or not all(keys) or keys[0] == keys[1]:
        raise BadInput(
            f"--win-labels {win_labels!r} is not two different labels. Give the one for a win by "
            "the first agent and the one for the second, such as H,A or 1,2; or else `names`."
        )
    return [_Reading("the labels given", win_labels, {"0.5": 0.5, keys[0]: 1.0, keys[1]: 0.0})]


def _sides(columns: Columns) -> dict[str, float]:
    """The labels that name the winner's column, with the first agent's score."""
    return {
        squeezed(word) + ending: score
        for words in (columns.sides, tuple(map(columns.header.cell, columns.names)))
        for word, score in zip(words, (1.0, 0.0), strict=True)
        for ending in ("", "win", "wins")
        if word
    }


def _possible(columns: Columns, winner: int, labels: set[str]) -> list[_Reading]:
    headings, sides = map(columns.header.cell, columns.names), _sides(columns)
    used = [
        next((key for key in sides if key in labels and sides[key] == score), heading)
        for score, heading in zip((1.0, 0.0), headings, strict=True)
    ]
    readings = [_NAMES, _Reading("the winner's column", ",".join(used), sides)]
    # Under "winner", 0 and 1 may as well be seat numbers.
    if squeezed(columns.header.cell(winner)) == "winner":
        return readings
    # Where seats are numbered from 0, -1 is as likely to be a draw as a loss.
    signed = "-1" in labels and "0" not in sides
    return [*readings, _OUTCOME, _SIGN if signed else _POINTS]


def _not_understood(table: Table, row: Row, winner: int, above: _Reading | None) -> BadInput:
    label = row.cell(winner)[:80]
    word = label if re.fullmatch(r"[\w.+-]+", label) else repr(label)
    context = f" where the rows above are read as {above.meaning}" if above else ""
    return table.error(
        row,
        f"the result {label!r} is not understood{context}. If it means a draw, add --draw {word}; "
        f"to leave such rows out, add --skip {word}. The labels for a win by each agent can "
        "be given as --win-labels FIRST,SECOND.",
    )
