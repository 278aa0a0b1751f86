"""Statistics of methods, with the training seed as the unit (Agarwal et al., 2021).

The estimates are rliable's. The intervals are wider than its percentile bootstrap, which covers
far less than 95% with a handful of seeds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from arena.ratings.means import TAIL
from arena.ratings.pairs import Z95, Floats, Ints, PairTotals
from arena.ratings.sequential import Decision

RESAMPLES = 2000
_MOST_SEEDS_EXACT = 25

Interval = tuple[float, float]


class Figure(NamedTuple):
    value: float
    interval: Interval | None
    """None where a single seed tells nothing of the others."""


class Profile(NamedTuple):
    """The share of a method's seeds that score above each threshold, with a pointwise band."""

    shares: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Contrast:
    """How one method stands against another."""

    decision: Decision
    iqm_gain: Figure
    mean_gain: Figure
    probability: Figure
    """Of improvement: that a seed of the first outscores a seed of the second."""
    p_value: float
    too_few_seeds: bool
    """No result at all could have been significant."""
    too_few_blocks: bool
    """The seeds differ by little more than the noise of their games."""


def iqm(scores: Floats) -> Floats:
    """The interquartile mean along the last axis: a quarter is cut off each end, rounded down."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


def probability_of_improvement(first: Floats, second: Floats) -> Floats:
    """Mann and Whitney's U over the number of pairs, along the last axis. A tie counts half."""
    signs = np.sign(first[..., :, None] - second[..., None, :])
    return np.asarray(0.5 + signs.mean(axis=(-2, -1)) / 2)


def shares_above(scores: Floats, thresholds: Floats) -> Floats:
    return np.asarray((scores[..., None, :] > thresholds[:, None]).mean(axis=-1))


