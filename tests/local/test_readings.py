"""A file that can be read in several ways plays as its author meant, or Arena asks."""

import numpy as np
import pytest
import torch
from torch import nn

import arena
from arena.errors import BadInput, IncompatibleAgent, MissingOption
from arena.local.readings import TRIAL_SEED
from arena.reports.check import option_text
from tests.support.checkpoints import export_onnx, mlp
from tests.support.commands import run
from tests.support.readings import board_onnx, grid, spread_actor, stacker

STACKED = [0, 6, 0, 6, 0, 6, 1]


@pytest.fixture(scope="module")
def mine_first(tmp_path_factory):
    """Its shape is that of OpenSpiel's view, but its first plane is the mover's."""
    return board_onnx(tmp_path_factory.mktemp("planes") / "net.onnx", stacker(3, 0), 3, 6, 7)


def question(game, spec):
    with pytest.raises(MissingOption) as asked:
        arena.check(game, str(spec), trial=False)
    return asked.value


def test_a_fitting_shape_is_no_proof(mine_first):
    ended = run("check", "connect_four", mine_first, "--json", status=2)
    readings = ended.json["readings"]
    means = [each["mean_return"] for each in readings]
    assert means == sorted(means, reverse=True)
    assert readings[0]["options"]["planes"].startswith("mine,")
    assert readings[0]["interval"][0] > 0.5
    (usual,) = [each for each in readings if each["options"] == {"view": "openspiel"}]
    assert usual["interval"][1] < readings[0]["interval"][0]
    assert option_text(readings[0]["options"]) in ended.err

    for options in ("planes=mine,theirs,empty", option_text(readings[0]["options"])):
        report = arena.check("connect_four", f"{mine_first},{options}", after=STACKED, trial=False)
        assert (np.argmax(report.probabilities), report.readings) == (6, [])
    report = arena.check("connect_four", f"{mine_first},view=openspiel", after=STACKED, trial=False)
    assert np.argmax(report.probabilities) == 0


@pytest.mark.parametrize("seed", range(3))
def test_an_untrained_policy_is_not_asked_for_playing_greedily(seed):
    torch.manual_seed(seed)
    network = nn.Sequential(nn.Linear(84, 64), nn.Tanh(), nn.Linear(64, 7))
    report = arena.check("connect_four", arena.Agent(network, mode="greedy"), trial=False)
    assert max(report.probabilities) == 1


@pytest.mark.parametrize("command", ["play", "tournament", "compare", "exploit"])
def test_every_command_asks_and_says_how_it_read(command, tmp_path):
    torch.save(mlp(9, 9).state_dict(), tmp_path / "net.pt")
    rest = {"compare": ["random", "--max-episodes", 2], "exploit": []}.get(command, ["random"])
    assert "planes=signed" in run(command, "tic_tac_toe", tmp_path / "net.pt", *rest, status=2).err
    said = run(command, "tic_tac_toe", f"{tmp_path / 'net.pt'},planes=marks", *rest).err
    assert "net: It sees 1 plane (the first player 1 and the second 2), top row first." in said


def test_a_library_s_view_is_taken_unasked_when_nothing_beats_it(tmp_path):
    path = board_onnx(tmp_path / "net.onnx", stacker(2, 0), 2, 6, 7)
    report = run("check", "connect_four", path, "--json", "--no-trial").json
    assert report["view"] == "pettingzoo"
    assert "its own stones; the opponent's stones" in report["read_as"]
    scores = {option_text(each["options"]): each["mean_return"] for each in report["readings"]}
    assert scores["view=pettingzoo"] > scores["planes=theirs,mine,rows=top"] + 0.5


def test_a_flat_input_that_was_flattened_channels_first_is_noticed(tmp_path):
    torch.save(stacker(2, 0).state_dict(), tmp_path / "net.pt")
    assert (
        question("connect_four", tmp_path / "net.pt").readings[0]["options"]["layout"]
        == "channels_first"
    )


@pytest.mark.parametrize("seed", range(3))
def test_an_untrained_policy_is_asked_nothing(seed):
    torch.manual_seed(seed)
    network = nn.Sequential(nn.Flatten(), nn.Linear(18, 32), nn.Tanh(), nn.Linear(32, 9))
    assert arena.check("tic_tac_toe", network, trial=False).view == "pettingzoo"


def test_q_values_are_not_sampled_in_silence(tmp_path):
    """Small differences between moves, on top of what the position is worth."""
    network = stacker(2, 0)
    network[1].weight.data = network[1].weight.data / 400 + 0.03
    path = board_onnx(tmp_path / "net.onnx", network, 2, 6, 7, outputs=["output"])
    assert question("connect_four", path).readings[0]["options"]["output"] == "q_values"


def test_the_original_order_of_the_particle_moves_is_noticed(tmp_path):
    torch.save([spread_actor(seat, "old") for seat in range(3)], tmp_path / "old.pt")
    asked = question("simple_spread", f"{tmp_path / 'old.pt'},activation=relu")
    assert (asked.option, asked.choices) == ("action_order", ("0,2,1,4,3", "0,1,2,3,4"))
    assert asked.readings[0]["mean_return"] > -14 > -50 > asked.readings[1]["mean_return"]


