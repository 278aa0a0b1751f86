"""The third step of a network's pipeline: turns outputs into probabilities and actions."""

import numpy as np
from numba import njit

from arena.agents.base import remembered
from arena.agents.checkpoints.model_spec import ModelSpec
from arena.agents.checkpoints.options import UNUSED
from arena.games.arrays import Array, Bools, Floats, Keys
from arena.games.decisions import Decisions
from arena.games.keys import derive, uniform
from arena.games.spaces import Continuous, Discrete

LOG_STD_RANGE = (-20, 2)
"""To which Stable-Baselines3 clamps a squashed Gaussian's log deviation."""
SHARED_VARIANCE = 0.35
"""How much of their variance Q-values share at least, beyond what independent outputs would."""


def action_scores(spec: ModelSpec, outputs: Floats, space: Discrete, legal: Bools) -> Floats:
    """The policy's part of the outputs, as a score for each of the game's actions."""
    scores, odds = outputs[:, : spec.policy_width], spec.output == "probabilities"
    if spec.factored:
        groups = np.split(scores, np.cumsum(space.choices)[:-1], axis=1)
        combine, scores = np.multiply if odds else np.add, groups[0]
        for group in groups[1:]:
            scores = combine(scores[:, :, None], group[:, None]).reshape(len(outputs), -1)
    elif order := spec.action_order:
        if UNUSED in order:
            scores = scores[:, np.array(order) != UNUSED]
            order = [action for action in order if action != UNUSED]
        free = legal[:, order].any(axis=1, keepdims=True)
        unlisted = np.where(free, 0 if odds else -np.inf, 1).astype(np.float32)
        listed, scores = scores, np.repeat(unlisted, space.count, axis=1)
        scores[:, order] = listed
    return np.ascontiguousarray(scores[:, : space.count])


def indices(spec: ModelSpec, outputs: Array, space: Discrete) -> Array:
    """The actions of a model that gives their ids; -1, which is illegal, for what is no id."""
    order = np.array([*(spec.action_order or range(space.count)), -1])
    values = outputs[:, 0]
    sound = (values >= 0) & (values < len(order) - 1) & (values == values.round())
    return order[np.where(sound, values, -1).astype(np.int64)]


def look_like_values(outputs: Floats) -> bool:
    """Whether the outputs of many positions could be Q-values.

    Those rise and fall together with the position's worth. Training gives logits no reason to,
    since a softmax ignores what they share.
    """
    changes = outputs - outputs.mean(axis=0)
    with np.errstate(invalid="ignore"):
        share = changes.mean(axis=1).var() / changes.var()
    independent = 1 / outputs.shape[1]
    return bool(share > independent + SHARED_VARIANCE * (1 - independent))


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


def action_weights(spec: ModelSpec, outputs: Floats, legal: Bools) -> Floats:
    """In proportion to the probabilities. A row with a NaN is the model's fault.

    A model that gives no legal action any probability keeps its illegal ones, and is faulted.
    """
    if spec.output == "probabilities":
        weights = np.where(legal, outputs, np.float32(0))
        stuck = ~weights.any(axis=1)
        weights[stuck] = outputs[stuck]
        weights[(weights < 0).any(axis=1)] = np.nan
        return _one_hot_best(weights) if spec.mode == "greedy" else weights
    gaps = _below_best(outputs, legal)
    if spec.mode == "greedy":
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


def continuous_actions(
    spec: ModelSpec, outputs: Floats, space: Continuous, decisions: Decisions, noise: Array | None
) -> Array:
    actions = outputs[:, : space.size].astype(np.float64)
    broken = ~np.isfinite(outputs).all(axis=1)
    if spec.mean_limit:
        actions = actions.clip(-spec.mean_limit, spec.mean_limit)
    with np.errstate(over="ignore", invalid="ignore"):
        if spec.mode == "sample" and noise is not None:
            weights = _normal(_noise_keys(spec, decisions), noise.size).reshape(-1, *noise.shape)
            actions += np.einsum("rf,rfa->ra", outputs[:, space.size :], weights * noise)
        elif spec.output == "gaussian" and spec.mode == "sample":
            log_std = outputs[:, space.size :]
            log_std = log_std.clip(*LOG_STD_RANGE) if spec.squash == "tanh" else log_std
            actions += np.exp(log_std) * _normal(decisions.keys, space.size)
        low, high = np.array(space.low), np.array(space.high)
        if spec.action_order:
            actions = actions[:, np.argsort(spec.action_order)]
        if spec.squash != "clip":
            # A sigmoid is a tanh of half its argument, on 0..1.
            gain = {"tanh": 1, "sigmoid": 0.5}.get(spec.squash)
            unit = np.tanh(gain * actions) if gain else actions
            actions = low + (unit + 1) / 2 * (high - low)
    actions[broken] = np.nan
    return actions.clip(low, high).astype(np.float32)


def _noise_keys(spec: ModelSpec, decisions: Decisions) -> Keys:
    """State-dependent exploration (Raffin et al., 2021) keeps one draw of weights for a while."""
    tickets = decisions.tickets
    keys = remembered(decisions, "noise_keys", (), np.dtype(np.uint64))
    ages = remembered(decisions, "noise_ages", (), np.dtype(np.int64))
    due = ages[tickets] % (spec.noise_steps or 2**62) == 0
    keys[tickets[due]] = decisions.keys[due]
    ages[tickets] += 1
    return keys[tickets]


def _normal(keys: Keys, size: int) -> Floats:
    """Box and Muller's (1958) transform of keyed uniform draws."""
    radius, angle = (uniform(derive(keys[:, None], np.arange(size), part)) for part in (0, 1))
    return np.asarray(np.sqrt(-2 * np.log1p(-radius)) * np.cos(2 * np.pi * angle))
