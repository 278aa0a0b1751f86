"""State dicts with more than a chain of linear layers, and pickled whole modules."""

import argparse
import pickle
import sys
import textwrap
import types
from collections import OrderedDict, defaultdict

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import arena
from arena.errors import IncompatibleAgent, MissingOption, UnreadableAgent
from tests.support.checkpoints import mlp, sharpen
from tests.support.file_agents import Spaces, asked, box, load, positions, role, vector
from tests.support.value_heads import outputs_for_search

BOARDS = positions(count=20)
FLAT = torch.tensor(BOARDS.observations).float().flatten(1)


def ready(module):
    for name, buffer in module.named_buffers():
        if "running_" in name:
            buffer.uniform_(0.5, 1.5, generator=torch.Generator().manual_seed(0))
    return sharpen(module).requires_grad_(False)


def parts(**modules):
    return ready(nn.ModuleDict(modules))


def stack(*widths):
    return nn.Sequential(*list(mlp(*widths))[1:])


def assert_gives(path, expected, **options):
    agent = load(path, **options)
    np.testing.assert_allclose(agent.policy_outputs(BOARDS), expected, atol=1e-4)
    return agent


@pytest.fixture
def saved(tmp_path):
    def save(content, **settings):
        torch.save(content, tmp_path / "model.pt", **settings)
        return tmp_path / "model.pt"

    return save


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.res1, self.head = nn.Linear(84, 8), nn.Linear(8, 8), nn.Linear(8, 7)

    def forward(self, boards):
        hidden = self.stem(boards.flatten(1)).tanh()
        return self.head(hidden + self.res1(hidden).tanh())


