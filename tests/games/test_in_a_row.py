"""Connect Four and tic-tac-toe against PettingZoo and OpenSpiel, move by move."""

import numpy as np
import pettingzoo
import pyspiel
import pytest

from arena.engine.replay import positions
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.games import record_of, returns_of
from tests.support.strength import interval_of

ENVIRONMENTS = {"connect_four": "classic/connect_four-v3", "tic_tac_toe": "classic/tictactoe-v3"}


@pytest.mark.parametrize("name", ENVIRONMENTS)
@pytest.mark.parametrize("player", ["random", "heuristic"])
def test_every_position_agrees_with_both_libraries(name, player):
    game, record = load_game(name), record_of(name, player, episodes=100)
    environment = pettingzoo.make("aec", ENVIRONMENTS[name])
    assert {1.0, -1.0} <= set(record.returns[:, 0])
    assert player == "random" or 0.0 in record.returns
    for index in range(len(record)):
        state = pyspiel.load_game(name).new_initial_state()
        environment.reset()
        for position in positions(game, record.episode(index)):
            batch = position.batch
            for seat, agent in enumerate(environment.possible_agents):
                seats = np.array([seat])
                theirs = environment.observe(agent)["observation"]
                assert np.array_equal(batch.observe("pettingzoo", ONLY, seats)[0], theirs)
                ours = batch.observe("openspiel", ONLY, seats).ravel().tolist()
                assert ours == state.observation_tensor(seat)
                string = batch.observe("information_state", ONLY, seats)[0]
                assert string == state.information_state_string(seat)
            assert (not position.movers) == state.is_terminal()
            assert state.is_terminal() == all(environment.terminations.values())
            if position.movers:
                assert position.movers == [state.current_player()]
                legal = batch.legal(ONLY, np.array(position.movers))[0]
                assert legal.nonzero()[0].tolist() == state.legal_actions()
                assert legal.tolist() == environment.last()[0]["action_mask"].tolist()
                state.apply_action(position.actions[0])
                environment.step(int(position.actions[0]))
        assert record.returns[index].tolist() == state.returns()
        assert state.returns() == list(environment.rewards.values())


def mean_return(game, first, second):
    return returns_of(record_of(game, first, second, episodes=400)).mean()


def test_house_agents_differ_clearly_in_strength():
    assert mean_return("connect_four", "heuristic", "random") > 0.8
    assert mean_return("connect_four", "mcts", "heuristic") > 0.1
    assert mean_return("connect_four", "mcts,simulations=300", "mcts,simulations=20") > 0.5


@pytest.mark.parametrize("opponent", ["random", "heuristic", "mcts"])
def test_perfect_never_loses_even_from_an_opening(opponent):
    record = record_of("tic_tac_toe", "perfect", opponent, episodes=1000, openings=True)
    assert returns_of(record).min() == 0


def test_tic_tac_toe_openings_are_drawn_and_varied():
    record = record_of("tic_tac_toe", "perfect", episodes=400, openings=True)
    assert not record.returns.any()
    assert len({tuple(record.episode(index).actions[:2]) for index in range(400)}) == 24


def test_a_frame_marks_the_last_stone_and_the_winning_line():
    game = load_game("connect_four")
    batch = game.start(np.zeros(1, dtype=np.uint64))
    for action in (0, 0, 1, 1, 2, 2, 3):
        batch.step(ONLY, np.array([[action, action]]), {})
    frame = batch.frame(0, [])
    assert frame["grid"][4:] == ["OOO....", "XXXX..."]
    assert frame["last"] == [5, 3]
    assert frame["line"] == [[5, 0], [5, 1], [5, 2], [5, 3]]


def test_connect_fours_search_is_far_stronger_than_mcts():
    assert interval_of("connect_four", "search", "mcts", episodes=60)[0] > 0.5
