"""An episode of BabyAI. Importing this imports MiniGrid."""

import math
from collections import deque
from typing import Any

import numpy as np

from arena.games.arrays import Array, Json
from arena.games.catalog.babyai.level import Level
from arena.games.catalog.babyai.sight import (
    MOVES,
    TASKS,
    Memory,
    Mission,
    Place,
    Sight,
    Task,
    Thing,
    describe,
    vector,
)
from arena.games.worlds import MEMORY_VIEW, World, earlier_steps

TILE_PIXELS = 16


class BabyWorld(World):
    def __init__(self, seed: int, task: Task | None, distractors: int, history: int) -> None:
        task = task or TASKS[seed % len(TASKS)]
        self.level = Level(task, distractors)
        seen, _ = self.level.reset(seed=seed)
        self.mission = Mission(seen["mission"], task, self.level.named)
        self.steps, self.progress, self.reward = 0, 0.0, 0.0
        self.over = self.truncated = False
        self._origin = np.array(self.level.agent_pos)
        self._cells: dict[Place, Thing] = {}
        self._earlier: deque[tuple[Sight, int]] = deque(maxlen=history - 1)
        self._take_in(seen)

    def step(self, action: int) -> None:
        self._earlier.append((self.sight, action))
        seen, self.reward, ended, out_of_time, _ = self.level.step(action)
        self.steps, self.progress = self.steps + 1, float(self.reward > 0)
        self.over, self.truncated = ended or out_of_time, out_of_time and not ended
        self._take_in(seen)

    def observe(self, view: str) -> Any:
        if view == MEMORY_VIEW:
            return Memory(self.mission, self.sight, self.place, self.heading, dict(self._cells))
        return vector(self.sight, self.heading, self.mission)

    def situation(self) -> str:
        lines = [f"{describe(sight)} Move: {MOVES[action]}." for sight, action in self._earlier]
        return (
            f"Your mission: {self.mission.words}.\n\n{earlier_steps(lines, self.steps + 1)}"
            f"Now, at step {self.steps + 1} of {self.level.max_steps}: {describe(self.sight)}"
        )

    def picture(self) -> Array:
        return np.asarray(self.level.get_pov_render(TILE_PIXELS))

    def frame(self) -> Json:
        """Of the cells that it has seen, each row has a letter: a capital if it sees that now."""
        visible = self.sight.placed(self.place, self.heading)
        xs, ys = zip(*self._cells, strict=True)
        left, top = min(xs), min(ys)
        rows = [[" "] * (max(xs) - left + 1) for _ in range(top, max(ys) + 1)]
        for (x, y), thing in self._cells.items():
            letter = "w" if thing.kind == "wall" else "f"
            rows[y - top][x - left] = letter.upper() if (x, y) in visible else letter
        return {
            "text": f"Mission: {self.mission.words}. {describe(self.sight)}",
            "mission": self.mission.words,
            "solved": bool(self.progress),
            "steps": [self.steps, self.level.max_steps],
            "rows": ["".join(row) for row in rows],
            "things": [[x - left, y - top, *it] for (x, y), it in self._cells.items() if it.colour],
            "agent": [self.place[0] - left, self.place[1] - top, self.heading],
            "carried": self.sight.carried and list(self.sight.carried),
        }

    def metrics(self) -> dict[str, float]:
        own = self.mission.task
        return {
            **{f"solved_{task}": self.progress if task == own else math.nan for task in TASKS},
            "steps_to_solve": self.steps if self.progress else math.nan,
            "minigrid_reward": float(self.reward),
        }

    def _take_in(self, seen: dict[str, Any]) -> None:
        x, y = (self.level.agent_pos - self._origin).tolist()
        self.place, self.heading = (x, y), int(seen["direction"])
        self.sight = Sight(seen["image"].tobytes())
        self._cells |= self.sight.placed(self.place, self.heading)