class Wrapper(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner


@pytest.mark.parametrize("norm", [nn.LayerNorm, nn.BatchNorm1d])
@pytest.mark.parametrize("order", ["LNALNAL", "LANLANL", "NLAL", "LNADLADNL"])
@pytest.mark.parametrize("listed", [False, True])
def test_norms_are_rebuilt_where_the_indices_show_their_place(norm, order, listed, saved):
    layers, width = [], 84
    for place, letter in enumerate(order, start=1):
        if letter == "L":
            layers.append(nn.Linear(width, width := 7 if place == len(order) else 8))
        else:
            layers.append({"N": norm(width), "A": nn.Tanh(), "D": nn.Dropout()}[letter])
    network = ready(nn.Sequential(*layers))
    names = [str(place) for place, letter in enumerate(order) if letter == "L"]
    options = {"layers": names} if listed else {}
    assert_gives(saved(network.state_dict()), network(FLAT), activation="tanh", **options)


def test_a_named_norm_as_wide_as_the_input_alone_is_on_the_input(saved):
    net = parts(in_fn=nn.BatchNorm1d(84), net=stack(84, 8, 7))
    content = {"policy": net.state_dict(), "target_policy": net.state_dict()}
    assert_gives(saved(content), net.net(net.in_fn(FLAT)), activation="tanh")


DOUBTFUL_NORMS = {
    "named": {"fc1": nn.Linear(84, 8), "ln": nn.LayerNorm(8), "fc2": nn.Linear(8, 7)},
    "listed": {"fcs": stack(84, 8, 7), "norms": nn.ModuleList([nn.LayerNorm(8)])},
    "between gaps": {
        "net": nn.Sequential(
            nn.Linear(84, 8), nn.Tanh(), nn.LayerNorm(8), nn.Dropout(), nn.Linear(8, 7)
        )
    },
    "rms": {"net": nn.Sequential(nn.Linear(84, 8), nn.RMSNorm(8), nn.Tanh(), nn.Linear(8, 7))},
}


@pytest.mark.parametrize("name", DOUBTFUL_NORMS)
@pytest.mark.parametrize("listed", [False, True])
def test_any_other_norm_is_refused_even_if_layers_leaves_it_out(name, listed, saved):
    net = parts(**DOUBTFUL_NORMS[name])
    names = [key for key, each in net.named_modules() if isinstance(each, nn.Linear)]
    with pytest.raises(UnreadableAgent, match=r"(?s)not a plain MLP.*module=net.py:Net.*export"):
        load(saved(net.state_dict()), activation="tanh", **{"layers": names} if listed else {})


@pytest.mark.parametrize(
    "middle",
    [
        {"res1": nn.Linear(8, 8)},
        {"block": stack(8, 16, 8)},
        {"trunk": nn.Sequential(stack(8, 16, 8), stack(8, 16, 8))},
    ],
)
def test_what_suggests_skips_plays_only_once_its_layers_are_listed(middle, saved):
    net = parts(stem=nn.Linear(84, 8), **middle, head=nn.Linear(8, 7))
    with pytest.raises(MissingOption, match=r"(?s)skip.*module=net.py:Net.*layers=stem") as refusal:
        load(path := saved(net.state_dict()), activation="tanh")
    values = FLAT
    for layer in (each for each in net.modules() if isinstance(each, nn.Linear)):
        values = (outputs := layer(values)).tanh()
    assert_gives(path, outputs, activation="tanh", layers=refusal.value.choices[0])


def test_names_that_only_resemble_a_skip_raise_no_question(saved):
    net = parts(features=nn.Linear(84, 8), compress=nn.Linear(8, 8), result=nn.Linear(8, 7))
    expected = net.result(net.compress(net.features(FLAT).tanh()).tanh())
    assert_gives(saved(net.state_dict()), expected, activation="tanh")


@pytest.mark.parametrize("atoms", [1, 5])
def test_dueling_heads_give_q_values(atoms, saved):
    net = parts(body=stack(84, 8, 8), value=stack(8, 8, atoms), advantage=stack(8, 8, 7 * atoms))
    hidden = net.body(FLAT).tanh()
    advantages = net.advantage(hidden).view(-1, 7, atoms)
    values = net.value(hidden)[:, None] + advantages - advantages.mean(1, keepdim=True)
    support = {"atoms": torch.linspace(-3, 3, atoms)} if atoms > 1 else {}
    expected = values.softmax(2) @ support["atoms"] if support else values[..., 0]
    agent = assert_gives(saved(net.state_dict() | support), expected, activation="tanh")
    assert agent.spec.mode == "greedy"


def test_tianshou_s_twin_marks_a_network_of_the_user_s_as_q_values(saved):
    net = parts(model=stack(84, 8, 7), model_old=stack(84, 8, 7))
    with pytest.raises(MissingOption, match="activation"):
        load(path := saved(net.state_dict()))
    assert assert_gives(path, net.model(FLAT), activation="tanh").spec.output == "q_values"


CRITICS = {
    "its own": ({"actor": (84, 8, 8, 7), "critic": (84, 8, 8, 1)}, None),
    "heads": ({"fc": (84, 8, 8), "policy": (8, 7), "critic": (8, 1)}, "fc"),
    "deep heads": ({"fc": (84, 8, 8), "actor": (8, 8, 7), "critic": (8, 8, 1)}, "fc"),
    "a deep actor": ({"fc": (84, 8, 8), "moves": (8, 8, 7), "critic": (8, 1)}, "fc"),
}


@pytest.mark.parametrize("name", CRITICS)
def test_search_finds_the_value_head(name, saved):
    widths, trunk = CRITICS[name]
    net = parts(**{key: stack(*each) for key, each in widths.items()})
    path, game = saved(net.state_dict()), Spaces(role(vector(84), 7))
    with pytest.raises(MissingOption, match="value_activation=tanh"):
        outputs_for_search(path, game, FLAT.numpy(), activation="tanh")
    value = net.critic(net[trunk](FLAT).tanh() if trunk else FLAT)
    for ending, expected in (("none", value), ("tanh", value.tanh())):
        options = {"activation": "tanh", "value_activation": ending}
        outputs = outputs_for_search(path, game, FLAT.numpy(), **options)
        np.testing.assert_allclose(outputs[:, -1:], expected, atol=1e-4)


def test_the_policy_s_outputs_do_not_settle_the_value(saved):
    net = parts(fc=stack(84, 8, 8), policy=stack(8, 7), critic=stack(8, 1))
    outputs = net.policy(net.fc(torch.zeros(84)).tanh())
    agent = arena.Agent(saved(net.state_dict()), search="puct", position="", outputs=outputs)
    with pytest.raises(MissingOption, match="value_activation"):
        arena.check("connect_four", agent, trial=False)


def test_a_value_head_that_could_start_at_several_layers_is_left_out(saved):
    path = saved(parts(fc=stack(84, 8, 8, 8, 7), critic=stack(8, 8, 1)).state_dict())
    with pytest.raises(IncompatibleAgent, match="needs a value head"):
        load(path, activation="tanh", search="puct")


def test_a_q_table_is_told_to_become_a_python_agent(tmp_path):
    table = defaultdict(list, {(0, 1, 2): np.ones(7), (1, 1, 2): np.ones(7)})
    (tmp_path / "q.pkl").write_bytes(pickle.dumps(table))
    with pytest.raises(
        UnreadableAgent, match=r"2 other entries, such as \(0, 1, 2\).*Python agent"
    ):
        load(tmp_path / "q.pkl")


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("owner", [lambda net: net, lambda net: argparse.Namespace(net=net)])
def test_a_whole_sequential_is_rebuilt_unasked(zipped, owner, saved):
    shared = nn.LeakyReLU(0.3)
    inner = nn.Sequential(OrderedDict(a=nn.Linear(8, 8, bias=False), b=shared, c=nn.Dropout()))
    norms = [nn.LayerNorm(8, eps=0.1, elementwise_affine=False), nn.BatchNorm1d(8, eps=0.2)]
    layers = [nn.Flatten(), nn.Linear(84, 8), shared, inner, *norms, nn.GELU("tanh")]
    network = ready(nn.Sequential(*layers, nn.Linear(8, 7), nn.Softmax(-1)))
    path = saved(owner(network), _use_new_zipfile_serialization=zipped)
    assert_gives(path, network[:-1](FLAT))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_a_whole_convolutional_network_is_rebuilt(saved):
    network = nn.Sequential(
        *(nn.Conv2d(2, 3, (2, 3), padding="same"), nn.BatchNorm2d(3), nn.ELU(), nn.MaxPool2d(2, 1)),
        *(nn.Conv2d(3, 4, 3, stride=2, padding=(1, 2)), nn.AvgPool2d(2, 1), nn.Flatten()),
        *(nn.BatchNorm1d(24), nn.Linear(24, 7)),
    )
    expected = ready(network)(FLAT.view(-1, 6, 7, 2).permute(0, 3, 1, 2))
    assert_gives(saved(network), expected, view="pettingzoo")


def test_a_whole_actor_that_ends_in_tanh_is_stretched_to_the_bounds(saved):
    network = ready(nn.Sequential(nn.Linear(5, 2), nn.Tanh()))
    agent = load(saved(network), Spaces(role(vector(5), box(2, 0, 4))))
    actions = agent.act(asked(np.ones((1, 5), np.float32))).actions
    np.testing.assert_allclose(actions, 2 + 2 * network(torch.ones(1, 5)), atol=1e-5)
    options, other = agent.readings()[0].agents[1]
    assert options == {"squash": "clip"}
    actions = other.act(asked(np.ones((1, 5), np.float32))).actions
    np.testing.assert_allclose(actions, network(torch.ones(1, 5)).clip(0), atol=1e-5)


def test_a_list_of_whole_modules_is_a_team(saved):
    team = [mlp(84, 8, 7, seed=seed).requires_grad_(False) for seed in (0, 1)]
    assert assert_gives(saved(team), team[1](FLAT), member=1).spec.members == 2


@pytest.mark.parametrize(
    "layer", [nn.PReLU(), nn.ELU(0.5), nn.Softmax(1), nn.Hardtanh(0, 2), Wrapper(nn.ReLU())]
)
def test_a_whole_module_with_any_other_layer_is_refused(layer, saved):
    with pytest.raises(UnreadableAgent, match=rf"{type(layer).__name__}.*module=net.py:Net"):
        load(saved(nn.Sequential(nn.Linear(84, 8), layer, nn.Linear(8, 7))))


def test_a_class_around_one_sequential_plays_only_once_that_is_confirmed(saved):
    path = saved(network := ready(Wrapper(stack(84, 8, 7))))
    with pytest.raises(MissingOption, match=r"Wrapper.*module=net.py:Net.*layers=inner"):
        load(path)
    assert_gives(path, network.inner(FLAT), layers="inner")


SAVERS = {
    "whole": lambda net, path: torch.save({"agent": argparse.Namespace(net=net)}, path),
    "nested": lambda net, path: torch.save({"model": nn.DataParallel(net).state_dict()}, path),
    "safetensors": lambda net, path: save_file(net.state_dict(), path),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", SAVERS)
def test_the_export_lines_work_as_printed(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "net", types.SimpleNamespace(Net=Residual))
    SAVERS[form](network := ready(Residual()), "model.bin")
    with pytest.raises((UnreadableAgent, MissingOption), match=r"module=net\.py:Net") as refusal:
        load("model.bin")
    exec(textwrap.dedent(str(refusal.value).split("\n\n", 1)[1]), {})
    assert_gives("policy.onnx", network(FLAT)).close()
