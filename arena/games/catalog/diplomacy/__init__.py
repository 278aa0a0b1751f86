"""Diplomacy on the standard map, as in SPIN-Bench (Yao et al., 2025).

The `diplomacy` engine lists and adjudicates the orders, in a child. The turns, the messages and
every view are Arena's own.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np

from arena.games.arrays import Floats, Keys
from arena.games.catalog.diplomacy import house, position, telling, tensor
from arena.games.catalog.diplomacy.board import POWERS
from arena.games.catalog.diplomacy.episode import DiplomacyParameters, Episode, WrittenEpisode
from arena.games.catalog.diplomacy.orders import ACTION_NAMES
from arena.games.children.programs import missing_environment
from arena.games.contract import Game, Kind
from arena.games.decisions import TextTurn
from arena.games.free_text import free_turn
from arena.games.house import HouseAgent, Scenario
from arena.games.language.dialogue import DialogueBatch
from arena.games.optional import Missing
from arena.games.spaces import VECTOR_VIEW, Discrete, FreeText, Role

REPLY_LIMIT = 2600
"""Room for a message of full length to each of six powers."""
ORDERS_A_YEAR = 75


class Diplomacy(Game):
    """It is not declared zero-sum, so that one power's fault does not end the others' game."""

    id, version, title = "diplomacy", 1, "Diplomacy"
    kind = Kind.COMPETITIVE
    min_return, max_return = 0.0, 1.0
    simultaneous = slow_steps = True
    move_notation = ""
    shard_episodes = usual_episodes = 28
    drawing = "diplomacy"
    Parameters = DiplomacyParameters
    parameters: DiplomacyParameters
    variants = ({"years": 2, "press": 1}, {"years": 2, "press": 1, "orders": "text"})
    action_names = ACTION_NAMES

    def __init__(self, parameters: DiplomacyParameters) -> None:
        super().__init__(parameters)
        role = Role("power", Discrete(len(ACTION_NAMES)), {VECTOR_VIEW: tensor.VIEW})
        if parameters.orders == "text":
            role = Role("power", FreeText(max_length=REPLY_LIMIT), {})
        self.roles = (role,) * len(POWERS)
        self.has_speech = parameters.press > 0 and not self.free_text
        self.hidden_information = parameters.press > 0 or not self.free_text
        self.episode_moves = parameters.years * (ORDERS_A_YEAR + 2 * self.seats * parameters.press)
        self.rules = telling.rules(parameters.years, parameters.press)

    @property
    def baseline(self) -> str:
        return "random"

    def missing(self) -> Missing | None:
        return missing_environment(position.ENVIRONMENT, "diplomacy", position.REQUIREMENT)

    def start(self, deals: Keys) -> DialogueBatch:
        program = position.engine()
        start = (self.parameters, program, position.opening(program))
        if self.free_text:
            return WrittenBatch(self, [WrittenEpisode(*start) for _ in deals])
        return DialogueBatch(self, [Episode(*start) for _ in deals])

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.HOUSE_AGENTS | ({"random": house.RANDOM_WRITER} if self.free_text else {})

    def scenarios(self) -> list[Scenario]:
        """Among `idle` powers, it is SPIN-Bench's test of basic skill."""
        return [Scenario.alone_among(name, self.seats) for name in ("idle", "greedy", "tactician")]

    def outcomes(self, returns: Floats) -> Floats:
        """The power with the most centres wins, and those that share the lead draw."""
        leading = returns == returns.max(axis=1, keepdims=True)
        return np.where(leading, leading.sum(axis=1, keepdims=True) == 1, -1.0)

    def seat_name(self, seat: int) -> str:
        return POWERS[seat]


class WrittenBatch(DialogueBatch):
    def text(self, episode: int, seat: int) -> TextTurn:
        return free_turn(self, episode, seat, self._episode(episode).situation(seat), REPLY_LIMIT)

    def objection(self, episode: int, seat: int, move: str) -> str | None:
        return self._episode(episode).objection(seat, move)

    def _episode(self, episode: int) -> WrittenEpisode:
        return cast(WrittenEpisode, self.dialogues[episode])


GAME = Diplomacy
