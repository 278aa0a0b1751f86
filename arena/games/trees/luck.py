"""What chance and sampled moves gave each seat, measured by a fixed value of every node.

The value is that of self-play by a policy near equilibrium. Any other would leave the mean of the
luck at zero too; a better one takes out more variance.
"""

from functools import lru_cache

import numpy as np
from numba import njit

from arena.games.arrays import Array, Floats, Ints
from arena.games.contract import CHANCE
from arena.games.trees import cfr
from arena.games.trees.cache import cached_arrays
from arena.games.trees.tree import TERMINAL, Tree

ITERATIONS = 100
RANDOM_SHARE = 0.25
"""Of the policy's moves. Weak agents have the most variance, and this suits them better."""


@lru_cache(maxsize=32)
def node_values(tree: Tree, name: str) -> tuple[Floats, Floats]:
    """Nodes by all seats but the last: the value, and what chance added on the way there."""

    def evaluate() -> dict[str, Array]:
        uniform = tree.legal / np.maximum(tree.legal.sum(axis=1, keepdims=True), 1)
        policy = (1 - RANDOM_SHARE) * cfr.solve(tree, ITERATIONS) + RANDOM_SHARE * uniform
        odds, seats = tree.odds.copy(), tree.mover[tree.parent]
        moved = np.flatnonzero(seats[1:] >= 0) + 1
        states = tree.information[tree.parent[moved], seats[moved]]
        odds[moved] = policy[states, tree.arrival[moved]]
        values = tree.returns[:, :-1] * (tree.mover == TERMINAL)[:, None]
        return {"values": values, "dealt": _back_up(values, tree.parent, odds, seats == CHANCE)}

    arrays = cached_arrays(f"{name} values {ITERATIONS} {RANDOM_SHARE}", evaluate)
    return arrays["values"], arrays["dealt"]


@njit(cache=True)
def _back_up(values: Floats, parent: Ints, odds: Floats, by_chance: Array) -> Floats:
    """Fills in `values` from the leaves, and returns what chance added on the way to each node."""
    dealt = np.zeros(values.shape)
    for seat in range(values.shape[1]):
        for node in range(len(values) - 1, 0, -1):
            values[parent[node], seat] += odds[node] * values[node, seat]
        for node in range(1, len(values)):
            gain = values[node, seat] - values[parent[node], seat]
            dealt[node, seat] = dealt[parent[node], seat] + by_chance[node] * gain
    return dealt


@njit(cache=True, nogil=True)
def add_move_luck(
    luck: Floats,
    episodes: Ints,
    weights: Floats,
    actions: Ints,
    nodes: Ints,
    children: Ints,
    values: Floats,
) -> None:
    """Adds the value of each action that was drawn, less the mean by the weights of its row.

    An illegal action has the root's value, on both sides, so drawing one biases nothing.
    """
    for row, episode in enumerate(episodes):
        node, total = nodes[episode], 0.0
        for action in range(weights.shape[1]):
            total += weights[row, action]
        if not 0 < total < np.inf:
            continue
        drawn = children[node, actions[row]]
        for seat in range(values.shape[1]):
            mean = 0.0
            for action in range(weights.shape[1]):
                mean += weights[row, action] * values[children[node, action], seat]
            luck[episode, seat] += values[drawn, seat] - mean / total
