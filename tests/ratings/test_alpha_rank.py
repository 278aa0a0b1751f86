import json

import numpy as np
import pytest

from arena.ratings.alpha_rank import alpha_rank, multi_population_alpha_rank


def test_shares_match_the_references(reference_dir):
    for case in json.loads((reference_dir / "ratings/alpharank.json").read_text())["cases"]:
        tables = [np.array(table) for table in case["payoff_tables"]]
        for result in case["results"]:
            options = {"alpha": result["alpha"], "population": result["m"]}
            if len(tables) == 1:
                shares = alpha_rank(tables[0], **options)
            else:
                shares = multi_population_alpha_rank(tables, **options).ravel()
            assert shares == pytest.approx(result["stationary"], abs=1e-9), case["name"]


def test_three_populations_match_open_spiel():
    from open_spiel.python.egt import alpharank

    tables = list(np.random.default_rng(0).random((3, 2, 3, 4)))
    expected = alpharank.compute(tables, alpha=0.2, m=20)[2]
    shares = multi_population_alpha_rank(tables, alpha=0.2, population=20)
    assert shares.ravel() == pytest.approx(expected, abs=1e-9)


def test_two_equilibria_share_the_time_under_strong_selection():
    battle_of_the_sexes = [np.diag([3.0, 2.0]), np.diag([2.0, 3.0])]
    assert multi_population_alpha_rank(battle_of_the_sexes) == pytest.approx(np.eye(2) / 2)


def test_a_dominant_agent_takes_over():
    strength = np.array([0.0, 0.3, 0.1])
    assert alpha_rank(strength[:, None] - strength) == pytest.approx([0, 1, 0])


def test_one_population_matches_open_spiel():
    from open_spiel.python.egt import alpharank

    payoffs = np.random.default_rng(0).random((5, 5))
    expected = alpharank.compute([payoffs], alpha=0.2, m=20)[2]
    assert alpha_rank(payoffs, alpha=0.2, population=20) == pytest.approx(expected, abs=1e-9)
