"""Control variates at chance events and sampled moves (AIVAT; Burch et al., 2018).

Wherever Arena draws from known probabilities, the luck of the draw is the value of what came less
the mean value of what could have come. Each term has mean zero whatever went before, so their sum
has too, however the agents play and wherever a fault ends the episode.
"""

import numpy as np
from numba import njit

from arena.games.arrays import Floats

STEPS = 256
"""Luck is kept in multiples of 1/256. Its sums are then exact, in whatever shards they are made."""


@njit(cache=True, nogil=True)
def rounded(luck: Floats, draws: Floats) -> Floats:
    """Up or down by each episode's uniform draw, which keeps the mean."""
    steps = np.empty(luck.shape, np.float32)
    for episode, draw in enumerate(draws):
        for seat in range(luck.shape[1]):
            steps[episode, seat] = np.floor(luck[episode, seat] * STEPS + draw) / STEPS
    return steps


@njit(cache=True, nogil=True)
def without_luck(returns: Floats, luck: Floats) -> Floats:
    """Episodes by seats. What the others gained by luck, the last seat lost."""
    adjusted, last = returns.copy(), luck.shape[1]
    for episode in range(len(luck)):
        for seat in range(last):
            adjusted[episode, seat] -= luck[episode, seat]
            adjusted[episode, last] += luck[episode, seat]
    return adjusted
