"""The rules that the grid worlds share, and their parameters."""

from abc import abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

from pydantic import Field

from arena.games.arrays import Floats, Ints, Keys
from arena.games.contract import Game, Kind
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds import steering, views
from arena.games.grid_worlds.batch import GOAL_STEPS, OVERTIME_STEPS, GridBatch
from arena.games.grid_worlds.terrain import Terrain
from arena.games.house import Scenario
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, VECTOR_VIEW, Discrete, Role, View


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
    aims: Mapping[str, int]
    """Each goal's name and its aim, starting with the one to rest."""
    story: str
    """The rules that are its own."""
    populations: tuple[str, ...]
    mix: tuple[str, ...]

    def __init__(self, parameters: GridParameters) -> None:
        super().__init__(parameters)
        self.steps, self.overtime = parameters.steps, parameters.overtime
        self.goals = range(self.action_count, self.action_count + len(self.aims))
        self.min_return = 0.0
        self.max_return = float(views.LONGEST_EPISODE if self.overtime else self.steps)
        self.planes = views.number_planes(tuple(self.flags))
        role = Role("player", Discrete(self.action_count), self._views())
        self.roles = (role,) * parameters.players
        self.rules = self._rules()

    @abstractmethod
    def grow(self, batch: GridBatch, episodes: Ints) -> None:
        """Nature's part of a step."""

    @abstractmethod
    def own_metrics(self, batch: GridBatch, episodes: Ints) -> dict[str, Floats]: ...

    @abstractmethod
    def remark(self, window: str, cleaners: int) -> str:
        """The end of the text view: what in it matters most in this game."""

    def start(self, deals: Keys) -> GridBatch:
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
            f"the next {GOAL_STEPS} steps, searching the map where needed. You cannot talk. "
            "Earn as many points as you can."
        )
