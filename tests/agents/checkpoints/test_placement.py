"""Where models run, without a GPU. torch's meta device stands in for one: it has no numbers, but
refuses to mix its tensors with the CPU's. `scripts/check_gpu.py` is for a real one."""

import json
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import arena
from arena.agents import gpus
from arena.agents.checkpoints import network as networks
from arena.agents.checkpoints.devices import CPU, arithmetic
from arena.agents.checkpoints.formats import find_model, read_checkpoint
from arena.agents.checkpoints.graphs import reader, torch_graph
from arena.agents.checkpoints.layers import Builder, measure
from arena.agents.checkpoints.model_spec import INPUT
from arena.agents.checkpoints.models import ChildModel
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.hosting import Hosting
from arena.agents.limits import current_limits
from arena.agents.sandbox.launch import isolated_launch
from arena.games.registry import load_game
from benchmarks.networks import ResNet, save
from tests.support.checkpoints import mlp, sharpen
from tests.support.file_agents import UPLOAD, load, masked_softmax, positions

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

META = torch.device("meta")
FULL = "CUDA out of memory. Tried to allocate 2.00 GiB."
POLICY = """
import torch
from torch import nn

class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(84, 7).to("DEVICE")
        self.centre = torch.linspace(0, 1, 7, device="DEVICE")

    def forward(self, board):
        columns = torch.arange(7, device=board.device) * torch.ones(7, device="DEVICE")
        return self.head(board.flatten(1).float().to("DEVICE")) + self.centre - columns
"""


def policy():
    exec(POLICY.replace("DEVICE", "cpu"), names := {})
    return sharpen(names["Policy"]())


def saved(folder, kind):
    """The path and options. The class names a GPU, and the other files hold the CPU."""
    path = save(policy(), folder / f"policy.{kind}", (84,))
    (folder / "net.py").write_text(POLICY.replace("DEVICE", "cuda:1"))
    return path, {"module": "net.py:Policy"} if kind == "pt" else {}


def read(path, **options):
    game = load_game("connect_four")
    found = find_model(path, None, isolated=False, module="module" in options)
    return read_checkpoint(found, game.name, game.roles, CheckpointOptions(**options))


def assert_plays_as(agent, module):
    decisions = positions(count=40)
    expected = masked_softmax(module(torch.tensor(decisions.observations)), decisions.legal)
    np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["ts", "pt2", "pt"])
def test_nothing_of_a_model_stays_behind_on_the_cpu(kind, tmp_path, monkeypatch):
    graphs, (path, options) = [], saved(tmp_path, kind)
    monkeypatch.setattr(reader, "place", lambda _, wired: graphs.append(wired.graph))
    read(path, **options)
    (logits,) = graphs[0].moved(META)._outputs(torch.zeros(5, 84, device=META))
    assert (logits.device, logits.shape) == (META, (5, 7))


@pytest.mark.parametrize("kind", ["ts", "pt"])
def test_a_model_that_fails_on_the_gpu_stays_on_the_cpu(kind, tmp_path, monkeypatch):
    path, options = saved(tmp_path, kind)
    monkeypatch.setenv("ARENA_GPU_PARAMETERS", "100")
    monkeypatch.setattr(torch_graph, "find_gpu", lambda: META)
    checkpoint = read(path, **options)
    assert (checkpoint.run_on_gpu, checkpoint.spec.details["device"]) == (None, "cpu")
    assert "meta tensor" in checkpoint.spec.details["gpu_failure"]

    monkeypatch.setattr(torch_graph, "find_gpu", lambda: CPU)
    assert read(path, **options).run_on_gpu
    assert not read(path, **options, device="cpu").run_on_gpu


def test_a_convolution_counts_for_each_cell(tmp_path):
    with load(save(ResNet(2, 32), tmp_path / "net.onnx"), planes="mine,theirs") as agent:
        assert agent.profile.details["parameters"] < 50_000
        assert agent.profile.queue == "gpu"


def test_a_class_that_names_a_gpu_is_admitted_without_one(tmp_path):
    with load(tmp_path, hosting=UPLOAD, **saved(tmp_path, "pt")[1]) as agent:
        assert_plays_as(agent, policy())


def as_if_saved_on_a_gpu(path):
    """torch names a device in JSON, in TorchScript's code, and in pickles after its length."""

    def on_gpu(value):
        return {"type": "cuda", "index": 0} if value.get("type") == "cpu" else value

    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            if name.endswith(".json"):
                content = json.dumps(json.loads(content, object_hook=on_gpu))
            elif name.endswith(".py"):
                content = content.replace(b'"cpu"', b'"cuda:0"')
            elif name.endswith(".pkl") and "debug" not in name:
                content = content.replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:0")
            archive.writestr(name, content)


