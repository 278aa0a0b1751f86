"""What is added to a network's input, and how its outputs become the game's actions."""

import json

import numpy as np
import pytest
import torch
from torch import nn

from arena.agents.checkpoints.layers import Builder, measure
from arena.agents.checkpoints.model_spec import INPUT
from arena.agents.checkpoints.network import Network, layer_tensors
from arena.agents.checkpoints.refusals import KNOWN_SPACES
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.errors import BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.registry import load_game
from arena.games.spaces import Continuous, Discrete
from arena.local.check import check_agent
from tests.support.checkpoints import export_onnx, mlp, sharpen
from tests.support.file_agents import (
    UPLOAD,
    Spaces,
    asked,
    errors_of,
    faults_of,
    load,
    masked_softmax,
    play,
    role,
    vector,
)
from tests.support.readings import board_onnx, grid

SEEN = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)


def saved(network, path):
    torch.save(network.state_dict(), path / "model.pt")
    return path / "model.pt"


def forward(network, *parts):
    return network(torch.tensor(np.hstack(parts), dtype=torch.float32)).detach().numpy()


@pytest.mark.parametrize("place", [None, "one_hot", "one_hot_first"])
def test_the_seat_is_given_one_hot(place, tmp_path):
    game, network = Spaces(*[role(vector(4), 5)] * 3), mlp(7, 5)
    agent = load(saved(network, tmp_path), game, **({"agent_id": place} if place else {}))
    seat = np.tile([0, 0, 1], (6, 1))
    expected = forward(network, *((seat, SEEN) if place == "one_hot_first" else (SEEN, seat)))
    np.testing.assert_allclose(agent.policy_outputs(asked(SEEN, 5, seat=2)), expected, atol=1e-5)
    assert "one-hot seat" in agent.profile.read_as


def test_a_network_that_all_roles_share_is_padded_in_the_smaller(tmp_path):
    game, network = Spaces(role(vector(4), 5, "big"), role(vector(3), 2, "small")), mlp(6, 5)
    agent = load(saved(network, tmp_path), game)
    expected = forward(network, SEEN[:, :3], np.tile([0, 0, 1], (6, 1)))[:, :2]
    found = agent.probabilities(asked(SEEN[:, :3], 2, seat=1))
    np.testing.assert_allclose(found, masked_softmax(expected, 1), atol=1e-5)
    assert agent.profile.roles == ["big", "small"]


def test_the_last_action_precedes_the_seat_and_starts_at_zero(tmp_path):
    game, network, memory = Spaces(role(vector(4), 5)), mlp(11, 5), {}
    agent = load(saved(network, tmp_path), game)
    last = np.zeros((6, 5))
    for _ in range(3):
        expected = forward(network, SEEN, last, np.tile([0, 1], (6, 1)))
        decisions = asked(SEEN, 5, seat=1, memory=memory)
        np.testing.assert_allclose(agent.policy_outputs(decisions), expected, atol=1e-5)
        last = np.eye(5)[agent.act(decisions).actions]


def test_the_last_action_may_be_one_that_was_played_for_it(tmp_path):
    """This network repeats its last move, so after an opening it repeats the opening's."""
    layer, game = nn.Linear(91, 7, bias=False), load_game("connect_four")
    layer.weight.data = torch.cat([torch.zeros(7, 84), torch.eye(7)], dim=1)
    agent = load(saved(layer, tmp_path), view="pettingzoo", last_action="one_hot", mode="greedy")
    assert check_agent(game, agent, "it", after=[5, 2], trial=False).probabilities[5] == 1
    plan = plan_match(game, [agent.profile], episodes=40, seed=0, openings=True)
    record = play_shard(game, plan, 0, [agent])
    moves = np.array([record.episode(n).actions[:6] for n in range(40)])
    assert (moves[:, 4:] == moves[:, 2:4]).all()
    assert len(set(moves[:, 4])) > 3


def test_inputs_that_could_be_either_the_seat_or_the_last_action_are_a_guess(tmp_path):
    agent = load(saved(mlp(7, 3), tmp_path), Spaces(*[role(vector(4), 3)] * 3))
    assert agent.readings()[0].guessed


