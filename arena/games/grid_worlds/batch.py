"""Many episodes of a grid world."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import ArrayBatch, Speech
from arena.games.decisions import TextTurn
from arena.games.grid_worlds import kernel, text, views
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.measures import social_metrics
from arena.games.keys import derive, root_key, uniform
from arena.games.spaces import VECTOR_VIEW

if TYPE_CHECKING:
    from arena.games.grid_worlds.game import GridWorld

SIGHT_VIEW = "sight"
OVERTIME_STEPS = 100
GOAL_STEPS = 25
HORIZON_STREAM, WORLD_STREAM = range(2)


class GridBatch(ArrayBatch):
    def __init__(self, game: "GridWorld", deals: Keys) -> None:
        self.game, self.terrain = game, game.terrain
        self.maps = np.tile(self.terrain.cells, (len(deals), 1))
        self.players = np.zeros((len(deals), game.seats, at.PLAYER_SIZE), dtype=np.int64)
        self.worlds = np.zeros((len(deals), at.WORLD_SIZE), dtype=np.int64)
        self.worlds[:, at.LAST_STEP] = self._horizons(derive(deals, HORIZON_STREAM))
        self.streams = derive(deals, WORLD_STREAM)
        kernel.populate(self.maps, self.players, self.streams, self.terrain.spawns)

    def movers(self, episodes: Ints) -> Bools:
        going = (self.worlds[:, at.STEP] < self.worlds[:, at.LAST_STEP])[episodes]
        return going.repeat(self.game.seats).reshape(-1, self.game.seats)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), self.game.action_count), dtype=np.bool_)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        game, terrain = self.game, self.terrain
        state = (self.maps, self.players, self.worlds, self.streams)
        geometry = (terrain.steps, terrain.spawns, terrain.neighbours)
        figures = (game.zap_cooldown, game.zap_absence, game.marks_overharvest)
        kernel.act(*state, episodes, actions, *geometry, *figures)
        game.grow(self, episodes)

    def returns(self, episodes: Ints) -> Floats:
        return self.players[episodes, :, at.APPLES].astype(np.float64)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        players = self.players[episodes].astype(np.float64)
        eating = (players[..., at.APPLES], players[..., at.APPLE_STEPS])
        social = social_metrics(
            *eating, players[..., at.STEPS_AWAY], self.worlds[episodes, at.STEP]
        )
        return {**social, "zaps": players[..., at.ZAPS], **self.game.own_metrics(self, episodes)}

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        game, terrain = self.game, self.terrain
        seen = views.sights(self.maps, self.players, self.worlds, episodes, seats, terrain.windows)
        if view == SIGHT_VIEW:
            return seen
        scales = (terrain.stride, terrain.shape[0], game.seats)
        tensors = views.tensors(seen, game.planes, view == VECTOR_VIEW, *scales)
        return tensors.reshape(len(episodes), *game.roles[0].views[view].shape)

    def text(self, episode: int, seat: int) -> TextTurn:
        sight = self.observe(SIGHT_VIEW, np.array([episode]), np.array([seat]))[0]
        apples = int(self.players[episode, seat, at.APPLES])
        goals = dict(zip(self.game.goals, self.game.aims, strict=True))
        return TextTurn(text.situation(self.game, seat, sight, apples), goals)

    def pursue(self, episode: int, seat: int, goal: int) -> Iterator[int]:
        aims = np.array([list(self.game.aims.values())[self.game.goals.index(goal)]])
        episodes, seats = np.array([episode]), np.array([seat])
        # Not the deal's key: the steps would then give away something of what is to come.
        keys = derive(root_key(int(self.worlds[episode, at.STEP])), seat, np.arange(GOAL_STEPS))
        for key in keys[:, None]:
            sight = self.observe(SIGHT_VIEW, episodes, seats)
            yield int(self.game.steer(sight, aims, seats, key)[0])
        while self.players[episode, seat, at.AWAY]:
            yield at.WAIT

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return at.ACTIONS[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        """The whole map. A window limits what a player senses, but hides nothing from onlookers."""
        step = int(self.worlds[episode, at.STEP])
        return text.frame(self.terrain, self.maps[episode], self.players[episode].tolist(), step)

    def _horizons(self, keys: Keys) -> Ints:
        game = self.game
        if not game.overtime:
            return np.full(len(keys), game.steps)
        periods = 1 + np.log1p(-uniform(keys)) // np.log1p(-game.ending_chance)
        ends: Ints = game.steps + OVERTIME_STEPS * periods.astype(np.int64)
        return np.minimum(ends, views.LONGEST_EPISODE)
