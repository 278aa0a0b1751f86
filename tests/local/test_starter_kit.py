import ast
import os
import runpy
import subprocess
import sys

import pytest

import arena
from arena.errors import UnreadableAgent
from arena.games.registry import game_ids, load_game
from arena.local.starter_kit.kit import kit_files
from tests.support.commands import run
from tests.support.crowded import EFG
from tests.support.entries import lay_out

CONTINUOUS = "simple_spread(continuous_actions=true)"


def python(folder, *words):
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("game", [*game_ids(), CONTINUOUS])
def test_its_agent_plays_every_game_without_a_fault(game, tmp_path):
    names = runpy.run_path(arena.starter_kit(game, tmp_path).folder / "agent.py")
    result = arena.play(game, arena.Agent(names["act"], view=names["VIEW"]), episodes=1, seed=0)
    assert not any(count for agent in result.agents for count in agent.faults.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "words"),
    [
        ("tic_tac_toe", ["--steps", "12000"]),
        (CONTINUOUS, ["--steps", "1"]),
        ("chameleon", ["--steps", "2", "--episodes", "2"]),
    ],
)
def test_it_trains_and_then_passes_its_check(game, words, tmp_path):
    folder = arena.starter_kit(game, tmp_path / "kit").folder
    status, output = python(folder, "train.py", *words)
    assert (status, bool(list(folder.glob("weights*")))) == (0, True), output
    status, output = python(folder, "check.py")
    assert (status, "It passed." in output) == (0, True), output
    if game == "tic_tac_toe":
        result = arena.play(game, folder, "random", episodes=1000, seed=0)
        assert result.agents[0].mean_return > 0.1


@pytest.mark.slow
def test_its_check_has_the_limits_that_it_was_made_under(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MOVE_SECONDS", "0.01")
    folder = arena.starter_kit("tic_tac_toe", tmp_path).folder
    monkeypatch.delenv("ARENA_MOVE_SECONDS")
    lay_out(folder, {"agent.py": "import time\ndef act(seen, legal): time.sleep(600)"})
    status, output = python(folder, "check.py")
    assert (status, "ARENA_MOVE_SECONDS=0.01" in output) == (1, True), output


@pytest.mark.slow
def test_a_confined_check_has_only_what_would_be_uploaded(tmp_path):
    lay_out(tmp_path, {"agent.py": "import beside\nact = lambda s, legal: 0", "beside.py": ""})
    with pytest.raises(UnreadableAgent, match="upload the folder"):
        arena.check("tic_tac_toe", tmp_path / "agent.py", confined=True)


def test_it_uses_only_public_names():
    for game in ("tic_tac_toe", CONTINUOUS, "chameleon"):
        scripts = [
            text for name, text in kit_files(load_game(game)).items() if name.endswith(".py")
        ]
        nodes = [node for text in scripts for node in ast.walk(ast.parse(text))]
        used = {
            n.attr
            for n in nodes
            if isinstance(n, ast.Attribute) and ast.unparse(n.value) == "arena"
        }
        assert used
        assert used <= set(arena.__all__)
        assert not any("from arena" in text or "import arena." in text for text in scripts)


def test_the_command_writes_over_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kit = run("starter-kit", "kuhn_poker", "--json").json
    assert sorted(kit["files"]) == sorted(os.listdir("kuhn_poker_agent"))  # noqa: PTH208
    (mine := tmp_path / "kuhn_poker_agent" / "agent.py").write_text("mine")
    assert "--out" in run("starter-kit", "kuhn_poker", status=2).err
    assert mine.read_text() == "mine"


@pytest.mark.slow
def test_a_kit_for_a_game_file_works_on_a_machine_that_lacks_the_file(tmp_path, monkeypatch):
    (tmp_path / "own.efg").write_bytes(EFG)
    folder = arena.starter_kit(f"efg:{tmp_path / 'own.efg'}", tmp_path / "kit").folder
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    for words in (["train.py", "--steps", "1"], ["check.py"]):
        status, output = python(folder, *words)
        assert status == 0, output