@pytest.mark.skipif(torch.cuda.is_available(), reason="There is a GPU")
@pytest.mark.parametrize(("kind", "library"), [("ts", torch.jit), ("pt2", torch.export)])
def test_a_file_that_was_saved_on_a_gpu_opens_without_one(kind, library, tmp_path):
    path, boards = saved(tmp_path, kind)[0], positions(count=20).observations.reshape(-1, 84)
    as_if_saved_on_a_gpu(path)
    with pytest.raises((RuntimeError, AssertionError), match=r"(?i)cuda|deserializing"):
        library.load(path)(torch.tensor(boards))
    found = read(path).run(boards, np.ones((len(boards), 7), bool), np.zeros((len(boards), 0)))[0]
    np.testing.assert_allclose(found, policy()(torch.tensor(boards)).detach(), atol=1e-5)


class Scripted(nn.Module):
    def __init__(self):
        super().__init__()
        self.network, self.place = mlp(84, 7), "cuda"

    def forward(self, board):
        return self.network(board.cuda()).cpu() + torch.zeros(7, device=torch.device(self.place))


def test_a_script_that_moves_its_tensors_runs_where_it_is(tmp_path):
    torch.jit.save(torch.jit.script(module := Scripted()), path := tmp_path / "model")
    boards = positions(count=20).observations.reshape(-1, 84)
    found = read(path).run(boards, np.ones((len(boards), 7), bool), np.zeros((len(boards), 0)))[0]
    np.testing.assert_allclose(found, module.network(torch.tensor(boards)).detach(), atol=1e-5)


def test_a_batch_that_the_gpu_declines_goes_to_the_cpu_in_small_calls(tmp_path, monkeypatch):
    network, calls, call = ResNet(2, 32), [], ChildModel._call

    def noting(model, inputs, *others, gpu):
        calls.append((gpu, len(inputs)))
        return call(model, inputs, *others, gpu=gpu)

    with load(save(network, tmp_path / "net.onnx"), planes="mine,theirs", device="cpu") as agent:
        agent._keeps_outputs = False  # As on a GPU.
        expected = agent.probabilities(decisions := positions(count=400, moves=4))
        monkeypatch.setattr(ChildModel, "_call", noting)
        agent.model._on_gpu = True
        assert np.array_equal(agent.probabilities(decisions), expected)
    assert [gpu for gpu, _ in calls] == [True, False, False, False]
    assert calls[0][1] == sum(rows for _, rows in calls[1:]) == 400


@pytest.fixture
def recurrent():
    builder, random = Builder(), np.random.default_rng(0)
    planes = builder.apply("reshape", INPUT, sizes=[2, 6, 7])
    last = builder.convolution(planes, random.normal(size=(3, 2, 3, 3)), padding=[1] * 4)
    last = builder.linear(last, random.normal(size=(4, 126)), activation="tanh")
    for operation, gates in (("gru", 12), ("lstm", 16)):
        weight = random.normal(size=(gates, 4))
        last = builder.recurrent(last, operation, weight, None, weight, None)
    built = builder.finish(last)
    tensors = networks.layer_tensors(built.arrays)
    return built.layers, tensors, measure(built.layers, built.arrays, [84])


def test_rebuilt_layers_run_wholly_on_their_device(recurrent):
    inputs, state = (torch.zeros(5, width, device=META) for width in (84, 12))
    assert networks.Network(*recurrent, META).forward(inputs, state).device == META


def test_rebuilt_layers_go_on_when_the_gpu_fills_up_midway(recurrent, monkeypatch):
    inputs, states = np.random.default_rng(1).random((40, 84)), np.zeros((2, 40, 12), np.float32)
    expected = networks.Network(*recurrent)(inputs, states[0])
    network = networks.GpuNetwork(*recurrent, META)

    def half_done(inputs, states):
        states[:20] = 9
        raise torch.OutOfMemoryError(FULL)

    on_cpu = network._on(CPU)
    monkeypatch.setattr(network, "_on", {META: half_done, CPU: on_cpu}.get)
    assert np.array_equal(network(inputs, states[1]), expected)
    assert np.array_equal(*states)


