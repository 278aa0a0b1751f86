"""ONNX, torch.export and TorchScript files against the modules that they were saved from.

Most are read in this process, as a child reads them, to spare each test a child's start.
"""

import subprocess
import sys
import zipfile

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from arena.agents.checkpoints.formats import find_model, read_checkpoint
from arena.agents.checkpoints.graphs.onnx_graph import OnnxGraph
from arena.agents.checkpoints.options import CheckpointOptions
from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.decisions import Fault
from arena.games.registry import load_game
from tests.support.checkpoints import BOARD, export_onnx, mlp, sharpen, tic_tac_toe_onnx
from tests.support.file_agents import (
    UPLOAD,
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

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

ONE_BOARD = torch.zeros(1, *BOARD)


@pytest.fixture(autouse=True)
def never_rebuilt(monkeypatch):
    """These small networks stand for those that only their own library can run."""
    monkeypatch.setattr(OnnxGraph, "as_layers", lambda *_: None)


class Wrapped(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.network, self.function = mlp(84, 16, 7), function

    def forward(self, *inputs):
        return self.function(self.network, *inputs)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.core, self.head = nn.LSTM(84, 12, num_layers=2), nn.Linear(12, 7)
        sharpen(self)

    def forward(self, board, h, c):
        features, (h, c) = self.core(board.reshape(1, -1, 84), (h, c))
        return c, self.head(features[0]), h


def read(path, **options):
    game, found = load_game("connect_four"), find_model(path, None, isolated=False)
    return read_checkpoint(found, game.name, game.roles[:1], CheckpointOptions(**options))


def outputs_of(checkpoint, decisions):
    inputs = decisions.observations.reshape(len(decisions), *checkpoint.spec.feed.shape)
    return checkpoint.run(inputs, decisions.legal, np.zeros((len(inputs), 0)))[0]


def assert_batched_logits(checkpoint, network):
    decisions = positions()
    expected = masked_softmax(network(torch.tensor(decisions.observations)), decisions.legal)
    found = outputs_of(checkpoint, decisions)
    if checkpoint.spec.output == "logits":
        found = masked_softmax(found, decisions.legal)
    found = found * decisions.legal
    np.testing.assert_allclose(found / found.sum(axis=1, keepdims=True), expected, atol=1e-5)
    assert checkpoint.spec.details["batching"].startswith("batched")


SHAPES = {
    "dynamic": ((1, *BOARD), True, lambda net, x: net(x)),
    "one": ((1, *BOARD), False, lambda net, x: net(x.view(1, -1))),
    "four": ((4, 84), False, lambda net, x: net(x.view(4, 84))),
    "none": (BOARD, False, lambda net, x: net[1:](x.reshape(-1)).softmax(0)),
    "flat": ((84,), False, lambda net, x: net[1:](x)),
    "unsqueezed": (BOARD, False, lambda net, x: net(x[None])[0]),
    "squeezed": ((1, 84), False, lambda net, x: net[1:](x.squeeze(0))),
    "falsely dynamic": ((1, *BOARD), True, lambda net, x: net(x.view(1, 84))),
}


@pytest.mark.parametrize("form", SHAPES)
def test_any_batch_axis_ends_up_batched(form, tmp_path):
    shape, dynamic, function = SHAPES[form]
    module = Wrapped(function)
    path = export_onnx(module, (torch.zeros(shape),), tmp_path / "model", dynamic=dynamic)
    assert_batched_logits(read(path), module.network)


def test_a_model_that_mixes_rows_is_called_one_row_at_a_time(tmp_path):
    module, decisions = Wrapped(lambda net, x: net(x - x.mean())), positions(count=20)
    checkpoint = read(export_onnx(module, (ONE_BOARD,), tmp_path / "model"))
    expected = torch.cat([module(torch.tensor(row[None])) for row in decisions.observations])
    assert "one move a call" in checkpoint.spec.details["batching"]
    assert any("depends on the other rows" in each for each in checkpoint.spec.assumptions)
    np.testing.assert_allclose(outputs_of(checkpoint, decisions), expected.detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("function", "names", "output"),
    [
        (lambda net, x: (net(x)[:, :1], net(x)), None, "logits"),
        (lambda net, x: (net(x).argmax(1), net(x).log_softmax(1)), None, "logits"),
        (lambda net, x: (net(x).softmax(1), net(x)), None, "logits"),
        (lambda net, x: (-net(x), net(x)), ["values", "policy"], "logits"),
        (lambda net, x: net(x).softmax(1), ["logits"], "probabilities"),
    ],
)
def test_the_policy_is_found_among_the_outputs(function, names, output, tmp_path):
    module = Wrapped(function)
    checkpoint = read(export_onnx(module, (ONE_BOARD,), tmp_path / "model", outputs=names))
    assert checkpoint.spec.output == output
    assert any("output=" in each for each in checkpoint.spec.assumptions)
    assert_batched_logits(checkpoint, module.network)


def test_q_values_are_greedy_and_two_candidates_are_asked_about(tmp_path):
    module = Wrapped(lambda net, x: (-net(x), net(x)))
    path = export_onnx(module, (ONE_BOARD,), tmp_path / "model", outputs=["q_old", "q_new"])
    with pytest.raises(MissingOption) as refusal:
        read(path)
    assert (refusal.value.option, refusal.value.choices) == ("policy_output", ("q_old", "q_new"))
    spec = read(path, policy_output="q_new").spec
    assert (spec.output, spec.mode) == ("q_values", "greedy")


@pytest.mark.parametrize("dtype", [torch.bool, torch.float32, torch.int64])
def test_a_mask_may_come_first_and_in_any_type(dtype, tmp_path):
    module = Wrapped(lambda net, mask, x: torch.where(mask.bool(), net(x), -1e9).softmax(1))
    examples = (torch.ones(1, 7, dtype=dtype), ONE_BOARD)
    path = export_onnx(module, examples, tmp_path / "model", inputs=["a", "b"])
    assert_batched_logits(read(path), module.network)


def test_a_mask_that_marks_illegal_actions_is_noticed(tmp_path):
    module = Wrapped(lambda net, x, mask: net(x) - 1e4 * mask)
    path = export_onnx(module, (ONE_BOARD, torch.ones(1, 7)), tmp_path / "m", inputs=["x", "mask"])
    with pytest.raises(MissingOption, match="mask_marks=illegal"):
        read(path)
    assert_batched_logits(read(path, mask_marks="illegal"), module.network)


def test_what_does_not_fit_is_named(tmp_path):
    with pytest.raises(IncompatibleAgent, match=r"\(3, 3, 2\) and has 9 .*\(6, 7, 2\).* fit tic_"):
        read(tic_tac_toe_onnx(tmp_path / "model"))
    with pytest.raises(IncompatibleAgent, match=r"has 9 actions, but.*7 actions"):
        read(export_onnx(mlp(84, 9), (ONE_BOARD,), tmp_path / "model"))
    module, examples = Wrapped(lambda net, x, t: net(x) * t.sum()), (ONE_BOARD, torch.ones(1, 3))
    with pytest.raises(IncompatibleAgent, match="cannot supply: 'goal'"):
        read(export_onnx(module, examples, tmp_path / "model", inputs=["x", "goal"]))


def test_a_number_beside_the_observation_is_not_fed_the_critic_s_value(tmp_path):
    module = Wrapped(lambda net, x, seat: (net(x) * seat, net(x)[:, :1]))
    export_onnx(module, (ONE_BOARD, torch.ones(1, 1)), tmp_path / "model", inputs=["x", "player"])
    with pytest.raises(IncompatibleAgent, match="cannot supply: 'player'"):
        read(tmp_path)


def test_a_model_that_samples_is_not_called_repeatable(tmp_path):
    module = Wrapped(lambda net, x: torch.multinomial(net(x).softmax(1), 1))
    spec = read(export_onnx(module, (ONE_BOARD,), tmp_path / "model")).spec
    assert (spec.output, spec.repeatable) == ("action", False)
    assert any("random numbers" in each for each in spec.assumptions)


@pytest.fixture
def with_side_file(tmp_path):
    network, path = mlp(84, 16, 7), tmp_path / "model.onnx"
    model = onnx.load(export_onnx(network, (ONE_BOARD,), path))
    onnx.save(model, path, save_as_external_data=True, location="model.onnx.data", size_threshold=0)
    return network, path, tmp_path / "model.onnx.data"


def test_a_side_file_may_lie_beside_the_model_or_be_zipped_with_it(with_side_file, tmp_path):
    network, path, side = with_side_file
    assert_batched_logits(read(path), network)
    assert_batched_logits(read(tmp_path), network)
    with zipfile.ZipFile(tmp_path / "both.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for each in (side, path):
            archive.write(each, f"export/{each.name}")
    side.unlink()
    assert_batched_logits(read(tmp_path / "both.zip"), network)
    with pytest.raises(UnreadableAgent, match=r"model\.onnx\.data, which is missing"):
        read(path)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_file_outside_the_folder_is_never_read(absolute, with_side_file, tmp_path):
    _, path, side = with_side_file
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = str(side) if absolute else f"../{side.name}"
    (tmp_path / "upload").mkdir()
    (tmp_path / "upload" / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(UnreadableAgent, match="outside its folder"):
        read(tmp_path / "upload")


@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_recurrent_state_is_kept_for_each_seat_and_advances_when_watching(dynamic, tmp_path):
    module, state = Recurrent(), torch.zeros(2, 1, 12)
    axes = {"board": {0: "n"}, "h_in": {1: "n"}, "c_in": {1: "n"}}
    names = {"inputs": list(axes), "outputs": ["c_out", "logits", "h_out"]}
    export_onnx(
        module, (ONE_BOARD, state, state), tmp_path / "m", dynamic=dynamic and axes, **names
    )
    boards = np.random.default_rng(0).integers(0, 2, (4, 3, *BOARD)).astype(np.float32)
    h = c = torch.zeros(2, 3, 12)
    memory, tickets = {}, np.array([8, 1, 4])
    with load(tmp_path, hosting=UPLOAD) as agent:
        assert agent.profile.details["batching"].startswith("batched")
        assert not agent.profile.forgetful
        for turn, board in enumerate(boards):
            c, logits, h = module(torch.tensor(board), h, c)
            order = np.roll(np.arange(3), turn)
            decisions = asked(board[order], 7, memory=memory, tickets=tickets[order])
            if turn == 1:
                agent.watch(decisions)
            else:
                expected = masked_softmax(logits, True)[order]
                np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)


def test_an_lstm_s_unnamed_outputs_are_paired_by_their_values(tmp_path):
    module, state = Recurrent(), torch.full((2, 1, 12), 0.25)
    examples = (ONE_BOARD, state, -state)
    export_onnx(module, examples, tmp_path / "model", inputs=["x", "hx", "cx"], dynamic=False)
    given = torch.cat([state.flatten(), -state.flatten()])[None].numpy()
    _, found = read(tmp_path).run(ONE_BOARD.numpy(), np.ones((1, 7), bool), given)
    c, _, h = module(*examples)
    np.testing.assert_allclose(found[0], torch.cat([h, c]).detach().flatten(), atol=1e-5)


def test_an_action_index_is_not_masked(tmp_path):
    module = Wrapped(lambda net, x: (net(x)[:, 0], (net(x) * 0 + torch.eye(7)[2]).argmax(1)))
    decisions = positions(moves=24)
    with load(export_onnx(module, (ONE_BOARD,), tmp_path / "model")) as agent:
        assert not decisions.legal[:, 2].all()
        assert (agent.probabilities(decisions) == np.eye(7)[2]).all()
        assert set(faults_of(play(agent, episodes=50))) == {Fault.ILLEGAL}


@pytest.mark.slow
def test_continuous_outputs_are_clipped_or_rescaled(tmp_path):
    network, game = mlp(5, 3), Spaces(role(vector(5), box(3, 0, 1)))
    path = export_onnx(network, (torch.zeros(1, 5),), tmp_path / "model")
    observations = np.random.default_rng(0).normal(size=(9, 5)).astype(np.float32)
    raw = network(torch.tensor(observations)).detach().numpy()
    for options, expected in (({}, raw), ({"squash": "rescale"}, (raw + 1) / 2)):
        with load(path, game, **options) as agent:
            found = agent.act(asked(observations)).actions
        np.testing.assert_allclose(found, expected.clip(0, 1), atol=1e-5)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = mlp(84, 16, 7)

    def forward(self, board, mask):
        logits = self.network(board)
        return {"value": logits[:, :1], "logits": logits.masked_fill(~mask, -1e9)}


def test_torchscript_is_tried_on_each_view(tmp_path):
    path = tmp_path / "model"
    torch.jit.save(torch.jit.script(module := Masked()), path)
    assert_batched_logits(read(path), module.network)

    module = Wrapped(lambda net, x: net(x.view(1, 84)))
    torch.jit.save(torch.jit.trace(module, ONE_BOARD), path)
    assert_batched_logits(read(path), module.network)

    torch.jit.save(torch.jit.script(nn.Sequential(nn.Conv2d(2, 1, 1), mlp(42, 7))), path)
    feed = read(path).spec.feed
    assert (feed.view, feed.shape, feed.move_channels) == ("pettingzoo", [2, 6, 7], True)

    torch.jit.save(torch.jit.script(mlp(18, 9)), path)
    with pytest.raises(IncompatibleAgent, match=r"18x9.*\(6, 7, 2\)"):
        read(path)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("training", [True, False])
def test_batchnorm_that_was_traced_in_training_mode_is_pointed_out(training, tmp_path):
    network = nn.Sequential(nn.Conv2d(2, 1, 1), nn.BatchNorm2d(1), mlp(42, 7)).train(training)
    torch.jit.save(torch.jit.trace(network, torch.rand(1, 2, 6, 7)), tmp_path / "model")
    assert any("model.eval()" in each for each in read(tmp_path).spec.assumptions) == training


def test_torchscript_that_cannot_be_called_with_tensors_is_told_why(tmp_path):
    module, path = Wrapped(lambda net, seen: net(seen["board"])), tmp_path / "model"
    torch.jit.save(torch.jit.trace(module, ({"board": ONE_BOARD},)), path)
    with pytest.raises(UnreadableAgent, match=r"as Dict\[str, Tensor\].*separate tensors"):
        read(path)
    torch.jit.save(torch.jit.script(nn.ModuleDict({"actor": mlp(84, 7)})), path)
    with pytest.raises(UnreadableAgent, match="no `forward` method"):
        read(path)


@pytest.mark.slow
@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_export_with_a_fixed_or_a_dynamic_batch(dynamic, tmp_path):
    module, rows = Masked(), 2 if dynamic else 1
    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(
        module,
        (torch.zeros(rows, *BOARD),),
        {"mask": torch.ones(rows, 7, dtype=torch.bool)},
        dynamic_shapes={"board": batch, "mask": batch} if dynamic else None,
    )
    torch.export.save(program, tmp_path / "model.pt2")
    assert_batched_logits(read(tmp_path), module.network)


def test_a_damaged_onnx_file_never_gives_a_traceback(tmp_path):
    path, generator = tmp_path / "model", np.random.default_rng(0)
    sound = np.fromfile(export_onnx(mlp(84, 7), (ONE_BOARD,), path, dynamic=False), np.uint8)
    refused = 0
    for _ in range(80):
        data = sound.copy()
        # The graph's nodes and shapes lie at the two ends, and the weights between.
        data[generator.integers(-120, 250, size=2)] = generator.integers(128, size=2)
        data.tofile(path)
        try:
            read(path)
        except BadInput:
            refused += 1
    assert refused > 20


class Dawdler(nn.Module):
    """Takes minutes on an empty board, which no trial input is."""

    def forward(self, board):
        logits = board.flatten(1)[:, :7]
        for _ in range(int((board.sum() == 0).long()) * 100_000_000):
            logits = logits.sin()
        return logits


@pytest.mark.slow
def test_a_model_that_hangs_times_out_and_is_restarted(tmp_path):
    torch.jit.save(torch.jit.script(Dawdler()), tmp_path / "model")
    with load(tmp_path, hosting=UPLOAD, deadline=1) as agent:
        assert faults_of(play(agent)) == [Fault.TIMEOUT]
        assert agent.act(positions()).faults is None


def test_onnx_messages_are_those_of_its_package_and_load_without_it():
    script = (
        "import sys; from arena.agents.checkpoints.graphs.onnx_messages import messages; "
        "assert 'onnx' not in sys.modules; "
        "import onnx; assert messages.ModelProto is onnx.ModelProto"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
