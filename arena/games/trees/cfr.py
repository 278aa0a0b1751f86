"""CFR+ (Tammelin, 2014) on a compiled tree.

OpenSpiel's solver gives the same policy, but needs many seconds for Leduc, and a house agent
must be ready at once. So this works on sequences rather than nodes: a sequence is a legal action
in an information state, and stands for all of a seat's moves up to that one.
"""

import numpy as np
from numba import njit

from arena.games.arrays import Floats, Ints
from arena.games.trees.tree import TERMINAL, Tree

EMPTY = -1
"""The sequence before a seat's first move; arrays over sequences keep a last element for it."""


def solve(tree: Tree, iterations: int) -> Floats:
    """The average policy: information states by actions."""
    numbers = np.cumsum(tree.legal).reshape(tree.legal.shape) - 1
    nodes = (tree.mover, tree.parent, tree.arrival, tree.odds, tree.information)
    sequences, chance_reach = _trace(*nodes, numbers)

    deciding = np.flatnonzero(tree.mover >= 0)
    earliest = np.unique(tree.information[deciding, tree.mover[deciding]], return_index=True)[1]
    examples, seats = deciding[earliest], tree.mover[deciding[earliest]]
    choices = tree.legal.sum(axis=1)
    starts = np.append(0, np.cumsum(choices[choices > 0]))
    over = tree.mover == TERMINAL
    leaves = (sequences[over], tree.returns[over] * chance_reach[over, None])

    policy = np.zeros(tree.legal.shape)
    policy[tree.legal] = _average(starts, seats, sequences[examples, seats], *leaves, iterations)
    return policy


@njit(cache=True)
def _trace(
    mover: Ints, parent: Ints, arrival: Ints, odds: Floats, information: Ints, numbers: Ints
) -> tuple[Ints, Floats]:
    """By node: each seat's sequence, and the probability that chance does its part."""
    nodes, seats = information.shape
    sequences, chance_reach = np.full((nodes, seats), EMPTY, dtype=np.int32), odds.copy()
    for node in range(1, nodes):
        above, seat = parent[node], mover[parent[node]]
        chance_reach[node] *= chance_reach[above]
        for each in range(seats):
            sequences[node, each] = sequences[above, each]
        if seat >= 0:
            sequences[node, seat] = numbers[information[above, seat], arrival[node]]
    return sequences, chance_reach


@njit(cache=True, inline="always")
def _normalise(weights: Floats, shares: Floats, start: int, end: int) -> None:
    total = 0.0
    for sequence in range(start, end):
        total += weights[sequence]
    for sequence in range(start, end):
        shares[sequence] = weights[sequence] / total if total else 1 / (end - start)


@njit(cache=True, nogil=True)
def _average(
    starts: Ints, seats: Ints, previous: Ints, leaves: Ints, payoffs: Floats, iterations: int
) -> Floats:
    """State `i` is of `seats[i]`, follows `previous[i]`, and has the sequences from `starts[i]`."""
    count = starts[-1]
    regrets, average, policy = np.zeros(count), np.zeros(count), np.zeros(count)
    reach = np.ones(count + 1)
    for state in range(len(seats)):
        _normalise(regrets, policy, starts[state], starts[state + 1])
        for sequence in range(starts[state], starts[state + 1]):
            reach[sequence] = reach[previous[state]] * policy[sequence]
    for iteration in range(1, iterations + 1):
        for seat in range(leaves.shape[1]):
            values = np.zeros(count + 1)
            for leaf in range(len(leaves)):
                earned = payoffs[leaf, seat]
                for other in range(leaves.shape[1]):
                    if other != seat:
                        earned *= reach[leaves[leaf, other]]
                values[leaves[leaf, seat]] += earned
            own = [state for state in range(len(seats)) if seats[state] == seat]
            for state in own[::-1]:
                value = 0.0
                for sequence in range(starts[state], starts[state + 1]):
                    value += policy[sequence] * values[sequence]
                values[previous[state]] += value
                for sequence in range(starts[state], starts[state + 1]):
                    regrets[sequence] = max(regrets[sequence] + values[sequence] - value, 0.0)
                    average[sequence] += iteration * reach[sequence]
            for state in own:
                _normalise(regrets, policy, starts[state], starts[state + 1])
                for sequence in range(starts[state], starts[state + 1]):
                    reach[sequence] = reach[previous[state]] * policy[sequence]
    for state in range(len(seats)):
        _normalise(average, policy, starts[state], starts[state + 1])
    return policy
