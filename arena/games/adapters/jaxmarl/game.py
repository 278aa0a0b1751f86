"""Any JaxMARL environment as a game, and the families that need only a few traits."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxmarl.environments import spaces

from arena.errors import UnsupportedGame
from arena.games.adapters.common import require_seats
from arena.games.adapters.jax.batch import JaxGame, Snapshot, fits_in_words, in_words, view_of
from arena.games.arrays import Bools, Json
from arena.games.contract import Kind
from arena.games.names import stem_of
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, Continuous, Discrete, Role, View

MEETINGS = 10
"""Storm's scale of returns is what this many of its meetings can pay."""


class JaxMarlGame(JaxGame):
    """Every seat is asked at every step, as in JaxMARL's training loops."""

    version = 1
    view_name = "jaxmarl"
    kind = Kind.MIXED_MOTIVE
    has_chance = simultaneous = hidden_information = frames_show_secrets = True
    forkable = bounded = False
    summary = "Earn as much reward as you can."

    def __init__(self, parameters: Options, game_id: str, env: Any, turn_limit: int) -> None:
        super().__init__(parameters, game_id, env, turn_limit)
        self.title = f"{self.env_id} (JaxMARL)"
        self.agents = list(env.agents)
        """Those with a seat, which come first among the environment's."""
        self.read_traits()
        require_seats(game_id, len(self.agents))
        self._read_roles()
        self.kind = Kind.SOLO if self.solo else self.kind
        views = [role.views[self.view_name] for role in self.roles]
        readable = self.has_words or all(map(fits_in_words, views))
        self.string_views = (TEXT_VIEW,) if readable and not self.continuous else ()
        players = "You play alone" if self.solo else f"{self.seats} agents act at the same time"
        self.rules = f"This is the JaxMARL environment {self.env_id}. {players}. {self.summary}"
        self.episode_moves = self.seats * min(getattr(env, "max_steps", 100), turn_limit)
        self.trace()

    def read_traits(self) -> None:
        """Sets what depends on the environment's parameters."""

    def masks(self, state: Any) -> Mapping[str, Any] | None:
        return None

    def acting(self, state: Any) -> Any:
        """By seat. Any other is given its first legal action."""
        return jnp.ones(self.seats, bool)

    def share(self, values: Any, seat: int) -> Any:
        """Of observations or rewards. Some environments give a tuple or an array."""
        return values[self.agents[seat] if isinstance(values, Mapping) else seat]

    def _read_roles(self) -> None:
        observations, _ = jax.eval_shape(self._observe_start, np.zeros(2, np.uint32))
        forms = [
            (self._actions_of(agent), _view(seen))
            for agent, seen in zip(self.agents, observations, strict=True)
        ]
        if len({type(actions) for actions, _ in forms}) > 1:
            raise UnsupportedGame(f"{self.id} mixes discrete and continuous actions.")
        stems = list(map(stem_of, self.agents))
        different, roles = dict.fromkeys(zip(stems, forms, strict=True)), []
        for stem, (actions, view) in zip(stems, forms, strict=True):
            sorts = [form for each, form in different if each == stem]
            name = stem if len(sorts) == 1 else f"{stem}_{sorts.index((actions, view))}"
            roles.append(Role(name, actions, {self.view_name: view}))
        self.roles = tuple(roles)

    def _actions_of(self, agent: Any) -> Discrete | Continuous:
        space = self.env.action_space(agent)
        if isinstance(space, spaces.Discrete):
            return Discrete(int(space.n))
        if isinstance(space, spaces.Box) and len(space.shape) == 1:
            low, high = (np.broadcast_to(end, space.shape) for end in (space.low, space.high))
            return Continuous(tuple(low.astype(float).tolist()), tuple(high.astype(float).tolist()))
        raise UnsupportedGame(
            f"{self.id} has actions of the sort {type(space).__name__}, and Arena plays Discrete "
            "and flat Box ones. If a parameter chooses the sort, give it."
        )

    def _observe_start(self, key: Any) -> tuple[list[Any], Any]:
        observations, state = self.env.reset(key)
        return [self.share(observations, seat) for seat in range(len(self.agents))], state

    def begin(self, key: Any) -> Snapshot:
        return self._snapshot(*self._observe_start(key), jnp.zeros(self.seats), jnp.bool_(False))

    def advance(self, state: Any, actions: Any, key: Any) -> Snapshot:
        if not self.continuous:
            actions = jnp.where(self.acting(state), actions, self._legal(state).argmax(axis=1))
        joint = {}
        for seat, agent in enumerate(self.env.agents):
            space = self.env.action_space(agent)
            move = actions[seat] if seat < self.seats else jnp.zeros(space.shape)
            joint[agent] = move[: space.shape[0]] if self.continuous else move.astype(space.dtype)
        # Unlike `step`, this keeps the last position, and spends nothing on a reset.
        observations, state, rewards, dones, _ = self.env.step_env(key, state, joint)
        seen = [self.share(observations, seat) for seat in range(self.seats)]
        earned = [jnp.float32(self.share(rewards, seat)).reshape(()) for seat in range(self.seats)]
        return self._snapshot(seen, state, jnp.stack(earned), dones["__all__"])

    def _snapshot(self, seen: list[Any], state: Any, rewards: Any, over: Any) -> Snapshot:
        flat = [jnp.concatenate([*map(jnp.ravel, jax.tree.leaves(each))]) for each in seen]
        movers = self.acting(state) & ~over
        return Snapshot(state, _padded(flat), self._legal(state), movers, rewards)

    def _legal(self, state: Any) -> Any:
        if masks := not self.continuous and self.masks(state):
            return _padded([masks[agent].astype(bool) for agent in self.agents])
        return _padded([jnp.ones(getattr(role.actions, "count", 1), bool) for role in self.roles])

    def seat_name(self, seat: int) -> str:
        agent = str(self.agents[seat])
        return f"agent {agent}" if agent.isdigit() else agent.replace("_", " ")

    def is_secret_move(self) -> bool:
        return self.hidden_information

    def sees_all(self, informed: Collection[int]) -> bool:
        return not self.hidden_information or len(set(informed)) == self.seats

    def timed_out(self, ends: Snapshot) -> Bools:
        return np.ones(len(ends.movers), np.bool_)

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        if not self.sees_all(informed):
            return {"text": f"Step {turn}. The position may hold secrets, so it is not shown."}
        return {"text": f"Step {turn}.\n{self.position(now)}"}

    def position(self, now: Snapshot) -> str:
        """With every secret."""
        rewards = (f"{self.seat_name(s)} {reward:.4g}" for s, reward in enumerate(now.rewards))
        return f"Last rewards: {', '.join(rewards)}."

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        size = math.prod(self.roles[seat].views[self.view_name].shape)
        return f"Step {turn}.\n{in_words(now.seen[seat, :size])}"

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        return self.action_names[action] if self.action_names else str(action)


