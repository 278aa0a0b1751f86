"""Who plays next for a learning curve: a pure function of the results so far.

Agent 0 is the anchor. First each checkpoint meets those 1, 3, 9… places before it, which finds
cycles at every distance, and a few meet the anchor. Later rounds go to pairs in which the later
one seems to lose, and then to those that most reduce the ratings' summed variance (A-optimality).
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from arena.matchmaking.ladder import PlannedMatch
from arena.ratings.elo import ELO_PER_LOGIT, fit_elo, gap_variances, laplacian
from arena.ratings.pairs import Bools, PairTotals

EPISODES, SLOW_EPISODES = 3000, 60
"""For each checkpoint, by default."""
MOST_CHECKPOINTS = 500
INTRODUCTIONS, ROUND, PICK = 1 / 16, 1 / 4, 1 / 8
"""Shares of a checkpoint's blocks: for a first meeting, for a round, and for one choice in it."""
MOST_FOR_ANCHOR = 0.5
"""Of a round. An anchor that never scores would otherwise take it all."""
NEW_PAIR = 0.8
"""What a pair that has not met would tell counts for so much: each match takes time to start."""
SHARED_ERROR = 3.0
"""The extra weight of the error that all ratings share, since smoothing cannot take that out."""
SUSPECT_ERRORS, SURE_ERRORS = 2.0, 4.5


def next_round(
    totals: PairTotals,
    runs: Sequence[Sequence[int]],
    *,
    fresh: Bools,
    blocks_each: int,
    blocks_left: int,
) -> list[PlannedMatch]:
    """At most `blocks_left` blocks, each with a `fresh` agent. None at all means that it is done.

    `runs` has the agents that can play, in order of step. Others' results still count.
    """
    present = np.isin(np.arange(totals.agents), [0, *(agent for run in runs for agent in run)])
    allowed = np.triu(np.outer(present, present) & (fresh[:, None] | fresh), 1)
    first = [pair for pair in _introductions(runs) if allowed[pair] and not totals.played[pair]]
    if first and blocks_left > 0:
        blocks = max(min(round(blocks_each * INTRODUCTIONS), blocks_left // len(first)), 1)
        return [PlannedMatch(*pair, blocks) for pair in first[:blocks_left]]
    allowed &= ~totals.exact
    pick = max(round(blocks_each * PICK), 1)
    if blocks_left < pick or not allowed.any():
        return []
    picks = min(max(round(int(fresh.sum()) * blocks_each * ROUND / pick), 1), blocks_left // pick)
    chosen = Counter(_suspects(totals, runs, allowed)[: (picks + 2) // 4])
    chosen.update(_most_informative(totals, present, allowed, picks - chosen.total(), pick))
    return [PlannedMatch(*pair, count * pick) for pair, count in chosen.items()]


def _introductions(runs: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """Nearest first, so that even the smallest budget joins all to the anchor."""
    pairs: dict[tuple[int, int], None] = {}
    lag = 1
    while lag <= max(map(len, runs), default=0):
        for chain in ([0, *run] for run in runs):
            met = zip(chain, chain[lag:], strict=False)
            pairs |= dict.fromkeys((min(pair), max(pair)) for pair in met)
        lag *= 3
    return list(pairs)


def _suspects(
    totals: PairTotals, runs: Sequence[Sequence[int]], allowed: Bools
) -> list[tuple[int, int]]:
    errors = -totals.advantage() / np.sqrt(np.maximum(totals.advantage_variance(), 1e-18))
    found = [
        (errors[later, earlier], (min(later, earlier), max(later, earlier)))
        for run in runs
        for place, later in enumerate(run)
        for earlier in run[:place]
        if SUSPECT_ERRORS < errors[later, earlier] < SURE_ERRORS
    ]
    return [pair for _, pair in sorted(found, reverse=True) if allowed[pair]]


def _most_informative(
    totals: PairTotals, present: Bools, allowed: Bools, picks: int, blocks: int
) -> list[tuple[int, int]]:
    logits = fit_elo(totals).rating / ELO_PER_LOGIT
    chances = expit(logits[:, None] - logits)
    information = chances * chances.T
    covariance = np.zeros_like(information)
    known = laplacian(totals.blocks * information)[1:, 1:]
    covariance[1:, 1:] = np.linalg.inv(known + 1e-6 * np.eye(len(known)))
    loss = np.diag(present * 1.0) + SHARED_ERROR * np.outer(present, present) / present.sum()
    squared = covariance @ loss @ covariance
    chosen: list[tuple[int, int]] = []
    allowed, weights = allowed.copy(), blocks * information
    worth = np.where(totals.played, 1.0, NEW_PAIR)
    for _ in range(picks):
        if sum(first == 0 for first, _ in chosen) >= MOST_FOR_ANCHOR * picks and allowed[1:].any():
            allowed[0] = False
        shrink = weights / (1 + weights * gap_variances(covariance))
        gains = np.where(allowed, worth * shrink * gap_variances(squared), -1.0)
        first, second = divmod(int(gains.argmax()), totals.agents)
        chosen.append((first, second))
        worth[first, second] = 1.0
        # Sherman and Morrison's update, of the covariance and of its square.
        moved = (covariance[first] - covariance[second]) * np.sqrt(shrink[first, second])
        cross = np.outer(covariance @ (loss @ moved), moved)
        squared += (moved @ loss @ moved) * np.outer(moved, moved) - cross - cross.T
        covariance -= np.outer(moved, moved)
    return chosen
