"""A curve of 30 checkpoints against their full round robin with the anchor, in simulation.

Games are drawn from known Elo ratings. Precision is the root mean square error of the ratings:
as the curve's line draws them, against the anchor; and of its shape, without their mean error.
The round robin is rated as a tournament rates it. What smoothing would make of it is given too.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import expit

from arena.games.arrays import Array
from arena.matchmaking.curve import EPISODES, next_round
from arena.matchmaking.ladder import PlannedMatch
from arena.ratings.curves import against_anchor, clear_falls
from arena.ratings.elo import ELO_PER_LOGIT, gap_variances
from arena.ratings.pairs import Z95, Floats, PairRecord, PairTotals
from arena.ratings.smoothing import smoothed
from benchmarks.common import report, use_one_thread

CHECKPOINTS, TRIALS, PAIRING_BLOCKS = 30, 400, 500
"""A run's errors are mostly one shared error, so 100 trials would leave theirs 7% uncertain."""
PROGRESS = np.arange(1, CHECKPOINTS + 1) / CHECKPOINTS
RUNS = {
    "Rises steadily to 300 Elo": 300 * PROGRESS,
    "Rises steadily to 1000": 1000 * PROGRESS,
    "Rises steadily to 3000": 3000 * PROGRESS,
    "Levels off at 1000": 1000 * (1 - np.exp(-8 * PROGRESS)),
    "Levels off at 2000": 2000 * (1 - np.exp(-8 * PROGRESS)),
    "Rises from 600 to 1000": 600 + 400 * PROGRESS,
}
PLACES, FALL = np.arange(CHECKPOINTS), 20
ROUGH_RUNS: dict[str, Callable[[np.random.Generator], Array]] = {
    "one checkpoint collapses by 300": lambda _: -300.0 * (PLACES == FALL),
    "one dips by 50": lambda _: -50.0 * (PLACES == FALL),
    "one dips by 15": lambda _: -15.0 * (PLACES == FALL),
    "falls by 400 for good": lambda _: -400.0 * (PLACES >= FALL),
    "each off by about 5": lambda random: random.normal(0, 5, CHECKPOINTS),
    "each off by about 40": lambda random: random.normal(0, 40, CHECKPOINTS),
    "wanders by about 20 a step": lambda random: random.normal(0, 20, CHECKPOINTS).cumsum(),
}


def play(random: np.random.Generator, ratings: Floats, match: PlannedMatch) -> PairRecord:
    first, second, blocks = match
    scores = (
        random.binomial(2, expit((ratings[first] - ratings[second]) / ELO_PER_LOGIT), blocks) / 2
    )
    return PairRecord(first, second, blocks, 2 * blocks, scores.sum(), float(scores @ scores))


def round_robin(random: np.random.Generator, ratings: Floats) -> PairTotals:
    pairs = combinations(range(len(ratings)), 2)
    records = [play(random, ratings, PlannedMatch(*pair, PAIRING_BLOCKS)) for pair in pairs]
    return PairTotals.from_records(len(ratings), records)


def as_planned(random: np.random.Generator, ratings: Floats) -> PairTotals:
    records, count = list[PairRecord](), len(ratings)
    while planned := next_round(
        totals := PairTotals.from_records(count, records),
        [range(1, count)],
        fresh=np.arange(count) > 0,
        blocks_each=EPISODES // 2,
        blocks_left=(count - 1) * EPISODES // 2 - sum(each.blocks for each in records),
    ):
        records += [play(random, ratings, match) for match in planned]
    return totals


def errors_of(totals: PairTotals, ratings: Floats, *, smooth: bool) -> Floats:
    """Each checkpoint's error, and the reach of its band, which is never smoothed."""
    fit, steps = against_anchor(totals), {n: n for n in range(1, totals.agents)}
    leads = smoothed(fit.lead, fit.covariance, [steps] if smooth else [])
    return np.array([leads - ratings, Z95 * np.sqrt(fit.covariance.diagonal().clip(0))])[:, 1:]


def measure(
    trials: list[PairTotals], ratings: Floats, *, smooth: bool
) -> tuple[float, float, float]:
    """The error against the anchor, that of the shape, and how often the band covers."""
    errors, reaches = np.stack([errors_of(each, ratings, smooth=smooth) for each in trials], 1)
    shape = errors - errors.mean(axis=1, keepdims=True)
    return rms(errors), rms(shape), float((abs(errors) <= reaches).mean())


def rms(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors).mean()))


def measure_rough_runs(random: np.random.Generator) -> None:
    """Smoothing must not cost these precision, and the band must hold at a fall too."""
    for name, departure in ROUGH_RUNS.items():
        trials = []
        for _ in range(TRIALS):
            ratings = np.append(0.0, 1000 * PROGRESS + departure(random))
            totals = as_planned(random, ratings)
            trials.append([errors_of(totals, ratings, smooth=each) for each in (True, False)])
        (errors, reaches), (plain, _) = np.moveaxis(np.array(trials), 0, 2)
        covered = abs(plain) <= reaches
        report(
            f"Rises to 1000, {name}",
            f"error {rms(errors):.1f} Elo, unsmoothed {rms(plain):.1f}; the band covers "
            f"{covered.mean():.0%}; at checkpoint {FALL + 1} the line is "
            f"{errors[:, FALL].mean():+.1f} off on average, and the band covers "
            f"{covered[:, FALL].mean():.0%}",
            "the band covers at least 93%",
            met=bool(covered.mean() >= 0.93),
        )


def falls(totals: PairTotals) -> set[int]:
    fit, order = against_anchor(totals), range(1, totals.agents)
    tables = [
        (totals.advantage(), totals.advantage_variance()),
        (fit.lead[:, None] - fit.lead, gap_variances(fit.covariance)),
    ]
    return {later for table in tables for later in clear_falls(*table, order, tests=2)}


def main() -> None:
    use_one_thread()
    random = np.random.default_rng(0)
    for name, run in RUNS.items():
        ratings = np.append(0.0, run)
        curves, full = (
            [way(random, ratings) for _ in range(TRIALS)] for way in (as_planned, round_robin)
        )
        error, shape, _ = measure(curves, ratings, smooth=True)
        its_error, its_shape, _ = measure(full, ratings, smooth=False)
        plain, best = measure(curves, ratings, smooth=False), measure(full, ratings, smooth=True)
        share = curves[0].blocks.sum() / full[0].blocks.sum()
        pairs = np.mean([totals.played.sum() / 2 for totals in curves])
        report(
            f"{name}, with {share:.0%} of the games in {pairs:.0f} of 465 pairings",
            f"error {error:.1f} Elo against {its_error:.1f}; of the shape, {shape:.1f} against "
            f"{its_shape:.1f}; the band covers {plain[2]:.0%}; the curve unsmoothed has "
            f"{plain[0]:.1f}, and the round robin smoothed {best[0]:.1f}",
            "no more error against the anchor, with at most 20%",
            met=bool(error <= its_error and share <= 0.2),
        )
    level = np.append(0.0, np.full(CHECKPOINTS, 200.0))
    false = np.mean([bool(falls(as_planned(random, level))) for _ in range(TRIALS)])
    report("Level runs with a regression", f"{false:.1%}", "at most 5%", met=bool(false <= 0.05))
    level[21] -= 50
    found = np.mean([20 in falls(as_planned(random, level)) for _ in range(TRIALS)])
    print(f"A dip of 50 Elo is found: {found:.0%}")
    measure_rough_runs(random)


if __name__ == "__main__":
    main()
