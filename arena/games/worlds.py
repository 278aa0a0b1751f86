"""Games of one seat in a world that it sees only a part of, with a Python object an episode."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import Batch, Game, Kind, Speech
from arena.games.decisions import TextTurn

MEMORY_VIEW = "memory"
"""For house agents: an object with all that the seat has seen, put together."""
HISTORY = 16
"""How many observations a prompt holds by default, the present one included, as in BALROG."""


class World(ABC):
    """One episode. Only `step` may change it."""

    steps: int
    over: bool
    truncated: bool
    progress: float
    """The return so far, from 0 to 1."""

    @abstractmethod
    def step(self, action: int) -> None: ...

    @abstractmethod
    def observe(self, view: str) -> Any: ...

    @abstractmethod
    def situation(self) -> str: ...

    @abstractmethod
    def picture(self) -> Array:
        """What the seat sees, as the library draws it: rows by columns by RGB."""

    @abstractmethod
    def frame(self) -> Json:
        """It shows nothing that the seat has not seen."""

    @abstractmethod
    def metrics(self) -> dict[str, float]: ...


class WorldGame(Game):
    kind = Kind.SOLO
    min_return, max_return = 0.0, 1.0
    has_chance = hidden_information = slow_steps = True
    move_notation = ""
    board_style = "picture"
    moves: Sequence[str]
    """By action. Each is always legal, though it may do nothing."""
    default_action: int

    @abstractmethod
    def new_world(self, seed: int) -> World: ...

    def start(self, deals: Keys) -> "WorldBatch":
        return WorldBatch(self, deals)


def seed_of(deal: int) -> int:
    """What the library is seeded with."""
    return deal >> 11


def earlier_steps(lines: Sequence[str], present: int) -> str:
    """The end of a situation. `lines` tell of the steps just before the one numbered `present`."""
    numbered = (f"Step {n}: {line}" for n, line in enumerate(lines, present - len(lines)))
    return "\n".join(["Your latest steps, oldest first:", *numbered, "", ""]) if lines else ""


class WorldBatch(Batch):
    """A world is made when it is first needed, since that can take longer than playing in it."""

    def __init__(self, game: WorldGame, deals: Keys) -> None:
        self.game, self.deals = game, deals
        self._made: dict[int, World] = {}

    def world(self, episode: int) -> World:
        if episode not in self._made:
            self._made[episode] = self.game.new_world(seed_of(int(self.deals[episode])))
        return self._made[episode]

    def movers(self, episodes: Ints) -> Bools:
        return ~self._column("over", episodes, np.bool_)

    def truncated(self, episodes: Ints) -> Bools:
        return self._column("truncated", episodes, np.bool_)

    def returns(self, episodes: Ints) -> Floats:
        return self._column("progress", episodes, np.float64)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), len(self.game.moves)), np.bool_)

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        return np.full(len(episodes), self.game.default_action)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        for episode, action in zip(episodes.tolist(), actions[:, 0].tolist(), strict=True):
            self.world(episode).step(action)

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        rows = [self.world(episode).observe(view) for episode in episodes.tolist()]
        if view == MEMORY_VIEW:
            return objects(rows)
        declared = self.game.roles[0].views[view]
        return np.array(rows, declared.dtype).reshape(len(rows), *declared.shape)

    def text(self, episode: int, seat: int) -> TextTurn:
        world = self.world(episode)
        return TextTurn(world.situation(), dict(enumerate(self.game.moves)), picture=world.picture)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return self.game.moves[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        if informed:
            return self.world(episode).frame()
        return {"text": "Only the player sees its world, until the episode is over."}

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        rows = [self.world(episode).metrics() for episode in episodes.tolist()]
        return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}

    def fork(self, episodes: Ints) -> Self:
        twin = type(self)(self.game, self.deals[episodes])
        for row, episode in enumerate(episodes.tolist()):
            twin._made[row] = copy.deepcopy(self.world(episode))
        return twin

    def _column(self, name: str, episodes: Ints, dtype: type) -> Array:
        """Of a world that is not yet made, each is zero."""
        worlds = map(self._made.get, episodes.tolist())
        return np.array([getattr(each, name) if each else 0 for each in worlds], dtype)[:, None]
