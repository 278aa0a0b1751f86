"""One seat of a game as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from arena.errors import BadInput
from arena.games.arrays import Array, Bools
from arena.local.training.opponents import Opponents, Weights
from arena.local.training.seat import LearnerSeat

NOT_SPENT = np.zeros(1, np.bool_)


class SeatEnv(gymnasium.Env[Array, Any]):
    """A step is the learner's move, and all the others' moves until its next turn."""

    def __init__(self, opponents: Opponents, view: str | None, render_mode: str | None) -> None:
        self._seat, self._ended = LearnerSeat(opponents, view, 1), False
        self.metadata, self.render_mode = {"render_modes": ["ansi"], "render_fps": 1}, render_mode
        self.observation_space = self._seat.observation_space
        self.action_space = self._seat.action_space
        self.opponent_names = list(opponents.names)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._seat.reset(self.np_random, reseeded=seed is not None)
        self._ended = False
        return self._seat.observe()[0], self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._ended:
            raise BadInput("The episode is over. Call reset() to start another.")
        rewards, *flags = self._seat.step([action], NOT_SPENT, self.np_random)
        terminated, truncated = (bool(each[0]) for each in flags)
        self._ended = terminated or truncated
        return self._seat.observe()[0], float(rewards[0]), terminated, truncated, self._info()

    def action_masks(self) -> Bools:
        """The legal actions, under the name that MaskablePPO looks for."""
        return np.asarray(self._seat.masks()[0])

    def set_weights(self, weights: Weights) -> None:
        """From the next episode on."""
        self._seat.opponents.set_weights(weights)

    def render(self) -> Any:
        self._seat.opponents.require_running()
        return self._seat.rollouts.text(0)

    def close(self) -> None:
        self._seat.opponents.close()

    def _info(self) -> dict[str, Any]:
        return {k: v[0] if v.ndim > 1 else v.item() for k, v in self._seat.info().items()}
