"""Episodes of a JAX environment: NumPy arrays with a row each, which compiled functions advance."""

import copy
import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from pydantic import Field

from arena.errors import UnsupportedGame
from arena.games.adapters.common import AdaptedGame, blaming, shard_size
from arena.games.adapters.jax.runtime import Vectorised, fixed_settings
from arena.games.adapters.pettingzoo.probing import likely_range
from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import Batch, Kind, Speech, blank_actions
from arena.games.decisions import TextTurn
from arena.games.keys import derive, root_key
from arena.games.options import Options
from arena.games.sampling import sample, sample_continuous
from arena.games.spaces import Continuous, View

NUMBERS_PER_CALL = 2**16
NARROWEST, WIDEST = 16, 256
LARGEST_EPISODE = 2**21
"""In numbers: its state with all that its seats see."""
MOST_AT_ONCE = 2048
MOST_NUMBERS_IN_WORDS = 256


class Limits(Options):
    """The parameters that are Arena's, and not the library's."""

    arena_max_turns: int = Field(10_000, ge=1, le=1_000_000)


class Snapshot(NamedTuple):
    """An episode between two steps."""

    state: Any
    """The library's own."""
    seen: Any
    """Flattened, and padded to the longest: a row for each seat, or one for the only mover."""
    legal: Any
    """Likewise."""
    movers: Any
    rewards: Any
    """By seat, for the last step."""


