"""Ways across a remembered map, for Crafter's house agents."""

import heapq

import numpy as np
from numba import njit

from arena.games.arrays import Array, Bools
from arena.games.catalog.crafter.sight import HEADINGS

FAR = 10_000
STEPS = np.array(HEADINGS)


@njit(cache=True, nogil=True)
def routes(costs: Array, x: int, y: int) -> tuple[Array, Array]:
    """The cost of reaching each cell, and the heading in which that way begins.

    A cell of cost 0 can be reached, as in being faced, but not crossed.
    """
    totals, headings = np.full(costs.shape, FAR), np.zeros(costs.shape, np.int64)
    totals[x, y] = 0
    waiting = [(0, x, y)]
    while waiting:
        total, x, y = heapq.heappop(waiting)
        if total > totals[x, y]:
            continue
        for heading in range(4):
            i, j = x + STEPS[heading, 0], y + STEPS[heading, 1]
            reached = total + max(costs[i, j], 1)
            if reached < totals[i, j]:
                totals[i, j], headings[i, j] = reached, headings[x, y] if total else heading
                if costs[i, j]:
                    heapq.heappush(waiting, (reached, i, j))
    return totals, headings


def shifted(cells: Bools, dx: int, dy: int) -> Bools:
    """At each place, the cell that lies so far from it. The map's rim is never walked on."""
    return np.roll(cells, (-dx, -dy), (0, 1))


def dens(walls: Bools, floors: Bools, heading: int) -> Bools:
    """The places from which a dead end two cells deep leads that way, or can be dug."""
    dx, dy = HEADINGS[heading]
    passage = floors & shifted(walls, dy, dx) & shifted(walls, -dy, -dx)
    return shifted(passage, dx, dy) & shifted(passage & shifted(walls, dx, dy), 2 * dx, 2 * dy)
