"""What the player sees and remembers, in words and as a tensor. It needs no library."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arena.games.arrays import Array

# The moves, the materials, the items and the achievements are in Crafter's own order.
MOVES = (
    *("wait", "go west", "go east", "go north", "go south", "do", "sleep"),
    *("place stone", "place table", "place furnace", "place plant"),
    *("make wood pickaxe", "make stone pickaxe", "make iron pickaxe"),
    *("make wood sword", "make stone sword", "make iron sword"),
)
MATERIALS = (
    *("edge", "water", "grass", "stone", "path", "sand", "tree"),
    *("lava", "coal", "iron", "diamond", "table", "furnace"),
)
CELLS = (*MATERIALS, "cow", "zombie", "skeleton", "arrow", "plant", "ripe plant")
VITALS = ("health", "food", "drink", "energy")
ITEMS = (
    *(*VITALS, "sapling", "wood", "stone", "coal", "iron", "diamond"),
    *("wood pickaxe", "stone pickaxe", "iron pickaxe", "wood sword", "stone sword", "iron sword"),
)
ACHIEVEMENTS = (
    *("collect coal", "collect diamond", "collect drink", "collect iron", "collect sapling"),
    *("collect stone", "collect wood", "defeat skeleton", "defeat zombie", "eat cow", "eat plant"),
    *("make iron pickaxe", "make iron sword", "make stone pickaxe", "make stone sword"),
    *("make wood pickaxe", "make wood sword", "place furnace", "place plant", "place stone"),
    *("place table", "wake up"),
)
HEADINGS = ((-1, 0), (1, 0), (0, -1), (0, 1))
HEADING_NAMES = ("west", "east", "north", "south")

WIDTH, HEIGHT = 9, 7
MIDDLE = (WIDTH // 2, HEIGHT // 2)
MOST = 9
"""Of any item."""
AREA = 64
MAP_SHAPE = (AREA + WIDTH - 1, AREA + HEIGHT - 1)
"""The world, with as much around it as can be seen from its edge."""
UNSEEN = len(CELLS)
DUSK = 0.5
VECTOR_SIZE = WIDTH * HEIGHT * len(CELLS) + len(ITEMS) + len(HEADINGS) + 2
_NEAREST_FIRST = sorted(
    ((x - MIDDLE[0], y - MIDDLE[1]) for x in range(WIDTH) for y in range(HEIGHT)),
    key=lambda offset: abs(offset[0]) + abs(offset[1]),
)[1:]


class Sight(NamedTuple):
    ground: bytes
    """By columns from the west, and rows from the north: a number of `CELLS` each."""
    cells: bytes
    """The same, with creatures and plants in place of the ground under them."""
    items: tuple[int, ...]
    heading: int
    asleep: bool
    daylight: float

    def at(self, dx: int, dy: int) -> str:
        return CELLS[self.cells[(MIDDLE[0] + dx) * HEIGHT + MIDDLE[1] + dy]]

    @property
    def faced(self) -> str:
        return self.at(*HEADINGS[self.heading])


class Memory(NamedTuple):
    sight: Sight
    ground: bytes
    """Of `MAP_SHAPE`: each cell's material or plant as it was last seen, or `UNSEEN`."""
    place: tuple[int, int]
    """On that map. Every episode begins in its middle."""
    achieved: frozenset[str]
    steps: int


def grid(cells: bytes) -> Array:
    return np.frombuffer(cells, np.uint8).reshape(WIDTH, HEIGHT)


@lru_cache(maxsize=1024)
def describe(sight: Sight) -> str:
    """Of each kind of cell only the nearest is named, as in BALROG."""
    nearest: dict[str, str] = {}
    for dx, dy in _NEAREST_FIRST:
        if (name := sight.at(dx, dy)) not in nearest:
            nearest[name] = f"{name} {_offset(dx, dy)}"
    counts = dict(zip(ITEMS, sight.items, strict=True))
    vitals = ", ".join(f"{name} {counts.pop(name)}" for name in VITALS)
    held = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    return (
        f"{'It is night. ' * (sight.daylight < DUSK)}{'You are asleep. ' * sight.asleep}"
        f"{vitals.capitalize()}. You have {held or 'nothing'}. "
        f"You face {HEADING_NAMES[sight.heading]}, at {sight.faced}. "
        f"Nearest: {'; '.join(nearest.values())}."
    )


def _offset(dx: int, dy: int) -> str:
    parts = ((dy, "south" if dy > 0 else "north"), (dx, "east" if dx > 0 else "west"))
    return " and ".join(f"{abs(steps)} {way}" for steps, way in parts if steps)


def vector(sight: Sight) -> Array:
    kinds = np.arange(len(CELLS))
    cells = (grid(sight.ground)[..., None] == kinds) | (grid(sight.cells)[..., None] == kinds)
    heading = np.arange(len(HEADINGS)) == sight.heading
    rest = (np.divide(sight.items, MOST), heading, [sight.asleep, sight.daylight])
    return np.concatenate([cells.ravel(), *rest])
