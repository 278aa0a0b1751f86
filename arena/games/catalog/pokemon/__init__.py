"""Pokémon battles on Showdown's simulator, after VGC-Bench (Angliss et al., 2025).

The rules, the views and the house agents' judgement are in `driver/`, which Node.js runs.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidatorFunctionWrapHandler, field_validator

from arena.games.arrays import Json, Keys
from arena.games.children.batch import ChildBatch
from arena.games.children.node import NodePackage
from arena.games.contract import Game, Kind
from arena.games.house import RANDOM, HouseAgent, HousePolicy, maximising
from arena.games.optional import Missing
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

SHOWDOWN = NodePackage("pokemon", "pokemon-showdown", "0.11.11")
DRIVER = Path(__file__).with_name("driver") / "main.mjs"
MOST_TEAMS = 1024
UNSEEN_TEAMS = 72
"""As many as in the paper's test of generalisation."""
ACTIONS = 30
VECTOR = View(
    (1004,),
    "The phase and the field (28); its previous choice of this turn (30); each side (11); the "
    "four moves on offer (29); the deciding Pokémon, the two foes and the ally (67); each member "
    "of its team and then of the foe's (45). What the seat has not been shown is 0.",
    binary=False,
)


class PokemonParameters(Options):
    format: Literal["doubles", "singles"] = Field(
        "doubles", description="Pick four and field two, or pick three and field one."
    )
    teams: int | Literal["unseen"] = Field(
        64, description="From how many teams each side draws its own; or unseen, the held-out ones."
    )
    team_seed: int = Field(0, ge=0, lt=2**32, description="Another seed builds other teams.")
    open_sheets: bool = Field(
        True, description="Whether both see all moves, items, abilities and Tera types at first."
    )
    turns: int = Field(100, ge=1, le=500, description="After these, the tiebreak decides.")

    @field_validator("teams", mode="wrap")
    @classmethod
    def _counted_or_unseen(cls, value: Any, parse: ValidatorFunctionWrapHandler) -> Any:
        try:
            teams = parse(value)
        except ValueError:
            teams = 0
        if teams != "unseen" and not 1 <= teams <= MOST_TEAMS:
            raise ValueError(f"Give a number from 1 to {MOST_TEAMS}, or unseen")
        return teams

    def for_driver(self) -> Json:
        unseen = self.teams == "unseen"
        series, count = ("unseen", UNSEEN_TEAMS) if unseen else ("training", self.teams)
        return {**self.model_dump(exclude={"teams"}), "series": series, "count": count}


def _best_scored(game: Game, options: Options) -> HousePolicy:
    """Its view is the score that the driver gives each action."""
    return maximising(lambda scores: np.array(scores.tolist()))


class Pokemon(Game):
    id, version, title = "pokemon", 1, "Pokémon"
    kind = Kind.COMPETITIVE
    min_return, max_return = -1, 1
    zero_sum = has_chance = hidden_information = simultaneous = slow_steps = True
    forkable = False
    roles = (Role("trainer", Discrete(ACTIONS), {VECTOR_VIEW: VECTOR}),) * 2
    shard_episodes = 64
    episode_moves = 40
    drawing = "pokemon"
    Parameters = PokemonParameters
    parameters: PokemonParameters
    variants = ({"format": "singles", "open_sheets": False},)
    held_out = ({"teams": "unseen"},)

    def __init__(self, parameters: PokemonParameters) -> None:
        super().__init__(parameters)
        doubles = parameters.format == "doubles"
        self.rules = _rules(parameters)
        aiming = (
            ' A move that needs a target is like "use Thunderbolt on Garchomp", which names a foe '
            'on the field, or "use Helping Hand on ally".'
        )
        self.move_notation = (
            'At team preview, a move is like "pick Pikachu". Later it is like "switch to Pikachu", '
            f'"use Protect" or, after Revival Blessing, "revive Pikachu".{aiming * doubles} To '
            'terastallize, write "terastallize and" before "use".'
        )

    def missing(self) -> Missing | None:
        return SHOWDOWN.missing()

    def start(self, deals: Keys) -> ChildBatch:
        program = SHOWDOWN.program(self.id, DRIVER)
        return ChildBatch(self, program, self.parameters.for_driver(), deals)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        most_damage = (
            "Uses the move that it expects to do the most damage. It picks its team at random, "
            "and neither switches by choice nor terastallizes."
        )
        heuristic = (
            "Picks and switches by matchups, and weighs knockouts, speed, its ally, status moves "
            "and terastallizing. It looks one turn ahead."
        )
        return {
            "random": RANDOM,
            "most_damage": HouseAgent(most_damage, _best_scored, view="most_damage"),
            "heuristic": HouseAgent(heuristic, _best_scored, view="heuristic"),
        }


def _rules(parameters: PokemonParameters) -> str:
    kind, picks, fielded = (
        ("double", "four", "the first two start on the field")
        if parameters.format == "doubles"
        else ("single", "three", "the first starts on the field")
    )
    sheets = (
        "Team sheets are open: you see the moves, items, abilities and Tera types of the foe's "
        "six, but not their exact stats."
        if parameters.open_sheets
        else "You see the species of the foe's six, and learn the rest only as it is shown."
    )
    return (
        f"A {kind} battle under the rules of Pokémon Scarlet and Violet, with all at level 50. "
        f"Each player has six Pokémon. {sheets} At team preview each secretly picks {picks}, one "
        f"at a time, and {fielded}. In each turn both then secretly choose, for each of their "
        "Pokémon on the field, to use a move or to switch it for one in reserve. Switches come "
        "first, then moves by priority and Speed. Once in a battle, one of your Pokémon may "
        "terastallize as it moves, and has its Tera type from then on. One that faints is replaced "
        "from the reserve. You win when all that the foe picked have fainted. After "
        f"{parameters.turns} turns, the player with more Pokémon left wins, or else the one with "
        "more health."
    )


GAME = Pokemon
