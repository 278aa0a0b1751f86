"""An episode of Crafter. Importing this imports the library."""

from collections import deque
from typing import Any

import numpy as np

from arena.games.arrays import Array, Json
from arena.games.catalog.crafter.repeatable import PIXELS, new_env
from arena.games.catalog.crafter.sight import (
    ACHIEVEMENTS,
    AREA,
    CELLS,
    HEADINGS,
    HEIGHT,
    ITEMS,
    MAP_SHAPE,
    MIDDLE,
    MOVES,
    UNSEEN,
    WIDTH,
    Memory,
    Sight,
    describe,
    grid,
    vector,
)
from arena.games.spaces import VECTOR_VIEW
from arena.games.worlds import MEMORY_VIEW, World, earlier_steps

PICTURE_PIXELS = 256
PLANT = CELLS.index("plant")


class CrafterWorld(World):
    def __init__(self, seed: int, limit: int, history: int) -> None:
        self.env, self.limit = new_env(seed, limit), limit
        self.steps, self.progress = 0, 0.0
        self.over = self.truncated = False
        self.achieved: frozenset[str] = frozenset()
        self._map = np.full(MAP_SHAPE, UNSEEN, np.uint8)
        self._earlier: deque[tuple[Sight, int]] = deque(maxlen=history - 1)
        self._look()

    def step(self, action: int) -> None:
        self._earlier.append((self.sight, action))
        _, _, done, info = self.env.step(action)
        counts = zip(ACHIEVEMENTS, info["achievements"].values(), strict=True)
        self.achieved = frozenset(name for name, count in counts if count)
        self.steps, self.progress = self.steps + 1, len(self.achieved) / len(ACHIEVEMENTS)
        self.over, self.truncated = bool(done), bool(done and info["discount"])
        self._look()

    def observe(self, view: str) -> Any:
        if view == MEMORY_VIEW:
            return Memory(self.sight, self._map.tobytes(), self.place, self.achieved, self.steps)
        return vector(self.sight) if view == VECTOR_VIEW else self.env.picture(PIXELS)

    def situation(self) -> str:
        lines = [f"{describe(sight)} Move: {MOVES[action]}." for sight, action in self._earlier]
        return (
            f"{earlier_steps(lines, self.steps + 1)}"
            f"Now, at step {self.steps + 1} of {self.limit}: {describe(self.sight)}\n"
            f"{self._achievements()}"
        )

    def picture(self) -> Array:
        return self.env.picture(PICTURE_PIXELS)

    def frame(self) -> Json:
        """A replay has up to thousands, so a cell is a letter: `a` for the first of `CELLS`."""
        sight = self.sight
        ground, cells = grid(sight.ground), grid(sight.cells)
        standing = np.argwhere(ground != cells).tolist()
        return {
            "text": describe(sight),
            "rows": [(row + ord("a")).tobytes().decode() for row in ground.T],
            "things": [[x, y, CELLS[cells[x, y]]] for x, y in standing],
            "heading": sight.heading,
            "asleep": sight.asleep,
            "daylight": round(sight.daylight, 2),
            "items": {name: n for name, n in zip(ITEMS, sight.items, strict=True) if n},
            "achieved": sorted(self.achieved),
        }

    def metrics(self) -> dict[str, float]:
        each = {name.replace(" ", "_"): float(name in self.achieved) for name in ACHIEVEMENTS}
        return {"achievements": len(self.achieved), "steps_survived": self.steps, **each}

    def _achievements(self) -> str:
        return f"Achieved so far: {', '.join(sorted(self.achieved)) or 'nothing'}."

    def _look(self) -> None:
        world, player = self.env._world, self.env._player
        x, y = player.pos.tolist()
        left, top = x - MIDDLE[0], y - MIDDLE[1]
        inside = np.s_[max(left, 0) : left + WIDTH, max(top, 0) : top + HEIGHT]
        shown = np.s_[max(-left, 0) : AREA - left, max(-top, 0) : AREA - top]
        ground, numbers = np.zeros((WIDTH, HEIGHT), np.uint8), np.zeros((WIDTH, HEIGHT), np.int64)
        ground[shown], numbers[shown] = world._mat_map[inside], world._obj_map[inside]
        cells = ground.copy()
        for column, row in np.argwhere(numbers).tolist():
            if (thing := world._objects[numbers[column, row]]) is not player:
                name = type(thing).__name__.lower()
                cells[column, row] = CELLS.index(name) + (name == "plant" and thing.ripe)
        self.place = (x + MIDDLE[0], y + MIDDLE[1])
        self._map[x : x + WIDTH, y : y + HEIGHT] = np.where(cells >= PLANT, cells, ground)
        self.sight = Sight(
            ground.tobytes(),
            cells.tobytes(),
            tuple(player.inventory.values()),
            HEADINGS.index(tuple(player.facing)),
            player.sleeping,
            float(world.daylight),
        )
