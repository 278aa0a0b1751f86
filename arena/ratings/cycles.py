"""How far a pool is from having one order of strength, which is when a single rating misleads."""

from bisect import bisect_left

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import ndtri

from arena.ratings.elo import as_graph, laplacian
from arena.ratings.means import TAIL
from arena.ratings.pairs import Bools, Floats, Ints, PairTotals


def cyclicity(results: PairTotals, expected_scores: Floats) -> float:
    """The share of the squared payoffs that Elo does not explain, from 0 to 1.

    Sampling noise is taken off, so a noisy but transitive pool scores near 0, and
    rock-paper-scissors scores 1. A pair with a single block says nothing about its noise and is
    left out.
    """
    advantage, blocks = results.advantage(), results.blocks
    sampled = results.squared_deviations(advantage + 0.5) / np.maximum(blocks * (blocks - 1), 1)
    noise = np.where(results.exact, 0.0, sampled)
    weight = blocks * ((blocks > 1) | results.exact)
    unexplained = (weight * ((advantage + 0.5 - expected_scores) ** 2 - noise)).sum()
    # With the noise left in the denominator, a pool of equals is 0 rather than 0/0.
    total = (weight * advantage**2).sum()
    return float(np.clip(unexplained / total, 0, 1)) if total > 0 else 0.0


def table_cyclicity(payoffs: Floats, known: Bools) -> float:
    """The same share for a table of payoffs: what differences of strengths cannot explain.

    This is the cyclic part of the Hodge decomposition (Jiang et al. 2011).
    """
    strength = np.linalg.lstsq(laplacian(known.astype(np.float64)), payoffs.sum(axis=1))[0]
    unexplained = ((payoffs - strength[:, None] + strength)[known] ** 2).sum()
    return float(unexplained / (payoffs**2).sum()) if payoffs.any() else 0.0


def clear_wins(results: PairTotals) -> Bools:
    """Where the row beats the column beyond chance: a score test at 5% over all pairs together."""
    pairs = max(int(results.played.sum()) // 2, 1)
    lead = results.advantage() * results.blocks
    noise = np.sqrt(results.squared_deviations(0.5)) * ~results.exact
    clear: Bools = lead > -ndtri(TAIL / pairs) * noise + 1e-12
    return clear


def strongest_cycle(payoffs: Floats) -> list[int]:
    """The cycle whose narrowest win is widest, or nothing if there is no cycle.

    Each agent in it beats the next, and the last beats the first. Of equally strong cycles, the
    shortest is given.
    """
    levels = np.unique(payoffs[payoffs > 1e-12])

    def on_cycles(level: float) -> Ints:
        labels = connected_components(as_graph(payoffs >= level), connection="strong")[1]
        return np.flatnonzero(np.bincount(labels)[labels] > 1)

    cyclic_levels = bisect_left(levels, True, key=lambda level: not len(on_cycles(level)))
    if not cyclic_levels:
        return []
    inside = on_cycles(levels[cyclic_levels - 1])
    wins = payoffs[np.ix_(inside, inside)] >= levels[cyclic_levels - 1]
    steps, before = shortest_path(wins, unweighted=True, return_predecessors=True)
    first, last = divmod(int(np.argmin(np.where(wins.T, steps, np.inf))), len(inside))
    cycle = [last]
    while cycle[-1] != first:
        cycle.append(int(before[first, cycle[-1]]))
    return [int(inside[place]) for place in cycle[::-1]]
