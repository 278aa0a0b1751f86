"""The public goods game's parameters, rules and scenarios."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from arena.games.arrays import Floats, Ints, Keys
from arena.games.catalog.public_goods.batch import FINE, MOST_SPENT, PublicGoodsBatch
from arena.games.catalog.public_goods.house import HOUSE_AGENTS
from arena.games.contract import Game, Kind
from arena.games.dilemmas.batch import shard_size
from arena.games.dilemmas.scenarios import population_scenarios
from arena.games.dilemmas.wording import plural
from arena.games.house import HouseAgent, Scenario
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View


class PublicGoodsParameters(Options):
    players: int = Field(4, ge=2, le=12, description="How many players.")
    rounds: int = Field(10, ge=1, le=100, description="How many rounds; the players know it.")
    endowment: int = Field(20, ge=1, le=100, description="What each player is given each round.")
    multiplier: float = Field(1.6, gt=1, description="Of the pool; less than the players.")
    sequential: bool = Field(False, description="Each sees what those before it put in.")
    threshold: int = Field(0, ge=0, description="A pool smaller than this is lost.")
    punishment: bool = Field(False, description="After each round, a player may fine another.")
    talk: bool = Field(False, description="A message may go with each contribution.")

    @model_validator(mode="after")
    def _is_a_dilemma(self) -> Self:
        if self.multiplier >= self.players:
            raise ValueError(
                "with a multiplier as large as the number of players, contributing costs nothing "
                f"and there is no dilemma. Choose a multiplier between 1 and {self.players}"
            )
        if self.threshold > (most := self.players * self.endowment):
            raise ValueError(f"no pool can reach that threshold. Choose one of at most {most}")
        return self


class PublicGoods(Game):
    id = "public_goods"
    version = 1
    title = "Public goods"
    kind = Kind.MIXED_MOTIVE
    Parameters = PublicGoodsParameters
    variants = (
        {"players": 3, "rounds": 3, "sequential": True, "threshold": 30, "talk": True},
        {"rounds": 4, "punishment": True},
    )
    drawing = "public_goods"
    parameters: PublicGoodsParameters

    def __init__(self, parameters: PublicGoodsParameters) -> None:
        super().__init__(parameters)
        players, endowment = parameters.players, parameters.endowment
        self.rounds, self.endowment, self.has_speech = parameters.rounds, endowment, parameters.talk
        self.simultaneous = parameters.punishment or not parameters.sequential
        self.shard_episodes = shard_size(self.rounds, players, self.shard_episodes)
        view = View(
            (3 * players + 4,),
            "Three blocks with a number per player, starting with the seat itself: last round's "
            "contribution and this round's so far, over the endowment, and whether this round's "
            "is in. Then whether it is time to punish, whether a round has been played, the fines "
            "that the seat got last round over the most possible, and the share of rounds played.",
            binary=False,
        )
        actions = endowment + 1 + parameters.punishment * (players - 1) * MOST_SPENT
        self.roles = (Role("player", Discrete(actions), {VECTOR_VIEW: view}),) * players
        own = np.arange(endowment + 1)
        best = self.earnings(own, own + endowment * (players - 1)).max()
        self.min_return = float(-MOST_SPENT * self.rounds * parameters.punishment)
        # Summed as returns are, so that rounding cannot carry one past its bound.
        self.max_return = float(np.full(self.rounds, best).cumsum()[-1])
        self.rules = " ".join(self._sentences())

    def earnings(self, own: Ints | int, pool: Ints) -> Floats:
        """In one round, before any punishment. The pool includes the player's own part."""
        paid_out = self.parameters.multiplier * pool * (pool >= self.parameters.threshold)
        return np.asarray(self.endowment - own + paid_out / self.seats)

    def _sentences(self) -> list[str]:
        settings = self.parameters
        order = (
            "Players choose one after another, in seat order, and see the choices before theirs."
            if settings.sequential
            else "All choose at the same time, in secret; then the choices are shown."
        )
        sentences = [
            f"{self.seats} players play {plural(self.rounds, 'round')}. In each round you are "
            f"given {self.endowment} points, put any whole number of them into a common pool, and "
            f"keep the rest. {order} The pool is multiplied by {settings.multiplier:g} and divided "
            "equally among all the players, whatever each put in."
        ]
        if settings.threshold:
            sentences.append(f"But if less than {settings.threshold} was put in, the pool is lost.")
        if settings.punishment:
            sentences.append(
                f"Then all may at the same time spend up to {MOST_SPENT} points to punish one "
                f"other player, who loses {FINE} points for each one spent, but no more than "
                "they made in that round. Everyone sees who punished whom."
            )
        if settings.talk:
            sentences.append("You may send a message with your contribution; it is shown with it.")
        return [*sentences, "Earn as many points as you can over all the rounds."]

    def start(self, deals: Keys) -> PublicGoodsBatch:
        return PublicGoodsBatch(self, len(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        defectors = {"defectors": ["selfish"]}
        mix = {"a mix": ["conditional", "fair_share", "punisher", "selfish"]}
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["generous"],
                **defectors,
                "copiers": ["tit_for_tat"],
                "grudgers": ["grudger"],
                "punishers": ["punisher"],
                **mix,
            },
            majority={**defectors, **mix},
        )
