"""`rlgym:rocket_league`: one car against one, until the first goal."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from pydantic import Field

from arena.errors import UnknownGame
from arena.games.adapters.common import AdaptedGame
from arena.games.adapters.rlgym import views
from arena.games.adapters.rlgym.house import STRIKER
from arena.games.arrays import Json, Keys
from arena.games.children.batch import ChildBatch
from arena.games.children.process import ask
from arena.games.children.programs import python_program
from arena.games.contract import Kind
from arena.games.decisions import TextTurn
from arena.games.house import RANDOM, HouseAgent
from arena.games.names import GameName
from arena.games.options import Options, parse_options
from arena.games.spaces import Discrete, Role, View

DRIVER = Path(__file__).with_name("driver.py")
REQUIREMENT = "rlgym[rl-sim]==2.0.1 rocketsim==2.2.1"
"""Another release may move the cars differently, and stored matches would not replay."""
TICKS_PER_SECOND = 120
COLOURS = ("Blue", "Orange")


class RocketLeagueParameters(Options):
    seconds: int = Field(60, ge=1, le=600, description="Without a goal by then, it is a draw.")
    tick_skip: int = Field(
        8, ge=1, le=120, description="For how many of a second's 120 ticks an action is held."
    )


class RocketLeague(AdaptedGame):
    Parameters = RocketLeagueParameters
    parameters: RocketLeagueParameters

    id = "rlgym:rocket_league"
    version = 1
    title = "Rocket League (RLGym)"
    kind = Kind.COMPETITIVE
    min_return, max_return = -1, 1
    zero_sum = has_chance = simultaneous = slow_steps = True
    forkable = False
    opening_length = 4
    shard_episodes = 32
    drawing = "rocket_league"

    def __init__(self, parameters: RocketLeagueParameters) -> None:
        super().__init__(parameters)
        self.program = python_program("RLGym", "rlgym", DRIVER, REQUIREMENT)
        self.action_names = [views.action_name(each) for each in ask(self.program, "controls")]
        # Nothing is larger than a car's time in the air.
        most = max(parameters.seconds + 1, 10)
        view = View((views.SIZE,), "RLGym's DefaultObs, unpadded.", -most, most, binary=False)
        car = Role("car", Discrete(len(self.action_names)), {views.RLGYM_VIEW: view})
        self.roles = (car, car)
        self.rules = (
            "Two rocket-powered cars play football. The first to put the ball into the other's "
            f"goal wins, and after {parameters.seconds} s it is a draw. Both choose their controls "
            f"at once, and hold them for {parameters.tick_skip / TICKS_PER_SECOND:.2g} s. "
            "Positions are (x, y, height) in metres, and velocities in metres a second. The side "
            "walls are at x = -41 and 41. You defend the goal at y = -51 and attack the one at "
            "y = 51, and each is 18 m wide. Boost is used up, and refilled by driving over pads."
        )

    def start(self, deals: Keys) -> "RocketLeagueBatch":
        return RocketLeagueBatch(self, self.program, self.parameters.model_dump(), deals)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, "striker": STRIKER}

    def seat_name(self, seat: int) -> str:
        return COLOURS[seat]


class RocketLeagueBatch(ChildBatch):
    game: RocketLeague

    def text(self, episode: int, seat: int) -> TextTurn:
        seen = self.observe(views.RLGYM_VIEW, np.array([episode]), np.array([seat]))[0]
        left = self.game.parameters.seconds - super().frame(episode, [seat])["seconds"]
        return TextTurn(views.situation(seen, left), dict(enumerate(self.game.action_names)))

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return self.game.action_names[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        frame = super().frame(episode, informed)
        things = [("Ball", frame["ball"])]
        things += zip(COLOURS, (car["position"] for car in frame["cars"]), strict=True)
        places = [f"{name} at ({x / 100:.0f}, {y / 100:.0f}) m." for name, (x, y, _) in things]
        goal = [] if frame["scorer"] is None else [f"{COLOURS[frame['scorer']]} has scored."]
        text = " ".join([f"{frame['seconds']:.1f} s.", *places, *goal])
        return {**frame, "limit": self.game.parameters.seconds, "text": text}


def adapt(name: GameName) -> RocketLeague:
    if f"rlgym:{name.id}" != RocketLeague.id:
        raise UnknownGame(f"RLGym has no game {name.id!r} here. Write {RocketLeague.id}.")
    return RocketLeague(
        parse_options(RocketLeagueParameters, name.arguments, subject=RocketLeague.id)
    )
