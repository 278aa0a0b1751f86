"""Elo ratings: the maximum-likelihood fit of Bradley and Terry (1952), with robust intervals.

The maximum is finite only among agents that have all taken points off each other, directly or
through others (Ford 1957): a strongly connected component. The largest one of each pool, its
core, is fitted with no penalty. The rest of the pool is then placed against the fixed core.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from arena.ratings.pairs import Z95, Bools, Floats, Ints, PairTotals

ELO_PER_LOGIT = 400 / math.log(10)

# The penalty: each component outside the core gets this many drawn blocks, shared among the
# opponents it has met. For one pair this is Firth's (1993) correction.
VIRTUAL_DRAWS = 1.0

# The squared residual of one decisive block among draws. No rating is credited with less noise.
LEAST_RESIDUAL = 0.25

_MAX_STEPS = 500
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class EloFit:
    """Ratings in Elo points. Only agents of one pool can be compared."""

    rating: Floats
    covariance: Floats
    pool: Ints
    """Numbered from 0, largest first; -1 for an agent with no games, whose rating is 0."""
    component: Ints
    """A label for each strongly connected component."""
    placed: Bools
    """True where the rating rests on the penalty."""

    @property
    def margin(self) -> Floats:
        """Half the width of each 95% interval."""
        return Z95 * np.sqrt(np.maximum(np.diag(self.covariance), 0.0))

    def expected_scores(self) -> Floats:
        return _win_chances(self.rating / ELO_PER_LOGIT)


def elo_from_score(score: float) -> float:
    """The rating gap at which this mean score, strictly between 0 and 1, is expected."""
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def score_from_elo(gap: float) -> float:
    return float(expit(gap / ELO_PER_LOGIT))


def fit_elo(totals: PairTotals, *, centre_on: Bools | None = None) -> EloFit:
    """Rate every agent. Ratings average zero over each pool's core.

    With `centre_on`, only those agents count in the average, so that a retired agent's games
    still inform the fit while its own uncertainty widens nobody else's interval.
    """
    count = totals.agents
    rating, covariance = np.zeros(count), np.zeros((count, count))
    placed = np.zeros(count, dtype=np.bool_)
    pool = find_pools(totals.played)
    took_points = totals.score_sum > 1e-12 * totals.blocks
    component = connected_components(as_graph(took_points), connection="strong")[1]

    for number in range(pool.max(initial=-1) + 1):
        members = np.flatnonzero(pool == number)
        results, labels = totals.select(members), component[members].astype(np.int64)
        core = _largest_component(results, labels)
        logits, spread = _fit_pool(results, labels, core)
        # Where nobody has taken points off anybody both ways, no one agent deserves to be zero.
        rated = core if core.sum() > 1 else np.zeros_like(core)
        centre = rated if rated.any() else np.ones_like(core)
        if centre_on is not None and (centre & centre_on[members]).sum() > 1:
            centre = centre & centre_on[members]
        rating[members] = ELO_PER_LOGIT * (logits - logits[centre].mean())
        covariance[np.ix_(members, members)] = ELO_PER_LOGIT**2 * recentred(spread, centre)
        placed[members] = ~rated
    return EloFit(rating, covariance, pool, component.astype(np.int64), placed)


def find_pools(played: Bools) -> Ints:
    """Number the groups that games connect, largest first; -1 for an agent with no games."""
    labels = connected_components(as_graph(played), directed=False)[1]
    sizes = np.bincount(labels)
    numbers = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where(sizes[labels] > 1, numbers[labels], -1).astype(np.int64)


def as_graph(links: Bools) -> Any:
    """SciPy's own conversion of a dense table takes far longer than its search."""
    return csr_array(links)


def recentred(covariance: Floats, centre: Bools) -> Floats:
    """The covariance of ratings from which the mean over `centre` is subtracted."""
    with_mean: Floats = covariance[:, centre].mean(axis=1)
    shifted: Floats = covariance - with_mean[:, None] - with_mean + with_mean[centre].mean()
    return shifted


def gap_variances(covariance: Floats) -> Floats:
    """The variance of x[i] - x[j], for every pair."""
    own = np.diag(covariance)
    variance: Floats = np.maximum(own[:, None] + own - 2 * covariance, 0.0)
    return variance


def laplacian(weights: Floats) -> Floats:
    matrix: Floats = np.diag(weights.sum(axis=1)) - weights
    return matrix


def _win_chances(logits: Floats) -> Floats:
    return expit(logits[:, None] - logits)


