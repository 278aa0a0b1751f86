"""Ratings against a fixed anchor, and where a later checkpoint is worse than an earlier one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from arena.ratings.elo import fit_elo, recentred
from arena.ratings.pairs import Bools, Floats, PairTotals

FALSE_ALARMS = 0.05
"""The chance of any regression being reported for a run that has none."""


class Anchored(NamedTuple):
    """Everyone's lead over agent 0, in Elo."""

    lead: Floats
    covariance: Floats
    rated: Bools
    """Games connect it to the anchor."""
    placed: Bools
    """No finite lead fits its results, so the figure rests on one imaginary draw."""


def against_anchor(totals: PairTotals) -> Anchored:
    fit, anchor = fit_elo(totals), np.arange(totals.agents) == 0
    return Anchored(
        fit.rating - fit.rating[0],
        recentred(fit.covariance, anchor),
        (fit.pool == fit.pool[0]) & (fit.pool >= 0),
        fit.component != fit.component[0],
    )


def clear_falls(
    gaps: Floats, variances: Floats, order: Sequence[int], *, tests: int
) -> dict[int, int]:
    """By place in `order`: the earlier place that it lies furthest below, beyond chance.

    `gaps` is the row's lead over the column. Bonferroni's correction covers every pair, played or
    not, for each of `tests` such tables, which also leaves room for pairs that were chosen
    because they looked bad.
    """
    grid = np.ix_(order, order)
    threshold = ndtri(1 - FALSE_ALARMS / max(tests * len(order) * (len(order) - 1) / 2, 1))
    clear = np.tril(gaps[grid] < -threshold * np.sqrt(variances[grid]) - 1e-9, -1)
    worst = np.where(clear, gaps[grid], 0.0).argmin(axis=1) if len(order) else []
    return {later: int(worst[later]) for later in np.flatnonzero(clear.any(axis=1)).tolist()}
