"""Ratings and an equilibrium for a table of one side's agents against the other's."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from arena.ratings.nash import task_averages
from arena.ratings.pairs import Bools, Floats

_FIRST_CANDIDATES = 8
_TOLERANCE = 1e-6


class RowFit(NamedTuple):
    values: Floats
    """NaN for a row that no results link to the most of the table."""
    variances: Floats


def fit_rows(means: Floats, variances: Floats) -> RowFit:
    """Each row's mean over all columns, from one least-squares fit of row and column effects.

    Cells that were not played are NaN. With none, these are the rows' plain means. Otherwise the
    variances also allow for what the fit misses, as the played cells show it.
    """
    values, spread = np.full((2, len(means)), np.nan)
    rows, columns = _largest_pool(~np.isnan(means))
    if not columns.any():
        return RowFit(values, spread)
    table, height, width = means[np.ix_(rows, columns)], int(rows.sum()), int(columns.sum())
    down, across = np.nonzero(~np.isnan(table))
    design = np.hstack([np.eye(height)[down], np.eye(width)[across]])
    solver, seen = np.linalg.pinv(design.T @ design, hermitian=True) @ design.T, table[down, across]
    weights = solver[:height] + solver[height:].mean(axis=0)
    noise = variances[np.ix_(rows, columns)][down, across]
    if (freedom := len(seen) - (height + width - 1)) > 0:
        misfit = np.square(seen - design @ (solver @ seen)).sum() / freedom - noise.mean()
    else:
        misfit = seen.var()
    guessed = np.square(weights).sum(axis=1) - 1 / width
    values[rows] = weights @ seen
    spread[rows] = np.square(weights) @ noise + max(misfit, 0.0) * np.maximum(guessed, 0.0)
    return RowFit(values, spread)


def _largest_pool(played: Bools) -> tuple[Bools, Bools]:
    height, width = played.shape
    if not played.any():
        return np.zeros(height, np.bool_), np.zeros(width, np.bool_)
    links = np.zeros((height + width,) * 2, np.bool_)
    links[:height, height:] = played
    labels = connected_components(links, directed=False)[1]
    inside = labels == np.bincount(labels).argmax()
    return inside[:height], inside[height:]


def equilibrium(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """A Nash equilibrium's mixtures of rows and of columns, given the payoffs of each side.

    Where one side's gain is the other's loss, it is the one of maximum entropy. Otherwise it is
    the one with the highest total, among each side's best few and every reply that gains on them.
    """
    first, second = ((each - each.min()) / (np.ptp(each) or 1.0) for each in (first, second))
    if np.ptp(first + second) < _TOLERANCE:
        solved = task_averages(first, rescale=False)
        return solved.agent_weights, solved.task_weights
    rows = np.argsort(-first.max(axis=1), kind="stable")[:_FIRST_CANDIDATES].tolist()
    columns = np.argsort(-second.max(axis=0), kind="stable")[:_FIRST_CANDIDATES].tolist()
    while True:
        down, across, grid = np.zeros(len(first)), np.zeros(len(first.T)), np.ix_(rows, columns)
        down[rows], across[columns] = _best_equilibrium(first[grid], second[grid])
        before = len(rows) + len(columns)
        for chosen, payoffs in ((rows, first @ across), (columns, down @ second)):
            if payoffs.max() > payoffs[chosen].max() + _TOLERANCE:
                chosen.append(int(payoffs.argmax()))
        if len(rows) + len(columns) == before:
            return down, across


def _best_equilibrium(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For payoffs in 0..1, as a mixed-integer program (Sandholm, Gilpin and Conitzer, 2005).

    Its variables are the weights, whether each agent is in use, and the two sides' values. An
    agent in use has no regret, and any other has no weight.
    """
    height, width = first.shape
    size = height + width
    sides = np.eye(2)[[0] * height + [1] * width]
    payoffs = np.block([[np.zeros((height, height)), first], [second.T, np.zeros((width, width))]])
    one, none = np.eye(size), np.zeros((size, size))
    constraints = [
        LinearConstraint(np.hstack([sides.T, np.zeros((2, size + 2))]), 1, 1),
        LinearConstraint(np.hstack([-payoffs, none, sides]), 0, np.inf),
        LinearConstraint(np.hstack([-payoffs, one, sides]), -np.inf, 1),
        LinearConstraint(np.hstack([one, -one, 0 * sides]), -np.inf, 0),
    ]
    found = milp(
        np.r_[np.zeros(2 * size), -1, -1],
        constraints=constraints,
        integrality=np.r_[np.zeros(size, int), np.ones(size, int), 0, 0],
        bounds=Bounds(0, 1),
    ).x
    assert found is not None  # Every finite game has an equilibrium.
    weights = np.where(found[:size] > _TOLERANCE, found[:size], 0.0)
    return weights[:height] / weights[:height].sum(), weights[height:] / weights[height:].sum()