def test_each_output_plays_the_action_that_the_order_names(tmp_path):
    network, order = mlp(4, 5), [2, 0, 1, 4, 3]
    agent = load(saved(network, tmp_path), Spaces(role(vector(4), 5)), action_order="2,0,1,4,3")
    found = agent.probabilities(asked(SEEN, 5))
    np.testing.assert_allclose(
        found[:, order], masked_softmax(forward(network, SEEN), 1), atol=1e-6
    )


@pytest.mark.parametrize(
    ("squash", "function"), [("tanh", lambda x: (x.tanh() + 1) / 2), ("sigmoid", torch.sigmoid)]
)
def test_continuous_outputs_are_ordered_and_squashed(squash, function, tmp_path):
    network, game = mlp(4, 3), Spaces(role(vector(4), Continuous((0.0,) * 3, (1.0,) * 3)))
    agent = load(saved(network, tmp_path), game, action_order=[1, 2, 0], squash=squash)
    expected = function(torch.tensor(forward(network, SEEN)))
    np.testing.assert_allclose(agent.act(asked(SEEN)).actions[:, [1, 2, 0]], expected, atol=1e-6)


@pytest.mark.parametrize("order", ["0,1,1,2,3", "0,1,2,3,5"])
def test_an_order_that_is_none_is_refused(order, tmp_path):
    with pytest.raises(BadInput, match=r"twice|run from 0 to 4"):
        load(saved(mlp(4, 5), tmp_path), Spaces(role(vector(4), 5)), action_order=order)


class Grouped(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x):
        return torch.cat([each.softmax(1) for each in self.network(x).split([3, 2], dim=1)], 1)


@pytest.mark.parametrize("as_probabilities", [False, True])
def test_a_factored_head_is_independent_choices(as_probabilities, tmp_path):
    network, game = mlp(4, 5), Spaces(role(vector(4), Discrete(6, (3, 2))))
    path = saved(network, tmp_path)
    if as_probabilities:
        path = export_onnx(Grouped(network), (torch.zeros(1, 4),), tmp_path / "model.onnx")
    first, second = (masked_softmax(each, 1) for each in np.split(forward(network, SEEN), [3], 1))
    with load(path, game) as agent:
        found = agent.probabilities(asked(SEEN, 6)).reshape(6, 3, 2)
    np.testing.assert_allclose(found, first[:, :, None] * second[:, None], atol=1e-6)


def test_a_gaussian_head_is_told_by_its_width(tmp_path):
    game, network = Spaces(role(vector(4), Continuous((-9.0,) * 2, (9.0,) * 2))), mlp(4, 4)
    path = export_onnx(network, (torch.zeros(1, 4),), tmp_path / "model.onnx")
    with load(path, game, mode="greedy") as agent:
        found = agent.act(asked(SEEN)).actions
    np.testing.assert_allclose(found, forward(network, SEEN)[:, :2], atol=1e-5)


ENCODER = """
import numpy as np
VIEW = "information_state"

def encode(moves, seat):
    counts = np.bincount([int(m) for m in moves.split(",") if m], minlength=7)
    return [*counts, seat]

def signed(board):
    return board[..., 0] - board[..., 1]

def broken(moves):
    return [0] * 8 if len(moves) < 3 else 1 / 0
"""


