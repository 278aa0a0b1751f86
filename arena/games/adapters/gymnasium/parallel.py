"""A Gymnasium environment behind PettingZoo's parallel API: one seat, or several through tuples."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from arena.games.adapters.gymnasium.manuals import manual_of
from arena.games.adapters.pettingzoo.spaces import MASK

COUNTS = ("n_agents", "num_agents", "agents", "players")
"""The attributes by which environments of several seats tell their number."""
_resetting = threading.Lock()
"""The robot warehouse numbers its robots and shelves with counters that its instances share."""


class Seated(ParallelEnv):  # type: ignore[misc]
    def __init__(self, env_id: str, /, **arguments: Any) -> None:
        made: Any = gymnasium.make(env_id, **{"disable_env_checker": True, **arguments})
        self.env, self.inner = made, made.unwrapped
        self.manual = manual = manual_of(self.env)
        manual.prepare(self.inner)
        self.render_mode = arguments.get("render_mode")
        modes = [*(self.env.metadata.get("render_modes") or [])] * manual.pictures
        modes += ["ansi"] * bool(manual.draw)
        traits = {**manual.traits, **self.env.metadata.get("arena", {})}
        self.metadata = {"name": self.env.spec.name, "render_modes": modes, "arena": traits}
        seen, acts = self.env.observation_space, self.env.action_space
        self._tuples = _has_seats(self.env)
        pairs = list(zip(seen, acts, strict=True)) if self._tuples else [(seen, acts)]
        names = [f"player_{seat}" for seat in range(len(pairs))] if self._tuples else ["player"]
        self.possible_agents, self.agents = names, list[str]()
        self._spaces = dict(zip(names, pairs, strict=True))
        self._masks = _mask_method(self.env) if not self._tuples else None

    def observation_space(self, agent: str) -> Any:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Any:
        space: Any = self._spaces[agent][1]
        if not _is_choices(space):
            return space
        sizes, starts = zip(*((part.n, part.start) for part in space), strict=True)
        return spaces.MultiDiscrete(list(sizes), start=list(starts))

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        with _resetting:
            observation, info = self.env.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        return self._by_agent(observation), self._infos(info)

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """A seat that is done stays until all are, since the environment wants its action."""
        moves = [
            tuple(actions[agent].tolist()) if _is_choices(space) else actions[agent]
            for agent, (_, space) in self._spaces.items()
        ]
        observation, reward, ended, cut, info = self.env.step(
            tuple(moves) if self._tuples else moves[0]
        )
        if self._tuples:
            reward = reward if np.ndim(reward) else [reward] * len(moves)
            over = bool(np.logical_or(ended, cut).all())
            ended, cut = over and bool(np.all(ended)), over
        flags = [dict.fromkeys(self.possible_agents, flag) for flag in (ended, cut)]
        self.agents = [] if ended or cut else self.agents
        return self._by_agent(observation), self._by_agent(reward), *flags, self._infos(info)

    def render(self) -> Any:
        draw = self.manual.draw if self.render_mode == "ansi" else None
        return draw(self.inner) if draw else self.env.render()

    def close(self) -> None:
        self.env.close()

    def _by_agent(self, value: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, value if self._tuples else [value], strict=True))

    def _infos(self, info: Mapping[str, Any]) -> dict[str, Any]:
        """Only the masks, since Arena reads nothing else."""
        masks = self._masks() if self._masks else info.get(MASK)
        if masks is None or self.manual.mask_is_advice:
            return {}
        return {agent: {MASK: mask} for agent, mask in self._by_agent(masks).items()}


def _has_seats(env: Any) -> bool:
    """One player's spaces may be tuples too. So it must count its agents, or reward each."""
    seen, acts = env.observation_space, env.action_space
    if not (isinstance(seen, spaces.Tuple) and isinstance(acts, spaces.Tuple)):
        return False
    counts = (getattr(env.unwrapped, name, None) for name in COUNTS)
    counted = any(len(acts) == (len(n) if isinstance(n, Sequence) else n) for n in counts)
    return len(seen) == len(acts) and (counted or _rewards_each(env.spec))


def _rewards_each(spec: Any) -> bool:
    """On another instance, since one that was used may start differently."""
    with gymnasium.make(spec) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        action = env.action_space.sample()
        reward = np.asarray(env.step(action)[1])
    return bool(reward.shape[:1] == (len(action),))


def _is_choices(space: Any) -> bool:
    return isinstance(space, spaces.Tuple) and all(isinstance(s, spaces.Discrete) for s in space)


def _mask_method(env: Any) -> Any:
    """sb3-contrib's convention, for one discrete choice."""
    offered = isinstance(env.action_space, spaces.Discrete) and env.has_wrapper_attr("action_masks")
    return env.get_wrapper_attr("action_masks") if offered else None