def _largest_component(results: PairTotals, labels: Ints) -> Bools:
    size = np.bincount(labels)[labels]
    games = np.bincount(labels, results.blocks.sum(axis=1))[labels]
    core: Bools = labels == labels[np.lexsort((-games, -size))[0]]
    return core


def _fit_pool(results: PairTotals, labels: Ints, core: Bools) -> tuple[Floats, Floats]:
    """Logits and their covariance, both relative to the core's first agent."""
    logits, covariance = np.zeros(results.agents), np.zeros((results.agents, results.agents))
    inside = np.flatnonzero(core)
    if len(inside) > 1:
        logits[inside], covariance[np.ix_(inside, inside)] = _fit_core(results.select(inside))
    if core.all():
        return logits, covariance

    crossing = results.blocks * (labels[:, None] != labels)
    per_component = np.bincount(labels, crossing.sum(axis=1))[labels]
    share = crossing * (~core / per_component)[:, None]
    virtual = VIRTUAL_DRAWS * np.maximum(share, share.T)
    blocks, free = results.blocks + virtual, ~core
    logits = _maximise(blocks, results.score_sum + virtual / 2, logits, free)

    chances = _win_chances(logits)
    information = blocks * chances * chances.T
    # A clean sweep has no spread to measure, so there the model's own variance stands in.
    noise = np.where(crossing > 0, information * ~results.exact, _residuals(results, chances))
    bread = laplacian(information)
    inverse = linalg.inv(bread[np.ix_(free, free)])
    follows_core = np.eye(results.agents)
    follows_core[np.ix_(free, core)] = -inverse @ bread[np.ix_(free, core)]
    covariance = follows_core @ covariance @ follows_core.T
    covariance[np.ix_(free, free)] += inverse @ laplacian(noise)[np.ix_(free, free)] @ inverse
    return logits, covariance


def _fit_core(results: PairTotals) -> tuple[Floats, Floats]:
    """The plain fit, and White's (1982) sandwich covariance with blocks as the observations."""
    count = results.agents
    free = np.arange(count) > 0
    logits = _maximise(results.blocks.astype(np.float64), results.score_sum, np.zeros(count), free)
    chances = _win_chances(logits)
    information = results.blocks * chances * chances.T
    inverse = np.zeros((count, count))
    inverse[1:, 1:] = linalg.inv(laplacian(information)[1:, 1:])

    # A pair that alone links two groups is fitted perfectly, which hides its noise.
    sole_link = information * gap_variances(inverse) > 1 - 1e-6
    least = LEAST_RESIDUAL * (sole_link & ~results.exact)
    return logits, inverse @ laplacian(np.maximum(_residuals(results, chances), least)) @ inverse


def _residuals(results: PairTotals, chances: Floats) -> Floats:
    """Each pair's squared residuals, topped up for agents whose blocks all scored alike."""
    sampled = results.blocks * ~results.exact
    residuals = results.squared_deviations(chances) * (sampled > 0)
    missing = np.maximum(LEAST_RESIDUAL - residuals.sum(axis=1), 0.0)
    top_up = sampled * (missing / np.maximum(sampled.sum(axis=1), 1))[:, None]
    topped_up: Floats = residuals + np.maximum(top_up, top_up.T)
    return topped_up


def _maximise(blocks: Floats, scores: Floats, start: Floats, free: Bools) -> Floats:
    """Newton's method on the free logits.

    Steps are damped by log(1 + d) / d, where d is the largest change of any gap, which raises
    a logistic likelihood from every start (Sun and Tran-Dinh 2019).
    """
    logits, step = start.copy(), np.zeros_like(start)
    rows, columns = np.nonzero(blocks)
    met, won, lost = blocks[rows, columns], scores[rows, columns], scores[columns, rows]
    among_free, places = free[rows] & free[columns], np.cumsum(free) - 1
    for _ in range(_MAX_STEPS):
        gaps = logits[rows] - logits[columns]
        wins, losses = expit(gaps), expit(-gaps)
        # Written without `met * wins`, which loses the digits of a lopsided pair.
        gradient = np.bincount(rows, won * losses - lost * wins, len(free))
        weights = met * wins * losses
        curvature = np.diag(np.bincount(rows, weights, len(free))[free])
        curvature[places[rows[among_free]], places[columns[among_free]]] = -weights[among_free]
        factors = linalg.lu_factor(curvature.T, overwrite_a=True)
        step[free] = linalg.lu_solve(factors, gradient[free])
        change = np.abs(step[rows] - step[columns]).max()
        if change < _TOLERANCE:
            break
        logits += step * np.log1p(change) / change
    return logits