def _view(seen: Any) -> View:
    if not isinstance(seen, Mapping):
        return view_of(seen, "The environment's own observation.")
    parts = tuple((name, math.prod(seen[name].shape)) for name in sorted(seen))
    flat = np.empty(sum(size for _, size in parts), np.float32)
    return view_of(flat, "The environment's own observation, flattened key by key.", parts)


def _padded(rows: list[Any]) -> Any:
    longest = max(map(len, rows))
    return jnp.stack([jnp.pad(row, (0, longest - len(row))) for row in rows])


class SwitchRiddle(JaxMarlGame):
    kind = Kind.COOPERATIVE
    has_words = True
    action_names = ("nothing", "switch", "tell")
    summary = (
        "Each day one prisoner, drawn at random, is in a room with a light, and only that one's "
        "action counts. Telling ends the game: all win if everyone has been in the room, and "
        "otherwise all lose."
    )

    def read_traits(self) -> None:
        ends = (0.0, float(self.env.reward_all_die), float(self.env.reward_all_live))
        self.known_range, self.bounded = (min(ends), max(*ends, min(ends) + 1)), True

    def timed_out(self, ends: Snapshot) -> Bools:
        return np.asarray((ends.state.step >= self.env.max_steps) & ~ends.rewards.any(axis=1))

    def position(self, now: Snapshot) -> str:
        state = now.state
        been = ", ".join(map(self.seat_name, state.has_been.nonzero()[0])) or "nobody"
        return (
            f"In the room: {self.seat_name(state.agent_in_room)}. "
            f"The light is {'on' if state.bulb_state else 'off'}.\nThere before: {been}."
        )

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        state = now.state
        light = f"in the room, and the light is {'on' if state.bulb_state else 'off'}"
        return (
            f"Day {turn + 1}. You are {light if state.agent_in_room == seat else 'in your cell'}."
        )


class CoinGame(JaxMarlGame):
    hidden_information = False
    action_names = ("right", "left", "down", "up", "stay")
    has_words = True
    summary = (
        "On a grid whose edges wrap round, agent 0 is R and owns the coin r, and agent 1 is B and "
        "owns b. Any coin pays whoever takes it, but taking the other's coin costs its owner."
    )

    def read_traits(self) -> None:
        if self.parameters.model_dump().get("shared_rewards"):
            self.kind = Kind.COOPERATIVE

    def position(self, now: Snapshot) -> str:
        state, cells = now.state, [[""] * 3 for _ in range(3)]
        places = (state.red_pos, state.blue_pos, state.red_coin_pos, state.blue_coin_pos)
        for mark, (row, column) in zip("RBrb", places, strict=True):
            cells[row][column] += mark
        return "\n".join(" ".join((cell or ".").ljust(2) for cell in row) for row in cells)

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        return f"Step {turn}.\n{self.position(now)}"


class Storm(JaxMarlGame):
    def read_traits(self) -> None:
        if self.env_id == "storm":
            # A step takes 50 ms, in a batch too: none is spent on padding, or on finding a scale.
            payoffs = np.append(self.parameters.model_dump().get("payoff_matrix", 5), [0, 1])
            self.known_range = (MEETINGS * float(payoffs.min()), MEETINGS * float(payoffs.max()))
            self.slow_steps = True

    def share(self, values: Any, seat: int) -> Any:
        if isinstance(values, Mapping) and "inventory" in values:
            # Here the agents are the first axis of one array, and the last of the other.
            grid, inventory = values["observations"], values["inventory"]
            return {"observations": grid[seat], "inventory": inventory[..., seat]}
        return values[seat]


class JaxNav(JaxMarlGame):
    def timed_out(self, ends: Snapshot) -> Bools:
        return np.asarray(~(ends.state.goal_reached | ends.state.move_term).all(axis=1))

    def position(self, now: Snapshot) -> str:
        rows = [["#" if wall else "." for wall in row] for row in now.state.map_data]
        for seat in range(min(self.seats, 26)):
            for first, places in (("a", now.state.goal), ("A", now.state.pos)):
                x, y = np.clip(places[seat].astype(int), 0, [len(rows[0]) - 1, len(rows) - 1])
                rows[y][x] = chr(ord(first) + seat)
        return "\n".join([*map(" ".join, rows[::-1]), "Robots are capitals; goals are small."])
