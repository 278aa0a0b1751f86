import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from arena.agents.checkpoints.layers import Dense
from arena.agents.checkpoints.perceptron import Perceptron, tanh_in_place
from tests.support.checkpoints import connect_four_onnx, connect_four_state_dict


def tanh(inputs):
    values = np.array(inputs, np.float32)
    tanh_in_place(values)
    return values


def test_it_agrees_with_double_precision_at_every_magnitude():
    positive = np.r_[np.geomspace(1e-30, 1e30, 100_000), np.linspace(0, 12, 1_000_000)]
    inputs = np.r_[positive, -positive].astype(np.float32)
    found = tanh(inputs)
    np.testing.assert_allclose(found, np.tanh(inputs.astype(np.float64)), rtol=4e-7)
    assert np.abs(found).max() == 1


def test_nan_stays_and_infinities_saturate():
    found = tanh([np.nan, np.inf, -np.inf] * 50)
    np.testing.assert_allclose(found, [np.nan, 1, -1] * 50, rtol=4e-7)


def test_a_values_place_in_the_batch_changes_no_bit():
    inputs = np.random.default_rng(0).normal(0, 3, 1000)
    assert tanh(inputs).tolist() == [tanh([each])[0] for each in inputs]


@pytest.mark.parametrize("seed", range(12))
def test_any_mlp_agrees_with_double_precision_whatever_its_batch(seed):
    random = np.random.default_rng(seed)
    widths = random.integers(1, 150, random.integers(2, 6))
    layers = [
        Dense(
            random.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32),
            random.normal(size=outputs).astype(np.float32),
            random.choice(["none", "relu", "tanh"]),
        )
        for inputs, outputs in pairwise(widths)
    ]
    expected = inputs = random.normal(size=(random.integers(40, 100), widths[0]))
    for weight, bias, activation in layers:
        expected = expected @ weight.T + bias
        expected = {"relu": expected.clip(0), "tanh": np.tanh(expected)}.get(activation, expected)
    network = Perceptron(layers)
    np.testing.assert_allclose(found := network(inputs), expected, atol=1e-5)
    for rows in (slice(0), slice(3, 4), slice(5, 39)):
        assert np.array_equal(network(inputs[rows]), found[rows])

    inputs[-1, 0] = np.nan
    assert np.isnan(spoilt := network(inputs))[-1].all()
    assert np.array_equal(spoilt[:-1], found[:-1])


@pytest.mark.slow
def test_small_networks_play_without_torch(tmp_path):
    agents = [
        f"{connect_four_state_dict(tmp_path / 'a.pt')},activation=relu",
        str(connect_four_onnx(tmp_path / "b.onnx", plain=True)),
    ]
    program = f"import arena, sys; arena.play('connect_four', *{agents}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "arena.agents.checkpoints.perceptron" in modules
    assert "torch" not in modules
