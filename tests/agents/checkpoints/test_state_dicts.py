import argparse
from collections import defaultdict

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from stable_baselines3.common.running_mean_std import RunningMeanStd
from torch import nn
from torch.optim.swa_utils import AveragedModel

from arena.errors import IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.decisions import Fault
from tests.support.checkpoints import connect_four_state_dict, mlp, sharpen
from tests.support.file_agents import (
    Spaces,
    asked,
    box,
    faults_of,
    load,
    masked_softmax,
    play,
    positions,
    role,
    vector,
)


class Trunk(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(16, 7)
        self.stem, self.body = nn.Linear(84, 16), nn.Linear(16, 16, bias=False)
        self.outcome = nn.Linear(16, 1)
        sharpen(self)

    def forward(self, boards):
        return self.head(self.body(self.stem(boards.flatten(1)).tanh()).tanh())


def prefixed(prefix, module):
    return {prefix + key: value for key, value in module.state_dict().items()}


def assert_plays_as(path, network, **options):
    decisions, agent = positions(), load(path, **options)
    expected = masked_softmax(network(torch.tensor(decisions.observations)), decisions.legal)
    np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)
    return agent


def in_training(network):
    optimiser = torch.optim.Adam(network.parameters(), lr=0, weight_decay=np.float64(0))
    network(torch.ones(1, 84)).sum().backward()
    optimiser.step()
    return {
        "model_state_dict": network.state_dict(),
        "optimizer": optimiser.state_dict(),
        "arguments": argparse.Namespace(rate=0.1, weight_decay=np.float64(0)),
        "returns": np.arange(3.0),
        "replay": {"weights": torch.ones(5), "obs": torch.ones(5, 84)},
    }


LAYOUTS = {
    "sequential": lambda network: network.state_dict(),
    "cleanrl": lambda network: prefixed("critic.", mlp(84, 16, 1)) | prefixed("actor.", network),
    "wrapped": lambda network: prefixed("module._orig_mod.", network),
    "training": in_training,
    "target": lambda network: {"target": mlp(84, 7).state_dict(), "net": network.state_dict()},
    "parameters": lambda network: dict(network.named_parameters()),
    "averaged": lambda network: AveragedModel(network).state_dict(),
    "object": lambda network: argparse.Namespace(model=network.state_dict()),
    "defaultdict": lambda network: defaultdict(dict, model=network.state_dict()),
    "tianshou": lambda net: prefixed("actor.", net) | prefixed("_actor_critic.actor.", net),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("zipped", [True, False])
def test_common_layouts_give_torch_s_probabilities(layout, zipped, tmp_path):
    network, path = mlp(84, 16, 16, 7), tmp_path / "weights.bin"
    torch.save(LAYOUTS[layout](network), path, _use_new_zipfile_serialization=zipped)
    assert_plays_as(path, network, activation="Tanh")


@pytest.mark.parametrize("save", [torch.save, save_file])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_precision_and_more_than_ten_layers(save, dtype, tmp_path):
    network = mlp(84, *[8] * 7, 7).to(dtype)
    save(network.state_dict(), tmp_path / "model")
    assert_plays_as(tmp_path / "model", network.float(), activation="tanh")


@pytest.mark.parametrize("save", [torch.save, save_file])
def test_a_trunk_with_heads_is_ordered_by_its_shapes(save, tmp_path):
    save((network := Trunk()).state_dict(), tmp_path / "model")
    agent = assert_plays_as(tmp_path / "model", network, activation="tanh")
    assert any("stem, body, head" in each for each in agent.profile.assumptions)


@pytest.mark.parametrize("key", ["model", "actor_critic", "policy_value_net", "value_net"])
@pytest.mark.parametrize("critic", [("critic.0", "critic.2"), ("win.0", "win.2"), ("c1", "c2")])
def test_a_critic_s_hidden_layers_stay_out_of_the_policy(key, critic, tmp_path):
    network, layers = mlp(84, 16, 16, 7), {}
    parts = [network[1], nn.Linear(16, 16), nn.Linear(16, 1), network[3], network[5]]
    for name, layer in zip(["trunk", *critic, "actor.0", "actor.2"], parts, strict=True):
        layers |= prefixed(f"{name}.", layer)
    torch.save({key: layers}, tmp_path / "model")
    assert_plays_as(tmp_path / "model", network, activation="tanh")


def test_a_trunk_that_is_numbered_with_its_critic_stays_in_the_policy(tmp_path):
    network = mlp(84, 16, 16, 7)
    layers = {"fc1": network[1], "fc2": network[3], "fc3": nn.Linear(16, 1), "pi": network[5]}
    torch.save(nn.ModuleDict(layers).state_dict(), tmp_path / "model")
    assert_plays_as(tmp_path / "model", network, activation="tanh")


@pytest.mark.parametrize("form", ["tensors", "sb3", "skrl"])
def test_statistics_in_a_training_checkpoint_are_applied(form, tmp_path):
    running, network, path = RunningMeanStd(shape=(84,)), mlp(84, 7), tmp_path / "model"
    running.update(np.random.default_rng(0).random((9, 84)))
    mean, var = torch.tensor(running.mean).float(), torch.tensor(running.var).float()
    statistics = {
        "tensors": {"obs_mean": mean, "obs_std": var.sqrt(), "reward_mean": torch.ones(1)},
        "sb3": {"obs_rms": running, "ret_rms": RunningMeanStd()},
        "skrl": {"state_preprocessor": {"running_mean": mean, "running_variance": var}},
    }[form]
    torch.save({"policy": network.state_dict(), **statistics}, path)
    agent = assert_plays_as(path, lambda boards: network((boards.flatten(1) - mean) / var.sqrt()))
    assert any("normalize=none" in each for each in agent.profile.assumptions)
    assert_plays_as(path, network, normalize="none")


def test_tensors_that_share_a_storage_are_read_by_their_strides(tmp_path):
    whole = torch.randn(90, 9, generator=torch.Generator().manual_seed(0))
    weight, bias = whole[3:87, 1:8].T, whole[0, 2:]
    torch.save({"weight": weight, "bias": bias}, tmp_path / "model")
    assert_plays_as(tmp_path / "model", lambda boards: boards.flatten(1) @ weight.T + bias)


def test_the_activation_is_asked_for_unless_it_was_recorded(tmp_path):
    with pytest.raises(MissingOption, match="activation=relu") as refusal:
        load(connect_four_state_dict(tmp_path / "model.pt"))
    assert (refusal.value.option, refusal.value.choices[:2]) == ("activation", ("relu", "tanh"))
    network = mlp(84, 8, 7, activation=nn.Mish)
    save_file(network.state_dict(), tmp_path / "model", {"activation": "mish"})
    assert_plays_as(tmp_path / "model", network)


@pytest.mark.parametrize("activation", ["relu,none", ["relu", "none"]])
def test_each_layer_may_have_its_own_activation(activation, tmp_path):
    network = sharpen(nn.Sequential(*mlp(84, 8, 8, activation=nn.ReLU), nn.Linear(8, 7)))
    torch.save(network.state_dict(), tmp_path / "model")
    assert_plays_as(tmp_path / "model", network, activation=activation)


def test_two_policies_in_one_file_are_asked_about(tmp_path):
    first, second, path = mlp(84, 8, 7), mlp(84, 9, 7, seed=1), tmp_path / "model"
    torch.save({"model": first.state_dict(), "ema": second.state_dict()}, path)
    with pytest.raises(MissingOption) as refusal:
        load(path, activation="tanh")
    assert refusal.value.choices == ("model.1,model.3", "ema.1,ema.3")
    assert_plays_as(path, first, activation="tanh", layers=refusal.value.choices[0])
    assert_plays_as(path, second, activation="tanh", layers="ema")


def test_an_order_that_safetensors_has_lost_is_asked_about(tmp_path):
    shapes = {"stem": (84, 8), "up": (8, 8), "down": (8, 8), "head": (8, 7)}
    layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items()})
    save_file(layers.state_dict(), tmp_path / "model")
    with pytest.raises(MissingOption) as refusal:
        load(tmp_path / "model", activation="tanh")
    assert set(refusal.value.choices) == {"stem,up,down,head", "stem,down,up,head"}


