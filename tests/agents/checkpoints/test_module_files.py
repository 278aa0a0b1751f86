"""`module=` against the same class, given the same weights by torch.

Most tests call the reader in this process, which spares them a child's start.
"""

import json
import shutil
import sys
import zipfile
from types import ModuleType

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import arena
from arena.agents.checkpoints.formats import find_model, read_checkpoint
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.sandbox.confinement import confinement
from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.registry import load_game
from tests.support.checkpoints import connect_four_onnx, sharpen
from tests.support.file_agents import UPLOAD, load, positions

SOURCE = """
import torch
from torch import nn

class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width)

    def forward(self, x):
        return (x + self.norm(self.conv(x))).relu()

class Net(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.stem = nn.Conv2d(2, width, 1)
        self.blocks = nn.Sequential(Block(width), Block(width), nn.Flatten(), nn.Dropout())
        self.policy, self.value = nn.Linear(42 * width, 7), nn.Linear(42 * width, 1)
        self.register_buffer("gain", torch.tensor(0.5), persistent=False)

    def forward(self, x):
        x = self.blocks(self.stem(x)) * self.gain
        return self.policy(x), self.value(x).tanh()

class DQN(Net):
    pass

def build(game, args, device):
    assert (game.board.columns, device.type) == (7, "cpu")
    return Net(args["width"])

def act(observation):
    raise NotImplementedError
"""
POSITIONS = positions(count=20)
BOARDS = torch.tensor(POSITIONS.observations).float().movedim(3, 1)


@pytest.fixture
def code(tmp_path, monkeypatch):
    (tmp_path / "net.py").write_text(SOURCE)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setitem(sys.modules, "trainer", module := ModuleType("trainer"))
    exec(SOURCE, vars(module))
    return module


@pytest.fixture
def network(code, tmp_path):
    network = sharpen(code.Net())
    for block in network.blocks[:2]:
        block.norm.running_var.uniform_(0.5, 2)
    torch.save(network.state_dict(), tmp_path / "weights")
    return network


def read(folder, **options):
    game, found = load_game("connect_four"), find_model(folder, None, isolated=False, module=True)
    options = CheckpointOptions(**{"module": "net.py:Net", "device": "cpu"} | options)
    return read_checkpoint(found, game.name, game.roles, options)


def assert_plays_as(checkpoint, network):
    found = checkpoint.run(BOARDS.numpy(), POSITIONS.legal, np.zeros((len(BOARDS), 0)))[0]
    np.testing.assert_allclose(found, network(BOARDS)[0].detach(), atol=1e-4)


def prefixed(prefix, network):
    return {prefix + key: value for key, value in network.state_dict().items()}


def in_training(network):
    optimiser = torch.optim.Adam(network.parameters())
    network(BOARDS)[0].sum().backward()
    optimiser.step()
    return {"epoch": 3, "run": [{"net": prefixed("module.", network)}], "o": optimiser.state_dict()}


SAVERS = {
    "plain": lambda net, path: torch.save(net.state_dict(), path),
    "nested": lambda net, path: torch.save(in_training(net), path),
    "safetensors": lambda net, path: save_file(prefixed("_orig_mod.", net), path),
    "whole": lambda net, path: torch.save(net, path),
    "whole, in the old format": lambda net, path: torch.save(
        {"model": net}, path, _use_new_zipfile_serialization=False
    ),
}


@pytest.mark.filterwarnings("ignore:Couldn't retrieve source code")
@pytest.mark.parametrize("form", SAVERS)
def test_the_weights_are_found_however_they_were_saved(form, network, tmp_path):
    SAVERS[form](network, tmp_path / "weights")
    checkpoint = read(tmp_path)
    assert_plays_as(checkpoint, network)
    assert (checkpoint.spec.members, checkpoint.spec.output) == (1, "logits")


