"""A shard's bookkeeping, compiled: it is done for every move, and costs as much as the rules.

A ticket is `episode * seats + seat`.
"""

import numpy as np
from numba import njit

from arena.games.arrays import Bools, Ints


@njit(cache=True, nogil=True)
def split_tickets(tickets: Ints, seat_count: int) -> tuple[Ints, Ints]:
    episodes, seats = np.empty(len(tickets), np.int64), np.empty(len(tickets), np.int64)
    for row in range(len(tickets)):
        # Unsigned and narrow, which divides several times faster.
        episodes[row] = np.uint32(tickets[row]) // np.uint32(seat_count)
        seats[row] = tickets[row] - episodes[row] * seat_count
    return episodes, seats


@njit(cache=True, nogil=True)
def issue_tickets(episodes: Ints, movers: Bools, owed: Bools, finished: Bools) -> Ints:
    """The movers' tickets, which are then owed. An episode with no mover is finished."""
    seat_count = movers.shape[1]
    tickets, issued = np.empty(movers.size, np.int64), 0
    for row, episode in enumerate(episodes):
        before = issued
        # Without a branch: who moves is too hard for the processor to predict.
        for seat in range(seat_count):
            ticket = episode * seat_count + seat
            tickets[issued] = ticket
            owed[ticket] = movers[row, seat]
            issued += movers[row, seat]
        finished[episode] = issued == before
    return tickets[:issued]
