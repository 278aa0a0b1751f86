import json

import choix
import numpy as np
import pytest

from arena.ratings.elo import ELO_PER_LOGIT, fit_elo, score_from_elo
from arena.ratings.pairs import Z95, PairTotals


def tally(agents, *results):
    """Totals from (first, second, wins, draws, losses)."""
    records = [
        (i, j, won + drawn + lost, won + drawn + lost, won + drawn / 2, won + drawn / 4, False)
        for i, j, won, drawn, lost in results
    ]
    return PairTotals.from_records(agents, records)


def random_games(rng, strengths, games):
    first = rng.integers(len(strengths), size=games)
    second = (first + rng.integers(1, len(strengths), size=games)) % len(strengths)
    chance = 1 / (1 + 10 ** ((strengths[second] - strengths[first]) / 400))
    return first, second, chance


def test_a_record_counts_the_same_from_either_side():
    one = PairTotals.from_records(2, [(0, 1, 2, 4, 1.25, 1.0625, False)])
    other = PairTotals.from_records(2, [(1, 0, 2, 4, 0.75, 0.5625, False)])
    for field in ("blocks", "episodes", "score_sum", "score_squares", "exact"):
        assert np.array_equal(getattr(one, field), getattr(other, field))


def test_a_pair_is_exact_only_if_all_its_records_are():
    records = [(0, 1, 1, 2, 1, 1, True), (1, 0, 1, 2, 0, 0, False), (1, 2, 1, 2, 1, 1, True)]
    exact = PairTotals.from_records(3, records).exact
    assert np.argwhere(exact).tolist() == [[1, 2], [2, 1]]


def test_self_play_is_left_out():
    assert not tally(2, (0, 0, 5, 0, 3)).played.any()


def test_three_wins_in_four_is_the_closed_form_gap():
    fit = fit_elo(tally(2, (0, 1, 3, 0, 1)))
    assert fit.rating == pytest.approx([200 * np.log10(3), -200 * np.log10(3)])


def test_ratings_and_errors_match_the_references(reference_dir):
    cases = json.loads((reference_dir / "ratings/bradley_terry.json").read_text())["cases"]
    for case in cases:
        names = sorted({name for row in case["results"] for name in row[:2]})
        rows = [(names.index(a), names.index(b), *rest) for a, b, *rest in case["results"]]
        fit = fit_elo(tally(len(names), *rows))
        rated = [names.index(name) for name in case["agents"]]
        assert fit.rating[rated] == pytest.approx(case["elo"], abs=1e-3), case["name"]
        assert fit.margin[rated] / Z95 == pytest.approx(case["se_sandwich"], abs=1e-2), case["name"]
        assert fit.pool.max() + 1 == case["connected_pools"]


def single_games(agents, first, second, score):
    return PairTotals.from_counts(agents, first, second, *np.equal.outer([1, 0, 0.5], score) * 1.0)


@pytest.mark.parametrize("seed", range(3))
def test_ratings_match_choix(seed):
    rng = np.random.default_rng(seed)
    first, second, chance = random_games(rng, rng.normal(0, 200, 25), 3000)
    totals = single_games(25, first, second, rng.random(3000) < chance)
    expected = choix.ilsr_pairwise_dense(totals.score_sum, tol=1e-12, max_iter=1000)
    assert fit_elo(totals).rating == pytest.approx(ELO_PER_LOGIT * expected, abs=1e-4)


def test_a_long_lopsided_chain_converges():
    fit = fit_elo(tally(60, *[(i, i + 1, 9999, 0, 1) for i in range(59)]))
    assert -np.diff(fit.rating) == pytest.approx(400 * np.log10(9999))


def test_an_undefeated_agent_is_placed_above_and_moves_nobody():
    core = [(0, 1, 6, 1, 3), (1, 2, 5, 2, 3), (0, 2, 7, 0, 3)]
    alone, fit = (
        fit_elo(tally(3, *core)),
        fit_elo(tally(5, *core, (3, 0, 5, 0, 0), (4, 2, 0, 0, 9))),
    )
    assert fit.rating[:3] == pytest.approx(alone.rating)
    assert fit.margin[:3] == pytest.approx(alone.margin)
    assert fit.placed.tolist() == [False, False, False, True, True]
    assert fit.rating[3] - fit.rating[0] == pytest.approx(400 * np.log10(5.5 / 0.5))
    assert fit.rating[2] - fit.rating[4] == pytest.approx(400 * np.log10(9.5 / 0.5))
    assert (fit.margin[3:] > 300).all()


def test_a_pool_of_clean_sweeps_keeps_its_order():
    fit = fit_elo(tally(6, *[(i, j, 50, 0, 0) for i in range(6) for j in range(i + 1, 6)]))
    assert (np.diff(fit.rating) < -400).all()
    assert fit.rating.mean() == pytest.approx(0, abs=1e-6)
    assert fit.placed.all()


def test_pools_are_centred_apart_and_idle_agents_have_none():
    fit = fit_elo(tally(6, (0, 1, 8, 0, 2), (3, 4, 6, 0, 4), (4, 5, 7, 0, 3)))
    assert fit.pool.tolist() == [1, 1, -1, 0, 0, 0]
    assert [fit.rating[:2].sum(), fit.rating[3:].sum()] == pytest.approx([0, 0], abs=1e-6)


def test_equal_scores_are_certain_only_when_exact():
    few, many = (fit_elo(tally(2, (0, 1, 0, draws, 0))).margin[0] for draws in (10, 1000))
    assert few > many > 0
    exact = PairTotals.from_records(2, [(0, 1, 10, 20, 5, 2.5, True)])
    assert fit_elo(exact).margin.tolist() == [0, 0]


def test_one_draw_between_two_groups_leaves_their_gap_uncertain():
    fit = fit_elo(tally(4, (0, 1, 500, 0, 500), (2, 3, 500, 0, 500), (1, 2, 0, 1, 0)))
    assert (fit.margin > 300).all()


@pytest.mark.parametrize("kind", ["decisive", "drawish", "repeated"])
def test_intervals_cover_the_truth_95_times_in_100(kind):
    rng = np.random.default_rng(7)
    covered = []
    for _ in range(300):
        truth = rng.normal(0, 150, 10)
        truth -= truth.mean()
        first, second, chance = random_games(rng, truth, 1500)
        if kind == "drawish":
            draws = 1.2 * np.minimum(chance, 1 - chance)
            roll = rng.random(1500)
            score = np.where(roll < draws, 0.5, roll < chance + draws / 2)
        else:
            score = (rng.random(1500) < chance).astype(float)
        if kind == "repeated":  # Both episodes of a block end alike, so they count as one.
            rows = zip(first, second, score, strict=True)
            totals = PairTotals.from_records(10, [(i, j, 1, 2, s, s, False) for i, j, s in rows])
        else:
            totals = single_games(10, first, second, score)
        fit = fit_elo(totals)
        covered.append(np.abs(fit.rating - truth) <= fit.margin)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_400_points_are_odds_of_ten_to_one():
    assert score_from_elo(400) == pytest.approx(10 / 11)
