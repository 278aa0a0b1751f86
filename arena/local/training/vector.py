"""One seat of many episodes as a Gymnasium vector environment, stepped as one batch."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from arena.errors import BadInput
from arena.games.arrays import Array, Bools, Floats
from arena.local.training.opponents import Opponents, Weights
from arena.local.training.seat import LearnerSeat

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

Info = dict[str, Any]


class SeatVectorEnv(VectorEnv[Array, Any, Array]):
    def __init__(
        self,
        opponents: Opponents,
        view: str | None,
        render_mode: str | None,
        num_envs: int,
        autoreset_mode: AutoresetMode,
    ) -> None:
        self._seat = LearnerSeat(opponents, view, num_envs)
        self._spent = np.zeros(num_envs, np.bool_)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.metadata = {"render_modes": ["ansi"], "autoreset_mode": autoreset_mode}
        self.single_observation_space = self._seat.observation_space
        self.single_action_space = self._seat.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.opponent_names = list(opponents.names)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if isinstance(seed, list | tuple) or "reset_mask" in (options or {}):
            raise BadInput("These episodes are one batch. Reset them together, with one seed.")
        super().reset(seed=seed)
        self._seat.reset(self.np_random, reseeded=seed is not None)
        self._spent[:] = False
        return self._seat.observe(), self._info()

    def step(self, actions: Any) -> tuple[Array, Floats, Bools, Bools, Info]:
        rewards, terminated, truncated = self._seat.step(actions, self._spent, self.np_random)
        ended = terminated | truncated
        final: Info = {}
        if self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP:
            self._spent = ended
        elif ended.any():
            slots, seen = np.flatnonzero(ended), self._seat.observe()
            last = np.full(self.num_envs, None)
            for slot in slots.tolist():
                last[slot] = seen[slot]
            final = _marked({"final_obs": last, "final_info": self._info(ended)}, ended)
            self._seat.restart(slots, self.np_random)
        return self._seat.observe(), rewards, terminated, truncated, self._info() | final

    def action_masks(self) -> Bools:
        """Environments by actions: which are legal."""
        return self._seat.masks()

    def set_weights(self, weights: Weights) -> None:
        """For the episodes that start from now on."""
        self._seat.opponents.set_weights(weights)

    def to_sb3(self) -> "VecEnv":
        """As Stable-Baselines3's own kind of vector environment. Step only that from now on."""
        try:
            from arena.local.training.sb3 import Sb3VecEnv
        except ModuleNotFoundError:
            raise BadInput("Install Stable-Baselines3: pip install stable-baselines3.") from None
        self.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP
        return Sb3VecEnv(self)

    def render(self) -> Any:
        self._seat.opponents.require_running()
        return tuple(map(self._seat.rollouts.text, range(self.num_envs)))

    def close_extras(self, **kwargs: Any) -> None:
        self._seat.opponents.close()

    def _info(self, where: Bools | None = None) -> Info:
        everywhere = np.ones(self.num_envs, np.bool_)
        return _marked(self._seat.info(), everywhere if where is None else where)


def _marked(info: Info, where: Bools) -> Info:
    """Gymnasium says under `_key` which environments have a value for `key`."""
    return info | {f"_{key}": where.copy() for key in info}
