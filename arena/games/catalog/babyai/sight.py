"""What the agent sees and remembers, in words and as a tensor. It needs no library."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import numpy as np

from arena.games.arrays import Array

Task = Literal["goto", "pickup", "open", "putnext", "pick_up_seq_go_to"]
TASKS: tuple[Task, ...] = get_args(Task)
MOVES = ("turn left", "turn right", "go forward", "pick up", "drop", "toggle")
LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE = range(len(MOVES))

# These are in the order of MiniGrid's own numbers.
KINDS = ("unseen", "empty", "wall", "floor", "door", "key", "ball", "box")
COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
STATES = ("open", "closed", "locked")
HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))

OBJECTS = KINDS[4:]
SIDE = 7
_CELL_FEATURES = len(KINDS) + len(COLOURS) + len(STATES)
_THING_FEATURES = len(OBJECTS) + len(COLOURS)
VECTOR_SIZE = SIDE * SIDE * _CELL_FEATURES + len(HEADINGS) + len(TASKS) + 2 * _THING_FEATURES

Place = tuple[int, int]


class Thing(NamedTuple):
    kind: str
    colour: str = ""
    state: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.state, self.colour, self.kind)))

    def describes(self, other: "Thing | None") -> bool:
        """Without a colour, it describes any of its kind."""
        return other is not None and other.kind == self.kind and self.colour in ("", other.colour)


EMPTY = Thing("empty")


class Mission(NamedTuple):
    words: str
    task: Task
    things: tuple[Thing, ...]
    """The one or two that it names, in the order in which they are dealt with."""


class Sight(NamedTuple):
    image: bytes
    """MiniGrid's: columns by rows by kind, colour and state. The agent is at the bottom middle."""

    @property
    def carried(self) -> Thing | None:
        start = 3 * (SIDE // 2 * SIDE + SIDE - 1)
        thing = _thing(self.image[start : start + 3])
        return None if thing == EMPTY else thing

    def cells(self) -> Iterator[tuple[int, int, Thing]]:
        """Each visible one, after how far it is to the right and ahead."""
        for index in range(SIDE * SIDE):
            if self.image[3 * index]:
                right, ahead = index // SIDE - SIDE // 2, SIDE - 1 - index % SIDE
                thing = _thing(self.image[3 * index : 3 * index + 3]) if right or ahead else EMPTY
                yield right, ahead, thing

    def placed(self, place: Place, heading: int) -> dict[Place, Thing]:
        """The visible cells on a map, for an agent that stands and faces so."""
        (x, y), (dx, dy) = place, HEADINGS[heading]
        return {(x + dx * a - dy * r, y + dy * a + dx * r): thing for r, a, thing in self.cells()}


class Memory(NamedTuple):
    mission: Mission
    sight: Sight
    place: Place
    """Counted from where the agent began, so that it tells nothing about the rooms."""
    heading: int
    cells: Mapping[Place, Thing]
    """Each as it was last seen."""


@lru_cache(maxsize=256)
def _thing(code: bytes) -> Thing:
    kind = KINDS[code[0]]
    colour = COLOURS[code[1]] if kind in OBJECTS else ""
    return Thing(kind, colour, STATES[code[2]] if kind == "door" else "")


@lru_cache(maxsize=1024)
def describe(sight: Sight) -> str:
    """Every object, and the wall in each direction in which nothing stands before it."""
    cells = {(right, ahead): thing for right, ahead, thing in sight.cells()}
    seen = [place for place, thing in cells.items() if thing.kind in OBJECTS]
    for dx, dy in ((0, 1), (-1, 0), (1, 0)):
        line = ((dx * steps, dy * steps) for steps in range(1, SIDE))
        first = next((place for place in line if cells.get(place, EMPTY) != EMPTY), None)
        if first and cells[first].kind == "wall":
            seen.append(first)
    listed = "; ".join(f"{_one(cells[place])} {_offset(*place)}" for place in seen)
    carried = _one(sight.carried) if sight.carried else "nothing"
    return f"You see {listed or 'only floor'}. You carry {carried}."


def _one(thing: Thing) -> str:
    return f"{'an' if thing.state == 'open' else 'a'} {thing}"


def _offset(right: int, ahead: int) -> str:
    parts = ((ahead, "ahead"), (abs(right), "right" if right > 0 else "left"))
    return " and ".join(f"{steps} {way}" for steps, way in parts if steps)


def vector(sight: Sight, heading: int, mission: Mission) -> Array:
    kinds, colours, states = np.frombuffer(sight.image, np.uint8).reshape(-1, 3).T[..., None]
    cells = [
        kinds == np.arange(len(KINDS)),
        (colours == np.arange(len(COLOURS))) & (kinds >= KINDS.index("door")),
        (states == np.arange(len(STATES))) & (kinds == KINDS.index("door")),
    ]
    flags = [heading == each for each in range(len(HEADINGS))]
    flags += [mission.task == each for each in TASKS]
    for thing in (*mission.things, EMPTY)[:2]:
        flags += [each in (thing.kind, thing.colour) for each in (*OBJECTS, *COLOURS)]
    return np.concatenate([np.hstack(cells).ravel(), flags])