def test_a_head_whose_sum_is_its_product_is_asked_about(tmp_path):
    game, layer = "pettingzoo:tests.support.readings:Signals", nn.Linear(4, 4, bias=False)
    layer.weight.data = 20 * torch.eye(4)
    torch.save(layer.state_dict(), path := tmp_path / "net.pt")
    asked = question(game, path)
    assert (asked.option, asked.choices) == ("output", ("factored", "joint"))
    assert arena.play(game, f"{path},output=factored", episodes=20).agents[0].mean_return == 1


def test_q_values_in_such_a_head_are_settled_by_one_answer(tmp_path):
    game, layer = "pettingzoo:tests.support.readings:Signals", nn.Linear(4, 4, bias=False)
    layer.weight.data = torch.eye(4) / 100 + torch.arange(4.0)
    torch.save(layer.state_dict(), path := tmp_path / "net.pt")
    best = option_text(question(game, path).readings[0]["options"])
    assert arena.play(game, f"{path},{best}", episodes=20).agents[0].mean_return == 1


def test_what_a_state_dict_s_actor_does_last_is_asked(tmp_path):
    game = "simple_spread(continuous_actions=true)"
    torch.save(mlp(18, 5).state_dict(), tmp_path / "net.pt")
    options = [each["options"] for each in question(game, tmp_path / "net.pt").readings]
    assert {each["squash"] for each in options} == {"clip", "tanh", "sigmoid", "rescale"}
    path = export_onnx(mlp(18, 5), (torch.zeros(1, 18),), tmp_path / "net.onnx")
    assert (
        "clipped"
        in arena.check(game, f"{path},squash=clip,action_order=0,1,2,3,4", trial=False).read_as
    )


def author_s_outputs(network, after):
    """Empty, mine, theirs; bottom row first."""
    board = grid(after)[::-1]
    planes = np.stack([board == 0, board == 1, board == -1]).astype(np.float32)
    return network(torch.tensor(planes)[None])[0].detach()


@pytest.fixture(scope="module")
def noisy_stacker():
    network = stacker(3, 1)
    network[1].weight.data = 0.1 * network[1].weight.data + mlp(126, 7)[1].weight.data
    return network


@pytest.mark.parametrize("form", [torch.clone, nn.Softmax(0), nn.LogSoftmax(0)])
def test_the_author_s_outputs_at_one_position_settle_it(form, noisy_stacker, tmp_path):
    path = board_onnx(tmp_path / "net.onnx", noisy_stacker, 3, 6, 7)
    outputs = ",".join(f"{each:.4f}" for each in form(author_s_outputs(noisy_stacker, [3, 2, 4])))
    spec = f"{path},position=3,2,4,outputs={outputs}"
    found = arena.check("connect_four", spec, after=[1, 1, 5, 0], trial=False).probabilities
    expected = author_s_outputs(noisy_stacker, [1, 1, 5, 0]).softmax(0)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_second_position_parts_what_neither_one_nor_play_can(tmp_path):
    """With the second player to move, its own stones are the second player's."""
    network = mlp(9, 9)
    network[1].weight.data /= 20
    torch.save(network.state_dict(), path := tmp_path / "net.pt")
    boards = np.array([grid(after, "tic_tac_toe") for after in ([4, 0, 1], [4, 0])], np.float32)
    outputs = network(torch.tensor(boards)).detach()
    asked = question("tic_tac_toe", f"{path},position=4,0,1,outputs={outputs[0].numpy()}")
    assert set(asked.choices) == {"signed", "signed_second"}
    assert "second position" in str(asked)
    report = arena.check("tic_tac_toe", f"{path},position=4,0,1+4,0,outputs={outputs}", trial=False)
    assert "its own stones +1" in report.read_as


def test_they_settle_the_activation_too(tmp_path):
    network = mlp(18, 16, 9, activation=nn.ELU)
    torch.save(network.state_dict(), tmp_path / "net.pt")
    board = grid([4, 0, 1], "tic_tac_toe")
    seen = torch.tensor(np.stack([board == 1, board == -1], axis=-1), dtype=torch.float32)
    agent = arena.Agent(tmp_path / "net.pt", position=[4, 0, 1], outputs=network(seen[None])[0])
    report = arena.check("tic_tac_toe", agent, trial=False)
    assert (report.details["activation"], report.view) == ("elu", "pettingzoo")


def test_outputs_that_no_reading_gives_are_refused(mine_first):
    with pytest.raises(IncompatibleAgent, match=r"No reading.*off by.*encoder="):
        arena.check("connect_four", f"{mine_first},position=3,outputs=1,2,3,4,5,6,7")
    with pytest.raises(BadInput, match="lists 2 numbers, but net gives 7"):
        arena.check("connect_four", f"{mine_first},position=3,outputs=1,2")
    with pytest.raises(BadInput, match="with position="):
        arena.check("connect_four", f"{mine_first},outputs=1,2")


def test_no_match_can_be_given_the_trial_s_seed():
    with pytest.raises(BadInput, match="seed"):
        arena.play("tic_tac_toe", "random", seed=TRIAL_SEED)