class JaxGame(AdaptedGame):
    """A library gives `begin` and `advance`, for one episode, and describes its positions."""

    view_name: str
    known_range: tuple[float, float] | None = None
    good_return: float = 0.0
    """Where the range is not known: a return of good play, which random play would not show."""
    action_names: Sequence[str] = ()
    has_words = False
    """Whether `situation` is the family's own, and not a list of numbers."""

    def __init__(self, parameters: Options, game_id: str, env: Any, turn_limit: int) -> None:
        super().__init__(parameters)
        self.id, self.env, self.turn_limit = game_id, env, turn_limit
        self.env_id = game_id.partition(":")[2]

    def begin(self, key: Any) -> Snapshot:
        raise NotImplementedError

    def advance(self, state: Any, actions: Any, key: Any) -> Snapshot:
        """`actions` has a row for each seat, which means nothing unless that seat moves."""
        raise NotImplementedError

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        raise NotImplementedError

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        raise NotImplementedError

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        raise NotImplementedError

    def timed_out(self, ends: Snapshot) -> Bools:
        """Which of these finished episodes the library's own time limit stopped."""
        raise NotImplementedError

    def measures(self, ends: Snapshot) -> dict[str, Floats]:
        return {}

    def is_secret_move(self) -> bool:
        return False

    def trace(self) -> None:
        """Runs the library's code on shapes, which finds bad parameters. It compiles nothing."""
        key, turn = np.zeros(2, np.uint32), np.int32(0)
        with fixed_settings():
            leaves, self.structure = jax.tree.flatten(first := jax.eval_shape(self.begin, key))
        states, state_structure = jax.tree.flatten(first.state)
        numbers = sum(math.prod(leaf.shape) for leaf in leaves)
        if numbers > LARGEST_EPISODE:
            raise UnsupportedGame(
                f"An episode of {self.id} holds {numbers:,} numbers, and {LARGEST_EPISODE:,} is "
                "the most. Choose parameters that make it smaller."
            )
        width = min(max(2 ** int(math.log2(NUMBERS_PER_CALL / numbers)), NARROWEST), WIDEST)
        self.width, most = (1, NARROWEST) if self.slow_steps else (width, MOST_AT_ONCE)
        self.shard_episodes = max(shard_size(numbers, most) // self.width, 1) * self.width
        self.state_arrays = len(states)

        def reset(deal: Any) -> list[Any]:
            return [*jax.tree.leaves(self.begin(jax.random.fold_in(deal, 0)))]

        def step(deal: Any, turn: Any, actions: Any, *state: Any) -> list[Any]:
            key = jax.random.fold_in(deal, turn + 1)
            after = self.advance(jax.tree.unflatten(state_structure, state), actions, key)
            pairs = zip(jax.tree.leaves(after), leaves, strict=True)
            return [jnp.asarray(new, old.dtype).reshape(old.shape) for new, old in pairs]

        joint = blank_actions(self, self.seats).astype(np.float32 if self.continuous else np.int32)
        self.joint_action = joint
        self.reset = Vectorised(reset, [key], self.width)
        self.step = Vectorised(step, [key, turn, joint, *states], self.width)

    def start(self, deals: Keys) -> "JaxBatch":
        return JaxBatch(self, deals)

    @cached_property
    def min_return(self) -> float:  # type: ignore[override]
        return self._range[0]

    @cached_property
    def max_return(self) -> float:  # type: ignore[override]
        return self._range[1]

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Found on first use, so that merely naming a game compiles nothing."""
        if self.known_range:
            return self.known_range
        keys = derive(root_key(0), np.arange(NARROWEST))
        batch, episodes = self.start(keys), np.arange(NARROWEST)
        while len(episodes := episodes[batch.movers(episodes).any(axis=1)]):
            joint = np.zeros((len(episodes), *self.joint_action.shape))
            for seat, role in enumerate(self.roles):
                draws = derive(keys[episodes], batch.turns[episodes], seat)
                if isinstance(space := role.actions, Continuous):
                    joint[:, seat, : space.size] = sample_continuous(space, draws)
                else:
                    legal = batch.legal(episodes, np.full(len(episodes), seat))
                    joint[:, seat] = sample(legal.astype(np.float32), draws)
            batch.step(episodes, joint, {})
        return likely_range(np.append(batch.returns(np.arange(NARROWEST)), self.good_return))


class JaxBatch(Batch):
    def __init__(self, game: JaxGame, deals: Keys) -> None:
        self.game, size = game, len(deals)
        halves = [deals >> np.uint64(32), deals & np.uint64(2**32 - 1)]
        self.keys = np.stack(halves, axis=1).astype(np.uint32)
        self.turns = np.zeros(size, np.int32)
        self.totals = np.zeros((size, game.seats))
        self._actions = np.repeat(game.joint_action[None], size, axis=0)
        self._hold(game.reset.empty(size))
        with blaming(game.id, "being reset"):
            game.reset.run([self.keys], np.arange(size), self.arrays)

    def _hold(self, arrays: list[Array]) -> None:
        self.arrays = arrays
        self.all: Snapshot = jax.tree.unflatten(self.game.structure, arrays)

    def at(self, episodes: Ints | int) -> Snapshot:
        rows = [array[episodes] for array in self.arrays]
        snapshot: Snapshot = jax.tree.unflatten(self.game.structure, rows)
        return snapshot

    def movers(self, episodes: Ints) -> Bools:
        in_time = self.turns[episodes] < self.game.turn_limit
        return np.asarray(self.all.movers[episodes] & in_time[:, None])

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        space = self.game.roles[seats[0]].actions
        assert not isinstance(space, Continuous)
        return np.asarray(self.all.legal[episodes, self._rows(seats), : space.count])

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        shape = self.game.roles[seats[0]].views[view].shape
        seen = self.all.seen[episodes, self._rows(seats), : math.prod(shape)]
        return np.asarray(seen, dtype=np.float32).reshape(len(episodes), *shape)

    def _rows(self, seats: Ints) -> Ints | int:
        return seats if self.game.simultaneous else 0

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        game = self.game
        self._actions[episodes] = actions
        inputs = [self.keys, self.turns, self._actions, *self.arrays[: game.state_arrays]]
        with blaming(game.id, "playing a move"):
            game.step.run(inputs, episodes, self.arrays)
            self.totals[episodes] += np.asarray_chkfinite(self.all.rewards[episodes])
        self.turns[episodes] += 1

    def returns(self, episodes: Ints) -> Floats:
        game, totals = self.game, self.totals[episodes]
        if game.kind is Kind.COOPERATIVE:
            totals = np.repeat(totals.mean(axis=1, keepdims=True), game.seats, axis=1)
        if game.zero_sum:  # Rewards such as 1/26 were rounded to 32 bits.
            totals = totals - totals.mean(axis=1, keepdims=True)
        return totals.clip(game.min_return, game.max_return) if game.bounded else totals

    def truncated(self, episodes: Ints) -> Bools:
        ends = self.at(episodes)
        stopped = ends.movers.any(axis=1) | self.game.timed_out(ends)
        return np.repeat(stopped[:, None], self.game.seats, axis=1)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        steps = self.turns[episodes].astype(np.float64)
        return {"steps": steps, **self.game.measures(self.at(episodes))}

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        space = self.game.roles[seats[0]].actions
        if not isinstance(space, Continuous):
            return super().default_actions(episodes, seats)
        return np.tile(np.clip(0, space.low, space.high), (len(episodes), 1))

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        return [seat] if self.game.is_secret_move() else None

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        frame = self.game.frame(self.at(episode), int(self.turns[episode]), informed)
        if self.game.kind is Kind.COOPERATIVE and not self.game.hidden_information:
            frame["score"] = round(float(self.totals[episode].mean()), 3)
        return frame

    def text(self, episode: int, seat: int) -> TextTurn:
        game, now = self.game, self.at(episode)
        legal = self.legal(np.array([episode]), np.array([seat]))[0].nonzero()[0].tolist()
        situation = game.situation(now, int(self.turns[episode]), seat)
        moves = {action: game.move_name(now, seat, action) for action in legal}
        return TextTurn(f"You are {game.seat_name(seat)}.\n{situation}", moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return self.game.move_name(self.at(episode), seat, action)

    def fork(self, episodes: Ints) -> Self:
        if not self.game.forkable:  # A copy has the key, and so knows every draw to come.
            raise NotImplementedError
        twin = copy.copy(self)
        for name in ("keys", "turns", "totals", "_actions"):
            setattr(twin, name, getattr(self, name)[episodes])
        twin._hold([array[episodes] for array in self.arrays])
        return twin


def view_of(example: Any, description: str, parts: tuple[tuple[str, int], ...] = ()) -> View:
    """Both libraries put channels last. JaxMARL's declared shapes and bounds are often wrong."""
    shape, binary = tuple(example.shape) or (1,), example.dtype == np.bool_
    low, high = (0.0, 1.0) if binary else (-math.inf, math.inf)
    axis = -1 if len(shape) == 3 else None
    return View(shape, description, low, high, bool(binary), axis, parts=parts)


def fits_in_words(view: View) -> bool:
    return math.prod(view.shape) <= MOST_NUMBERS_IN_WORDS


def in_words(numbers: Array) -> str:
    listed = ", ".join(f"{round(number, 3) + 0.0:g}" for number in numbers.astype(float).tolist())
    return f"You observe: [{listed}]"
