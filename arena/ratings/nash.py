"""Maximum-entropy Nash averaging (Balduzzi et al. 2018, "Re-evaluating evaluation").

An agent's Nash average is its payoff against the hardest mixture of the pool, so entering many
copies of a weak or a favourable opponent changes nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import linalg
from scipy.optimize import linprog
from scipy.special import ndtri

from arena.ratings.means import TAIL
from arena.ratings.pairs import Z95, Bools, Floats

# For payoffs scaled to at most 1: anything smaller is rounding.
_NEGLIGIBLE = 1e-9
_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_FIRST_CANDIDATES = 16
_MOST_PATH_STEPS = 50
# Fixed, so that the same results always give the same intervals.
_SEED = 0
_PERCENTILES = (TAIL, 1 - TAIL)

CancelCheck = Callable[[], None]
"""Called before each resample. It may raise to stop the work."""


@dataclass(frozen=True)
class NashAverages:
    weights: Floats
    averages: Floats


@dataclass(frozen=True)
class TaskAverages:
    agent_weights: Floats
    task_weights: Floats
    skill: Floats
    difficulty: Floats


def nash_averages(payoffs: Floats) -> NashAverages:
    """Agent against agent. Only the antisymmetric part of `payoffs` is used."""
    game = (payoffs - payoffs.T) / 2
    scale = np.abs(game).max(initial=0.0) or 1.0
    weights = _max_entropy_equilibrium(game / scale)
    averages = game @ weights
    return NashAverages(weights, np.where(averages > -_NEGLIGIBLE * scale, 0.0, averages))


def task_averages(scores: Floats, *, rescale: bool = True) -> TaskAverages:
    """Agents (rows) against tasks (columns); `rescale` first maps each task to 0..1.

    The game is made symmetric as by Gale, Kuhn and Tucker (1950). Its equilibria are the pairs
    of optimal mixtures in fixed proportions, so one solve maximises the entropy of both.
    """
    if rescale:
        scores = rescale_tasks(scores)
    agents, tasks = scores.shape
    game = np.zeros((agents + tasks + 1, agents + tasks + 1))
    game[:agents, agents:-1] = 1 + (scores - scores.min()) / (np.ptp(scores) or 1.0)
    game[:agents, -1], game[agents:-1, -1] = -1, 1
    weights = nash_averages(game - game.T).weights
    agent_weights = weights[:agents] / weights[:agents].sum()
    task_weights = weights[agents:-1] / weights[agents:-1].sum()
    return TaskAverages(agent_weights, task_weights, scores @ task_weights, -agent_weights @ scores)


def rescale_tasks(scores: Floats) -> Floats:
    """Map each column to 0..1; a task on which all tie becomes all 0."""
    spread = np.ptp(scores, axis=0)
    rescaled: Floats = (scores - scores.min(axis=0)) / np.where(spread > 0, spread, 1.0)
    return rescaled


def separating_tasks(scores: Floats) -> Bools:
    """The tasks on which some agents differ; all of them, if there is none.

    A task on which all tie says nothing, yet can be the hardest and take all the weight.
    """
    differ: Bools = np.ptp(scores, axis=0) > 0
    return differ if differ.any() else ~differ


def beyond_noise(scores: Floats, lows: Floats, highs: Floats) -> Bools:
    """The tasks (columns) on which the 95% intervals of some two agents lie apart.

    Among many equal agents some always would, so the intervals are first widened until that has
    a chance of 5% over all pairs together (Bonferroni).
    """
    pairs = max(math.comb(len(scores), 2), 1)
    widening = max(ndtri(1 - TAIL / pairs) / (math.sqrt(2) * Z95), 1.0)
    highest_low = (scores - widening * (scores - lows)).max(axis=0)
    lowest_high = (scores + widening * (highs - scores)).min(axis=0)
    apart: Bools = highest_low > lowest_high + _NEGLIGIBLE
    return apart


def skill_intervals(
    scores: Floats,
    errors: Floats,
    *,
    rescale: bool,
    resamples: int,
    check: CancelCheck | None = None,
) -> Floats:
    """95% percentile intervals of `task_averages(...).skill`, as a (low, high) row for each agent.

    `errors` are the standard errors of `scores`. An interval always holds its estimate.
    """
    skill = task_averages(scores, rescale=rescale).skill
    shape = (resamples if errors.any() else 1, *scores.shape)
    draws = []
    for noise in np.random.default_rng(_SEED).standard_normal(shape):
        if check:
            check()
        draws.append(task_averages(scores + errors * noise, rescale=rescale).skill)
    low, high = np.quantile(draws, _PERCENTILES, axis=0)
    return np.stack([np.minimum(low, skill), np.maximum(high, skill)], axis=1)


def bootstrap_intervals(
    advantage: Floats,
    variance: Floats,
    played: Bools,
    *,
    resamples: int,
    check: CancelCheck | None = None,
) -> Floats:
    """95% percentile intervals of the Nash averages, as one (low, high) row for each agent.

    `advantage` is mean score minus 0.5. Each resample draws every cell from its sampling
    distribution and solves the game again. An unplayed cell is unknown, not zero: it is drawn
    with the spread of the played ones.
    """
    rng = np.random.default_rng(_SEED)
    unknown = (advantage**2 + variance)[played].mean() if played.any() else 0.25
    deviation = np.sqrt(np.where(played, variance, unknown))
    # Noise in every cell leaves one equilibrium, and then there is no entropy to maximise.
    unique = bool((deviation + np.eye(len(advantage)) > 0).all())
    draws = np.empty((resamples, len(advantage)))
    for draw in draws:
        if check:
            check()
        noisy = advantage + deviation * rng.standard_normal(advantage.shape)
        upper = np.triu(np.clip(noisy, -0.5, 0.5), 1)
        game = upper - upper.T
        draw[:] = (
            game @ _equilibrium(game, _follow_central_path)
            if unique
            else nash_averages(game).averages
        )
    return np.minimum(np.quantile(draws, _PERCENTILES, axis=0).T, 0.0)


def _max_entropy_equilibrium(game: Floats) -> Floats:
    weights = _equilibrium(game, _solve)
    if np.min(weights - game @ weights) < 100 * _NEGLIGIBLE:
        weights = _equilibrium(game, partial(_solve, widest=True))
    support = weights > np.maximum(-game @ weights, 0.0)

    # Every equilibrium lies in this support and leaves those agents indifferent.
    equalities = np.vstack([game[np.ix_(support, support)], np.ones(support.sum())])
    directions = linalg.null_space(equalities, rcond=_NEGLIGIBLE)
    mixture = weights[support]
    if directions.size:
        mixture = _raise_entropy(mixture, directions, game[np.ix_(~support, support)])
    weights = np.zeros(len(game))
    weights[support] = mixture / mixture.sum()
    return weights


def _equilibrium(game: Floats, solve: Callable[[Floats], Floats]) -> Floats:
    """An equilibrium, found among a growing set of candidates: real pools need only a few."""
    count = len(game)
    # An agent that beats every other is the only equilibrium, and most pools have one.
    if (beats_all := (game + np.eye(count) > 100 * _NEGLIGIBLE).all(axis=1)).any():
        return np.asarray(beats_all, dtype=np.float64)
    candidates = np.argsort(-game.sum(axis=1), kind="stable")[:_FIRST_CANDIDATES]
    while True:
        if 3 * len(candidates) > count:
            return solve(game)
        weights = np.zeros(count)
        weights[candidates] = solve(game[np.ix_(candidates, candidates)])
        gains = game @ weights
        gains[candidates] = -np.inf
        best = np.argsort(-gains, kind="stable")[: len(candidates)]
        threats = best[gains[best] > -100 * _NEGLIGIBLE]
        if not len(threats):
            return weights
        candidates = np.concatenate([candidates, threats])


def _follow_central_path(game: Floats) -> Floats:
    """An equilibrium to within rounding, by Mehrotra's (1992) predictor and corrector.

    The game is its own dual, so a step is one dense factorisation. HiGHS, which is made for sparse
    programs, takes over ten times as long for a large one.
    """
    count, scaled = len(game), game / (np.abs(game).max() or 1.0)
    weights = np.full(count, 1 / count)
    bound = (scaled @ weights).max() + 0.1
    slack = bound - scaled @ weights
    for _ in range(_MOST_PATH_STEPS):
        if bound < _NEGLIGIBLE:
            return weights
        factors = linalg.lu_factor(np.diag(slack / weights) - scaled, check_finite=False)
        per_bound, aim = linalg.lu_solve(factors, np.ones(count)), -weights * slack
        for _ in ("predictor", "corrector"):
            free = linalg.lu_solve(factors, aim / weights)
            to_bound = free.sum() / per_bound.sum()
            to_weights = free - to_bound * per_bound
            to_slack = to_bound - scaled @ to_weights
            reach = 1 / max(np.max(-to_weights / weights), np.max(-to_slack / slack), 1.0)
            aim = aim + (1 - reach) ** 3 * bound / count - to_weights * to_slack
        step = 0.99 * reach
        weights, slack = weights + step * to_weights, slack + step * to_slack
        bound += step * to_bound
    return _solve(game)


def _solve(game: Floats, *, widest: bool = False) -> Floats:
    """Find p with game @ p <= 0 by linear programming.

    With `widest`, every agent either has weight or strictly loses to p. Tucker (1956) showed
    that such a p exists; its support then holds the support of every equilibrium.
    """
    count = len(game)
    ones = np.ones((count, 1))
    # The last variable is maximised: the least weight-or-loss, or else minus the best gain.
    if widest:
        limits = np.block([[game, 0 * ones], [game - np.eye(count), ones]])
    else:
        limits = np.hstack([game, ones])
    last = np.append(np.zeros(count), 1.0)
    # The simplex method is the quicker, but can stall for minutes where most pairs have not met.
    methods = ["highs-ds", "highs-ipm"][:: -1 if np.count_nonzero(game) < game.size / 4 else 1]
    # Nearly equal agents can defeat the tight tolerances; the solver's own then have to do.
    for tolerances, method in product((_TIGHT, {}), methods):
        answer = linprog(  # type: ignore[call-overload]
            -last,
            A_ub=limits,
            b_ub=np.zeros(len(limits)),
            A_eq=(1 - last)[None],
            b_eq=[1.0],
            bounds=[(0, None)] * count + [(None, None)],
            method=method,
            options={"presolve": False, "maxiter": 1000 + 20 * count, **tolerances},
        )
        if answer.success:
            weights: Floats = np.maximum(answer.x[:count], 0.0)
            return weights / float(weights.sum())
    raise ArithmeticError(f"No equilibrium was found: {answer.message}")


def _raise_entropy(mixture: Floats, directions: Floats, outsiders: Floats) -> Floats:
    """Move along `directions` to the most even mixture that no outsider beats.

    A log-barrier method (Boyd and Vandenberghe 2004, 11.3), with the barrier on the weights too,
    since the entropy alone holds them off zero too weakly for Newton's method.
    """
    limits = np.vstack([np.eye(len(mixture)), -outsiders])
    limits = limits[limits @ mixture > 0]
    slopes = limits @ directions
    for barrier in 10.0 ** -np.arange(1, 14):
        for _ in range(50):
            slack = limits @ mixture
            gradient = directions.T @ np.log(mixture) - barrier * (1 / slack) @ slopes
            # The Hessian is root.T @ root; factoring the root keeps twice the digits.
            root = np.vstack(
                [directions / np.sqrt(mixture)[:, None], barrier**0.5 * slopes / slack[:, None]]
            )
            step = -linalg.cho_solve((np.linalg.qr(root, mode="r"), False), gradient)
            decrement = -gradient @ step
            shrink = np.max(-(slopes @ step) / slack)
            moved = mixture + directions @ step * min(1.0, 0.9 / max(shrink, 0.9))
            if (limits @ moved <= 0).any():  # Only rounding is left.
                return mixture
            mixture = moved
            if decrement < barrier / 100:
                break
    return mixture
