from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import Covariance, multivariate_normal

from arena.ratings import smoothing
from arena.ratings.pairs import Z95
from arena.ratings.smoothing import smoothed

COUNT, ERROR = 30, 5.0
LINE, PLACES = np.linspace(0, 1000, COUNT), np.arange(COUNT)
RUN = [{n: 1000 * n for n in range(COUNT)}]
# As against an anchor: an error of each one's own, and one that all share.
NOISE = ERROR**2 * np.eye(COUNT) + 2.0**2


def trials(truth_of, count=60):
    """The errors, and whether the band covered them."""
    random, rows = np.random.default_rng(0), []
    for _ in range(count):
        truth = truth_of(random)
        means, variances = smoothed(random.multivariate_normal(truth, NOISE), NOISE, RUN)
        rows.append([means - truth, Z95 * np.sqrt(variances)])
    errors, reaches = np.moveaxis(rows, 1, 0)
    return errors, abs(errors) <= reaches


def test_it_agrees_with_the_textbook_posterior_of_each_model(monkeypatch):
    """There a line of very wide prior stands for the flat one."""
    monkeypatch.setattr(smoothing, "_SIZES", np.array([0.3, 3.0]))
    monkeypatch.setattr(smoothing, "_NEGLIGIBLE", 0.0)
    random, times = np.random.default_rng(1), np.array([0, 1, 2, 4, 5, 7, 8, 9, 10]) / 10
    mixing = random.normal(size=(10, 30)) / 4
    noise, values = mixing @ mixing.T, random.normal(size=10) + 4 * (np.arange(10) == 3)
    unit = np.sqrt(np.median(np.square(np.diff(mixing[:9], axis=0)).sum(axis=1)))
    breaks, chances = smoothing._breaks([times])
    line, own = 1e6 * (1 + np.outer(times, times)), noise[:9, :9]
    evidence, means, squares = [], [], []
    for kernel, size, n in product(smoothing._kernels([times]), (0.3, 3), range(len(chances))):
        total = line + own + unit**2 * (size**2 * kernel + np.outer(breaks[:, n], breaks[:, n]))
        gain = np.linalg.solve(total, noise[:9]).T
        density = multivariate_normal(
            cov=Covariance.from_cholesky(np.linalg.cholesky(total)), mean=np.zeros(9)
        )
        evidence.append(np.log(chances[n]) + density.logpdf(values[:9]))
        means.append(values - gain @ values[:9])
        squares.append(means[-1] ** 2 + (noise - gain @ noise[:9]).diagonal())
    mean, square = softmax(evidence) @ np.array([means, squares])
    found = smoothed(values, noise, [dict(enumerate(times))])
    assert np.array(found) == pytest.approx(np.array([mean, square - mean**2]), abs=1e-3)


def test_a_smooth_run_gains_precision():
    errors, covered = trials(lambda _: 1000 * np.sin(PLACES / 20))
    assert errors.std() < 0.75 * np.sqrt(NOISE[0, 0])
    assert covered.mean() > 0.93


@pytest.mark.parametrize("fallen", [PLACES == 20, PLACES >= 20])
def test_a_collapse_keeps_its_depth_and_its_neighbours_stay_up(fallen):
    errors, covered = trials(lambda _: LINE - 200 * fallen)
    assert abs(errors.mean(axis=0)[19:22]).max() < 2
    assert covered[:, 19:22].mean() > 0.9


@pytest.mark.parametrize("roughness", [5, 50])
def test_a_rough_run_loses_nothing_and_its_band_still_covers(roughness):
    errors, covered = trials(lambda random: LINE + random.normal(0, roughness, COUNT))
    assert errors.std() < 1.05 * np.sqrt(NOISE[0, 0])
    assert 0.92 < covered.mean() < 0.98


def test_short_runs_and_exact_values_are_left_alone():
    values = np.random.default_rng(0).normal(LINE, ERROR)
    short = [{n: n for n in range(7)}, dict.fromkeys(range(7, COUNT), 5)]
    for noise, runs in ((NOISE, short), (0 * NOISE, RUN)):
        assert np.array_equal(smoothed(values, noise, runs), [values, noise.diagonal()])


def test_each_run_has_a_line_of_its_own():
    truth = np.append(LINE[:15], 300 - LINE[:15])
    runs = [{first + n: n for n in range(15)} for first in (0, 15)]
    means, variances = smoothed(truth, NOISE, runs)
    assert means == pytest.approx(truth)
    assert (variances < NOISE.diagonal()).all()
