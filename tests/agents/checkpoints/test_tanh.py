import numpy as np

from arena.agents.checkpoints.perceptron import tanh_in_place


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
