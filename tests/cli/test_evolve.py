import json

import pytest

from tests.support.commands import run
from tests.support.endpoint import Endpoint, always, refusal


def evolve(*arguments, status=0):
    return run("evolve", *arguments, status=status)


def test_it_prints_each_agents_rise_or_fall():
    lines = evolve("prisoners_dilemma", "always_cooperate", "always_defect").out.split("\n")
    assert lines[2].split()[-2:] == ["50.0%", "<0.1%"]
    assert lines[3].endswith("█  50.0%  100.0%")
    assert lines[4].split()[-2:] == ["45.0", "20.0"]


def test_json_and_a_plot(tmp_path):
    path = tmp_path / "society.png"
    outcome = evolve("donor_game", "generous", "--generations", 1, "--json", "--plot", path)
    assert outcome.json["generations"][0]["mean_return"] == 30_720
    assert path.read_bytes().startswith(b"\x89PNG")


def test_surviving_strategies_are_printed():
    def behave(request):
        return json.dumps({"move": request.legal[-1], "say": "Give it all."})

    with Endpoint(behave) as endpoint:
        outcome = evolve("donor_game(players=2,rounds=1)", endpoint.spec(), "--generations", 1)
    assert "15.0 (scripted, born in generation 1): Give it all." in outcome.out


def test_an_outage_gives_status_1():
    with Endpoint(always(refusal(401))) as endpoint:
        outcome = evolve("donor_game", endpoint.spec(), status=1)
    assert "could not play on" in outcome.err


@pytest.mark.parametrize(("name", "problem"), [("a.txt", ".svg"), ("none/a.svg", "no folder")])
def test_a_bad_path_is_refused_before_the_work(tmp_path, name, problem):
    assert problem in evolve("no_such_game", "random", "--plot", tmp_path / name, status=2).err
