"""Moves for `guess` to try in the games where it would seldom hit on a legal one."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import permutations, product

from arena.games.guessing import READ_CHARACTERS, Candidates

DIRECTIONS = [each for each in product((-1, 0, 1), repeat=2) if any(each)]


def _lines(side: int, reach: int, gap: str, text: str) -> Iterator[str]:
    """From any square along a row, a column or a diagonal."""
    squares = {(x, y): f"{chr(ord('a') + x)}{y + 1}" for x, y in product(range(side), repeat=2)}
    for (x, y), (dx, dy), far in product(squares, DIRECTIONS, range(1, reach + 1)):
        if end := squares.get((x + far * dx, y + far * dy)):
            yield f"[{squares[x, y]}{gap}{end}]"


def _pairs(numbers: range, gap: str, text: str) -> Iterator[str]:
    return (f"[{first}{gap}{second}]" for first, second in product(numbers, repeat=2))


def _logic_marks(text: str) -> Iterator[str]:
    grids = " ".join(line for line in text[-READ_CHARACTERS:].splitlines() if "|" in line)
    headings = set(re.findall(r"[a-z]{2,}", grids))
    return (
        f"[{row} {column} {mark}]" for row, column in permutations(headings, 2) for mark in "XO"
    )


def _santorini_moves(text: str) -> Iterator[str]:
    """A worker of the last board steps to a neighbouring square, and builds beside that."""
    for row, cells in re.findall(r"^([A-E]) │(.*)", text, re.MULTILINE)[-5:]:
        for column, cell in enumerate(cells.split("│"), 1):
            workers = re.findall("[NWG][12]", cell)
            for worker, step, build in product(workers, DIRECTIONS, DIRECTIONS):
                path = (0, 0), step, (step[0] + build[0], step[1] + build[1])
                yield f"[{worker}{''.join(f'{chr(ord(row) + y)}{column + x}' for y, x in path)}]"


def _tak_moves(text: str) -> Iterator[str]:
    for row, column, kind, owner in product(range(6), range(6), "FWC", "01"):
        yield f"[place () {{({row},{column}): [{kind}{owner}]}}]"
        for down, right in (each for each in DIRECTIONS if not all(each)):
            yield f"[move ({row},{column}) {{({row + down},{column + right}): [{kind}{owner}]}}]"


CANDIDATES: dict[str, Candidates] = {
    "Alquerque": partial(_lines, 5, 2, " "),
    "Breakthrough": partial(_lines, 10, 1, ""),
    "LinesOfAction": partial(_lines, 8, 7, ""),
    "LogicPuzzle": _logic_marks,
    "PegJump": partial(_pairs, range(1, 16), " "),
    "QuantumTicTacToe": partial(_pairs, range(9), ","),
    "Santorini": _santorini_moves,
    "Tak": _tak_moves,
    "UltimateTicTacToe": partial(_pairs, range(9), " "),
}