def test_arguments_are_asked_for_by_name(network, tmp_path):
    def built(**arguments):
        return read(tmp_path, module="net.py:build", module_args=json.dumps(arguments))

    with pytest.raises(MissingOption, match="needs game, args\\.") as question:
        built()
    assert question.value.option == "module_args"
    with pytest.raises(MissingOption, match=r"needs game\.board\.columns"):
        built(game={"board": {}}, args={})
    with pytest.raises(BadInput, match=r"has depth, but .* takes game, args, device"):
        built(depth=2)
    with pytest.raises(UnreadableAgent, match=r"could not be built.*KeyError.*line \d+"):
        built(game={"board": {"columns": 7}}, args={})
    assert_plays_as(built(game={"board": {"columns": 7}}, args={"width": 4}), network)


def test_a_mismatch_lists_the_keys_and_shapes(network, tmp_path):
    with pytest.raises(IncompatibleAgent, match=r"stem\.weight is \(4, 2, 1, 1\).*\(8, 2, 1, 1\)"):
        read(tmp_path, module_args={"width": 8})
    weights = network.state_dict()
    weights["gate.bias"] = weights.pop("value.bias")
    torch.save({"net": weights}, tmp_path / "weights")
    with pytest.raises(
        IncompatibleAgent, match=r"under net.*module: value\.bias.*file: gate\.bias"
    ):
        read(tmp_path)


def test_of_several_state_dicts_the_acting_one_plays(code, network, tmp_path):
    other = sharpen(code.Net(), seed=1)
    assert read(tmp_path, module="net.py:DQN").spec.output == "q_values"
    torch.save(prefixed("model_old.", other) | prefixed("model.", network), tmp_path / "weights")
    assert_plays_as(checkpoint := read(tmp_path), network)
    assert (checkpoint.spec.output, checkpoint.spec.mode) == ("q_values", "greedy")
    torch.save({"best": other.state_dict(), "last": network.state_dict()}, tmp_path / "weights")
    with pytest.raises(MissingOption, match="layers=") as question:
        read(tmp_path)
    assert question.value.choices == ("best", "last")
    assert_plays_as(read(tmp_path, layers="last"), network)


def test_an_actor_for_each_seat_is_a_team(code, tmp_path):
    actors = [sharpen(code.Net(2 + seat), seat) for seat in range(2)]
    torch.save([each.state_dict() for each in actors], tmp_path / "weights")
    (tmp_path / "net.py").write_text(f"{SOURCE}\ndef actor(member): return Net(2 + member)")
    for member, actor in enumerate(actors):
        assert_plays_as(checkpoint := read(tmp_path, module="net.py:actor", member=member), actor)
        assert checkpoint.spec.members == 2


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("import absent_tracker", "needs absent_tracker, which is neither installed"),
        ("while True: torch.optim.SGD(Net().parameters()).step()", "top level trains.*__main__"),
        ("Net = lambda: {}", "not a torch.nn.Module"),
        ("del Net", "names nothing.*Block"),
    ],
)
def test_a_file_that_cannot_give_its_class_is_told_why(lines, words, network, tmp_path):
    (tmp_path / "net.py").write_text(SOURCE + lines)
    with pytest.raises(BadInput, match=words):
        read(tmp_path)


@pytest.mark.slow
def test_a_top_level_that_never_ends_is_pointed_out(network, tmp_path, monkeypatch):
    (tmp_path / "net.py").write_text("import time; time.sleep(60)")
    monkeypatch.setenv("ARENA_LOAD_SECONDS", "2")
    with pytest.raises(UnreadableAgent, match=r"ARENA_LOAD_SECONDS.*top level"):
        load(tmp_path / "weights", module="net.py:Net")


def test_a_model_that_carries_its_layers_takes_no_module(code, tmp_path):
    with pytest.raises(BadInput, match=r"goes with weights.*ONNX"):
        load(connect_four_onnx(tmp_path / "model.onnx"), module="net.py:Net")


