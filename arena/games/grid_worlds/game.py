"""The rules that the grid worlds share, and their batch."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from types import MappingProxyType

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import ArrayBatch, Game, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas.measures import equality
from arena.games.grid_worlds import kernel, steering, text, views
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.terrain import Terrain
from arena.games.house import Scenario
from arena.games.keys import derive, root_key, uniform
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, VECTOR_VIEW, Discrete, Role, View

SIGHT_VIEW = "sight"
OVERTIME_STEPS = 100
MACRO_STEPS = 25
HORIZON_STREAM, WORLD_STREAM = range(2)


class GridParameters(Options):
    players: int = Field(7, ge=2, le=12, description="How many players.")
    steps: int = Field(1000, ge=1, le=views.LONGEST_EPISODE, description="Before any overtime.")
    overtime: bool = Field(True, description="Play on, 100 steps at a time, to a random end.")


class GridWorld(Game):
    kind = Kind.MIXED_MOTIVE
    Parameters = GridParameters
    variants = ({"players": 3, "steps": 80, "overtime": False},)
    simultaneous = has_chance = True
    unit = "apples"
    shard_episodes = 126
    large_views = MappingProxyType({"grid": 28, TEXT_VIEW: 14})
    drawing = "grid_world"

    terrain: Terrain
    action_count: int
    zap_cooldown: int
    zap_absence: int
    ending_chance: float
    marks_overharvest: bool
    flags: Mapping[int, str]
    """Those that its views show, each with its name."""
    board_style = "terrain"
    aims: Mapping[str, int]
    """Each macro action's name and its aim, starting with the one to rest."""
    story: str
    """The rules that are its own."""
    populations: tuple[str, ...]
    mix: tuple[str, ...]

    def __init__(self, parameters: GridParameters) -> None:
        super().__init__(parameters)
        self.steps, self.overtime = parameters.steps, parameters.overtime
        self.goals = range(self.action_count, self.action_count + len(self.aims))
        self.move_notation = f"A move is one of these goals: {'; '.join(self.aims)}."
        self.min_return = 0.0
        self.max_return = float(views.LONGEST_EPISODE if self.overtime else self.steps)
        self.planes = views.number_planes(tuple(self.flags))
        role = Role("player", Discrete(self.action_count), self._views())
        self.roles = (role,) * parameters.players
        self.rules = self._rules()

    @abstractmethod
    def grow(self, batch: "GridBatch", episodes: Ints) -> None:
        """Nature's part of a step."""

    @abstractmethod
    def own_metrics(self, batch: "GridBatch", episodes: Ints) -> dict[str, Floats]: ...

    @abstractmethod
    def remark(self, window: str, cleaners: int) -> str:
        """The end of the text view: what in it matters most in this game."""

    def start(self, deals: Keys) -> "GridBatch":
        return GridBatch(self, deals)

    def steer(self, sights: Ints, aims: Ints, seats: Ints, keys: Keys) -> Ints:
        terrain = self.terrain
        return steering.steer(
            sights, aims, seats, keys, terrain.steps, terrain.to_groves, terrain.to_banks
        )

    def scenarios(self) -> list[Scenario]:
        """As in Melting Pot: a lone visitor to each population, and residents with visitors."""
        companies = {name: (name,) * self.seats for name in self.populations}
        companies["mix"] = self.mix * self.seats
        visitors = max(2 * self.seats // 7, 1)  # Two of Melting Pot's seven seats.
        shares = {"minority": 1, "majority": self.seats - visitors}
        scenarios = [
            Scenario(f"{share} with {name}", (*[None] * held, *company[: self.seats - held]))
            for name, company in companies.items()
            for share, held in shares.items()
            if share == "minority" or held > 1
        ]
        return [*scenarios, Scenario.self_play(self.seats)]

    def _views(self) -> dict[str, View]:
        depth = len(self.flags) + len(at.COMPASS)
        grid = View(
            (at.WINDOW_ROWS, at.WINDOW_COLUMNS, depth),
            f"The window, in which the player faces up from row {at.AHEAD}, column {at.ASIDE}. "
            f"Planes: {', '.join(self.flags.values())}, and others facing up, right, down, left.",
            channel_axis=-1,
        )
        vector = View(
            (at.WINDOW * depth + views.OWN_FEATURES,),
            "The grid view flattened; then the player's row, column and one-hot facing, whether "
            "it is away, cannot zap or cannot clean, the step, and the share of others cleaning.",
            binary=False,
        )
        return {VECTOR_VIEW: vector, "grid": grid}

    def _rules(self) -> str:
        length = f"{self.steps} steps"
        if self.overtime:
            length = (
                f"at least {length}; after that, every {OVERTIME_STEPS} steps end it with "
                f"probability {self.ending_chance:g}, and step {views.LONGEST_EPISODE} always does"
            )
        rows, columns = self.terrain.shape
        return (
            f"{self.seats} players move at the same time on a map of {rows} rows and {columns} "
            f"columns. The game lasts {length}. Stepping on an apple eats it, for 1 point. "
            f"{self.story} A player may zap others up to {at.BEAM_LENGTH} cells ahead, which "
            f"removes them for {self.zap_absence} steps and earns nothing. You see a window in "
            "which you (@) face up: a is an apple, _ a bare apple site, # a wall, * a zap, and "
            "^ > v < are other players. You choose a goal, which is carried out for you during "
            f"the next {MACRO_STEPS} steps, searching the map where needed. You cannot talk. "
            "Earn as many points as you can."
        )


class GridBatch(ArrayBatch):
    def __init__(self, game: GridWorld, deals: Keys) -> None:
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

    def truncated(self, episodes: Ints) -> Bools:
        """Even the random end of overtime is drawn beforehand, whatever the state by then."""
        return np.ones((len(episodes), self.game.seats), dtype=np.bool_)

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
        game = self.game
        situation, board = text.situation(
            game.terrain, game.seat_name(seat), sight, apples, game.remark
        )
        return TextTurn(situation, dict(zip(game.goals, game.aims, strict=True)), board=board)

    def pursue(self, episode: int, seat: int, goal: int) -> Iterator[int]:
        aims = np.array([list(self.game.aims.values())[self.game.goals.index(goal)]])
        episodes, seats = np.array([episode]), np.array([seat])
        # Not the deal's key: the steps would then give away something of what is to come.
        keys = derive(root_key(int(self.worlds[episode, at.STEP])), seat, np.arange(MACRO_STEPS))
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


def social_metrics(
    apples: Floats, apple_steps: Floats, steps_away: Floats, steps: Ints
) -> dict[str, Floats]:
    """Those of Perolat et al. (arXiv 1707.06600).

    Takes episodes by seats; `apple_steps` sums the steps at which a player's apples were eaten.
    Where nobody ate, equality and sustainability are undefined, and do not count.
    """
    seats, total, fed = apples.shape[1], apples.sum(axis=1), apples > 0
    with np.errstate(invalid="ignore"):
        return {
            "efficiency": total / steps,
            "equality": np.where(total > 0, equality(apples), np.nan),
            "sustainability": (apple_steps / np.maximum(apples, 1)).sum(axis=1) / fed.sum(axis=1),
            "peace": 1 - steps_away.sum(axis=1) / (seats * steps),
        }