@pytest.mark.parametrize("hosting", [None, UPLOAD])
def test_an_encoder_gives_the_network_its_input(hosting, tmp_path):
    network, game = mlp(8, 7), load_game("connect_four")
    path = saved(network, tmp_path)
    (tmp_path / "encode.py").write_text(ENCODER)
    with load(tmp_path if hosting else path, game, hosting, encoder="encode.py:encode") as agent:
        found = check_agent(game, agent, "it", after=[3, 3, 4], trial=False).probabilities
        assert not faults_of(play(agent))
        assert (agent.rebuilt(), agent.profile.forgetful) == (None, False)
        assert "through encode.py:encode" in agent.profile.read_as
    expected = masked_softmax(forward(network, [[0, 0, 0, 2, 1, 0, 0, 1]]), 1)[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_an_encoder_serves_any_format_and_any_view(tmp_path):
    network, game = mlp(42, 7), load_game("connect_four")
    path = board_onnx(tmp_path / "model.onnx", network, 1, 6, 7)
    (tmp_path / "encode.py").write_text(ENCODER)
    with load(path, encoder="encode.py:signed", view="pettingzoo") as agent:
        found = check_agent(game, agent, "it", after=[3, 3, 4], trial=False).probabilities
    expected = masked_softmax(forward(network, grid([3, 3, 4]).reshape(1, 42)), 1)[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_an_encoder_s_trouble_is_named(tmp_path):
    path = saved(mlp(8, 7), tmp_path)
    (tmp_path / "encode.py").write_text(ENCODER)
    with load(path, encoder="encode.py:broken") as agent:
        assert "ZeroDivisionError" in errors_of(play(agent))
    with pytest.raises(BadInput, match="defines: encode, signed, broken"):
        load(path, encoder="encode.py:other")
    with pytest.raises(BadInput, match="names no file"):
        load(path, encoder="missing.py:encode")
    with pytest.raises(UnreadableAgent, match=r"failed on the information_state view.*TypeError"):
        load(path, encoder="encode.py:signed")
    with pytest.raises(IncompatibleAgent, match=r"\(8\).*through encode.py:signed.*\(6, 7\)"):
        load(path, encoder="encode.py:signed", view="pettingzoo")


def test_an_upload_s_encoder_is_one_of_its_own_files(tmp_path):
    (upload := tmp_path / "upload").mkdir()
    saved(mlp(8, 7), upload)
    (tmp_path / "encode.py").write_text(ENCODER)
    for name in (tmp_path / "encode.py", "../encode.py"):
        with pytest.raises(BadInput, match="names no file"):
            load(upload, hosting=UPLOAD, encoder=f"{name}:encode")


def test_a_graph_of_layers_runs_as_torch_runs_it():
    parts = nn.Conv2d(2, 2, 3, padding=1), nn.LayerNorm(18), nn.GRUCell(18, 5), nn.LSTMCell(5, 4)
    convolution, norm, gru, lstm = sharpen(nn.ModuleList(parts)).requires_grad_(False)
    builder = Builder()
    x = builder.convolution(INPUT, convolution.weight, convolution.bias, "relu", padding=[1] * 4)
    x = builder.apply("max_pool", builder.apply("add", x, INPUT), sizes=[2, 2], stride=2)
    x = builder.apply("reshape", builder.apply("permute", x, sizes=[1, 2, 0]), sizes=[18])
    x = builder.layer_norm(x, norm.weight, norm.bias)
    for operation, cell in (("gru", gru), ("lstm", lstm)):
        x = builder.recurrent(
            x, operation, cell.weight_ih, cell.bias_ih, cell.weight_hh, cell.bias_hh
        )
    built = builder.finish(x)
    size = measure(built.layers, built.arrays, (2, 6, 7))
    network = Network(built.layers, layer_tensors(built.arrays), size, torch.device("cpu"))
    states, hidden, carried = np.zeros((3, size.state_size), np.float32), None, None
    for boards in torch.randn(4, 3, 2, 6, 7, generator=torch.Generator().manual_seed(0)):
        pooled = nn.functional.max_pool2d(convolution(boards).relu() + boards, 2)
        hidden = gru(norm(pooled.permute(0, 2, 3, 1).flatten(1)), hidden)
        carried = lstm(hidden, carried)
        np.testing.assert_allclose(network(boards.numpy(), states), carried[0], atol=1e-5)


@pytest.mark.parametrize(
    ("game", "inputs", "actions", "words"),
    [
        ("leduc_poker", 36, 4, r"\(36\) and has 4 actions.*would fit pettingzoo:leduc_holdem\."),
        ("simple_spread", 24, 5, r"would fit simple_spread\(N=4\)"),
        ("kuhn_poker", 33, 2, "frame_stack=3"),
    ],
)
def test_a_refusal_names_the_game_or_option_that_would_fit(game, inputs, actions, words, tmp_path):
    with pytest.raises(IncompatibleAgent, match=words):
        load(saved(mlp(inputs, actions), tmp_path), game)


def test_a_refusal_gives_the_model_s_real_shapes(tmp_path):
    path = board_onnx(tmp_path / "model.onnx", mlp(42, 5), 6, 7)
    with pytest.raises(IncompatibleAgent, match=r"shape \(6, 7\) and has 5 actions"):
        load_agent(parse_spec(str(path)), load_game("connect_four"))


@pytest.mark.slow
def test_the_sizes_that_refusals_go_by_are_the_games_own():
    from scripts.write_known_spaces import known_spaces

    assert json.loads(KNOWN_SPACES.read_text()) == known_spaces(), "Run `make docs`."