def test_it_is_refused_where_code_cannot_be_confined(network, tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_CONFINEMENT", "none")
    with pytest.raises(UnreadableAgent, match="administrators only"):
        load(tmp_path, hosting=UPLOAD, module="net.py:Net")


@pytest.mark.slow
@pytest.mark.skipif(confinement().method is None, reason="cannot confine")
def test_an_upload_plays_confined(make_arena, network, tmp_path):
    (diary := tmp_path / "diary").write_text("private")
    (tmp_path / "main.py").write_text(f"""
from net import Net
try:
    open({str(diary)!r})
except OSError:
    Confined = Net
""")
    server, files = make_arena(), [tmp_path / name for name in ("weights", "net.py", "main.py")]
    options = {"module": "main.py:Confined", "planes": "mine,theirs"}
    agent = server.admitted(server.member("ada").upload(*files, **options))
    assert (agent["status"], agent["entries"][0]["format"]) == ("active", "module"), agent["reason"]
    match = server.played("connect_four", agent["id"], "house/random", episodes=20)
    assert not any(match["result"]["agents"][0]["faults"].values())
    with pytest.raises(BadInput, match="names nothing"):
        load(tmp_path / "weights", **options)


def test_a_class_in_a_zip_imports_the_file_beside_it(network, tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.write(tmp_path / "weights", "run/weights")
        archive.writestr("run/zipped_layers.py", SOURCE)
        archive.writestr("run/model.py", "from zipped_layers import Net")
    assert_plays_as(read(tmp_path / "run.zip", module="run/model.py:Net"), network)


def test_a_zip_is_opened_beside_the_code_that_an_option_names(network, tmp_path):
    def upload(folder, weights, name, source):
        folder.mkdir()
        (folder / name).write_text(source)
        with zipfile.ZipFile(folder / "run.zip", "w") as archive, archive.open("w", "w") as file:
            torch.save(weights.state_dict(), file)
        return folder

    assert_plays_as(read(upload(tmp_path / "a", network, "net.py", SOURCE)), network)
    folder = upload(tmp_path / "b", torch.nn.Linear(1, 7), "e.py", "def encode(view): return [1]")
    with load(folder, encoder="e.py:encode") as agent:
        assert agent.profile.format == "state_dict"


@pytest.mark.slow
def test_the_reference_network_scores_as_its_export_does(reference_dir):
    agents, options = reference_dir / "cases/agents", {"planes": "theirs,empty,mine"}

    def score(name, **more):
        agent = arena.Agent(agents / name, mode="greedy", **options, **more)
        return (
            arena.play("connect_four", agent, "random", episodes=200, seed=1).agents[0].mean_return
        )

    for search in ({}, {"search": "puct", "simulations": 16, "value_side": "mover"}):
        expected = pytest.approx(score("az.onnx", **search), abs=0.02)
        assert score("az.pt", module="az_net.py:Net", **search) == expected


@pytest.mark.slow
def test_the_reference_whole_module_plays_given_its_class(reference_dir, tmp_path):
    folder = reference_dir / "checkpoints"
    entry = json.loads((folder / "manifest.json").read_text())["files"]["c4_whole_module.pt"]
    shutil.copy(folder / "c4_whole_module.pt", tmp_path)
    (tmp_path / "net.py").write_text("""
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(84, 64), nn.LazyLinear(32)
        self.policy_head, self.value_head = nn.LazyLinear(7), nn.LazyLinear(1)

    def forward(self, x):
        x = self.fc2(self.fc1(x.flatten(1)).relu()).relu()
        return self.policy_head(x), self.value_head(x)
""")
    position = entry["reference"]["positions"][-1]
    agent = arena.Agent(tmp_path / "c4_whole_module.pt", module="net.py:Net")
    found = arena.check("connect_four", agent, after=position["actions"], trial=False)
    assert found.probabilities == pytest.approx(position["probs"], abs=1e-4)
