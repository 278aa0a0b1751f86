"""Draws actions, each from the key of its row."""

import numpy as np
from numba import njit

from arena.games.arrays import Floats, Ints, Keys
from arena.games.keys import derive, uniform
from arena.games.spaces import Continuous


@njit(cache=True, nogil=True)
def sample(weights: Floats, keys: Keys) -> Ints:
    """A column of each row, in proportion to its weight; -1 where a row has no finite weight."""
    choices = np.full(len(weights), -1, dtype=np.int64)
    for row in range(len(weights)):
        total = 0.0
        for weight in weights[row]:
            total += weight
        if not 0 < total < np.inf:
            continue
        threshold = (keys[row] >> np.uint64(11)) * 2.0**-53 * total
        running = 0.0
        passed = 0
        for weight in weights[row]:
            running += weight
            passed += running <= threshold
        choices[row] = passed
    return choices


def even_chances(episodes: Ints, counts: Ints) -> tuple[Ints, Floats]:
    """What `Batch.chance` gives, where each episode waits for one of so many equal outcomes."""
    waiting = counts[counts > 0, None]
    return episodes[counts > 0], (np.arange(counts.max(initial=0)) < waiting) / waiting


def sample_continuous(space: Continuous, keys: Keys) -> Floats:
    """A row per key, uniform within the bounds."""
    low, high = np.array(space.low), np.array(space.high)
    return np.asarray(low + uniform(derive(keys[:, None], np.arange(space.size))) * (high - low))
