"""A teacher's own PettingZoo game. Nothing in it depends on Arena.

arena play pettingzoo:examples.classroom.nim:Nim examples/classroom/counter.py random
"""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

SMALLEST_HEAP, LARGEST_HEAP = 10, 21
MOST_TAKEN = 3
RULES = (
    f"Two players take turns to remove 1 to {MOST_TAKEN} stones from a heap; move 0 takes one. "
    "Whoever takes the last stone wins."
)


class Nim(AECEnv):  # type: ignore[misc]  # PettingZoo has no types.
    # Raise the version when the rules change, so that old results are kept apart.
    metadata: ClassVar[dict[str, Any]] = {
        "name": "nim_v1",
        "render_modes": ["ansi"],
        "arena": {"hidden_information": False, "rules": RULES},
    }

    def __init__(self, render_mode: str | None = None, smallest_heap: int = SMALLEST_HEAP) -> None:
        super().__init__()
        self.render_mode, self.smallest_heap = render_mode, smallest_heap
        self.possible_agents = ["player_0", "player_1"]
        seen: dict[str, spaces.Space[Any]] = {
            "observation": spaces.Box(0, 1, (LARGEST_HEAP,), np.int8),
            "action_mask": spaces.Box(0, 1, (MOST_TAKEN,), np.int8),
        }
        self._observations, self._actions = spaces.Dict(seen), spaces.Discrete(MOST_TAKEN)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observations

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._actions

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        # Everything random comes from the seed, or episodes could not be replayed.
        self.stones = int(
            np.random.default_rng(seed).integers(self.smallest_heap, LARGEST_HEAP + 1)
        )
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, NDArray[np.int8]]:
        """A 1 for each stone that is left."""
        heap = (np.arange(LARGEST_HEAP) < self.stones).astype(np.int8)
        return {"observation": heap, "action_mask": heap[:MOST_TAKEN].copy()}

    def step(self, action: int) -> None:
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        [self.agent_selection] = (agent for agent in self.agents if agent != mover)
        self.stones -= int(action) + 1
        if self.stones <= 0:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()

    def render(self) -> str:
        return f"{'o ' * self.stones}({self.stones} left)"

    def close(self) -> None:
        """PettingZoo asks for this in any environment that renders."""
