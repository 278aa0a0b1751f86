"""How often a comparison of methods says "better", and how its intervals cover, in simulation.

Seeds differ by 100 Elo (a standard deviation), and every pair of them plays 500 blocks.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import expit

from arena.ratings.elo import ELO_PER_LOGIT
from arena.ratings.pairs import Floats, PairTotals
from arena.ratings.seeds import SeedScores, iqm
from benchmarks.common import report, use_one_thread

TRIALS, BLOCKS, SPREAD = 1000, 500, 100.0

Draw = Callable[[np.random.Generator, int], Floats]


def normal(random: np.random.Generator, count: int) -> Floats:
    return random.normal(0, SPREAD, count)


def collapsing(random: np.random.Generator, count: int) -> Floats:
    """One seed in five fails to learn."""
    return random.normal(0, SPREAD / 3, count) - 4 * SPREAD * (random.random(count) < 0.2)


def round_robin(random: np.random.Generator, ratings: Floats) -> PairTotals:
    first, second = np.array(list(combinations(range(len(ratings)), 2))).T
    wins = random.binomial(BLOCKS, expit((ratings[first] - ratings[second]) / ELO_PER_LOGIT))
    counts = np.array([wins, BLOCKS - wins, 0 * wins], np.float64)
    return PairTotals.from_counts(len(ratings), first, second, *counts)


def share_better(draw: Draw, seeds: int, gap: float, trials: int = TRIALS) -> tuple[float, float]:
    """By Arena's rule, and by a percentile interval of the same resamples."""
    random, said = np.random.default_rng(0), []
    for trial in range(trials):
        ratings = np.concatenate([draw(random, seeds) + gap, draw(random, seeds)])
        groups = [range(seeds), range(seeds, 2 * seeds)]
        scores = SeedScores.of_round_robin(round_robin(random, ratings), groups, trial)
        gains = iqm(scores.resampled[0]) - iqm(scores.resampled[1])
        better = scores.contrast(0, 1, margin=0.0).decision == "better"
        said.append((better, float(np.quantile(gains, 0.025)) > 0))
    ours, percentile = np.mean(said, axis=0).tolist()
    return ours, percentile


def coverage(seeds: int) -> tuple[float, float]:
    """Of a method's IQM: Arena's interval, and the percentile interval."""
    random, covered = np.random.default_rng(0), []
    for trial in range(TRIALS):
        scores = SeedScores.of_means(normal(random, seeds), np.zeros(seeds), [range(seeds)], trial)
        percentile = np.quantile(iqm(scores.resampled[0]), [0.025, 0.975])
        covered.append([low < 0 < high for low, high in (scores.iqm(0)[1] or (0, 0), percentile)])
    ours, plain = np.mean(covered, axis=0).tolist()
    return ours, plain


def main() -> None:
    use_one_thread()
    for seeds in (3, 5, 10):
        ours, plain = coverage(seeds)
        print(f"IQM covered, {seeds} seeds: {ours:.1%} (percentile interval {plain:.1%})")
    cases = [(draw, 5, 0) for draw in (normal, collapsing)] + [(normal, 3, 0)]
    cases += [(normal, seeds, gap) for seeds in (5, 10) for gap in (100, 200, 300)]
    for draw, seeds, gap in cases:
        ours, plain = share_better(draw, seeds, gap)
        name = f'"Better", {seeds} {draw.__name__} seeds, {gap} Elo apart'
        figure = f"{ours:.1%} (percentile interval {plain:.1%})"
        if gap:
            print(f"{name}: {figure}", flush=True)
        else:
            report(name, figure, "at most 7%", met=ours <= 0.07)


if __name__ == "__main__":
    main()
