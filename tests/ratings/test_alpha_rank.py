import json

import numpy as np
import pytest

from arena.ratings.alpha_rank import alpha_rank


def test_shares_match_the_references(reference_dir):
    cases = json.loads((reference_dir / "ratings/alpharank.json").read_text())["cases"]
    symmetric = [case for case in cases if len(case["payoff_tables"]) == 1]
    assert symmetric
    for case in symmetric:
        for result in case["results"]:
            payoffs = np.array(case["payoff_tables"][0])
            shares = alpha_rank(payoffs, alpha=result["alpha"], population=result["m"])
            assert shares == pytest.approx(result["stationary"], abs=1e-9), case["name"]


def test_a_dominant_agent_takes_over():
    strength = np.array([0.0, 0.3, 0.1])
    assert alpha_rank(strength[:, None] - strength) == pytest.approx([0, 1, 0])


def test_one_population_matches_open_spiel():
    from open_spiel.python.egt import alpharank

    payoffs = np.random.default_rng(0).random((5, 5))
    expected = alpharank.compute([payoffs], alpha=0.2, m=20)[2]
    assert alpha_rank(payoffs, alpha=0.2, population=20) == pytest.approx(expected, abs=1e-9)
