import os
import subprocess
import sys
from pathlib import Path

import pytest

from arena.errors import ArenaError, BadInput
from arena.games.registry import ADAPTERS, Adapter, load_game


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("connect_four", "connect_four-v1"),
        ("kuhn_poker(players=2)", "kuhn_poker-v1"),
        (" kuhn_poker-v1( players = 3 )", "kuhn_poker-v1(players=3)"),
        ("prisoners_dilemma(talk=True, rounds=5)", "prisoners_dilemma-v1(rounds=5,talk=true)"),
    ],
)
def test_one_game_has_one_key(given, key):
    assert load_game(given).key == key


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("connect4", "Did you mean connect_four"),
        ("connect_four-v7", "no version 7"),
        ("connect_four(rows=9)", "no option 'rows'"),
        ("kuhn_poker(players=99)", "less than or equal to 4"),
        ("kuhn_poker(players)", "has no value"),
        ("kuhn_poker(players=3", "not the name of a game"),
        ("", "not the name of a game"),
        ("kuhn_poker(players=3))", "not the name of a game"),
        ("kuhn_poker(players=3,players=2)", "given twice"),
    ],
)
def test_a_wrong_name_is_explained(given, message):
    with pytest.raises(ArenaError, match=message):
        load_game(given)


def test_telling_an_adapted_name_imports_nothing():
    check = (
        "import sys; from arena.games.registry import is_adapted;"
        "assert is_adapted(' pettingzoo:this:env') and is_adapted('openspiel:go-v1(komi=6)');"
        "assert not any(map(is_adapted, ['chess', 'duel(stage=pettingzoo:x)', 'pettingzoo']));"
        "assert not {'this', 'pettingzoo', 'pyspiel'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(ADAPTERS, "absent", Adapter("absent", needs="no_such_library.envs"))
    with pytest.raises(BadInput, match=r"absent:Go needs no_such_library, .* '\.\[absent\]'"):
        load_game("absent:Go-v0")


def test_a_package_adds_games_and_a_broken_one_spoils_nothing(tmp_path):
    (tmp_path / "extra.py").write_text(
        "from arena.games.catalog.tic_tac_toe import TicTacToe\n"
        "class Noughts(TicTacToe):\n    id = 'noughts'\n"
    )
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info" / "entry_points.txt").write_text(
        "[arena.games]\nnoughts = extra:Noughts\nrace = tests.support.environments:Race\n"
        "broken = missing:Game\nmisnamed = extra:Noughts\nconnect_four = extra:Noughts\n"
    )
    script = (
        "from arena.games.registry import game_ids, load_game\n"
        "print(sorted({'noughts', 'race', 'broken', 'misnamed'} & set(game_ids())))\n"
        "print(*(load_game(name).key for name in ['noughts', 'race(length=4)', 'connect_four']))"
    )
    search = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])])
    child = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONPATH": search},
        capture_output=True,
        text=True,
        check=True,
    )
    assert child.stdout == "['noughts', 'race']\nnoughts-v1 race-v3(length=4) connect_four-v1\n"
    assert "broken does not load from missing:Game" in child.stderr
    assert "Name them alike" in child.stderr
