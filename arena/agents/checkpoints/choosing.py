"""Turns a model's outputs into probabilities and actions."""

import numpy as np
from numba import njit

from arena.agents.checkpoints.reading import Reading
from arena.games.arrays import Array, Bools, Floats, Keys
from arena.games.keys import derive, uniform
from arena.games.spaces import Continuous

LOG_STD_RANGE = (-20, 2)
"""To which Stable-Baselines3 clamps a squashed Gaussian's log deviation."""


@njit(cache=True, nogil=True)
def _below_best(scores: Floats, legal: Bools) -> Floats:
    """Each legal score less its row's best; minus infinity if illegal; NaN where none is sound."""
    gaps = np.empty(scores.shape, np.float32)
    barred = np.float32(-np.inf)
    for row in range(len(scores)):
        best = barred
        for action in range(scores.shape[1]):
            score = scores[row, action] if legal[row, action] else barred
            gaps[row, action] = score
            best = score if score > best else best
        for action in range(scores.shape[1]):
            gaps[row, action] -= best
    return gaps


def action_weights(reading: Reading, outputs: Floats, legal: Bools) -> Floats:
    """In proportion to the probabilities. A row with a NaN is the model's fault.

    A model that gives no legal action any probability keeps its illegal ones, and is faulted.
    """
    if reading.output == "probabilities":
        weights = np.where(legal, outputs, np.float32(0))
        stuck = ~weights.any(axis=1)
        weights[stuck] = outputs[stuck]
        weights[(weights < 0).any(axis=1)] = np.nan
        return _one_hot_best(weights) if reading.mode == "greedy" else weights
    gaps = _below_best(outputs, legal)
    if reading.mode == "greedy":
        return _one_hot_best(gaps, floor=-np.inf)
    # NumPy's exponential is vectorised, which Numba's is not.
    return np.exp(gaps, out=gaps)


@njit(cache=True, nogil=True)
def _one_hot_best(scores: Floats, floor: float = 0.0) -> Floats:
    """The first best of each row; NaN for a row with a NaN, or with nothing above the floor."""
    weights = np.zeros(scores.shape, np.float32)
    for row in range(len(scores)):
        # A NaN wins `argmax`.
        best = scores[row].argmax()
        weights[row, best] = 1 if floor < scores[row, best] < np.inf else np.nan
    return weights


def continuous_actions(reading: Reading, outputs: Floats, space: Continuous, keys: Keys) -> Array:
    actions = outputs[:, : space.size].astype(np.float64)
    broken = ~np.isfinite(outputs).all(axis=1)
    if reading.mean_limit:
        actions = actions.clip(-reading.mean_limit, reading.mean_limit)
    with np.errstate(over="ignore", invalid="ignore"):
        if reading.output == "gaussian" and reading.mode == "sample":
            log_std = outputs[:, space.size :]
            log_std = log_std.clip(*LOG_STD_RANGE) if reading.squash == "tanh" else log_std
            actions += np.exp(log_std) * _normal(keys, space.size)
        low, high = np.array(space.low), np.array(space.high)
        if reading.squash != "clip":
            unit = np.tanh(actions) if reading.squash == "tanh" else actions
            actions = low + (unit + 1) / 2 * (high - low)
    actions[broken] = np.nan
    return actions.clip(low, high).astype(np.float32)


def _normal(keys: Keys, size: int) -> Floats:
    """Box and Muller's (1958) transform of keyed uniform draws."""
    radius, angle = (uniform(derive(keys[:, None], np.arange(size), part)) for part in (0, 1))
    return np.asarray(np.sqrt(-2 * np.log1p(-radius)) * np.cos(2 * np.pi * angle))
