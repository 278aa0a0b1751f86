"""The studies that follow papers. Their estimates play every game with the real prompts."""

import tomllib

import pytest

import arena
from tests.support.games import installed_game
from tests.support.manual import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("name", ["balrog", "coordination", "dilemmas", "spin"])
def test_it_says_how_it_differs_and_its_cap_covers_it(name):
    path = ROOT / "examples" / f"{name}.toml"
    assert "How it differs from the paper" in path.read_text()
    for game in tomllib.loads(path.read_text())["games"]:
        installed_game(game)
    estimate = arena.run(path, estimate=True)
    assert estimate.calls > 0
    assert 0 < estimate.cost < tomllib.loads(path.read_text())["budget_usd"]
