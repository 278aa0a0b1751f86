import numpy as np
import pytest

from arena.ratings.pairs import PairTotals
from arena.ratings.seeds import SeedScores
from arena.ratings.sequential import judge_lead
from benchmarks.methods import collapsing, normal, round_robin, share_better

# From rliable 1.2.0: aggregate_iqm, probability_of_improvement, create_performance_profile at
# 0.4, 0.55, the first score and 0.8, and get_interval_estimates for the IQM and the probability.
RLIABLE = [
    (
        [0.91, 0.22, 0.66, 0.51, 0.53],
        [0.91, 0.2, 0.47, 0.37, 1.0],
        (0.5666666666666668, 0.5833333333333334, 0.54),
        [0.8, 0.4, 0.0, 0.2],
        [(0.317, 0.827), (0.14, 0.961)],
    ),
    (
        [0.63, 0.55, 0.56, 0.5, 0.44, 0.54, 0.67],
        [0.63, 0.64, 0.47, 0.5, 0.73, 0.58, 0.42, 0.47, 0.58, 0.79],
        (0.556, 0.5666666666666667, 0.44285714285714284),
        [1.0, 3 / 7, 1 / 7, 0.0],
        [(0.496, 0.616), (0.171, 0.729)],
    ),
    (
        np.sin(np.arange(40.0)) + 0.3,
        np.cos(np.arange(40.0) * 2),
        (0.34067332808639517, 0.027060603923647265, 0.63625),
        [0.5, 0.45, 0.5, 0.35],
        [(0.005, 0.686), (0.514, 0.746)],
    ),
]


def two(first, second, error=0.0):
    count = len(first) + len(second)
    groups = [range(len(first)), range(len(first), count)]
    return SeedScores.of_means([*first, *second], [error] * count, groups)


@pytest.mark.parametrize(("first", "second", "estimates", "profile", "intervals"), RLIABLE)
def test_the_statistics_are_rliables(first, second, estimates, profile, intervals):
    scores = two(first, second)
    chance = scores.contrast(0, 1, margin=0).probability
    assert (scores.iqm(0).value, scores.iqm(1).value, chance.value) == pytest.approx(estimates)
    assert scores.profile(0, np.array([0.4, 0.55, first[0], 0.8])).shares == pytest.approx(profile)
    for ours, theirs in zip((scores.iqm(0).interval, chance.interval), intervals, strict=True):
        if len(first) == 40:
            assert ours == pytest.approx(theirs, abs=0.04)
        else:
            assert ours[0] <= theirs[0] + 0.03
            assert ours[1] >= theirs[1] - 0.03


@pytest.mark.slow
def test_equal_methods_are_seldom_told_apart_and_unequal_ones_usually():
    assert share_better(normal, 5, 0, trials=300)[0] <= 0.07
    assert share_better(collapsing, 5, 0, trials=200)[0] <= 0.07
    assert share_better(normal, 5, 300, trials=50)[0] >= 0.85


def test_a_seeds_score_does_not_depend_on_the_grouping():
    totals = round_robin(np.random.default_rng(0), np.array([0.0, 50, 100, 400]))
    one, other = (
        SeedScores.of_round_robin(totals, groups) for groups in ([[0, 1], [2, 3]], [[0, 3], [1, 2]])
    )
    assert one.scores == pytest.approx(other.scores)
    gain = one.contrast(0, 1, margin=0).mean_gain.value
    assert gain == pytest.approx(totals.advantage()[:2, 2:].mean())


def test_noise_in_the_blocks_widens_the_intervals():
    assert np.ptp(two([1.0] * 5, [0.0] * 5).iqm(0).interval) == 0
    assert two([1.0] * 5, [0.0] * 5).contrast(0, 1, margin=0).decision == "better"
    assert two([1.0] * 5, [0.0] * 5, error=3).contrast(0, 1, margin=0).decision == "undecided"
    assert two([1, 2, 3], [0, 1, 2], error=1).contrast(0, 1, margin=0).too_few_blocks
    assert not two([1, 2, 3], [0, 1, 2], error=0.1).contrast(0, 1, margin=0).too_few_blocks
    first, second = np.triu_indices(6, 1)
    widths = []
    for games in (10, 1000):
        even = np.full(len(first), games / 2)
        totals = PairTotals.from_counts(6, first, second, even, even, 0 * even)
        widths.append(np.ptp(SeedScores.of_round_robin(totals, [[0, 1, 2]]).iqm(0).interval))
    assert widths[0] == pytest.approx(10 * widths[1], rel=0.15)


@pytest.mark.parametrize(
    ("first", "second", "fixed", "decision"),
    [
        ([9, 9.1], [0, 0.1], False, None),
        ([9, 9.1, 9.2], [0, 0.1, 0.2], False, "better"),
        ([0, 0.1, 0.2], [9, 9.1, 9.2], False, "not_better"),
        ([9, 9.1, 9.2, 9.3, 9.4], [0], False, None),
        ([9, 9.1, 9.2, 9.3, 9.4], [0], True, "better"),
        ([9, 9.1, 9.2, 9.3], [0], True, None),
    ],
)
def test_too_few_seeds_decide_nothing(first, second, fixed, decision):
    contrast = two(first, second).contrast(0, 1, margin=0.1, fixed=fixed)
    assert (contrast.decision, contrast.too_few_seeds) == (decision or "undecided", not decision)
    assert np.ptp(contrast.probability.interval) > 0.3


@pytest.mark.parametrize("rare", [False, True])
def test_the_test_of_a_lead_keeps_its_error_rates(rare):
    """With `rare`, the new agent is a little ahead nearly always, and now and then far behind."""
    random, margin = np.random.default_rng(0), 0.01

    def decide(mean):
        noise = 0.01 - (random.random(20_000) < 0.01) if rare else random.normal(0, 0.1, 20_000)
        totals, squares = np.cumsum(mean + noise), np.cumsum((mean + noise) ** 2)
        for n in [*range(1, 200, 4), *range(200, 20_000, 100)]:
            found = judge_lead(n, totals[n - 1], squares[n - 1], swing=1.0, margin=margin)[0]
            if found != "undecided":
                break
        return found

    assert np.mean([decide(0.0) == "better" for _ in range(300)]) <= 0.06
    assert np.mean([decide(margin) == "better" for _ in range(300)]) >= 0.94
