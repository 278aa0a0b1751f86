"""Any game as a PettingZoo environment, so that people train on what they are rated on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from arena.errors import BadInput
from arena.games.arrays import Array, Bools
from arena.games.contract import ONLY, Game, blank_actions, forfeit_returns, truncations
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.sampling import sample
from arena.games.spaces import Continuous, Role, View


class Environment(AECEnv):  # type: ignore[misc]
    """Observations are dictionaries of `observation` and, for discrete actions, `action_mask`.

    Simultaneous moves are taken one seat after another, and hidden until all are in.
    Where every seat moves at every step, PettingZoo's `aec_to_parallel` gives the parallel API.
    """

    _waiting: list[int]
    _held: Array

    def __init__(
        self,
        game: Game | str,
        view: str | None = None,
        render_mode: str | None = None,
        *,
        seats: Sequence[int] = (),
    ) -> None:
        """`seats` is for a subclass that plays the others itself."""
        super().__init__()
        game = load_game(game) if isinstance(game, str) else game
        self._seats = sorted(seats or range(game.seats))
        self.view = tensor_view(game, game.roles[self._seats[0]], view)
        self.game, self.render_mode = game, render_mode
        self.metadata = {
            "name": game.key,
            "render_modes": ["ansi"],
            "is_parallelizable": game.simultaneous,
        }
        self._names = {seat: f"{game.roles[seat].name}_{seat}" for seat in self._seats}
        self.possible_agents = list(self._names.values())
        roles = {name: game.roles[seat] for seat, name in self._names.items()}
        self._observation_spaces = {name: self._space_of(role) for name, role in roles.items()}
        self._action_spaces = {name: action_space(role) for name, role in roles.items()}
        self._generator = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._generator = np.random.default_rng(seed)
        self._start(reseeded=seed is not None)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._info() for agent in self.agents}
        self._paid = np.zeros(len(self._seats))
        self.agent_selection = self._names[self._waiting[0]]

    def observe(self, agent: str) -> dict[str, Array]:
        seat = self._seats[self.possible_agents.index(agent)]
        seen = {"observation": self._see(seat)}
        actions = self.game.roles[seat].actions
        if not isinstance(actions, Continuous):
            seen["action_mask"] = np.zeros(actions.count, dtype=np.int8)
            if seat in self._waiting:
                seen["action_mask"][:] = self._legal(seat)
        return seen

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        earned = self._play(self._waiting[0], action)
        earned = self._paid if earned is None else earned[self._seats]
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict(zip(self.agents, (earned - self._paid).tolist(), strict=True))
        self._paid = earned
        if not self._waiting:
            self.truncations = dict(
                zip(self.agents, self._truncated()[self._seats].tolist(), strict=True)
            )
            self.terminations = {agent: not cut for agent, cut in self.truncations.items()}
        self.infos = {agent: self._info() for agent in self.agents}
        self.agent_selection = self._names[(self._waiting or self._seats)[0]]
        self._accumulate_rewards()

    def render(self) -> str:
        return str(self._batch.frame(0, range(self.game.seats))["text"])

    def close(self) -> None:
        """Nothing is held open."""

    def _start(self, *, reseeded: bool) -> None:
        self._key = root_key(int(self._generator.integers(2**63)))
        self._batch = self.game.start(self._key)
        self._call_movers()

    def _play(self, seat: int, action: Any) -> Array | None:
        """Each seat's return so far; None while other moves of the same step are still due."""
        self._waiting.pop(0)
        if not self._hold(seat, action):
            self._waiting = []
            offenders = np.arange(self.game.seats)[None] == seat
            return np.asarray(forfeit_returns(self.game, offenders)[0])
        if self._waiting:
            return None
        self._batch.step(ONLY, self._held[None], {})
        self._call_movers()
        return np.asarray(self._batch.returns(ONLY)[0])

    def _truncated(self) -> Bools:
        return np.asarray(truncations(self._batch, ONLY)[0])

    def _see(self, seat: int) -> Array:
        return np.asarray(self._batch.observe(self.view, ONLY, np.array([seat]))[0])

    def _legal(self, seat: int) -> Array | bool:
        return np.asarray(self._batch.legal(ONLY, np.array([seat]))[0])

    def _info(self) -> dict[str, Any]:
        return {}

    def _hold(self, seat: int, action: Any) -> bool:
        """False for a forfeit. As in a match, other games play the default for an illegal move."""
        space, seats = self.game.roles[seat].actions, np.array([seat])
        if isinstance(space, Continuous):
            self._held[seat, : space.size] = np.clip(action, space.low, space.high)
        elif int(action) in self._batch.legal(ONLY, seats)[0].nonzero()[0]:
            self._held[seat] = action
        elif self.game.zero_sum:
            return False
        else:
            self._held[seat] = self._batch.default_actions(ONLY, seats)[0]
        return True

    def _call_movers(self) -> None:
        while len((chance := self._batch.chance(ONLY))[0]):
            self._key = derive(self._key, 0)
            self._batch.deal(ONLY, sample(chance[1], self._key))
        self._waiting = self._batch.movers(ONLY)[0].nonzero()[0].tolist()
        self._held = blank_actions(self.game, self.game.seats)

    def _space_of(self, role: Role) -> spaces.Dict:
        view = role.views[tensor_view(self.game, role, self.view)]
        parts: dict[str, spaces.Space[Any]] = {"observation": observation_space(view)}
        if not isinstance(role.actions, Continuous):
            parts["action_mask"] = spaces.Box(0, 1, (role.actions.count,), np.int8)
        return spaces.Dict(parts)


def tensor_view(game: Game, role: Role, wanted: str | None) -> str:
    if game.free_text:
        raise BadInput(f"A move of {game.name} is free text, so no network can be trained on it.")
    view = wanted or next(iter(role.views), "")
    if view not in role.views:
        raise BadInput(
            f"{game.name} has no tensor view {wanted or 'at all'}. "
            f"Its tensor views are: {', '.join(role.views) or 'none'}."
        )
    return view


def observation_space(view: View) -> spaces.Box:
    return spaces.Box(view.low, view.high, view.shape, np.dtype(view.dtype).type)


def action_space(role: Role) -> spaces.Space[Any]:
    if isinstance(role.actions, Continuous):
        low, high = np.array([role.actions.low, role.actions.high], dtype=np.float32)
        return spaces.Box(low, high)
    return spaces.Discrete(role.actions.count)
