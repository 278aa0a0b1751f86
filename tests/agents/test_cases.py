"""Stand-ins for what strangers bring, with the right values that the reference folder lists."""

import shutil

import numpy as np
import pytest

import arena
from arena.errors import IncompatibleAgent, MissingOption, UnsupportedGame

pytestmark = pytest.mark.slow

SKIRMISH = "pettingzoo:skirmish:parallel_env"
AZ = "planes=theirs,empty,mine,mode=greedy"


@pytest.fixture(autouse=True)
def cases(reference_dir, monkeypatch):
    monkeypatch.chdir(reference_dir / "cases" / "agents")
    monkeypatch.syspath_prepend(reference_dir / "cases" / "games")
    monkeypatch.setattr("sys.dont_write_bytecode", True)


def mean(game, *agents, episodes=2000):
    return arena.play(game, *agents, episodes=episodes, seed=0).agents[0].mean_return


def at(game, agent, after=()):
    return arena.check(game, agent, after=after, trial=False)


def test_planes_that_are_not_openspiel_s():
    name, after = "planes_mine_theirs_empty.onnx", [0, 6, 0, 6, 0, 6, 1]
    with pytest.raises(MissingOption, match="planes=mine,theirs,empty"):
        at("connect_four", name)
    assert (
        np.argmax(at("connect_four", f"{name},planes=mine,theirs,empty", after).probabilities) == 6
    )


@pytest.mark.parametrize("name", ["az.onnx", "az.pt,module=az_net.py:Net"])
def test_an_alphazero_network(name):
    with pytest.raises(MissingOption, match="planes=theirs,empty,mine,rows=top"):
        at("connect_four", name)
    assert mean("connect_four", f"{name},{AZ}", "random") == pytest.approx(0.79, abs=0.04)
    searched = f"{name},{AZ},search=puct,simulations=16"
    assert mean("connect_four", searched, "random", episodes=1000) == pytest.approx(0.9, abs=0.04)


def test_a_signed_board():
    with pytest.raises(MissingOption, match="planes=signed,"):
        at("connect_four", "signed_board.onnx")
    assert (
        np.argmax(at("connect_four", "signed_board.onnx,planes=signed", [5, 1]).probabilities) == 5
    )


@pytest.mark.parametrize("name", ["tianshou_dqn.pth", "tianshou_dqn.pth,activation=relu"])
def test_tianshou_s_q_values(name):
    assert at("tic_tac_toe", name).probabilities[4] == 1


def test_a_distribution_over_returns():
    import torch

    weights = torch.load("c51.pth")
    hidden = weights["model.0.bias"].relu()
    logits = (weights["model.2.weight"] @ hidden + weights["model.2.bias"]).view(9, 51)
    best = int((logits.softmax(1) @ weights["support"]).argmax())
    assert at("tic_tac_toe", "c51.pth,activation=relu").probabilities[best] == 1


def test_actors_for_the_particle_world():
    old, new = (f"{age}_mpe_actors.pt,activation=relu,mode=greedy" for age in ("old", "new"))
    with pytest.raises(MissingOption, match="action_order=0,2,1,4,3"):
        at("simple_spread", old)
    old += ",action_order=0,2,1,4,3"
    assert mean("simple_spread", f"{old},layers=0") == pytest.approx(-26.5, abs=1.5)
    assert mean("simple_spread", old) == mean("simple_spread", new) == pytest.approx(-10.6, abs=0.6)


@pytest.mark.parametrize("name", ["agent.th", "gru_with_agent_id.onnx"])
def test_a_recurrent_network_with_a_one_hot_seat(name):
    report = arena.check("simple_spread", name)
    assert "with a one-hot seat" in report.read_as
    assert not any(report.trial.agents[0].faults.values())


def test_a_zip_that_was_trained_under_vecnormalize(tmp_path):
    with pytest.raises(MissingOption) as asked:
        at("simple_spread", shutil.copy("vecnorm/model.zip", tmp_path))
    assert asked.value.option == "normalize"
    assert (
        "normalised" in at("simple_spread", "vecnorm/model.zip,normalize=vecnormalize.pkl").read_as
    )


def test_rllib_s_own_export():
    assert (
        at("simple_spread(continuous_actions=true)", "rllib.onnx").details["output"] == "gaussian"
    )


def test_a_network_for_the_other_leduc():
    with pytest.raises(IncompatibleAgent, match="pettingzoo:leduc_holdem"):
        at("leduc_poker", "leduc36.pt")
    assert at("pettingzoo:leduc_holdem", "leduc36.pt,activation=relu").view == "pettingzoo"


@pytest.mark.parametrize(("name", "column"), [("kaggle_submission.py", 3), ("kaggle_act.py", 0)])
def test_kaggle_s_convention(name, column):
    assert at("connect_four", name).action == column


def test_a_head_of_two_and_two():
    red = "red.pt,activation=tanh,mode=greedy"
    with pytest.raises(MissingOption, match="output=factored"):
        at(SKIRMISH, red)
    assert mean(SKIRMISH, f"{red},output=factored", "random", episodes=200) == pytest.approx(
        8.2, abs=0.3
    )


@pytest.mark.parametrize("name", ["blue.pt,activation=tanh", "blue_dict.zip", "blue_flat.zip"])
def test_the_other_side_s_spaces(name):
    report = arena.check(SKIRMISH, name)
    assert (report.seat, len(report.probabilities)) == (2, 6)
    assert not any(report.trial.agents[0].faults.values())


def test_a_team_that_needs_its_own_seats():
    assert mean("pettingzoo:doors:Doors", "door_0.py", "door_1.py", episodes=10) == 10


def test_environments():
    assert arena.play("pettingzoo:old_selector_env:Nim", "random", episodes=4).episodes == 4
    with pytest.raises(UnsupportedGame, match="space"):
        arena.play("pettingzoo:wrong_space_env:Pair", "random", episodes=4)