@dataclass(frozen=True)
class SeedScores:
    """Each agent's score, and resamples of the methods' scores.

    `groups` has the agents' indices for each method. A resample draws each method's seeds with
    replacement, and draws every result anew from the normal distribution of its blocks' mean.
    """

    scores: Floats
    groups: list[Ints]
    resampled: list[Floats]
    """For each method, resamples by seeds."""

    @classmethod
    def of_means(
        cls, means: ArrayLike, errors: ArrayLike, groups: Sequence[Sequence[int]], seed: int = 0
    ) -> Self:
        """From a score and its standard error for each agent, which the others do not affect."""
        scores, spread = np.asarray(means, np.float64), np.asarray(errors, np.float64)
        random, members = np.random.default_rng(seed), [np.array(each) for each in groups]
        drawn = [random.choice(each, (RESAMPLES, len(each))) for each in members]
        return cls(scores, members, [random.normal(scores[each], spread[each]) for each in drawn])

    @classmethod
    def of_round_robin(
        cls,
        totals: PairTotals,
        groups: Sequence[Sequence[int]],
        seed: int = 0,
        bounds: Interval = (0.0, 1.0),
    ) -> Self:
        """A seed's score is its mean against the whole field, with an even score against itself.

        Against the other method alone, one lucky seed would raise its own method and lower every
        seed of the other. Here no score depends on who belongs to which method, so a rank test
        holds. The field is resampled with the seeds; agents of no group stay in it as they are.
        """
        random, members = np.random.default_rng(seed), [np.array(each) for each in groups]
        lead, errors = totals.advantage(), np.sqrt(totals.advantage_variance())
        fields = np.tile(np.arange(totals.agents), (RESAMPLES, 1))
        for each in members:
            fields[:, each] = random.choice(each, (RESAMPLES, len(each)))
        leads = np.empty(fields.shape)
        for part in np.array_split(np.arange(RESAMPLES), 1 + lead.size // 500):
            noise = random.standard_normal((len(part), *lead.shape)) * np.triu(errors)
            tables, drawn = lead + noise - noise.transpose(0, 2, 1), fields[part]
            each_row = np.take_along_axis(tables, drawn[:, None, :], axis=2).mean(axis=2)
            leads[part] = np.take_along_axis(each_row, drawn, axis=1)
        middle, span = sum(bounds) / 2, bounds[1] - bounds[0]
        resampled = [middle + span * leads[:, each] for each in members]
        # Rounded, so that the order of a sum cannot break a tie.
        return cls(middle + span * lead.mean(axis=1).round(12), members, resampled)

    def of(self, method: int) -> Floats:
        return self.scores[self.groups[method]]

    def iqm(self, method: int) -> Figure:
        return self._student(iqm(self.of(method)), iqm(self.resampled[method]), [method])

    def mean(self, method: int) -> Figure:
        return self._student(self.of(method).mean(), self.resampled[method].mean(1), [method])

    def profile(self, method: int, thresholds: Floats) -> Profile:
        """The band spans the bootstrap's and Wilson's, since the first shuts where all agree."""
        own = self.of(method)
        shares = shares_above(own, thresholds)
        low, high = np.quantile(
            shares_above(self.resampled[method], thresholds), [TAIL, 1 - TAIL], axis=0
        )
        least, most = _wilson(shares, len(own))
        return Profile(shares, np.minimum(low, least), np.maximum(high, most))

    def contrast(
        self, first: int, second: int, *, margin: float, alpha: float = 0.05, fixed: bool = False
    ) -> Contrast:
        """`better` needs a rank test at `alpha` to pass, and the IQM gain's interval to clear 0.

        `not_better` means that the interval ends below `margin`. With `fixed`, a side of one
        agent is a baseline in its own right, and not one seed of a method.
        """
        own, other = self.of(first), self.of(second)
        own_again, other_again = self.resampled[first], self.resampled[second]
        varying = [each for each in (first, second) if not fixed or len(self.groups[each]) > 1]
        gain = self._student(iqm(own) - iqm(other), iqm(own_again) - iqm(other_again), varying)
        means_again = own_again.mean(axis=1) - other_again.mean(axis=1)
        chance = float(probability_of_improvement(own, other))
        ends = np.quantile(probability_of_improvement(own_again, other_again), [TAIL, 1 - TAIL])
        if len(varying) == 2:
            least, most = _newcombe(chance, len(own), len(other))
            p_value, least_p = (
                _rank_test(own, other),
                1 / math.comb(len(own) + len(other), len(own)),
            )
        else:
            count = len(own) * len(other)
            least, most = map(float, _wilson(np.array(chance), count))
            ahead = int((own[:, None] > other).sum())
            p_value = sum(math.comb(count, n) for n in range(ahead, count + 1)) / 2**count
            least_p = 0.5**count
        too_few = least_p > alpha + 1e-12 or gain.interval is None
        decision: Decision = "undecided"
        if gain.interval and not too_few:
            if p_value <= alpha + 1e-12 and gain.interval[0] > 0:
                decision = "better"
            elif gain.interval[1] < margin:
                decision = "not_better"
        return Contrast(
            decision,
            gain,
            self._student(own.mean() - other.mean(), means_again, varying),
            Figure(chance, (min(float(ends[0]), least), max(float(ends[1]), most))),
            p_value,
            too_few,
            # Resamples count that noise once more, so it alone would double the seeds' variance.
            bool(means_again.var() > 1.6 * (own.var() / len(own) + other.var() / len(other))),
        )

    def _student(self, estimate: Floats, resamples: Floats, methods: Sequence[int]) -> Figure:
        """The bootstrap's standard error, less its bias, with Student's t and Welch's degrees."""
        value, counts = float(estimate), np.array([len(self.groups[each]) for each in methods])
        if not methods or counts.min() < 2:
            return Figure(value, None)
        parts = np.array([self.resampled[each].mean(axis=1).var() for each in methods]) + 1e-100
        unbiased = parts * counts / (counts - 1)
        degrees = unbiased.sum() ** 2 / (unbiased**2 / (counts - 1)).sum()
        error = math.sqrt(resamples.var() * unbiased.sum() / parts.sum())
        reach = float(stdtrit(degrees, 1 - TAIL)) * error
        return Figure(value, (value - reach, value + reach))


def _rank_test(first: Floats, second: Floats) -> float:
    # Slow to import, and most commands test nothing.
    from scipy.stats import mannwhitneyu

    if max(len(first), len(second)) <= _MOST_SEEDS_EXACT:
        return float(mannwhitneyu(first, second, alternative="greater", method="exact").pvalue)
    found = float(mannwhitneyu(first, second, alternative="greater", method="asymptotic").pvalue)
    return 1.0 if math.isnan(found) else found


def _wilson(shares: Floats, count: int) -> tuple[Floats, Floats]:
    pull = Z95**2 / count
    centre = (shares + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.maximum(centre - reach, 0.0), np.minimum(centre + reach, 1.0)


def _newcombe(chance: float, first: int, second: int) -> Interval:
    """The score interval for U / mn with Hanley and McNeil's variance (Newcombe, 2006)."""
    grid = np.append(np.linspace(0, 1, 1001), chance)
    more = ((first + second) / 2 - 1) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
    variance = grid * (1 - grid) * (1 + more) / (first * second)
    inside = grid[(grid - chance) ** 2 <= Z95**2 * variance]
    return float(inside.min()), float(inside.max())
