"""Pgx's games, against the library's own functions and against other rules of the same games."""

import warnings

import chess
import numpy as np
import pytest

import arena
from arena.engine.replay import positions, replay
from arena.errors import BadInput, UnknownGame
from arena.games.contract import ONLY, truncations
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from tests.support.games import installed_game, record_of
from tests.support.jax_games import library_key

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pgx")]


@pytest.mark.parametrize("name", ["tic_tac_toe", "kuhn_poker", "2048"])
def test_it_agrees_with_the_library_step_by_step(name):
    game = installed_game(f"pgx:{name}")
    import jax
    import pgx

    env, record, firsts = pgx.make(name), record_of(game, episodes=12), set()
    init, step, observe = map(jax.jit, (env.init, env.step, env.observe))
    for episode in map(record.episode, range(2 if game.solo else 12)):
        state, totals = init(library_key(episode, 0)), np.zeros(game.seats)
        firsts.add(first := int(state.current_player))
        players = np.roll(np.arange(game.seats, dtype=np.int32), -first)
        for position in positions(game, episode):
            batch = position.batch
            for seat, player in enumerate(players):
                with warnings.catch_warnings(action="ignore"):
                    theirs = observe(state, player)
                assert np.array_equal(batch.observe("pgx", ONLY, np.array([seat]))[0], theirs)
            assert batch.returns(ONLY)[0].tolist() == totals[players].tolist()
            assert bool(state.terminated) == (not position.movers)
            if position.movers:
                assert players[position.movers].tolist() == [state.current_player]
                legal = batch.legal(ONLY, np.array(position.movers))[0]
                assert np.array_equal(legal, state.legal_action_mask)
                key = library_key(episode, position.turn + 1)
                state = step(state, np.int32(position.actions[0]), key)
                totals += np.asarray(state.rewards)
        assert not truncations(batch, ONLY).any()
    assert len(firsts) == game.seats


def test_chess_is_named_and_shown_as_python_chess_does():
    game = installed_game("pgx:chess")
    board, named = chess.Board(), set()
    for position in positions(game, record_of(game, episodes=1, seed=1).episode(0)):
        cells = position.batch.frame(0, [])["cells"]
        assert "\n".join(map(" ".join, cells)) == str(board)
        if position.movers:
            assert position.movers == [int(board.turn == chess.BLACK)]
            moves = position.batch.text(0, position.movers[0]).moves
            assert set(moves.values()) == {move.uci() for move in board.legal_moves}
            named |= set(moves.values())
            board.push_uci(moves[int(position.actions[0])])
    assert {name[4:] for name in named} == {"", "q", "r", "b", "n"}


def test_the_winner_at_hex_joins_the_sides_that_the_rules_say():
    from scipy.ndimage import label

    game = installed_game("pgx:hex")
    record = record_of(game, episodes=8)
    for episode in map(record.episode, range(8)):
        cells = np.array(replay(game, episode, informed=[])[-1].state["cells"])
        own = cells == "X" if episode.returns[0] > 0 else cells.T == "O"
        groups, _ = label(own, [[0, 1, 1], [1, 1, 1], [1, 1, 0]])
        assert set(groups[0]) & set(groups[-1]) - {0}
    assert set(record.returns[:, 0]) == {-1, 1}


def test_random_play_has_the_known_odds_of_tic_tac_toe():
    """The first mover wins 737 in 1,260 and loses 121 in 420, so it must have the first seat."""
    record = record_of(installed_game("pgx:tic_tac_toe"), episodes=2000)
    assert record.returns[:, 0].mean() == pytest.approx(737 / 1260 - 121 / 420, abs=0.06)


def test_a_turn_limit_truncates():
    game = installed_game("pgx:2048(arena_max_turns=5)")
    record = record_of(game, episodes=2)
    assert record.lengths.tolist() == [5, 5]
    *_, last = positions(game, record.episode(0))
    assert truncations(last.batch, ONLY).all()


def test_a_game_with_chance_cannot_be_copied_since_a_copy_would_know_the_draws():
    with pytest.raises(NotImplementedError):
        installed_game("pgx:2048").start(derive(root_key(0), 1)).fork(ONLY)
    with pytest.raises(arena.ArenaError):
        arena.exploit("pgx:kuhn_poker", "random", method="exact")


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("connect4", UnknownGame, "Did you mean pgx:connect_four"),
        ("tic_tac_toe-v7", UnknownGame, "no version 7"),
        ("hex(size=5)", BadInput, "no parameter 'size'"),
        ("go_9x9(komi=high)", BadInput, "must be a number"),
    ],
)
def test_a_bad_name_is_refused_with_the_remedy(name, error, words):
    installed_game("pgx:tic_tac_toe")
    with pytest.raises(error, match=words):
        load_game(f"pgx:{name}")
