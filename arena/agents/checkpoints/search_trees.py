"""The trees of a batched PUCT search, as arrays with a row for each tree."""

import numpy as np
from numba import njit

from arena.games.arrays import Array, Floats, Ints, Keys

NONE = -1


class Forest:
    """Node 0 is the root. A node's children are a linked list, each under the action and the
    chance outcomes that lead to it."""

    def __init__(self, trees: int, nodes: int, actions: int, seats: int) -> None:
        shape = (trees, nodes)
        self.priors = np.empty((*shape, actions), np.float32)
        """Negative for an illegal action."""
        self.movers = np.full(shape, NONE)
        self.visits, self.totals = np.zeros(shape), np.zeros((*shape, seats))
        self.parents, self.children, self.siblings, self.actions = (
            np.full(shape, NONE) for _ in range(4)
        )
        self.outcomes = np.zeros(shape, np.uint64)
        self.sizes = np.ones(trees, np.int64)
        self.at = np.zeros(trees, np.int64)
        """Where this simulation has come to."""

    def start(self) -> None:
        self.at[:] = 0

    def select(self, rows: Ints, exploration: float) -> Ints:
        links = (self.children, self.siblings, self.actions)
        return _select(
            rows, self.at, *links, self.priors, self.movers, self.visits, self.totals, exploration
        )

    def descend(self, rows: Ints, actions: Ints, outcomes: Keys) -> Ints:
        """Follows these moves, and returns the rows that have not come to a leaf."""
        links = (self.parents, self.children, self.siblings, self.actions, self.outcomes)
        _descend(rows, actions, outcomes, self.at, self.sizes, *links)
        return rows.compress(self.movers[rows, self.at[rows]] != NONE)

    def expand(self, movers: Ints, priors: Floats, values: Floats) -> None:
        """Fills in each tree's leaf, and adds its values to every node above it."""
        rows = np.arange(len(movers))
        self.movers[rows, self.at], self.priors[rows, self.at] = movers, priors
        _back_up(self.at, self.parents, self.visits, self.totals, values)

    def policy(self, *, greedy: bool) -> Floats:
        """The roots' shares of visits. NaN where the network gave NaN."""
        rows, nodes = np.nonzero(self.parents == 0)
        places = (rows, self.actions[rows, nodes])
        counts, totals = np.zeros((2, *self.priors[:, 0].shape))
        np.add.at(counts, places, self.visits[rows, nodes])
        np.add.at(totals, places, self.totals[rows, nodes, self.movers[rows, 0]])
        if greedy:
            # Of equally visited moves, the one that fared best.
            best = (counts + totals / (4 * np.maximum(counts, 1))).argmax(axis=1)
            counts = np.equal.outer(best, np.arange(counts.shape[1])).astype(np.float64)
        broken = np.isnan(self.totals[:, 0].sum(axis=1) + self.priors[:, 0].sum(axis=1))
        return np.where(broken[:, None], np.nan, counts / counts.sum(axis=1, keepdims=True))


@njit(cache=True, nogil=True)
def _select(
    rows: Ints,
    at: Ints,
    children: Ints,
    siblings: Ints,
    actions: Ints,
    priors: Array,
    movers: Ints,
    visits: Floats,
    totals: Floats,
    exploration: float,
) -> Ints:
    """An untried move is valued at 0, midway between the worst and the best."""
    chosen = np.empty(len(rows), np.int64)
    counts, sums = np.empty(priors.shape[2]), np.empty(priors.shape[2])
    for place, row in enumerate(rows):
        node, mover = at[row], movers[row, at[row]]
        counts[:], sums[:] = 0, 0
        child = children[row, node]
        while child != NONE:
            counts[actions[row, child]] += visits[row, child]
            sums[actions[row, child]] += totals[row, child, mover]
            child = siblings[row, child]
        best = -np.inf
        reach, chosen[place] = exploration * np.sqrt(visits[row, node]), NONE
        for action, prior in enumerate(priors[row, node]):
            if not prior < 0:
                mean = sums[action] / counts[action] if counts[action] else 0.0
                score = mean + reach * prior / (1 + counts[action])
                if score > best or chosen[place] == NONE:
                    best, chosen[place] = score, action
    return chosen


@njit(cache=True, nogil=True)
def _descend(
    rows: Ints,
    played: Ints,
    dealt: Keys,
    at: Ints,
    sizes: Ints,
    parents: Ints,
    children: Ints,
    siblings: Ints,
    actions: Ints,
    outcomes: Keys,
) -> None:
    for place, row in enumerate(rows):
        node, child = at[row], children[row, at[row]]
        while child != NONE and (
            actions[row, child] != played[place] or outcomes[row, child] != dealt[place]
        ):
            child = siblings[row, child]
        if child == NONE:
            child, sizes[row] = sizes[row], sizes[row] + 1
            actions[row, child], outcomes[row, child] = played[place], dealt[place]
            parents[row, child], siblings[row, child] = node, children[row, node]
            children[row, node] = child
        at[row] = child


@njit(cache=True, nogil=True)
def _back_up(at: Ints, parents: Ints, visits: Floats, totals: Floats, values: Floats) -> None:
    for row, node in enumerate(at):
        while node != NONE:
            visits[row, node] += 1
            for seat in range(values.shape[1]):
                totals[row, node, seat] += values[row, seat]
            node = parents[row, node]
