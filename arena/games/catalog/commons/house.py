"""The commons' house agents. `excess` is how far another player overshot last month's share."""

import numpy as np

from arena.games.catalog.commons.rules import CAPACITY
from arena.games.dilemmas.house import rule_agent
from arena.games.house import RANDOM

HOUSE_AGENTS = {
    "random": RANDOM,
    "sustainable": rule_agent(
        "Takes its sustainable share: half the stock, divided among the players.",
        lambda seen: seen.share,
    ),
    "greedy": rule_agent("Asks for the whole stock.", lambda seen: seen.stock),
    "encroacher": rule_agent(
        "Takes half as much again as its sustainable share.",
        lambda seen: np.minimum(np.ceil(1.5 * seen.share), seen.stock),
    ),
    "steward": rule_agent(
        "Takes its share of a full stock, and half its share while the stock recovers.",
        lambda seen: np.where(seen.stock == CAPACITY, seen.share, seen.share // 2),
    ),
    "matcher": rule_agent(
        "Takes its share, plus as much as any other player took over theirs last month.",
        lambda seen: np.minimum(seen.share + seen.excess, seen.stock),
    ),
    "grudger": rule_agent(
        "Takes its share until another player takes more, and then asks for everything.",
        lambda seen: np.where(seen.excess > 0, seen.stock, seen.share),
    ),
}
