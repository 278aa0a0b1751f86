"""Lets a run's checkpoints inform each other's ratings, as far as the run proves to be smooth.

The prior is a Gaussian process over steps: any straight line, plus a bend (the integrated Wiener
process behind a cubic spline), a random walk, and each checkpoint's own jitter. One checkpoint may
also stand apart, or a run may jump at one. The sizes of all these are averaged over by their
evidence, not fixed, so a rough run keeps its plain ratings.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg
from scipy.special import softmax

from arena.ratings.elo import gap_variances
from arena.ratings.pairs import Floats

FEWEST_STEPS = 8
"""A shorter run cannot show how smooth it is."""
BREAK_CHANCE = 0.5
"""Beforehand: that one checkpoint stands apart, or that a run jumps."""

# Sizes are in standard errors of the gap between two neighbours.
_BREAK_SIZES = (4.0, 40.0)
_SIZES = np.geomspace(0.3, 1e4, 31)
"""Of the jitter. With less allowed, a run that is a little rough would be flattened."""
_MIXES = (
    *((bend, 0) for bend in (0, 1e2, 1e4, 1e6, 1e8)),
    (0, 30),
    (1e5, 30),
    (0, 1e3),
    (1e6, 1e3),
)
"""The variances of the bend and of the walk, relative to the jitter's."""
_NEGLIGIBLE = 1e-4


def smoothed(values: Floats, covariance: Floats, runs: Sequence[Mapping[int, float]]) -> Floats:
    """The posterior mean of each value. A run maps its indices, in order, to steps.

    A value in no run has a flat prior, and moves only as far as it shares the others' errors.
    """
    runs = [run for run in runs if len(set(run.values())) >= FEWEST_STEPS]
    members = [index for run in runs for index in run]
    noise = covariance[np.ix_(members, members)]
    if not runs or not (unit := np.sqrt(np.median(gap_variances(noise).diagonal(1)))):
        return values
    steps = [np.array([*run.values()], np.float64) for run in runs]
    times = [(each - each.min()) / np.ptp(each) for each in steps]
    # Departures from each run's best line are all that the prior says anything about.
    departures = linalg.block_diag(*(linalg.null_space([each**0, each]) for each in times))
    noise = departures.T @ noise @ departures / unit**2 + 1e-6 * np.eye(departures.shape[1])
    breaks, chances = _breaks(times)
    models = []
    for kernel in _kernels(times):
        spectrum, axes = linalg.eigh(departures.T @ kernel @ departures, noise)
        axes = departures @ axes
        gain = covariance[:, members] @ axes / unit
        models.append(_Model(spectrum, values[members] @ axes / unit, axes.T @ breaks, gain))

    weights = softmax([model.log_evidence + np.log(chances) for model in models])
    weights *= weights.sum(axis=2, keepdims=True) > _NEGLIGIBLE
    weights /= weights.sum()
    shift = np.zeros(len(values))
    for index, size in np.argwhere(weights.any(axis=2)):
        shift += models[index].shifts(size) @ weights[index, size]
    return values + shift


class _Model:
    """One kernel, at each size and with each break, on axes where it and the noise are diagonal.

    There the noise has a variance of 1, and a break is an update of rank one (Sherman and
    Morrison). `gain` is the covariance of each value's error with the noise on each axis.
    """

    def __init__(self, spectrum: Floats, seen: Floats, breaks: Floats, gain: Floats) -> None:
        self._seen, self._breaks, self._gain = seen, breaks, gain
        self._noise_share = share = 1 / (1 + np.outer(_SIZES**2, spectrum.clip(0)))
        self._pull, self._precision = (share * seen) @ breaks, 1 + share @ breaks**2
        unbroken = (np.log(share) - share * seen**2).sum(axis=1, keepdims=True)
        broken = self._pull**2 / self._precision - np.log(self._precision)
        self.log_evidence: Floats = (unbroken + broken) / 2
        """Sizes by breaks."""

    def shifts(self, size: int) -> Floats:
        """Values by breaks: how far each value moves."""
        gain = self._gain * self._noise_share[size]
        restored = gain @ self._breaks * self._pull[size] / self._precision[size]
        return np.asarray(restored - (gain @ self._seen)[:, None])


def _breaks(times: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Checkpoints by breaks, the first of which is none; and the chance of each."""
    jumps = linalg.block_diag(*(each[:, None] >= each for each in times))
    shapes = np.hstack([np.eye(len(jumps)), jumps]).astype(np.float64)
    breaks = np.hstack([np.zeros((len(jumps), 1)), *(size * shapes for size in _BREAK_SIZES)])
    others = breaks.shape[1] - 1
    return breaks, np.append(1 - BREAK_CHANCE, np.full(others, BREAK_CHANCE / others))


def _kernels(times: Sequence[Floats]) -> list[Floats]:
    pairs = [(np.minimum.outer(each, each), np.maximum.outer(each, each)) for each in times]
    bend = linalg.block_diag(*(early**2 * (3 * late - early) / 6 for early, late in pairs))
    walk = linalg.block_diag(*(early for early, _ in pairs))
    return [a * bend + b * walk + np.eye(len(walk)) for a, b in _MIXES]
