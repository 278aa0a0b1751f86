import json

import pytest
from typer.testing import CliRunner

from arena.cli.main import app
from tests.support.real_time import mean_returns

pytestmark = pytest.mark.slow


def arena(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--seed", "0", "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_an_exploiter_learns_to_beat_a_scripted_opponent():
    report = arena("exploit", "duel", "rookie", "--steps", 200_000)
    assert (report["method"], report["lower_bound"]) == ("learned", True)
    assert report["exploitability"] > 0.5


def test_a_league_trains_a_fighter_that_beats_random(tmp_path):
    arena("league", "duel", "--generations", 1, "--out", tmp_path / "league")
    fighter = str(tmp_path / "league" / "main-001.safetensors")
    assert mean_returns("duel", fighter, "random", episodes=200)[0] > 0.3
