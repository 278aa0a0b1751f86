"""`exec:` and `uci:`."""

import io
import json
import sys
from datetime import datetime
from pathlib import Path

import chess.engine
import chess.pgn
import numpy as np
import pytest

import arena
from arena.agents.checkpoints.formats import find_model
from arena.agents.programs.uci import UciOptions
from arena.engine.judging import judge_moves
from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.registry import load_game
from tests.support.commands import run
from tests.support.entries import compiled, lay_out
from tests.support.file_agents import UPLOAD, errors_of, faults_of, load, play, positions
from tests.support.programs import find_program

ECHO = """
    import json, sys
    for line in sys.stdin:
        asked = json.loads(line)
        print(line, end="", file=sys.stderr)
        print(json.dumps({hello} if asked["type"] == "hello" else {answer}), flush=True)
"""


def program(folder, answer, hello='{"protocol": 1}'):
    return lay_out(folder, {"bot.py": ECHO.format(hello=hello, answer=answer)}) / "bot.py"


def heard(agent):
    agent.close()
    return [json.loads(line) for line in agent.log().splitlines()]


@pytest.fixture
def stockfish():
    return find_program("stockfish")


def test_the_example_in_c_beats_random_and_declines_other_games(tmp_path):
    bot = compiled(tmp_path / "bot")
    result = run("play", "connect_four", f"exec:{bot}", "random", "--episodes", 40, "--json").json
    own = result["agents"][0]
    assert (own["name"], own["mean_return"] > 0.6, any(own["faults"].values())) == ("bot", 1, 0)
    with pytest.raises(IncompatibleAgent, match="only connect_four"):
        arena.check("tic_tac_toe", f"exec:{bot}")


def test_it_is_sent_its_view_its_options_and_its_own_memory(tmp_path):
    answer = '{"probabilities": [1] * 7, "memory": (asked["memory"] or 0) + 1}'
    agent = load(program(tmp_path, answer), program="exec", depth="3", deadline=7)
    decisions = positions(count=3, moves=2)
    agent.act(decisions)
    agent.act(decisions.select([1]))
    hello, *moves = heard(agent)
    assert (hello["protocol"], hello["game"], hello["options"]) == (
        1,
        "connect_four",
        {"depth": "3"},
    )
    assert [each["memory"] for each in moves] == [None, None, None, 1]
    assert moves[2] == {
        **{"type": "act", "seat": 0, "legal": [*range(7)], "time_left": 7, "memory": None},
        "observation": decisions.observations[2].ravel().tolist(),
    }


@pytest.mark.parametrize(
    ("game", "view", "answer"),
    [
        ("prisoners_dilemma(rounds=2)", "text", '{"action": asked["moves"]["1"], "say": "Hi"}'),
        ("kuhn_poker", "information_state", '{"action": len(asked["observation"] + "") % 2}'),
        ("simple_spread(continuous_actions=true)", None, '{"action": [0.5] * 5}'),
    ],
)
def test_it_plays_text_strings_and_continuous_actions(tmp_path, game, view, answer):
    path = program(tmp_path, answer, repr({"protocol": 1, "view": view}))
    with load(path, game, program="exec") as agent:
        assert faults_of(play(agent, game)) == []


