import json
from functools import cache

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search
from typer.testing import CliRunner

from arena.cli.main import app
from arena.engine.judging import judge_moves
from arena.engine.replay import positions
from arena.errors import BadInput
from arena.games.contract import ONLY
from arena.games.registry import load_game
from arena.games.search.connect_four import WIN
from tests.support.games import record_of


@cache
def outcomes(name, history):
    """Of each legal move for its mover, by OpenSpiel's own search."""
    library = pyspiel.load_game(name)
    state = library.new_initial_state()
    for action in history:
        state.apply_action(action)
    mover = state.current_player()
    return {
        action: alpha_beta_search(library, state.child(action), maximizing_player_id=mover)[0]
        for action in state.legal_actions()
    }


def test_verdicts_are_those_of_minimax_move_by_move():
    game = load_game("tic_tac_toe")
    record = record_of(game, "heuristic", "random", episodes=30, openings=True)
    counts = np.zeros((2, 2), dtype=int)
    for episode in map(record.episode, range(len(record))):
        history = tuple(episode.actions.tolist())
        for turn in range(episode.opening_length, len(history)):
            values = outcomes("tic_tac_toe", history[:turn])
            if len(set(values.values())) > 1:
                was_best = values[history[turn]] == max(values.values())
                counts[episode.occupants[turn % 2]] += [was_best, 1]
    assert [list(verdict) for verdict in judge_moves(game, record)] == counts.tolist()
    assert 0 < counts[1, 0] < counts[1, 1]


def test_the_connect_four_solver_agrees_with_openspiels_search():
    game = load_game("connect_four")
    record, seen = record_of(game, "heuristic", episodes=200), []
    for index in np.flatnonzero(record.lengths > 30)[:25]:
        episode = record.episode(index)
        for position in positions(game, episode):
            if position.turn == 30:
                boards = position.batch.observe("bitboards", ONLY, np.array(position.movers))
                truth = outcomes("connect_four", tuple(episode.actions[:30].tolist()))
                assert (game.judge.values(boards)[0, list(truth)] / WIN).tolist() == [
                    *truth.values()
                ]
                seen += truth.values()
    assert set(seen) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("name", "stronger", "positions"),
    [
        ("connect_four", "mcts,simulations=500", 150),
        ("othello", "search", 200),
        ("chess", "search", 40),
    ],
)
@pytest.mark.slow
def test_a_stronger_agent_makes_more_best_moves(name, stronger, positions, monkeypatch):
    """By Arena's own judges. Stockfish's verdicts are tested with the engines."""
    monkeypatch.setattr("arena.games.search.stockfish.find_stockfish", lambda: None)
    record = record_of(name, stronger, "random", episodes=16)
    first, second = judge_moves(load_game(name), record, positions=positions)
    assert first.judged + second.judged <= positions
    assert first.share > second.share + 0.2


def test_a_game_without_a_judge_says_so():
    with pytest.raises(BadInput, match="no solver"):
        judge_moves(load_game("holdem"), record_of("holdem"))


def test_play_reports_the_share_when_asked():
    arguments = "play tic_tac_toe perfect random --best-moves --json --seed 0"
    perfect, random = json.loads(CliRunner().invoke(app, arguments).stdout)["agents"]
    assert perfect["metrics"]["best_move_share"] == 1 > random["metrics"]["best_move_share"]
