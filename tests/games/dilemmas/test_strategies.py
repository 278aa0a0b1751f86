"""The house strategies against the Axelrod library's. Importing it takes seconds, hence `slow`."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.games.dilemmas.strategies import STRATEGIES
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.views import show
from tests.support.games import record_of

DETERMINISTIC = {
    "tit_for_tat": "TitForTat",
    "always_cooperate": "Cooperator",
    "always_defect": "Defector",
    "grudger": "Grudger",
    "win_stay_lose_shift": "WinStayLoseShift",
    "tit_for_two_tats": "TitFor2Tats",
    "two_tits_for_tat": "TwoTitsForTat",
    "suspicious_tit_for_tat": "SuspiciousTitForTat",
    "go_by_majority": "GoByMajority",
    "alternator": "Alternator",
    "bully": "Bully",
    "prober": "Prober",
    "detective": "Detective",
    "tester": "SecondByTester",
}
STOCHASTIC = {"generous_tit_for_tat": "GTFT", "joss": "FirstByJoss", "extortioner": "ZDExtort2"}


@pytest.fixture(scope="module")
def axelrod():
    import axelrod

    return axelrod


def chances_of_cooperating(name, opponents):
    """Opponents by rounds, against each row of fixed moves. It plays its likelier move."""
    game = load_game(f"prisoners_dilemma(rounds={opponents.shape[1]})")
    agent, episodes = load_agent(parse_spec(name), game), np.arange(len(opponents))
    keys = derive(root_key(0), episodes)
    batch, chances = game.start(keys), []
    for theirs in opponents.T:
        seen = show(game, batch, agent.profile.view, episodes, 0 * episodes, keys=keys, memory={})
        chances.append(agent.probabilities(seen)[:, 0])
        batch.step(episodes, np.column_stack([chances[-1] < 0.6, theirs]), {})
    return np.transpose(chances)


def every_history(rounds):
    return np.arange(2**rounds)[:, None] >> np.arange(rounds) & 1


def test_every_strategy_has_an_oracle():
    assert {name: each.deterministic for name, each in STRATEGIES.items()} == {
        **dict.fromkeys(DETERMINISTIC, True),
        **dict.fromkeys(STOCHASTIC, False),
    }


@pytest.mark.parametrize(
    ("first", "second", "scores"),
    [
        # Axelrod 4.14: Match((first, second), turns=200).final_score().
        ("grudger", "alternator", [597, 107]),
        ("win_stay_lose_shift", "always_defect", [100, 600]),
        ("prober", "tit_for_two_tats", [216, 201]),
    ],
)
def test_some_scores_without_the_library(first, second, scores):
    assert record_of("prisoners_dilemma(rounds=200)", first, second).returns[0].tolist() == scores


@pytest.mark.slow
def test_every_pair_scores_as_in_the_library(axelrod):
    for pair in combinations_with_replacement(DETERMINISTIC, 2):
        match = axelrod.Match([getattr(axelrod, DETERMINISTIC[name])() for name in pair], turns=200)
        match.play()
        ours = record_of("prisoners_dilemma(rounds=200)", *pair, episodes=1).returns[0]
        assert tuple(ours) == match.final_score(), pair


@pytest.mark.slow
@pytest.mark.parametrize("name", DETERMINISTIC)
def test_it_answers_every_short_history_as_the_library_does(axelrod, name):
    opponents, moves = every_history(8), (axelrod.Action.C, axelrod.Action.D)
    for theirs, ours in zip(opponents, chances_of_cooperating(name, opponents), strict=True):
        script = axelrod.MockPlayer([moves[move] for move in theirs])
        match = axelrod.Match([getattr(axelrod, DETERMINISTIC[name])(), script], turns=8)
        assert [own == axelrod.Action.C for own, _ in match.play()] == ours.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", STOCHASTIC)
def test_a_random_strategy_has_the_librarys_probabilities(axelrod, name):
    player, moves = getattr(axelrod, STOCHASTIC[name])(), (axelrod.Action.C, axelrod.Action.D)
    player.set_match_attributes(game=axelrod.Game())
    opponents, states = every_history(4), set()
    for theirs, ours in zip(opponents, chances_of_cooperating(name, opponents), strict=True):
        last = [
            (moves[int(own < 0.6)], moves[other]) for own, other in zip(ours, theirs, strict=True)
        ]
        assert ours == pytest.approx([1, *(player._four_vector[state] for state in last[:-1])])
        states.update(last[:-1])
    assert len(states) == 4