def test_a_python_agent_that_counts_on_a_gpu_plays_without_one(tmp_path):
    torch.save(torch.linspace(0, 1, 7), path := tmp_path / "weights.pt")
    # torch writes each tensor's place as text, with its length.
    saved_on_gpu = tmp_path / "on_gpu.pt"
    torch.save(torch.load(path), saved_on_gpu, _use_new_zipfile_serialization=False)
    path.write_bytes(saved_on_gpu.read_bytes().replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:0"))
    saved_on_gpu.unlink()
    assert b"cuda:0" in path.read_bytes()
    (tmp_path / "agent.py").write_text("""
import torch
torch.cuda.set_device(0)
weights = torch.load("weights.pt")
layer = torch.nn.Identity().cuda().to(torch.device("cuda", 0))
def act(observation, legal_actions):
    board = torch.as_tensor(observation).pin_memory().cuda(non_blocking=True)
    scores = layer(weights) + torch.zeros(7, device="cuda") + board.sum().to(0)
    torch.cuda.synchronize()
    return scores.softmax(0).cpu()
""")
    with load(tmp_path, hosting=UPLOAD) as agent:
        assert_plays_as(agent, lambda boards: torch.linspace(0, 1, 7).expand(len(boards), 7))


@pytest.mark.parametrize("when", ["import", "move"])
def test_an_agent_that_finds_the_gpu_full_moves_to_the_cpu_unblamed(when, tmp_path, monkeypatch):
    monkeypatch.delenv(gpus.VISIBLE, raising=False)
    (path := tmp_path / "agent.py").write_text(f"""
import os
def allocate(when):
    if when == {when!r} and os.environ.get("CUDA_VISIBLE_DEVICES") != "":
        raise RuntimeError({FULL!r})
allocate("import")
def act(observation, legal_actions):
    allocate("move")
    return legal_actions[0]
""")
    result = arena.play("connect_four", path, "random", episodes=10, seed=0)
    assert (result.episodes, sum(result.agents[0].faults.values())) == (10, 0)


def test_claiming_a_full_gpu_where_there_is_none_is_a_crash(tmp_path):
    path = tmp_path / "agent.py"
    path.write_text(f"def act(observation, legal_actions):\n    raise RuntimeError({FULL!r})")
    result = arena.play("connect_four", path, "random", episodes=4, seed=0)
    assert result.agents[0].faults["crash"] == 4


@pytest.mark.parametrize(
    ("visible", "asked", "given"), [("0", True, True), ("", True, False), ("0", False, False)]
)
def test_only_a_gpu_workers_children_get_its_devices(visible, asked, given, monkeypatch):
    monkeypatch.setenv(gpus.VISIBLE, visible)
    monkeypatch.setattr(Path, "glob", lambda *_: [Path("/dev/nvidia0")])
    launch = isolated_launch("service", current_limits(), "bubblewrap", None, gpu=asked)
    assert launch.gpu == given
    assert ("/dev/nvidia0" in launch.command) == bool(launch.orders["devices"]) == given
    assert (launch.orders["address_space"] is None) == given


def test_an_upload_that_was_not_granted_the_gpu_cannot_see_it(tmp_path, monkeypatch):
    monkeypatch.setenv(gpus.VISIBLE, "0")
    monkeypatch.setattr(gpus, "device_nodes", lambda: ["/dev/zero"])
    (tmp_path / "agent.py").write_text(
        "import os\nprint(repr(os.environ['CUDA_VISIBLE_DEVICES']))\nact = lambda seen, legal: 0"
    )
    for granted, seen in ((True, "'0'"), (False, "''")):
        with load(tmp_path, hosting=Hosting(isolated=True, gpu=granted)) as agent:
            agent.act(positions(count=2))
        assert agent.log().strip() == seen


def test_a_scripts_own_precision_is_set_aside_and_given_back(monkeypatch):
    backends = torch.backends
    settings = (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul)
    seen = set()

    class Noting(nn.Sequential):
        def forward(self, board):
            seen.update(each.fp32_precision for each in settings)
            seen.add(torch.is_autocast_enabled("cpu"))
            return super().forward(board)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(backends, "fp32_precision", "tf32")
    with torch.autocast("cpu"):
        arena.play("connect_four", Noting(mlp(84, 7)), "random", episodes=2)
    assert seen == {"ieee", False}
    assert {each.fp32_precision for each in settings} == {"tf32"}
    backends.fp32_precision = "ieee"
    assert backends.cuda.matmul.fp32_precision == "ieee"


def test_one_thread_does_not_give_tf32_back_while_another_computes():
    began, may_end = threading.Event(), threading.Event()

    def compute():
        with arithmetic(CPU):
            began.set()
            may_end.wait()

    with arithmetic(CPU):
        (thread := threading.Thread(target=compute)).start()
        began.wait()
    during = torch.backends.cudnn.conv.fp32_precision
    may_end.set()
    thread.join()
    assert (during, torch.backends.cudnn.conv.fp32_precision) == ("ieee", "tf32")
