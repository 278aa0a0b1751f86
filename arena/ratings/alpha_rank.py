"""Alpha-Rank (Omidshafiei et al. 2019): the share of time that evolution spends at each agent."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from scipy.special import logsumexp, softmax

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


def multi_population_alpha_rank(
    tables: Sequence[Floats], *, alpha: float = ALPHA, population: int = POPULATION
) -> Floats:
    """One population and one payoff table for each seat. The result has the tables' shape."""
    shape = tables[0].shape
    profiles = np.arange(tables[0].size).reshape(shape)
    log_rates = np.full((profiles.size, profiles.size), -np.inf)
    for seat, table in enumerate(tables):
        for shift in range(1, shape[seat]):
            gain = np.roll(table, shift, axis=seat) - table
            deviations = np.roll(profiles, shift, axis=seat)
            log_rates[profiles, deviations] = _log_fixation(alpha * gain, population)
    return _stationary(log_rates).reshape(shape)


def _log_fixation(gain: Floats, population: int) -> Floats:
    """log((1 - exp(-u)) / (1 - exp(-m u))), the chance that one mutant takes over."""
    size = np.maximum(np.abs(gain), 1e-300)
    favoured = np.log(np.expm1(-size) / np.expm1(-population * size))
    chance: Floats = favoured + (population - 1) * np.minimum(gain, 0.0)
    return chance


def _stationary(log_rates: Floats) -> Floats:
    """State elimination (Grassmann, Taksar and Heyman 1985), in logarithms.

    It never subtracts, so it weighs two equilibria correctly even when the chance of moving
    between them is far below the smallest float.
    """
    count = len(log_rates)
    for last in range(count - 1, 0, -1):
        log_rates[:last, last] -= logsumexp(log_rates[last, :last])
        detours = log_rates[:last, last, None] + log_rates[last, :last]
        log_rates[:last, :last] = np.logaddexp(log_rates[:last, :last], detours)
    log_shares = np.zeros(count)
    for state in range(1, count):
        log_shares[state] = logsumexp(log_shares[:state] + log_rates[:state, state])
    return softmax(log_shares)
