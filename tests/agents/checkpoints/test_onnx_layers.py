"""ONNX graphs as Arena's layers, against the modules that they were exported from."""

import numpy as np
import pytest
import torch
from torch import nn

from arena.agents.checkpoints import devices
from arena.agents.checkpoints.formats import find_model, read_checkpoint
from arena.agents.checkpoints.graphs import placing
from arena.agents.checkpoints.options import CheckpointOptions
from arena.games.registry import load_game
from benchmarks.networks import ResNet
from tests.support.checkpoints import BOARD, connect_four_onnx, export_onnx, mlp, sharpen
from tests.support.file_agents import UPLOAD, load, masked_softmax, positions

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


class Module(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)
        sharpen(self)

    def forward(self, board):
        return self.function(board, *self.parts)


def read(module, path, **options):
    export_onnx(module, (torch.zeros(1, *BOARD),), path)
    game, found = load_game("connect_four"), find_model(path, None, isolated=False)
    return read_checkpoint(found, game.name, game.roles, CheckpointOptions(**options))


def convolving(**settings):
    layers = nn.Sequential(nn.Conv2d(2, 3, 3, **settings), nn.ELU(), nn.Flatten(), nn.LazyLinear(7))
    layers(torch.zeros(1, 2, 6, 7))
    return Module(lambda x, net: net(x.permute(0, 3, 1, 2)), layers)


PLAIN = {
    "residual": lambda: Module(lambda x, net: net(x.permute(0, 3, 1, 2))[0], ResNet(1, 4)),
    "strided": lambda: convolving(stride=2, padding=(1, 2)),
    "scaled": lambda: Module(lambda x, net: 2 * net((x - 0.5) / 3) + 1, mlp(84, 9, 7)),
    "normed": lambda: nn.Sequential(
        mlp(84, 9), nn.BatchNorm1d(9), nn.LeakyReLU(0.3), nn.LayerNorm(9), mlp(9, 7), nn.Softmax(1)
    ),
    "joined": lambda: Module(
        lambda x, a, b: b(torch.cat([(h := a(x)).relu(), h], 1)), mlp(84, 5), mlp(10, 7)
    ),
}
UNUSUAL = {
    "dilated": lambda: convolving(dilation=2, padding=2),
    "another alpha": lambda: nn.Sequential(mlp(84, 9), nn.ELU(3), mlp(9, 7)),
    "reversed": lambda: Module(lambda x, net: 1 - net(x), mlp(84, 7)),
    "pooled": lambda: Module(lambda x, net: net(x.amax(3)), mlp(42, 7)),
}


@pytest.mark.parametrize("kind", [*PLAIN, *UNUSUAL])
def test_only_a_faithful_copy_goes_to_the_gpu(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(placing, "may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "find_gpu", lambda: devices.CPU)
    module, decisions = sharpen((PLAIN | UNUSUAL)[kind]()), positions()
    checkpoint = read(module, tmp_path / "model", device="cuda")
    assert (checkpoint.run_on_gpu is not None) == (kind in PLAIN)
    run = checkpoint.run_on_gpu or checkpoint.run
    found = run(decisions.observations, decisions.legal, np.zeros((len(decisions), 0)))[0]
    expected = module(torch.tensor(decisions.observations)).detach()
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_a_plain_mlp_is_rebuilt_and_needs_no_child(exporter, tmp_path):
    network, path = mlp(84, 64, 64, 7), connect_four_onnx(tmp_path / "model.onnx", plain=True)
    if exporter == "dynamo":
        torch.onnx.export(network, (torch.zeros(1, *BOARD),), path, external_data=False)
    decisions = positions()
    expected = masked_softmax(network(torch.tensor(decisions.observations)), decisions.legal)
    with load(tmp_path, hosting=UPLOAD) as agent:
        assert (agent.profile.format, agent.profile.forgetful) == ("onnx", True)
        np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)
        (stored := tmp_path / "stored").write_bytes(agent.rebuilt())
    np.testing.assert_allclose(load(stored).probabilities(decisions), expected, atol=1e-5)


def test_a_network_that_only_looks_plain_stays_with_its_library(tmp_path):
    """Its second layer works on each column, where Arena's would flatten them."""
    module = Module(lambda x, a, b: b(a(x).flatten(1)), nn.Linear(2, 3), nn.Linear(126, 7))
    checkpoint = read(module, tmp_path / "model")
    assert checkpoint.run
    assert not checkpoint.spec.networks
