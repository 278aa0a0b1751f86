"""The house strategies against the Axelrod library's, as `axelrod_strategies.py` recorded them."""

import json
from pathlib import Path

import numpy as np
import pytest

from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.games.dilemmas.strategies import STRATEGIES
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.views import show
from tests.support.games import record_of

AXELROD = json.loads(Path(__file__).with_name("axelrod.json").read_text())
DETERMINISTIC, STOCHASTIC = AXELROD["answers"], AXELROD["chances"]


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


def test_a_pair_scores_as_in_the_library():
    record = record_of("prisoners_dilemma(rounds=200)", "grudger", "alternator", episodes=1)
    assert record.returns[0].tolist() == AXELROD["scores"]["grudger alternator"] == [597, 107]


def test_every_pair_scores_as_in_the_library():
    game = load_game("prisoners_dilemma(rounds=200)")
    pairs = np.array([pair.split() for pair in AXELROD["scores"]])
    assert len(pairs) == len(DETERMINISTIC) * (len(DETERMINISTIC) + 1) // 2
    agents = {name: load_agent(parse_spec(name), game) for name in DETERMINISTIC}
    episodes = np.arange(len(pairs))
    keys = derive(root_key(0), episodes)
    batch = game.start(keys)
    for _ in range(game.rounds):
        joint = np.zeros(pairs.shape, dtype=np.int64)
        for name, agent in agents.items():
            rows, seats = np.nonzero(pairs == name)
            seen = show(game, batch, agent.profile.view, rows, seats, keys=keys[rows], memory={})
            joint[rows, seats] = agent.act(seen).actions
        batch.step(episodes, joint, {})
    scores = dict(zip(AXELROD["scores"], batch.returns(episodes).tolist(), strict=True))
    assert scores == AXELROD["scores"]


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_it_answers_every_short_history_as_the_library_does(name):
    defections = every_history(8)[list(bytes.fromhex(DETERMINISTIC[name]))]
    assert np.array_equal(chances_of_cooperating(name, every_history(8)), 1 - defections)


@pytest.mark.parametrize("name", STOCHASTIC)
def test_a_random_strategy_has_the_librarys_probabilities(name):
    opponents = every_history(4)
    ours = chances_of_cooperating(name, opponents)
    states = (2 * (ours < 0.6) + opponents)[:, :-1]
    assert (ours[:, 0] == 1).all()
    assert ours[:, 1:] == pytest.approx(np.take(STOCHASTIC[name], states))
    assert set(states.ravel()) == {0, 1, 2, 3}
