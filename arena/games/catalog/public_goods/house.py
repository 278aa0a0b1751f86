"""The public goods game's house agents.

They go by each other player's latest contribution, and assume the best of one not yet seen.
"""

from typing import Any

import numpy as np

from arena.games.arrays import Array
from arena.games.catalog.public_goods.batch import MOST_SPENT, NO_PUNISHMENT
from arena.games.dilemmas.house import Rule, rule_agent
from arena.games.house import RANDOM, HouseAgent


def _contributor(description: str, amount: Rule) -> HouseAgent:
    return rule_agent(
        description, lambda seen: np.where(seen.punishing, NO_PUNISHMENT, amount(seen))
    )


def _punisher(seen: Any) -> Array:
    shortfall = (seen.given - seen.lowest) / seen.endowment
    spent = np.ceil(shortfall * MOST_SPENT)
    fine = np.where(
        spent > 0, seen.endowment + seen.seats_before_lowest * MOST_SPENT + spent, NO_PUNISHMENT
    )
    return np.where(seen.punishing, fine, np.ceil(seen.average))


HOUSE_AGENTS = {
    "random": RANDOM,
    "generous": _contributor("Puts in everything.", lambda seen: seen.endowment),
    "selfish": _contributor("Puts in nothing.", lambda seen: 0),
    "fair_share": _contributor(
        "Puts in an equal part of the threshold, or half its points where there is none.",
        lambda seen: seen.fair_share,
    ),
    "conditional": _contributor(
        "Puts in the others' mean, rounded down.", lambda seen: np.floor(seen.average)
    ),
    "tit_for_tat": _contributor("Puts in as little as any other did.", lambda seen: seen.lowest),
    "grudger": _contributor(
        "Puts in everything until a round in which another holds back, and nothing ever after.",
        lambda seen: seen.endowment * (seen.lowest_ever == seen.endowment),
    ),
    "punisher": rule_agent(
        "Puts in the others' mean, rounded up. Where it may, it fines whoever put in least, in "
        "proportion to how much less than itself.",
        _punisher,
    ),
}
