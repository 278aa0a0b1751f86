"""One episode of an environment, behind the same few calls for the AEC and the parallel API."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper as TurnsAsParallel  # noqa: N812

from arena.games.adapters.pettingzoo.generators import (
    Globals,
    State,
    borrowed,
    current_state,
    restore,
    seed_turn,
)
from arena.games.arrays import Floats

Reward = float | Floats
"""A vector has a number for each objective."""


class Runner(ABC):
    """Agents may join late and leave early; the episode is over when nobody is to move."""

    def __init__(self, env: Any, seed: int, uses: Globals) -> None:
        self.env, self.seed, self._globals = env, seed, uses
        self._carried: State | None = None
        self.earned: dict[Any, Reward] = dict.fromkeys(env.possible_agents, 0.0)
        self._pending: dict[Any, Reward] = {}
        """Rewards that were given, but that their agents have not had a turn to collect."""
        self._left: dict[Any, bool] = {}
        """The agents that are done, and whether each was truncated without being terminated."""
        self.movers: list[Any] = []
        self.history: list[Mapping[Any, Any]] = []
        with self._seeded():
            self._reset(seed)

    @property
    def turns(self) -> int:
        return len(self.history)

    def total(self, agent: Any, *, cut: bool) -> Reward:
        """Once the episode is over or `cut`, no turn will come to collect what is pending."""
        ended = cut or not self.movers
        return self.earned[agent] + (self._pending.get(agent, 0.0) if ended else 0.0)

    def truncated(self, agent: Any) -> bool:
        """For when play has stopped. Whoever is still in the episode was cut off by Arena."""
        return self._left.get(agent, agent in self.env.agents)

    def restart_in(self, env: Any) -> Self:
        return type(self)(env, self.seed, self._globals)

    def step(self, actions: Mapping[Any, Any]) -> None:
        self.history.append(actions)
        with self._seeded():
            self._step(actions)

    @abstractmethod
    def observation(self, agent: Any) -> Any:
        """None for an agent that has none, since it is not in the episode."""

    @abstractmethod
    def info(self, agent: Any) -> Mapping[str, Any]: ...

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def _step(self, actions: Mapping[Any, Any]) -> None: ...

    def _earn(self, agent: Any, reward: Any) -> None:
        if agent not in self.earned:
            raise ValueError(f"{agent!r} has joined, but is not among its `possible_agents`")
        self.earned[agent] = self.earned[agent] + _amount(reward)

    def _note(self, agent: Any, terminated: Any, truncated: Any) -> None:
        if terminated or truncated:
            self._left[agent] = not terminated
        else:
            self._left.pop(agent, None)

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        if self._globals is Globals.UNUSED:
            yield
            return
        with borrowed():
            if self._carried:
                restore(self._carried)
            else:
                seed_turn(self.seed, self.turns)
            yield
            self._carried = current_state() if self._globals is Globals.CARRIED else None


class TurnRunner(Runner):
    def observation(self, agent: Any) -> Any:
        if agent not in self.env.agents:
            return self._last_seen.get(agent)
        if agent not in self._seen:
            carried = self._carried  # A look out of turn must not change the episode.
            with self._seeded():
                self._seen[agent] = self.env.observe(agent)
            self._carried = carried
        return self._seen[agent]

    def info(self, agent: Any) -> Mapping[str, Any]:
        return dict(self.env.infos.get(agent) or {})

    def _reset(self, seed: int) -> None:
        self._last_seen: dict[Any, Any] = {}
        """What truncated agents saw as they left, since a learner bootstraps from it."""
        self.env.reset(seed=seed)
        self._call_mover()

    def _step(self, actions: Mapping[Any, Any]) -> None:
        present = set(self.env.agents)
        self.env.step(actions[self.movers[0]])
        # Not `_cumulative_rewards`, which `parallel_to_aec` leaves standing once it is collected.
        for agent, reward in self.env.rewards.items():
            self._pending[agent] = self._pending.get(agent, 0.0) + _amount(reward)
        # Now, since some environments drop their agents without calling each to step out.
        for agent, terminated in self.env.terminations.items():
            if agent in present:
                self._note(agent, terminated, self.env.truncations.get(agent))
        self._call_mover()

    def _call_mover(self) -> None:
        """Rewards are taken from `last`, as in a training loop. Those who are done step out."""
        self.movers = []
        self._seen: dict[Any, Any] = {}
        for _ in range(len(self.earned) + 1):
            if not self.env.agents:
                return
            agent = self.env.agent_selection
            _, reward, terminated, truncated, _ = self.env.last(observe=False)
            self._earn(agent, reward)
            self._pending.pop(agent, None)
            self._note(agent, terminated, truncated)
            if not (terminated or truncated):
                self.movers = [agent]
                # Now, in case observing draws random numbers: a replay looks at other times.
                self._seen[agent] = self.env.observe(agent)
                return
            self._last_seen[agent] = None if terminated else self.env.observe(agent)
            self.env.step(None)
        raise ValueError("agents that are done stay in `agents` after they step with None")


class ParallelRunner(Runner):
    def observation(self, agent: Any) -> Any:
        return self._observations.get(agent)

    def info(self, agent: Any) -> Mapping[str, Any]:
        return dict(self._infos.get(agent) or {})

    def _reset(self, seed: int) -> None:
        observations, self._infos = self.env.reset(seed=seed)
        self._observations = dict(observations)
        self.movers = list(self.env.agents)

    def _step(self, actions: Mapping[Any, Any]) -> None:
        present = list(self.env.agents)
        observations, rewards, terminated, truncated, self._infos = self.env.step(dict(actions))
        # Not every key: some environments go on flagging agents that left long ago.
        for agent in {*present, *self.env.agents}:
            self._note(agent, terminated.get(agent), truncated.get(agent))
        self._observations.update(observations)
        for agent, reward in rewards.items():
            self._earn(agent, reward)
        self.movers = [
            agent
            for agent in self.env.agents
            if not (terminated.get(agent) or truncated.get(agent))
        ]


class ActiveAgentRunner(ParallelRunner):
    """For wrappers around `turn_based_aec_to_parallel`, which heeds one agent's action a step."""

    def _reset(self, seed: int) -> None:
        super()._reset(seed)
        self._keep_active()

    def _step(self, actions: Mapping[Any, Any]) -> None:
        super()._step(actions)
        self._keep_active()

    def _keep_active(self) -> None:
        if self.movers:
            self.movers = [_turns_within(self.env).agent_selection]


def _amount(reward: Any) -> Reward:
    if isinstance(reward, np.ndarray | list | tuple):
        numbers = np.array(reward, dtype=np.float64).ravel()
        return numbers.item() if numbers.size == 1 else numbers
    return float(reward)


def make_environment(factory: Callable[..., Any], **arguments: Any) -> Any:
    """A game of turns that was only converted to the parallel API is played as it was written."""
    env = factory(**arguments)
    return env.aec_env if type(env) is TurnsAsParallel else env


def moves_at_once(env: Any) -> bool:
    return isinstance(env, ParallelEnv) and _turns_within(env) is None


def _turns_within(env: Any) -> Any:
    while isinstance(env, ParallelEnv):
        if isinstance(env, TurnsAsParallel):
            return env.aec_env
        env = vars(env).get("env")
    return None


def start_runner(env: Any, seed: int, uses: Globals) -> Runner:
    runner: type[Runner] = TurnRunner
    if isinstance(env, ParallelEnv):
        runner = ParallelRunner if moves_at_once(env) else ActiveAgentRunner
    return runner(env, seed, uses)
