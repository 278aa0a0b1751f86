"""The rules of a repeated two-by-two game, played by each pair at the table."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from arena.games.arrays import Keys
from arena.games.contract import Game, Kind
from arena.games.dilemmas.batch import shard_size
from arena.games.dilemmas.matrix.batch import REMEMBERED_ROUNDS, MatrixBatch
from arena.games.dilemmas.matrix.strategies import STRATEGIES, house_agent
from arena.games.dilemmas.scenarios import Populations, population_scenarios
from arena.games.dilemmas.wording import plural
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View


class MatrixParameters(Options):
    rounds: int = Field(20, ge=1, le=1000, description="How many rounds; the players know it.")
    players: int = Field(2, ge=2, le=12, description="Each earns its mean against the others.")
    talk: bool = Field(False, description="A message may go with each move.")
    noise: float = Field(0, ge=0, le=0.5, description="The chance that a move becomes the other.")
    end_chance: float = Field(
        0, ge=0, lt=1, description="The chance of ending after each round; rounds is the limit."
    )


class MatrixGame(Game):
    kind = Kind.MIXED_MOTIVE
    Parameters = MatrixParameters
    simultaneous = True
    drawing = "rounds"

    moves: ClassVar[tuple[str, str]]
    """The cooperative move, then the other."""
    payoffs: ClassVar[tuple[tuple[int, int], tuple[int, int]]]
    """By own move, then the other player's."""
    premise: ClassVar[str]
    """The payoffs in words."""
    strategies: ClassVar[tuple[str, ...]] = tuple(STRATEGIES)
    reciprocators: ClassVar[Populations]
    mix: ClassVar[tuple[str, ...]]
    defection_dominates: ClassVar[bool] = False

    def __init__(self, parameters: MatrixParameters) -> None:
        super().__init__(parameters)
        self.rounds, self.has_speech = parameters.rounds, parameters.talk
        self.noise, self.end_chance = parameters.noise, parameters.end_chance
        self.hidden_information = self.end_chance > 0 and self.rounds > 1
        self.has_chance = self.hidden_information or self.noise > 0
        self.min_return, self.max_return = 0.0, float(np.max(self.payoffs) * self.rounds)
        self.shard_episodes = shard_size(self.rounds, parameters.players, self.shard_episodes)
        view = View(
            (REMEMBERED_ROUNDS * parameters.players * 2 + 1,),
            f"The last {REMEMBERED_ROUNDS} rounds, newest first: for each player, starting with "
            f"the seat itself, one-hot {' or '.join(self.moves)}. Last, the share of "
            "rounds played.",
            binary=False,
        )
        self.roles = (Role("player", Discrete(2), {VECTOR_VIEW: view}),) * parameters.players
        self.rules = " ".join(self._sentences())

    def _sentences(self) -> list[str]:
        length = f"{'at most ' * self.hidden_information}{plural(self.rounds, 'round')}"
        sentences = [f"{self.seats} players play {length}."]
        if self.hidden_information:
            sentences.append(
                f"After each round the game ends with probability {self.end_chance:g}."
            )
        sentences.append(self.premise)
        if self.seats > 2:
            sentences.append("Your points for a round are your average against the other players.")
        if self.noise:
            sentences.append(
                f"With probability {self.noise:g} a choice slips, and the opposite move is played, "
                "shown and scored instead; only its own player is told that it slipped."
            )
        if self.has_speech:
            sentences.append(
                "You may send a message with your choice; it is shown with the choices."
            )
        return [*sentences, "Earn as many points as you can over all the rounds."]

    def start(self, deals: Keys) -> MatrixBatch:
        return MatrixBatch(self, deals)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, **{n: house_agent(n, self.moves) for n in self.strategies}}

    def scenarios(self) -> list[Scenario]:
        defectors, mix = {"defectors": ["always_defect"]}, {"a mix": self.mix}
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["always_cooperate"],
                **defectors,
                **self.reciprocators,
                **mix,
            },
            majority={**defectors, **mix},
        )