@pytest.mark.parametrize("extra", [nn.LayerNorm(84), nn.BatchNorm1d(84), nn.GRUCell(84, 84)])
@pytest.mark.parametrize("prefix", ["", "value_net."])
def test_what_is_no_plain_mlp_is_never_run_as_one(extra, prefix, tmp_path):
    torch.save(prefixed(prefix, nn.Sequential(extra, *mlp(84, 8, 7))), tmp_path / "model")
    with pytest.raises(UnreadableAgent, match=r"(?s)not a plain MLP.*onnx\.export"):
        load(tmp_path / "model", activation="tanh")


def test_another_encoding_of_the_same_game_is_told_what_to_do(tmp_path):
    torch.save(mlp(43, 7).state_dict(), tmp_path / "model")
    with pytest.raises(IncompatibleAgent, match=r"another way, give the function.*encoder="):
        load(tmp_path / "model")


def test_a_state_dict_for_another_game_is_refused_before_any_question(tmp_path):
    with pytest.raises(IncompatibleAgent, match=r"\(84\) and has 7 actions"):
        load(connect_four_state_dict(tmp_path / "model.pt"), "kuhn_poker")


def test_cleanrl_s_continuous_actors(tmp_path):
    network, path = mlp(5, 8, 2), tmp_path / "model"
    game = Spaces(role(vector(5), box(2, -50, 50)))
    same = np.ones((5000, 5), np.float32)
    mean = network(torch.ones(1, 5)).detach().numpy()[0]

    log_std = torch.tensor([[0.0, -1.0]])
    torch.save({"actor_logstd": log_std, **prefixed("actor_mean.", network)}, path)
    actions = load(path, game, activation="tanh").act(asked(same)).actions
    np.testing.assert_allclose(actions.mean(axis=0), mean, atol=0.05)
    np.testing.assert_allclose(actions.std(axis=0), np.exp([0, -1]), rtol=0.05)

    layers = nn.ModuleDict({"fc1": network[1], "fc_mean": network[3], "fc_logstd": nn.Linear(8, 2)})
    torch.save({"action_scale": torch.full([2], 50.0), **layers.state_dict()}, path)
    actions = load(path, game, activation="tanh").act(asked(same[:1])).actions
    np.testing.assert_allclose(actions[0], 50 * np.tanh(mean), atol=1e-4)


@pytest.mark.parametrize("mode", ["sample", "greedy"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_output_that_is_no_number_is_a_fault(mode, value, tmp_path):
    weights = mlp(84, 7).state_dict()
    weights["1.bias"][3] = value
    torch.save(weights, tmp_path / "model")
    assert faults_of(play(load(tmp_path / "model", mode=mode))) == [Fault.NAN] * 2
