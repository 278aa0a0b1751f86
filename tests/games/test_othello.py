import numpy as np
import pyspiel
import pytest

from arena.engine.replay import positions
from arena.games.contract import ONLY
from arena.games.registry import load_game
from arena.games.search.othello import PASS, WIN
from tests.support.games import record_of
from tests.support.strength import interval_of


def outcome(state):
    """For Black, with perfect play, by OpenSpiel's rules."""
    if state.is_terminal():
        return state.returns()[0]
    outcomes = [outcome(state.child(action)) for action in state.legal_actions()]
    return min(outcomes) if state.current_player() else max(outcomes)


def library_state(position):
    state = pyspiel.load_game("othello").new_initial_state()
    for action in position.batch.history[0, : position.turn]:
        state.apply_action(action)
    return state


def test_the_searcher_knows_the_legal_moves_and_solves_endings():
    game = load_game("othello")
    record, solved = record_of(game, episodes=6), 0
    for index in range(len(record)):
        for position in positions(game, record.episode(index)):
            state = library_state(position)
            empty = "".join(position.batch.frame(0, [])["grid"]).count(".")
            if not position.movers or (empty > 6 and position.turn % 7):
                continue
            seat, legal = position.movers[0], state.legal_actions()
            tensor = position.batch.observe("openspiel", ONLY, np.array([seat]))
            values = game.judge.values(tensor)[0]
            assert (values >= -WIN).nonzero()[0].tolist() == legal
            if empty <= 6 and legal != [PASS]:
                truth = np.array([outcome(state.child(a)) * (1 - 2 * seat) for a in legal])
                assert np.array_equal(values[legal] == values.max(), truth == truth.max())
                assert values.max() == WIN * truth.max()
                solved += 1
    assert solved > 20


def test_every_position_is_the_librarys():
    game = load_game("othello")
    record = record_of(game, episodes=40)
    assert PASS in record.actions
    assert np.array_equal(np.sign(record.metrics["discs"] @ [1, -1]), record.returns[:, 0])
    for index in range(len(record)):
        for position in positions(game, record.episode(index)):
            batch, state = position.batch, library_state(position)
            assert list(position.movers) == [state.current_player()] * (not state.is_terminal())
            assert batch.returns(ONLY)[0].tolist() == state.returns()
            for seat in range(2):
                tensor = batch.observe("openspiel", ONLY, np.array([seat]))
                assert tensor.ravel().tolist() == state.observation_tensor(seat)
                (recalled,) = batch.observe("information_state", ONLY, np.array([seat]))
                assert recalled == state.information_state_string(seat)
            names = {action: state.action_to_string(action) for action in state.legal_actions()}
            assert batch.text(0, position.turn % 2).moves == names


@pytest.mark.parametrize(
    ("stronger", "weaker", "episodes"),
    [("greedy", "random", 400), ("positional", "greedy", 40), ("search", "positional", 30)],
)
def test_house_agents_differ_in_strength(stronger, weaker, episodes):
    assert interval_of("othello", stronger, weaker, episodes=episodes)[0] > 0
