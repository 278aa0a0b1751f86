"""The arithmetic of the stock."""

import numpy as np

from arena.games.arrays import Floats, Ints, Keys
from arena.games.keys import derive
from arena.games.sampling import sample

CAPACITY = 100
COLLAPSE_BELOW = 5
SUSTAINABLE_YIELD = CAPACITY // 2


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
