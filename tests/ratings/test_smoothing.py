from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import Covariance, multivariate_normal

from arena.ratings import smoothing
from arena.ratings.smoothing import smoothed

COUNT, ERROR = 30, 5.0
LINE, PLACES = np.linspace(0, 1000, COUNT), np.arange(COUNT)
RUN = [{n: 1000 * n for n in range(COUNT)}]
# As against an anchor: an error of each one's own, and one that all share.
NOISE = ERROR**2 * np.eye(COUNT) + 2.0**2


def errors_of(truth_of, count=60):
    random = np.random.default_rng(0)
    truths = [truth_of(random) for _ in range(count)]
    found = [smoothed(random.multivariate_normal(each, NOISE), NOISE, RUN) for each in truths]
    return np.subtract(found, truths)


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
    evidence, means = [], []
    for kernel, size, n in product(smoothing._kernels([times]), (0.3, 3), range(len(chances))):
        total = line + own + unit**2 * (size**2 * kernel + np.outer(breaks[:, n], breaks[:, n]))
        gain = np.linalg.solve(total, noise[:9]).T
        density = multivariate_normal(
            cov=Covariance.from_cholesky(np.linalg.cholesky(total)), mean=np.zeros(9)
        )
        evidence.append(np.log(chances[n]) + density.logpdf(values[:9]))
        means.append(values - gain @ values[:9])
    found = smoothed(values, noise, [dict(enumerate(times))])
    assert found == pytest.approx(softmax(evidence) @ np.array(means), abs=1e-3)


def test_a_smooth_run_gains_precision():
    errors = errors_of(lambda _: 1000 * np.sin(PLACES / 20))
    assert errors.std() < 0.75 * np.sqrt(NOISE[0, 0])


@pytest.mark.parametrize("fallen", [PLACES == 20, PLACES >= 20])
def test_a_collapse_keeps_its_depth_and_its_neighbours_stay_up(fallen):
    errors = errors_of(lambda _: LINE - 200 * fallen)
    assert abs(errors.mean(axis=0)[19:22]).max() < 2


@pytest.mark.parametrize("roughness", [5, 50])
def test_a_rough_run_loses_nothing(roughness):
    errors = errors_of(lambda random: LINE + random.normal(0, roughness, COUNT))
    assert errors.std() < 1.05 * np.sqrt(NOISE[0, 0])


def test_short_runs_and_exact_values_are_left_alone():
    values = np.random.default_rng(0).normal(LINE, ERROR)
    short = [{n: n for n in range(7)}, dict.fromkeys(range(7, COUNT), 5)]
    for noise, runs in ((NOISE, short), (0 * NOISE, RUN)):
        assert np.array_equal(smoothed(values, noise, runs), values)


def test_each_run_has_a_line_of_its_own():
    truth = np.append(LINE[:15], 300 - LINE[:15])
    runs = [{first + n: n for n in range(15)} for first in (0, 15)]
    assert smoothed(truth, NOISE, runs) == pytest.approx(truth)