@pytest.mark.parametrize(
    ("answer", "label"),
    [('{"action": 9}', "illegal"), ('{"action": [1] * 7}', "unparsable"), ("3", "crash")],
)
def test_a_bad_answer_is_a_fault(tmp_path, answer, label):
    with load(program(tmp_path, answer), program="exec") as agent:
        record = play(agent)
    assert [fault.label for fault in faults_of(record)] == [label] * 2
    assert errors_of(record)


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"bot.py": "print('Welcome')"}, "must answer hello"),
        ({"bot.py": "print('{\"protocol\": 2}')"}, "must answer hello"),
        ({"bot.py": "import missing_thing"}, "last printed: ModuleNotFoundError"),
        ({"bot.exe": "MZ"}, "for Windows"),
        ({"bot.c": "int main() {}"}, "nothing is compiled"),
        ({"arena.toml": "command = './bot'"}, "none of its files"),
        ({"arena.toml": "command = 'no-such-interpreter x'"}, "not installed"),
        ({"arena.toml": "command ="}, "not TOML"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(tmp_path, files, told):
    with pytest.raises(UnreadableAgent, match=told):
        load(lay_out(tmp_path, files), program="exec")


@pytest.mark.slow
def test_a_package_names_its_command(tmp_path):
    program(tmp_path / "bot" / "src", '{"action": int(open(sys.argv[1]).read())}')
    lay_out(tmp_path / "bot", {"arena.toml": "command = \"python src/bot.py 'a b'\"", "a b": "6"})
    for confined in (False, True):
        assert (
            arena.check("connect_four", tmp_path / "bot", trial=False, confined=confined).action
            == 6
        )


@pytest.mark.slow
def test_stockfish_at_two_strengths_plays_a_match_that_python_chess_reads(stockfish, tmp_path):
    sides = [
        "uci:stockfish,nodes=3000,Hash=1,name=strong",
        "uci:stockfish,nodes=1,hash=1,name=weak",
    ]
    days = [f"{datetime.now().astimezone():%Y.%m.%d}"]
    result = arena.play("chess", *sides, episodes=4, seed=0, save=tmp_path / "games.pgn")
    days += [f"{datetime.now().astimezone():%Y.%m.%d}"]
    assert result.agents[0].mean_return >= 0.5
    text = io.StringIO((tmp_path / "games.pgn").read_text())
    games = list(iter(lambda: chess.pgn.read_game(text), None))
    assert [game.headers["Round"] for game in games] == ["1", "2", "3", "4"]
    for game in games:
        assert (game.errors, game.headers["Date"] in days) == ([], True)
        assert game.end().board().result(claim_draw=True) == game.headers["Result"]
    # Its moves are those that python-chess gets from it, whatever it was asked in between.
    board, white = chess.Board(), games[0].headers["White"] == "strong"
    with chess.engine.SimpleEngine.popen_uci(stockfish) as engine:
        engine.configure({"Hash": 1})
        for ply, move in enumerate(list(games[0].mainline_moves())[:20]):
            if ply >= 4 and board.turn == white:
                assert engine.play(board, chess.engine.Limit(nodes=3000), game=ply).move == move
            board.push(move)


@pytest.mark.parametrize(
    ("option", "told"),
    [("Skil=1", "Skill_Level"), ("Skill_Level=21", "0 to 20"), ("movetime=10000", "milliseconds")],
)
def test_an_option_that_an_engine_would_ignore_is_refused(stockfish, option, told):
    with pytest.raises(BadInput, match=told):
        arena.check("chess", f"uci:{stockfish},{option}")


@pytest.mark.slow
def test_an_uploaded_engine_plays_on_its_bank(stockfish):
    with load(stockfish, "chess", UPLOAD, program="uci", time_bank=600, depth=1) as agent:
        record = play(agent, "chess")
    assert faults_of(record) == []
    assert all(0 < note["time_left"] < 600 for note in record.notes.values())


def test_stockfish_judges_where_it_is_installed(stockfish, monkeypatch):
    game = load_game("chess")
    board = chess.Board()
    for move in (history := ["f2f3", "e7e5", "g2g4"]):
        board.push_uci(move)
    moves = dict(enumerate(move.uci() for move in board.legal_moves))
    assert "Stockfish" in game.judge.description
    assert moves[np.argmax(game.judge.values([(history, moves)]))] == "d8h4"
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    assert "4 plies" in game.judge.description
    assert moves[np.argmax(game.judge.values([(history, moves)]))] == "d8h4"


@pytest.mark.slow
def test_stockfish_finds_an_engines_moves_better_than_random_ones(stockfish):
    with load(stockfish, "chess", program="uci", nodes=5000, Hash=1) as agent:
        record = play(agent, "chess", episodes=4)
    engine, random = judge_moves(load_game("chess"), record, positions=40)
    assert engine.share > random.share + 0.2


def test_every_option_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "programs.md").read_text()
    assert [name for name in UciOptions.model_fields if f"`{name}`" not in text] == []


def test_a_file_of_ones_own_is_run_only_if_it_is_called_a_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path, {"model.pt": "#!/bin/sh\n: > ran"})
    with pytest.raises(UnreadableAgent, match="No model"):
        arena.check("connect_four", "model.pt")
    assert not (tmp_path / "ran").exists()
    program(tmp_path, '{"action": int(sys.argv[1])}')
    command = f"exec:{sys.executable} bot.py 4"
    assert arena.check("connect_four", command, trial=False).action == 4
    with pytest.raises(BadInput, match="would not be sent"):
        arena.check("connect_four", command, confined=True)


def test_a_binary_beside_data_plays_and_beside_weights_is_a_question(tmp_path):
    folder = lay_out(tmp_path, {"book.json": "{}", "build.sh": "#!/bin/sh"})
    (folder / "bot").write_bytes(b"\x7fELF\0")
    assert find_model(folder, None, isolated=True).name == "bot"
    (folder / "net.onnx").write_bytes(b"\x08\x07\x12")
    with pytest.raises(MissingOption, match=r"bot, net\.onnx"):
        find_model(folder, None, isolated=True)
    kinds = [find_model(folder, name, isolated=True).kind for name in ("bot", "net.onnx")]
    assert kinds == ["program", "onnx"]
