"""python-chess is the oracle. It is GPL, so only the tests use it."""

import io
from datetime import date

import chess
import chess.pgn
import numpy as np
import pytest

from arena.agents.spec import parse_spec
from arena.engine.replay import positions
from arena.errors import BadInput
from arena.games.catalog.chess import WHITE
from arena.games.registry import load_game
from arena.games.search.chess import MATE, MOST_MOVES, _generate, _play, _replay, move_values
from arena.local.play import play
from tests.support.games import record_of
from tests.support.strength import interval_of

# Both sides may castle either way, and then pawns may take in passing or promote.
TANGLED = "e4 d5 e5 Nc6 Nf3 Be6 Bd3 Qd7 Nc3 Nh6 b3 g6 Ba3 Bg7 Qe2 f5"
PROMOTING = "a4 h5 a5 h4 a6 h3 axb7 hxg2"


def board_after(moves):
    board = chess.Board()
    for san in moves.split():
        board.push_san(san)
    return board


def perft(board, depth):
    if depth == 1:
        return board.legal_moves.count()
    total = 0
    for move in board.legal_moves:
        board.push(move)
        total += perft(board, depth - 1)
        board.pop()
    return total


def test_moves_notations_and_frames_agree_with_python_chess():
    game = load_game("chess")
    board = chess.Board()
    for position in positions(game, record_of(game, "greedy", "random", seed=4).episode(0)):
        frame = position.batch.frame(0, [])
        assert (frame["fen"].split()[0], frame["check"]) == (board.board_fen(), board.is_check())
        for seat in position.movers:
            turn = position.batch.text(0, seat)
            assert (seat == WHITE) == (board.turn == chess.WHITE)
            assert sorted(turn.moves.values()) == sorted(map(board.san, board.legal_moves))
            for move in board.legal_moves:
                san = board.san(move)
                assert turn.find(move.uci()) == turn.find(san) == turn.find(san.rstrip("+#"))
            board.push_san(turn.moves[position.actions[0]])
    assert board.is_game_over(claim_draw=True)


def count_positions(board, depth):
    if not depth:
        return 1
    moves = np.empty(MOST_MOVES, dtype=np.int64)
    children = [(board.copy(), move) for move in moves[: _generate(board, moves, False)]]
    return sum(count_positions(child, depth - 1) for child, move in children if _play(child, move))


@pytest.mark.parametrize("moves", ["", TANGLED, PROMOTING])
def test_the_searcher_generates_the_legal_moves(moves):
    board = board_after(moves)
    own, _ = _replay([move.uci() for move in board.move_stack])
    assert count_positions(own, 3) == perft(board, 3)


def test_the_searcher_finds_legals_mate_in_two():
    board = board_after("e4 e5 Nf3 d6 Bc4 Bg4 Nc3 g6 Nxe5 Bxd1")
    moves = [move.uci() for move in board.legal_moves]
    values = move_values([move.uci() for move in board.move_stack], moves, 3, quiet=True, margin=0)
    assert max(zip(values, moves, strict=True)) == (MATE - 3, "c4f7")


@pytest.mark.parametrize(("stronger", "weaker"), [("greedy", "random"), ("search", "greedy")])
def test_house_agents_differ_in_strength(stronger, weaker):
    assert interval_of("chess", stronger, weaker, episodes=20)[0] > 0


def test_saved_episodes_are_valid_pgn(tmp_path):
    path, game = tmp_path / "games.pgn", load_game("chess")
    agents = [parse_spec("greedy"), parse_spec("random")]
    result = play(game, *agents, episodes=4, seed=0, save=path)
    wins = 0
    with path.open() as file:
        saved = list(iter(lambda: chess.pgn.read_game(file), None))
    for each in saved:
        assert not each.errors
        assert each.headers["Result"] == each.end().board().result(claim_draw=True)
        wins += each.headers["Result"] == ("1-0" if each.headers["White"] == "greedy" else "0-1")
    assert (len(saved), wins) == (4, result.agents[0].wins)

    before = path.read_text()
    with pytest.raises(BadInput, match="Name a new file"):
        play(game, *agents, episodes=2, save=path)
    with pytest.raises(BadInput, match="no notation"):
        play(load_game("othello"), *agents, save=tmp_path / "other")
    assert (path.read_text(), list(tmp_path.iterdir())) == (before, [path])


def test_a_forfeit_and_an_awkward_name_make_valid_pgn():
    names = ['a"]\n[Result "1-0', "b"]
    text = load_game("chess").notation.write([], names, [1, -1], date(2025, 1, 2), 0)
    headers = chess.pgn.read_game(io.StringIO(text)).headers
    assert (headers["Result"], headers["Termination"]) == ("0-1", "rules infraction")
    assert text.count("\n[Result") == 1
