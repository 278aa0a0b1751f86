"""Elo with intervals for a million games among 200 agents, beside evalica's bootstrap.

Needs the `benchmarks` extra. Both start from the same three lists: two of names, one of results.
"""

import time
from importlib import import_module

import numpy as np
from scipy.special import expit

from arena.ratings.elo import ELO_PER_LOGIT, EloFit, fit_elo
from arena.ratings.pairs import PairTotals
from benchmarks.common import report

AGENTS, GAMES, RESAMPLES = 200, 1_000_000, 10


def rate(first: list[str], second: list[str], scores: list[float]) -> tuple[list[str], EloFit]:
    names = sorted({*first, *second})
    number = {name: index for index, name in enumerate(names)}
    rows, columns = (np.fromiter(map(number.__getitem__, side), int) for side in (first, second))
    wins, losses, draws = np.equal.outer([1, 0, 0.5], scores) * 1.0
    return names, fit_elo(PairTotals.from_counts(len(names), rows, columns, wins, losses, draws))


def main() -> None:
    evalica = import_module("evalica")
    rng = np.random.default_rng(0)
    strengths = rng.normal(0, 200, AGENTS) / ELO_PER_LOGIT
    rows = rng.integers(AGENTS, size=GAMES)
    columns = (rows + rng.integers(1, AGENTS, size=GAMES)) % AGENTS
    scores = (rng.binomial(2, expit(strengths[rows] - strengths[columns])) / 2).tolist()
    labels = [f"agent {number}" for number in range(AGENTS)]
    first, second = [labels[i] for i in rows], [labels[i] for i in columns]
    label = {1.0: evalica.Winner.X, 0.5: evalica.Winner.Draw, 0.0: evalica.Winner.Y}
    winners = [label[score] for score in scores]

    start = time.perf_counter()
    names, fit = rate(first, second, scores)
    ours = time.perf_counter() - start
    start = time.perf_counter()
    peer = evalica.bootstrap(
        evalica.bradley_terry,
        first,
        second,
        winners,
        n_resamples=RESAMPLES,
        bootstrap_method="percentile",
        random_state=0,
    )
    theirs = time.perf_counter() - start

    ratings = ELO_PER_LOGIT * np.log(peer.result.scores[names].to_numpy())
    print(f"Arena:   {ours:.2f} s")
    print(f"evalica: {theirs:.2f} s with {RESAMPLES} bootstrap samples")
    report("Ratio", f"{theirs / ours:.0f} times", "10 times", met=theirs >= 10 * ours)
    difference = np.abs(ratings - ratings.mean() - fit.rating).max()
    print(f"The ratings differ by at most {difference:.3f}")


if __name__ == "__main__":
    main()
