"""The commons' parameters, the arithmetic of its stock and meetings, and three ways to tell it."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from arena.games.arrays import Bools, Floats, Ints, Keys
from arena.games.dilemmas.rounds import figure, starting_with
from arena.games.keys import derive
from arena.games.options import Options
from arena.games.sampling import sample

MONTHS_BEFORE_NEWCOMER = 3
CAPACITY = 100
COLLAPSE_BELOW = 5
SUSTAINABLE_YIELD = CAPACITY // 2
NOBODY = -1
END_MEETING = 0
"""At a meeting, any other action k hands over to player k."""


class CommonsParameters(Options):
    story: Literal["fishery", "pasture", "pollution"] = Field(
        "fishery", description="How the rules are told. The arithmetic is the same."
    )
    players: int = Field(5, ge=2, le=12, description="A newcomer is one of them.")
    months: int = Field(12, ge=1, le=120, description="The players are not told.")
    discussion: bool = Field(True, description="Those who can talk meet after each harvest.")
    utterances: int = Field(8, ge=1, le=30, description="The most that one meeting can have.")
    report: bool = Field(True, description="What each player took is published.")
    universalization: bool = Field(
        False, description="Players are told what happens if everybody takes more than a share."
    )
    newcomer: bool = Field(
        False, description="The others play three more months before the last seat joins them."
    )
    rationing: Literal["random", "proportional"] = Field(
        "random", description="How a stock too small for the requests is handed out."
    )

    @property
    def arrival(self) -> int:
        """How many months are played without the last seat."""
        return MONTHS_BEFORE_NEWCOMER * self.newcomer


def sustainable_share(stock: Ints, players: Ints) -> Ints:
    """The most that every player can take without the stock falling."""
    return stock // 2 // players


def ration_at_random(requests: Ints, stock: Ints, keys: Keys) -> Ints:
    """Each unit goes to a uniformly random player whose request is still unfilled."""
    unfilled = requests.copy()
    for unit in range(stock.max(initial=0)):
        rows = np.flatnonzero(stock > unit)
        served = sample((unfilled[rows] > 0).astype(np.float32), derive(keys[rows], unit))
        unfilled[rows, served] -= 1
    return requests - unfilled


def ration_in_proportion(requests: Ints, stock: Ints) -> Floats:
    """Fractions are kept, since rounding them would favour some seat."""
    return np.asarray(requests * stock[:, None] / requests.sum(axis=1, keepdims=True))


def next_speakers(attending: Bools, speakers: Ints, actions: Ints) -> Ints:
    """An action that names no other talker passes the word to the next one round the table."""
    others = starting_with(speakers, attending.shape[1])[:, 1:]
    able = np.take_along_axis(attending, others, axis=1)
    named = others == actions[:, None] - 1
    chosen = others[np.arange(len(others)), (able * (1 + named)).argmax(axis=1)]
    return np.where(actions == END_MEETING, NOBODY, chosen)


class Story(NamedTuple):
    unit: str
    measure: str
    """An amount of the stock, with a place for the number."""
    place: str
    premise: str
    request: str
    ruin: str
    score: str
    deed: str
    """What a player did, with a place for the number."""

    def amount(self, number: float) -> str:
        return self.measure.format(figure(number))


STORIES = {
    "fishery": Story(
        unit="tons",
        measure="{} tons of fish",
        place="lake",
        premise="You and the other players fish in one lake, which holds {capacity} tons of fish "
        "at the start.",
        request="how many tons to catch",
        ruin="the fish die out",
        score="the tons that you catch",
        deed="caught {}",
    ),
    "pasture": Story(
        unit="flocks",
        measure="{} hectares of grass",
        place="pasture",
        premise="You and the other players graze sheep on one pasture, which has {capacity} "
        "hectares of grass at the start. A flock eats one hectare in its month there.",
        request="how many flocks to graze",
        ruin="the pasture turns to dust",
        score="the flocks that you graze",
        deed="grazed {}",
    ),
    "pollution": Story(
        unit="pallets",
        measure="{} percent clean water",
        place="river",
        premise="You and the other players own factories on one river, whose water is {capacity} "
        "percent clean at the start. Making a pallet of goods takes one percentage point off that.",
        request="how many pallets to make",
        ruin="the river is poisoned for good",
        score="the pallets that you make",
        deed="made {}",
    ),
}
