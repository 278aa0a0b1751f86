import gc
import json
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy
import torch

from arena.agents.checkpoints.rebuilt import mlp_checkpoint, read_safetensors, save_mlp, to_bytes
from arena.errors import BadInput, IncompatibleAgent, UnreadableAgent
from tests.support.checkpoints import mlp
from tests.support.file_agents import UPLOAD, load, masked_softmax, positions


def arrays_of(network):
    parameters = [each.detach().numpy() for each in network.parameters()]
    return parameters[::2], parameters[1::2]


@pytest.fixture
def path(tmp_path):
    save_mlp(tmp_path / "model", *arrays_of(mlp(84, 64, 7)), activation="tanh", view="pettingzoo")
    return tmp_path / "model"


@pytest.mark.parametrize("hidden", [[64], [400, 400]])
@pytest.mark.parametrize("onednn", [True, False])
def test_every_batch_size_gives_torch_s_probabilities(hidden, onednn, path, monkeypatch):
    if not onednn:
        monkeypatch.setattr("arena.agents.checkpoints.network._onednn_linear", lambda: None)
    save_mlp(path, *arrays_of(network := mlp(84, *hidden, 7)), activation="tanh", view="pettingzoo")
    agent, decisions = load(path), positions(count=3000, moves=6)
    expected = masked_softmax(network(torch.tensor(decisions.observations)), decisions.legal)
    for rows in (1, 255, 256, 700, 3000):
        found = agent.probabilities(decisions.select(slice(rows)))
        np.testing.assert_allclose(found, expected[:rows], atol=1e-5)


def test_a_large_network_s_weights_are_held_once(path):
    load(path)
    save_mlp(path, *arrays_of(mlp(84, 1000, 1001, 7)), activation="tanh", view="pettingzoo")
    gc.collect()
    tracemalloc.start()
    agent = load(path)
    outside_torch = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    tensors = [each for each in gc.get_objects() if type(each) is torch.Tensor]
    assert len({each.data_ptr() for each in tensors if each.numel() == 1000 * 1001}) == 1
    assert outside_torch < path.stat().st_size / 4
    assert agent.rebuilt() == path.read_bytes()


def test_each_seat_may_have_its_own_network(path):
    networks = [mlp(84, 8, 7, seed=seat) for seat in range(2)]
    path.write_bytes(
        to_bytes(
            mlp_checkpoint(
                list(map(arrays_of, networks)), activation="tanh", view="pettingzoo", mode="sample"
            )
        )
    )
    for seat, network in enumerate(networks):
        decisions = positions(moves=4 + seat)
        expected = masked_softmax(network(torch.tensor(decisions.observations)), decisions.legal)
        np.testing.assert_allclose(load(path).probabilities(decisions), expected, atol=1e-5)


def test_it_is_checked_against_the_game_and_its_options_are_fixed(path):
    with pytest.raises(IncompatibleAgent, match="tic_tac_toe has"):
        load(path, "tic_tac_toe")
    with pytest.raises(BadInput, match="options are fixed"):
        load(path, activation="relu")


@pytest.mark.parametrize(
    ("spec", "arrays", "metadata", "words"),
    [
        ({}, {}, {"arena_version": "3"}, "version 3"),
        ({}, {"0.1.weight": np.zeros((7, 3), np.float32)}, {}, "do not form a network"),
        ({}, {"0.1.weight": np.zeros((7, 64))}, {}, "float32"),
        ({}, {"mean": np.zeros(5), "std": np.ones(5)}, {}, "statistics do not fit"),
        ({"networks": []}, {}, {}, "do not form a network"),
        ({"networks": [[{"name": "0.0", "activation": "dropout"}]]}, {}, {}, "could not be read"),
        ({"feed": None}, {}, {}, "could not be read"),
    ],
)
def test_a_file_that_lies_is_refused(spec, arrays, metadata, words, path):
    sound, stored = read_safetensors(path.read_bytes())
    stored["arena_reading"] = json.dumps(json.loads(stored["arena_reading"]) | spec)
    path.write_bytes(safetensors.numpy.save(sound | arrays, stored | metadata))
    with pytest.raises(UnreadableAgent, match=words):
        load(path)


def test_work_without_a_deadline_is_bounded(path, monkeypatch):
    monkeypatch.setenv("ARENA_MAX_MULTIPLY_ADDS", "5000")
    with pytest.raises(UnreadableAgent, match=r"5,824 multiply-adds.*ARENA_MAX_MULTIPLY_ADDS=5000"):
        load(path)


def test_large_models_ask_for_the_gpu_queue(path, monkeypatch):
    assert load(path).profile.queue == "cpu"
    assert load(path.parent, hosting=UPLOAD, device="cuda").profile.queue == "gpu"
    monkeypatch.setenv("ARENA_GPU_PARAMETERS", "5000")
    assert [load(path, device=each).profile.queue for each in ("auto", "cpu")] == ["gpu", "cpu"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="There is a GPU")
def test_asking_for_a_gpu_that_is_not_there_is_refused(path):
    with pytest.raises(BadInput, match="device=auto"):
        load(path, device="cuda")
