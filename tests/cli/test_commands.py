import io
import json
import subprocess
import sys

import pytest

from arena.cli.main import app
from tests.support.commands import run


def test_help_imports_nothing_heavy():
    code = "import sys, arena.cli.main; print(*sorted({m.split('.')[0] for m in sys.modules}))"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"numpy", "torch", "numba", "scipy", "sqlalchemy", "fastapi", "pydantic", "pyspiel"}
    assert not heavy & set(loaded.stdout.split())


def test_a_match_between_house_agents_imports_no_solver_and_no_torch():
    command = "-X importtime -m arena play tic_tac_toe random random --episodes 2"
    played = subprocess.run(
        [sys.executable, *command.split()], capture_output=True, text=True, check=True
    )
    loaded = set(played.stderr.split())
    assert "numba" in loaded
    assert not loaded & {"scipy.optimize", "scipy.stats", "torch", "sqlalchemy", "matplotlib"}


def test_games():
    games = {game["id"]: game for game in run("games", "--json").json["games"]}
    assert (
        games["connect_four"].items() >= {"kind": "competitive", "seats": 2, "version": 1}.items()
    )
    assert {"pettingzoo", "openspiel", "text"} <= set(games["connect_four"]["views"])
    assert games["tic_tac_toe"]["house_agents"] == ["random", "heuristic", "mcts", "perfect"]
    assert games["prisoners_dilemma"]["kind"] == "mixed_motive"
    assert "pettingzoo 6×7×2" in run("games").out


def test_play_has_an_entry_for_each_argument_and_rounds_up_to_blocks():
    result = run(
        "play", "kuhn_poker(players=3)", "random", "cfr", "random", "--episodes", 100, "--json"
    ).json
    assert [agent["name"] for agent in result["agents"]] == ["random", "cfr", "random#2"]
    assert (result["episodes"], result["void_episodes"]) == (102, 0)
    assert sum(agent["mean_return"] for agent in result["agents"]) == pytest.approx(0)
    for agent in result["agents"]:
        assert agent["wins"] + agent["draws"] + agent["losses"] == 102
        assert agent["interval"][0] < agent["mean_return"] < agent["interval"][1]
        assert agent["faults"]["illegal"] == 0


@pytest.mark.slow
def test_workers_change_no_result():
    arguments = "play leduc_poker cfr random --episodes 30000 --seed 4 --json"
    alone, together = (
        run(*arguments.split(), "--workers", count).json | {"seconds": 0} for count in (1, 3)
    )
    assert alone == together


def test_only_an_exact_result_has_an_interval_of_no_width():
    exact = run("play", "prisoners_dilemma", "tit_for_tat", "always_defect", "--json").json
    assert (exact["exact"], exact["agents"][0]["interval"]) == (True, [19, 19])
    drawn = run("play", "tic_tac_toe", "perfect", "perfect", "--json").json
    low, high = drawn["agents"][0]["interval"]
    assert (drawn["exact"], drawn["agents"][0]["draws"]) == (False, 1000)
    assert low < 0 < high


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_name_that_the_output_cannot_encode_ends_no_command(flags, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", screen)
    app(["check", "kuhn_poker", "random,name=Zoë", *flags], standalone_mode=False)
    printed = screen.buffer.getvalue()
    assert json.loads(printed)["name"] == "Zoë" if flags else printed.count(b"Zo?") == 2


def test_the_table_shows_the_score_and_the_seed():
    printed = run("play", "connect_four", "heuristic", "random", "--episodes", 10, "--seed", 12).out
    assert "heuristic" in printed
    assert "10 episodes (10 distinct)" in printed
    assert "Seed 12." in printed


@pytest.mark.parametrize(
    ("game", "agent", "after", "probabilities"),
    [
        ("connect_four", "random", "3,3,3,3,3,3", [1 / 6] * 3 + [0] + [1 / 6] * 3),
        ("connect_four", "heuristic", "0,6,1,6,2", [0, 0, 0, 1, 0, 0, 0]),
        ("kuhn_poker", "cfr", "0,2,1", [0, 1]),
        ("prisoners_dilemma", "tit_for_tat", "0,1", [0, 1]),
        ("prisoners_dilemma", "tit_for_tat", "0,1,1", [1, 0]),
    ],
)
def test_check_gives_the_probabilities_after_some_moves(game, agent, after, probabilities):
    report = run("check", game, agent, "--after", after, "--no-trial", "--json").json
    assert report["probabilities"] == pytest.approx(probabilities, abs=1e-3)
    assert (report["format"], report["assumptions"]) == ("house", [])


def test_a_tournament_ranks_its_agents_whatever_their_order(tmp_path):
    agents = ["random", "mcts,simulations=400,name=mcts", "heuristic"]
    terms = ["--episodes", 300, "--seed", 1, "--json"]
    board = run(
        "tournament", "connect_four", *agents, *terms, "--export", tmp_path / "board.json"
    ).json
    assert [(row["name"], row["rank"]) for row in board["entries"]] == [
        ("mcts", 1),
        ("heuristic", 2),
        ("random", 3),
    ]
    assert sum(row["elo"] for row in board["entries"]) == pytest.approx(0, abs=1e-6)
    assert {row["episodes"] for row in board["entries"]} == {600}
    assert board["entries"][1]["nash"] == pytest.approx(board["payoffs"]["matrix"][1][0])
    assert json.loads((tmp_path / "board.json").read_text()) == board
    assert run("tournament", "connect_four", *agents[::-1], *terms).json == board


@pytest.mark.parametrize(
    ("arguments", "decision"),
    [
        (("connect_four", "heuristic", "random"), "better"),
        (("connect_four", "heuristic", "heuristic", "--margin", 30), "not_better"),
        (("connect_four", "heuristic", "heuristic", "--max-episodes", 20), "undecided"),
        (("leduc_poker", "random", "cfr"), "not_better"),
    ],
)
def test_compare(arguments, decision):
    report = run("compare", *arguments, "--seed", 0, "--json").json
    assert report["decision"] == decision
    assert report["elo_interval"][0] <= report["elo"] <= report["elo_interval"][1]
    assert 0 < report["episodes"] < 5000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("play", "go_fish", "random"), "There is no game 'go_fish'"),
        (("play", "connect_four", "cfr"), "random, heuristic, mcts"),
        (("play", "connect_four", "missing.zip"), "does not exist"),
        (("play", "connect_four", "mcts,simulation=5"), "Choose from: simulations"),
        (("play", "connect_four", "random", "random", "random"), "has 2 seats"),
        (("play", "connect_four", "random", "--episodes", 0), "--episodes"),
        (("check", "connect_four", "random", "--after", "a,b"), "action ids"),
        (("check", "connect_four", "random", "--after", "7"), "legal actions are 0, 1"),
        (("check", "kuhn_poker", "random", "--after", "1,1"), "Chance deals 0, 2"),
        (("check", "tic_tac_toe", "random", "--after", "0,3,1,4,2"), "is over"),
        (("tournament", "connect_four", "random"), "two entrants"),
        (("compare", "simple_tag", "flee", "chase"), "one role"),
        (("compare", "connect_four", "random", "random", "--alpha", 2), "alpha"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(arguments, cause):
    ended = run(*arguments, status=2)
    assert cause in ended.err
    assert not ended.out
