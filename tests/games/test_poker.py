import numpy as np
import pyspiel
import pytest

from arena.engine.replay import positions
from arena.games.contract import ONLY
from arena.games.registry import load_game
from arena.games.trees import cfr
from arena.games.trees.tree import TERMINAL
from tests.support.games import record_of

POKER = ["kuhn_poker", "kuhn_poker(players=3)", "leduc_poker"]


@pytest.mark.parametrize("name", POKER)
def test_play_agrees_with_openspiel(name):
    game, record = load_game(name), record_of(name, episodes=150)
    for index in range(len(record)):
        episode = record.episode(index)
        state, moves = pyspiel.load_game(name).new_initial_state(), iter(episode.actions.tolist())
        for position in positions(game, episode):
            while state.is_chance_node():
                state.apply_action(next(moves))
            for seat in position.movers:
                seats = np.array([seat])
                tensor = position.batch.observe("openspiel", ONLY, seats)[0]
                assert tensor.tolist() == state.information_state_tensor()
                assert list(position.batch.text(0, seat).moves) == state.legal_actions()
                state.apply_action(next(moves))
        assert episode.returns == state.returns()


@pytest.mark.parametrize("name", POKER)
def test_the_words_tell_exactly_what_the_information_state_does(name):
    game = load_game(name)
    tree, told = game.tree, {}
    for node in np.flatnonzero(tree.mover >= 0):
        seat, history = tree.mover[node], tree.history(node)
        seen = (game.describe(history, seat), game.picture(history, [seat]))
        assert told.setdefault(tree.information[node, seat], seen) == seen
    for node in np.flatnonzero(tree.mover == TERMINAL):
        hand = game.read_hand(tree.history(node))
        losers = tree.returns[node] < 0
        assert not hand.moves
        assert (tree.returns[node][losers] == -np.array(hand.stakes)[losers]).all()


def test_cards_are_dealt_evenly():
    record = record_of("kuhn_poker", episodes=8000)
    deals = [tuple(record.episode(index).actions[:2]) for index in range(0, 8000, 2)]
    counts = np.unique(deals, axis=0, return_counts=True)[1]
    assert counts / 4000 == pytest.approx([1 / 6] * 6, abs=0.02)


@pytest.mark.parametrize(("name", "limit"), [("kuhn_poker", 2e-4), ("leduc_poker", 5e-4)])
def test_cfr_is_near_equilibrium_by_openspiels_measure(name, limit):
    tree = load_game(name).tree
    policy = cfr.solve(tree, 1000)
    table = {
        tree.strings[state]: [(action, policy[state, action]) for action in legal.nonzero()[0]]
        for state, legal in enumerate(tree.legal)
        if legal.any()
    }
    assert pyspiel.exploitability(pyspiel.load_game(name), table) < limit
