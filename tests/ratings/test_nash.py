import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from arena.ratings.nash import bootstrap_intervals, nash_averages, task_averages
from arena.ratings.pairs import PairTotals

RPS = np.array([[0.0, 1, -1], [-1, 0, 1], [1, -1, 0]])


def cases(reference_dir, name):
    return json.loads((reference_dir / "ratings" / name).read_text())["cases"]


def antisymmetric(square):
    return np.triu(square, 1) - np.triu(square, 1).T


def test_agents_against_agents_match_the_references(reference_dir):
    for case in cases(reference_dir, "nash_averaging.json"):
        payoffs = np.array(case["payoff"])
        nash = nash_averages(payoffs)
        assert nash.weights == pytest.approx(case["nash"], abs=1e-6), case["name"]
        tolerance = 1e-6 * np.abs(payoffs).max()
        assert nash.averages == pytest.approx(case["nash_average"], abs=tolerance), case["name"]


def test_weights_on_margins_are_the_maximal_lottery(reference_dir):
    for case in cases(reference_dir, "maximal_lotteries.json"):
        weights = nash_averages(np.array(case["margins"], dtype=float)).weights
        assert weights == pytest.approx(case["lottery"], abs=1e-6)


def test_agents_against_tasks_match_the_references(reference_dir):
    for case in cases(reference_dir, "nash_agent_vs_task.json"):
        for scaling in {"minmax_per_task", "raw"} & case.keys():
            found = task_averages(np.array(case["scores"]), rescale=scaling != "raw")
            expected = case[scaling]
            assert found.agent_weights == pytest.approx(expected["agent_nash"], abs=1e-6)
            assert found.task_weights == pytest.approx(expected["task_nash"], abs=1e-6)
            assert found.skill == pytest.approx(expected["agent_skill"], abs=1e-5)
            assert found.difficulty == pytest.approx(expected["task_difficulty"], abs=1e-5)


def test_clones_share_their_weight():
    copies = [0, 1, 2, 2]
    weights = nash_averages(RPS[np.ix_(copies, copies)]).weights
    assert weights == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6])


@pytest.mark.parametrize("agents", [5, 20, 70])
def test_cloning_and_shuffling_move_no_average(agents):
    rng = np.random.default_rng(agents)
    payoffs = antisymmetric(rng.normal(size=(agents, agents)))
    before = nash_averages(payoffs)
    copies = rng.permutation([*range(agents), *[before.weights.argmax()] * 3, 0])
    after = nash_averages(payoffs[np.ix_(copies, copies)])
    assert after.averages == pytest.approx(before.averages[copies], abs=1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_no_equilibrium_of_a_sparse_game_has_more_entropy(seed):
    rng = np.random.default_rng(seed)
    agents = int(rng.integers(4, 70))
    met = rng.random((agents, agents)) < 3 / agents
    payoffs = antisymmetric(rng.integers(-2, 3, size=(agents, agents)) * met).astype(float)
    weights = nash_averages(payoffs).weights
    assert (payoffs @ weights).max() < 1e-8

    def most(objective):
        ones, zeros = np.ones((1, agents)), np.zeros(agents)
        return -linprog(-objective, A_ub=payoffs, b_ub=zeros, A_eq=ones, b_eq=[1]).fun

    # Entropy is concave, so it is at its maximum if no feasible direction raises it.
    assert most((weights == 0).astype(float)) < 1e-7
    slope = -np.log(np.where(weights > 0, weights, 1))
    assert most(slope) - slope @ weights < 1e-4


def test_a_pool_that_stalls_the_simplex_method_is_solved_in_few_steps(monkeypatch):
    """498 random Connect Four networks, of whose pairs 3,000 have met."""
    payoffs = antisymmetric(np.load(Path(__file__).with_name("sparse_pool.npz"))["upper"])
    answers = []

    def counted(*arguments, **keywords):
        answers.append(linprog(*arguments, **keywords))
        return answers[-1]

    monkeypatch.setattr("arena.ratings.nash.linprog", counted)
    assert (payoffs @ nash_averages(payoffs).weights).max() < 1e-8
    assert sum(answer.nit for answer in answers) < 2000


def test_rounding_noise_and_tiny_units_are_accepted():
    noisy = 1e-6 * RPS + np.array([[0, 1e-18, 0], [0, 0, 0], [0, 0, 1e-18]])
    assert nash_averages(noisy).weights == pytest.approx([1 / 3] * 3)


@pytest.mark.slow
def test_bootstrap_intervals_cover_the_true_averages():
    rng = np.random.default_rng(3)
    covered = []
    for _ in range(40):
        strength = rng.normal(0, 0.08, 6)
        truth = strength[:, None] - strength + antisymmetric(rng.normal(0, 0.06, (6, 6)))
        truth = np.clip(truth, -0.45, 0.45)
        pairs = zip(*np.triu_indices(6, 1), strict=True)
        wins = {pair: rng.binomial(200, 0.5 + truth[pair]) for pair in pairs}
        totals = PairTotals.from_records(6, [(*p, 200, 200, w, w, False) for p, w in wins.items()])
        low, high = bootstrap_intervals(
            totals.advantage(), totals.advantage_variance(), totals.played, resamples=100
        ).T
        averages = nash_averages(truth).averages
        covered.append((low - 1e-9 <= averages) & (averages <= high + 1e-9))
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("agents", [2, 3, 17, 120])
def test_resamples_are_solved_as_linear_programming_solves_them(agents):
    rng = np.random.default_rng(agents)
    for spread in (0, 0.01, 0.2):
        strength = rng.normal(0, spread, agents)
        game = antisymmetric(strength[:, None] - strength + rng.normal(0, 0.02, (agents, agents)))
        game, everyone = game.clip(-0.5, 0.5), ~np.eye(agents, dtype=bool)
        ends = bootstrap_intervals(game, np.full_like(game, 1e-24), everyone, resamples=2)
        assert pytest.approx(np.tile(nash_averages(game).averages, (2, 1)), abs=1e-6) == ends.T
