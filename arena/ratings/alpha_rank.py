"""Alpha-Rank (Omidshafiei et al. 2019): the share of time that evolution spends at each agent."""

import numpy as np
from scipy import linalg

from arena.ratings.pairs import Floats

# OpenSpiel's defaults.
ALPHA = 100.0
POPULATION = 50


def alpha_rank(payoffs: Floats, *, alpha: float = ALPHA, population: int = POPULATION) -> Floats:
    """One population, in which `payoffs[i, j]` is what i gets against j."""
    rates = np.exp(_log_fixation(alpha * (payoffs.T - payoffs), population))
    # Of any two agents one invades the other readily, so a plain solve is well conditioned.
    balance = (rates - np.diag(rates.sum(axis=1))).T
    balance[-1] = 1
    shares: Floats = np.maximum(linalg.solve(balance, np.eye(len(payoffs))[-1]), 0.0)
    return shares / float(shares.sum())


def _log_fixation(gain: Floats, population: int) -> Floats:
    """log((1 - exp(-u)) / (1 - exp(-m u))), the chance that one mutant takes over."""
    size = np.maximum(np.abs(gain), 1e-300)
    favoured = np.log(np.expm1(-size) / np.expm1(-population * size))
    chance: Floats = favoured + (population - 1) * np.minimum(gain, 0.0)
    return chance
