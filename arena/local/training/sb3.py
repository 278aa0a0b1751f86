"""Shows a Gymnasium vector environment to Stable-Baselines3, which has its own interface."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from arena.games.arrays import Array


class Sb3VecEnv(VecEnv):
    """`env` must reset an episode in the step that ends it."""

    _actions: Array

    def __init__(self, env: VectorEnv[Array, Any, Array]) -> None:
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self._returns, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, np.int64)

    def reset(self) -> Array:
        observations, info = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._rows(info)
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        ended = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        last_seen, last_info = info.pop("final_obs", ()), info.pop("final_info", {})
        rows, last_rows = self._rows(info), self._rows(last_info)
        for slot in np.flatnonzero(ended).tolist():
            # `episode` is what SB3's Monitor would add, and what its logs are made from.
            episode = {"r": float(self._returns[slot]), "l": int(self._lengths[slot])}
            self.reset_infos[slot] = rows[slot]
            rows[slot] = last_rows[slot] | {
                "terminal_observation": last_seen[slot],
                "TimeLimit.truncated": bool(truncated[slot]),
                "episode": episode,
            }
        self._returns[ended], self._lengths[ended] = 0, 0
        return observations, rewards.astype(np.float32), ended, rows

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """It is called once, for all the environments."""
        result = getattr(self.env, method_name)(*method_args, **keywords)
        each_its_own = isinstance(result, np.ndarray | tuple)
        return [result[slot] if each_its_own else result for slot in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _rows(self, info: dict[str, Array]) -> list[dict[str, Any]]:
        keys = [key for key in info if not key.startswith("_")]
        columns = [info[key] for key in keys]
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
