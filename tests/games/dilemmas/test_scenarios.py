"""What the scenarios must do for the leaderboards built on them."""

from functools import cache

import pytest

from arena.agents.llm.options import LlmOptions
from arena.games.registry import load_game
from tests.support.games import IllegalMover
from tests.support.strength import scenario_score

# The defector, a cooperator that cannot defend itself, and the most calls for one seat's moves.
DILEMMAS = {
    "prisoners_dilemma": ("always_defect", "always_cooperate", 20),
    "prisoners_dilemma(players=4)": ("always_defect", "always_cooperate", 20),
    "stag_hunt": ("always_defect", "always_cooperate", 20),
    "chicken": ("always_defect", "always_cooperate", 20),
    "public_goods": ("selfish", "generous", 10),
    "commons": ("greedy", "sustainable", 12),
    "donor_game": ("selfish", "generous", 6),
}


@cache
def score(game, entrant):
    return scenario_score(game, entrant, episodes=12)


@pytest.mark.parametrize("name", DILEMMAS)
def test_defecting_ranks_below_cooperating_and_faulting_below_both(name):
    game, (defector, cooperator, _) = load_game(name), DILEMMAS[name]
    assert score(game, IllegalMover(game)) == game.min_return < score(game, defector)
    assert score(game, defector) < score(game, cooperator)


@pytest.mark.parametrize(
    ("name", "reciprocator"),
    [
        ("prisoners_dilemma", "tit_for_tat"),
        ("stag_hunt", "tit_for_two_tats"),
        ("chicken", "grudger"),
        ("public_goods", "conditional"),
        ("donor_game", "standing"),
    ],
)
def test_resisting_exploitation_pays(name, reciprocator):
    game = load_game(name)
    assert score(game, reciprocator) > score(game, DILEMMAS[name][1])


@pytest.mark.parametrize("name", DILEMMAS)
def test_the_entrant_is_alone_in_the_majority_and_by_itself(name):
    game = load_game(name)
    held = {scenario.seats.count(None) for scenario in game.scenarios()}
    assert held == {1, game.seats // 2 + 1, game.seats}


@pytest.mark.parametrize("name", [name for name in DILEMMAS if "(" not in name])
def test_an_examination_fits_a_models_default_budget_of_calls(name):
    game, calls = load_game(name), 0
    meetings = 11 * game.parameters.utterances if name == "commons" else 0
    episodes = -(-20 // game.seats) * game.seats
    for scenario in game.scenarios():
        held = scenario.seats.count(None)
        calls += episodes * (held * DILEMMAS[name][2] + meetings * (held > 1))
    assert calls < LlmOptions.model_fields["budget_calls"].default
