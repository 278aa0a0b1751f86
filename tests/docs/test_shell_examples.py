import importlib
import re
import sys
from argparse import ArgumentParser

import pytest
from typer.main import get_command

from arena.cli.main import app
from tests.support.commands import run
from tests.support.endpoint import Endpoint
from tests.support.manual import PAGES, ROOT, commands
from tests.support.serving import serving

GETTING_STARTED = "docs/getting-started.md"


@pytest.fixture
def database_url():
    """The manual does not depend on the database."""


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_every_command_is_one_that_arena_takes(page):
    for arguments in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            assert arguments[0] in command.commands
            command = command.commands[arguments.pop(0)]
        command.make_context(command.name, arguments)


@pytest.mark.slow
def test_the_readmes_commands_run(tmp_path, monkeypatch):
    import torch

    from tests.support.checkpoints import connect_four_sb3, export_onnx, mlp

    monkeypatch.chdir(tmp_path)
    runs = ("a/1/ppo.zip", "b/1/ppo.zip", "checkpoints/1.zip")
    for seed, name in enumerate(("ppo.zip", "new.zip", "old.zip", *runs)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        connect_four_sb3(tmp_path / name, seed)
    export_onnx(mlp(30, 16, 3), (torch.zeros(1, 30),), tmp_path / "policy.onnx", outputs=["logits"])
    printed = {}
    with Endpoint() as endpoint:
        for name, *arguments in commands("README.md"):
            if name != "serve":
                scripted = (re.sub(r"http://[^,]+", endpoint.url, each) for each in arguments)
                printed[name] = run(name, *scripted).out
    assert "connect_four" in printed["games"]
    assert all(name in printed["tournament"] for name in ("ppo", "heuristic", "mcts"))
    assert "exact" in printed["exploit"]
    assert endpoint.requests


@pytest.mark.slow
def test_getting_started_leads_to_a_ranked_upload(make_arena, monkeypatch):
    arena = make_arena(ladder=True, ladder_elo_margin=200)
    monkeypatch.chdir(ROOT)
    with serving(arena, monkeypatch):
        printed = {
            name: run(name, *arguments).out
            for name, *arguments in commands(GETTING_STARTED)
            # tests/examples runs the study, against an endpoint of its own.
            if name not in ("serve", "run")
        }
    assert re.search(r"\d +mine +\d+ +\d+ to \d+", printed["leaderboard"])
    assert "python_agent" in printed["tournament"]
    assert "exact" in printed["exploit"]


WALKS = [each for each in commands(GETTING_STARTED, "python -m") if each[0].startswith("examples.")]


@pytest.mark.slow
@pytest.mark.parametrize("walk", WALKS, ids=lambda walk: walk[0])
def test_each_walk_takes_the_options_that_it_is_shown_with(walk, monkeypatch):
    """tests/examples runs them to the end."""

    def parse_and_stop(parser):
        _, unknown = parser.parse_known_args()
        sys.exit(unknown)

    monkeypatch.setattr(sys, "argv", walk)
    monkeypatch.setattr(ArgumentParser, "parse_args", parse_and_stop)
    with pytest.raises(SystemExit) as stopped:
        importlib.import_module(walk[0]).main()
    assert stopped.value.code == []
