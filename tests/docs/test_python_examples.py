"""test_python_page.py runs those of python.md, and test_sb3.py the recurrent export."""

import ast
import subprocess
import sys

import numpy as np
import pytest

import arena
from tests.support.manual import PAGES, blocks


def example(page, holding):
    [code] = [code for code in blocks(f"docs/{page}", "python") if holding in code]
    return code


def test_every_example_is_python():
    examples = [(page, code) for page in PAGES for code in blocks(page, "python")]
    assert examples
    for page, code in examples:
        ast.parse(code, page)


def test_the_exploitability_of_random_is_printed(capsys):
    exec(example("exploitability.md", "arena.exploit"), {})
    assert float(capsys.readouterr().out) == pytest.approx(11 / 24)


@pytest.mark.slow
def test_the_training_page_runs_from_top_to_bottom():
    names = {}
    for code in blocks("docs/training.md", "python"):
        exec(code, names)
    assert names["model"].num_timesteps == 2048


def test_the_first_python_agent_plays_leftmost():
    exec(example("python-agents.md", "legal_actions):\n    return legal_actions[0]"), names := {})
    checked = arena.check("connect_four", names["act"], after=[0] * 6, trial=False)
    assert checked.action == 1


@pytest.mark.slow
def test_the_batched_python_agent_plays():
    import torch

    from tests.support.checkpoints import mlp

    exec(example("python-agents.md", "act_batch"), names := {"torch": torch, "network": mlp(84, 7)})
    result = arena.play("connect_four", names["act_batch"], "random", episodes=20, seed=0)
    assert (result.episodes, sum(result.agents[0].faults.values())) == (20, 0)


@pytest.mark.slow
def test_a_saved_mlp_loads_with_no_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layers = {"weights": [np.zeros((7, 84), np.float32)], "biases": [np.eye(7, dtype="f")[3]]}
    exec(example("checkpoints.md", "save_mlp"), layers)
    checked = arena.check("connect_four", "policy.safetensors", trial=False)
    assert np.argmax(checked.probabilities) == 3


@pytest.mark.slow
def test_the_remote_agent_serves():
    code = example("remote-agents.md", "serve(")
    assert "port=9000" in code
    command = [sys.executable, "-c", code.replace("port=9000", "port=0")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            agent = process.stderr.readline().removeprefix("Serving ").strip()
            result = arena.play("connect_four", agent, "random", episodes=4, seed=0)
        finally:
            process.terminate()
    assert (result.episodes, sum(result.agents[0].faults.values())) == (4, 0)
