"""Games in a child process: any interpreter or program, and what its failures cost."""

import gc
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from arena.engine.replay import replay
from arena.errors import GameFailed, MissingExtra
from arena.games.children.batch import ChildBatch
from arena.games.children.process import ask, child_of
from arena.games.children.programs import Program, python_program
from arena.games.contract import ONLY, Game, Kind
from arena.games.keys import root_key
from arena.games.options import Options
from arena.games.spaces import Discrete, Role, View
from tests.support.games import record_of
from tests.support.manual import blocks
from tests.support.programs import find_program

TROUBLE = """
import importlib.util, os, socket, sys, time
Plain = Episode
class Episode(Plain):
    def __init__(self, parameters, seed):
        super().__init__(parameters, seed)
        self.trouble = parameters.get("trouble", "pass")
    def step(self, moves):
        print("Libraries print.")
        exec(self.trouble)
        super().step(moves)
def evaluate(code):
    return eval(code)
def count():
    import gc
    return sum(isinstance(each, Episode) for each in gc.get_objects())
"""


class Nim(Game):
    """The game of the manual's drivers."""

    id, version, title, kind, rules = "nim", 1, "Nim", Kind.COMPETITIVE, "Take the last stone."
    roles = (Role("player", Discrete(3), {"vector": View((1,), "Stones", 0, 20, False)}),) * 2
    min_return, max_return, zero_sum, has_chance, forkable = -1, 1, True, True, False

    def __init__(self, program, **setup):
        super().__init__(Options())
        self.program, self.setup = program, setup

    def start(self, deals):
        return ChildBatch(self, self.program, self.setup, deals)


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    """Holds a virtual environment in which nothing is installed."""
    folder = tmp_path_factory.mktemp("environments")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "nim"], check=True)
    return folder


@pytest.fixture
def program(environments, tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(environments))
    monkeypatch.setenv("SOME_API_KEY", "secret")
    (driver := tmp_path / "driver.py").write_text(
        blocks("docs/child-games.md", "python")[0] + TROUBLE
    )
    made = python_program("Nim", "nim", driver, "nim-library")
    yield made
    child_of(made).stop()


def pid_of(program):
    return ask(program, "evaluate", "os.getpid()")


def test_it_plays_under_an_interpreter_without_arena_or_the_keys(program, environments):
    assert Path(ask(program, "evaluate", "sys.prefix")) == environments / "nim"
    assert (
        ask(program, "evaluate", "[*map(importlib.util.find_spec, ['arena', 'numpy'])]")
        == [None] * 2
    )
    assert "SOME_API_KEY" not in ask(program, "evaluate", "list(os.environ)")
    game, before = Nim(program), pid_of(program)
    record = record_of(game, episodes=200)
    assert record.finished.all()
    assert sorted(set(record.returns[:, 0])) == [-1, 1]
    frames = replay(game, record.episode(7), informed=[0, 1])
    assert (frames[-1].state["text"], frames[-1].returns) == (
        "0 stones",
        record.returns[7].tolist(),
    )
    assert pid_of(program) == before


def test_a_program_in_another_language_plays_the_same_episodes(program, tmp_path):
    (script := tmp_path / "nim.mjs").write_text(blocks("docs/child-games.md", "js")[0])
    node = Program("Nim", (find_program("node"), str(script)), "Install Node.js.")
    records = [record_of(Nim(each), episodes=100) for each in (program, node)]
    child_of(node).stop()
    assert records[0].actions.tolist() == records[1].actions.tolist()
    assert records[0].returns.tolist() == records[1].returns.tolist()


def test_a_child_that_is_killed_changes_no_result(program):
    whole, killed = record_of(Nim(program), episodes=20), []

    def kill(state):
        if state.turns.max() >= 2 and not killed:
            killed.append(pid_of(program))
            os.kill(killed[0], signal.SIGKILL)

    resumed = record_of(Nim(program), episodes=20, observer=kill)
    assert pid_of(program) not in killed != []
    assert resumed.actions.tolist() == whole.actions.tolist()
    assert not len(resumed.faults)


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("print('Out of luck', flush=True); os._exit(3)", "ended with status 3.*Out of luck"),
        ("raise KeyError('stone')", "KeyError: 'stone'"),
        ("time.sleep(600)", r"no answer within 2 s \(ARENA_GAME_SECONDS\)"),
    ],
)
def test_a_failure_that_lasts_is_arenas_and_no_agents(program, monkeypatch, trouble, message):
    monkeypatch.setenv("ARENA_GAME_SECONDS", "2" if "sleep" in trouble else "120")
    with pytest.raises(GameFailed, match=message) as failure:
        record_of(Nim(program, trouble=trouble), episodes=2)
    assert "no agent is to blame" in str(failure.value)


def test_a_child_that_hangs_ends_with_its_parent(program):
    parent = f"""
import os, subprocess
child = subprocess.Popen({program.command}, stdin=-1, stdout=-1)
child.stdout.readline()
child.stdin.write(b'{{"ended": [], "calls": [[null, "evaluate", "time.sleep(600)"]]}}\\n')
child.stdin.flush()
os._exit(0)
"""
    # The child holds the same pipe for its errors, so this returns once both have ended.
    subprocess.run([sys.executable, "-c", parent], stderr=subprocess.PIPE, check=True, timeout=120)


def test_a_driver_cannot_connect(program):
    with socket.create_server(("127.0.0.1", 0)) as own:
        own.setblocking(False)
        with pytest.raises(GameFailed, match="may not use the network"):
            ask(program, "evaluate", f"socket.create_connection({own.getsockname()})")
        with pytest.raises(BlockingIOError):
            own.accept()


def test_threads_share_children(program):
    def play(seed):
        return record_of(Nim(program), episodes=30, seed=seed).actions.tolist()

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(play, range(6))) == list(map(play, range(6)))


def test_a_child_forgets_the_episodes_of_a_batch_that_is_gone(program):
    kept = Nim(program).start(root_key(0))
    Nim(program).start(np.arange(50, dtype=np.uint64))
    gc.collect()
    assert ask(program, "count") == 1
    assert kept.observe("vector", ONLY, ONLY).shape == (1, 1)


def test_what_is_missing_is_named_with_its_commands(environments, tmp_path, monkeypatch):
    (driver := tmp_path / "driver.py").write_text("import nim_library")
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(tmp_path / "my envs"))
    with pytest.raises(MissingExtra, match=r"venv '.*my envs/nim' && .* pip install 'nim<2'"):
        python_program("Nim", "nim", driver, "nim<2")
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(environments))
    with pytest.raises(MissingExtra, match=r"needs nim_library, .* pip install 'nim<2'"):
        ask(python_program("Nim", "nim", driver, "nim<2"), "anything")
