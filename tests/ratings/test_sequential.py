import json

import numpy as np
import pytest

from arena.errors import BadInput
from arena.ratings.elo import score_from_elo
from arena.ratings.sequential import judge_counts, judge_means


def test_verdicts_match_fishtest(reference_dir):
    cases = json.loads((reference_dir / "ratings/sprt.json").read_text())["cases"]
    logistic = [case for case in cases if case["elo_model"] == "logistic"]
    assert logistic
    for case in logistic:
        verdict = judge_counts(
            case["counts"], margin=case["elo1"], alpha=case["alpha"], beta=case["beta"]
        )
        assert verdict.llr == pytest.approx(case["llr"], abs=1e-6), case["name"]
        assert verdict.llr_bounds == pytest.approx(case["llr_bounds"])
        assert verdict.elo == pytest.approx(case["elo"], abs=1e-6)
        assert verdict.elo_interval == pytest.approx(case["elo_interval_95"], abs=1e-6)
        assert verdict.decision == {"H1": "better", "H0": "not_better"}[case["wald_decision"]]


@pytest.mark.parametrize(
    ("counts", "decision"),
    [
        ([0, 0, 0, 0, 0], "undecided"),
        ([0, 0, 0, 0, 3], "undecided"),
        ([0, 0, 0, 0, 200], "better"),
        ([0, 0, 0, 0, 10**7], "better"),
        ([0, 0, 200, 0, 0], "not_better"),
        ([200, 0, 0, 0, 0], "not_better"),
    ],
)
def test_one_sided_results_are_judged_with_a_real_interval(counts, decision):
    verdict = judge_counts(counts)
    low, high = verdict.elo_interval
    assert verdict.decision == decision
    assert low <= verdict.elo <= high
    assert 0 < high - low < np.inf


def test_a_few_equal_pots_decide_nothing():
    assert judge_means(0, 0, 0).decision == "undecided"
    assert judge_means(10, 10 * 0.52, 10 * 0.52**2).decision == "undecided"
    assert judge_means(1000, 1000 * 0.52, 1000 * 0.52**2).decision == "better"
    assert judge_means(10**4, 5000, 2500).decision == "not_better"


def test_impossible_terms_are_explained():
    with pytest.raises(BadInput, match="margin"):
        judge_counts([1, 2, 3], margin=0)
    with pytest.raises(BadInput, match="Error rates"):
        judge_means(3, 1, 1, alpha=0)


def assert_error_rate(trial, truly_better, trials):
    rate = np.mean([(trial() == "better") != truly_better for _ in range(trials)])
    # 5% is promised; the rest is 2.5 standard errors of the simulation itself.
    assert rate < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / trials)


@pytest.mark.slow
@pytest.mark.parametrize("gap", [0, 30])
def test_counts_hold_their_error_rates(gap):
    rng = np.random.default_rng(gap)
    win = score_from_elo(gap) - 0.1
    # The first seat is worth 0.2 of a win, and one game in five is drawn.
    block = np.convolve([0.6 - win, 0.2, win + 0.2], [1 - win, 0.2, win - 0.2])

    def trial():
        counts = np.zeros(5)
        while (decision := judge_counts(counts, margin=30).decision) == "undecided":
            counts += rng.multinomial(10, block)
        return decision

    assert_error_rate(trial, gap > 0, 1000)


@pytest.mark.slow
@pytest.mark.parametrize("edge", [0, 0.01])
@pytest.mark.parametrize(
    ("pot", "chance"), [(-0.38, 0.05), (0.38, 0.05), (-0.49, 0.01), (0.15, 0.5)]
)
def test_means_hold_their_error_rates_even_with_rare_large_pots(edge, pot, chance):
    pots = np.array([-pot * chance / (1 - chance), pot])
    rng = np.random.default_rng(1)

    def trial():
        sums = np.zeros(3)
        while (decision := judge_means(*sums, margin=0.01).decision) == "undecided":
            scores = 0.5 + edge + pots[rng.binomial(1, chance, 10)]
            sums += 10, scores.sum(), (scores**2).sum()
        return decision

    assert_error_rate(trial, edge > 0, 1000)
