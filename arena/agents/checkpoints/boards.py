"""Boards as networks see them: planes of the two players' stones, in any order and orientation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from arena.games.arrays import Array, Ints
from arena.games.spaces import View


class Plane(NamedTuple):
    """Its values at an empty cell, the mover's stone and the opponent's, in each seat."""

    words: str
    as_first: tuple[int, int, int]
    as_second: tuple[int, int, int]


PLANES = {
    "mine": Plane("its own stones", (0, 1, 0), (0, 1, 0)),
    "theirs": Plane("the opponent's stones", (0, 0, 1), (0, 0, 1)),
    "empty": Plane("the empty cells", (1, 0, 0), (1, 0, 0)),
    "first": Plane("the first player's stones", (0, 1, 0), (0, 0, 1)),
    "second": Plane("the second player's stones", (0, 0, 1), (0, 1, 0)),
    "turn": Plane("ones when the first player moves", (1, 1, 1), (0, 0, 0)),
    "turn_second": Plane("ones when the second player moves", (0, 0, 0), (1, 1, 1)),
    "turn_signed": Plane("+1 when the first player moves, else -1", (1, 1, 1), (-1, -1, -1)),
    "ones": Plane("all ones", (1, 1, 1), (1, 1, 1)),
    "zeros": Plane("all zeros", (0, 0, 0), (0, 0, 0)),
    "signed": Plane("its own stones +1 and the opponent's -1", (0, 1, -1), (0, 1, -1)),
    "signed_theirs": Plane("its own stones -1 and the opponent's +1", (0, -1, 1), (0, -1, 1)),
    "signed_first": Plane("the first player +1 and the second -1", (0, 1, -1), (0, -1, 1)),
    "signed_second": Plane("the first player -1 and the second +1", (0, -1, 1), (0, 1, -1)),
    "marks": Plane("the first player 1 and the second 2", (0, 1, 2), (0, 2, 1)),
    "marks_mine": Plane("its own stones 1 and the opponent's 2", (0, 1, 2), (0, 1, 2)),
}
SIDES = (("mine", "theirs"), ("first", "second"))
FILLERS = ("turn", "turn_second", "turn_signed")


def usual_planes() -> Iterator[tuple[str, ...]]:
    """The encodings that are tried when the author names none, the commonest first."""
    yield from ((name,) for name in PLANES if name.startswith(("signed", "marks")))
    for side in SIDES:
        yield from permutations(side)
        yield from permutations((*side, "empty"))
        yield from ((*side, filler) for filler in FILLERS)
        yield (*side, "empty", "turn")
    yield from (("mine", "theirs", "ones"), ("mine", "theirs", "zeros"))
    yield ("empty", "first", "second", "turn")


def is_board(view: View) -> bool:
    """Whether any planes can be made from this view."""
    return {"mine", "theirs"} <= set(view.planes)


def board_size(view: View) -> tuple[int, ...]:
    """Its rows and columns."""
    return view.shape[1:] if view.channel_axis == 0 else view.shape[:-1]


def board_view(source: View, planes: Sequence[str], *, by_column: bool) -> View:
    """What `encode_board` gives."""
    values, size = _values(tuple(planes)), board_size(source)
    return replace(
        source,
        shape=(len(planes), *(size[::-1] if by_column else size)),
        low=min(float(values.min()), 0.0),
        high=max(float(values.max()), 1.0),
        binary=bool(np.isin(values, (0, 1)).all()),
        channel_axis=0,
        planes=tuple(planes),
    )


def encode_board(
    source: View,
    observations: Array,
    seats: Ints,
    planes: Sequence[str],
    *,
    top_first: bool,
    by_column: bool,
) -> Array:
    """Rows by planes by the board's two axes."""
    axis = 1 if source.channel_axis == 0 else -1
    mine, theirs = (observations.take(source.planes.index(n), axis) for n in ("mine", "theirs"))
    cells = (mine + 2 * theirs).astype(np.intp) + 3 * seats[:, None, None]
    cells = cells if top_first == source.top_first else cells[:, ::-1]
    cells = cells.swapaxes(1, 2) if by_column else cells
    encoded: Array = _values(tuple(planes)).reshape(len(planes), 6).take(cells, axis=1)
    return encoded.swapaxes(0, 1)


def could_be_position(example: Array, planes: Sequence[str], *, falls_to: int | None) -> bool:
    """Whether some board gives this example, which is planes by rows by columns.

    `falls_to` is the row on which stones come to rest, 0 or -1, in a game where they fall.
    """
    for values in _values(tuple(planes)).swapaxes(0, 1):
        # For each of empty, mine and theirs: the cells that agree in every plane.
        agree = (example[:, None] == values[..., None, None]).all(axis=0)
        if not agree.any(axis=0).all():
            continue
        taken = ~agree[0] if falls_to == 0 else ~agree[0][::-1]
        if falls_to is None or (taken[:-1] >= taken[1:]).all():
            return True
    return False


@lru_cache(maxsize=1024)
def _values(planes: tuple[str, ...]) -> Array:
    """Planes by seats by what a cell holds."""
    return np.array([PLANES[name][1:] for name in planes], np.float32)
