from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pytest
from open_spiel.python.egt import dynamics as openspiel
from scipy.integrate import solve_ivp

from arena.local.evolution.dynamics import Moran, PayoffTable, replicator


def lineups(agents, seats):
    groups = combinations_with_replacement(range(agents), seats)
    return np.array([np.bincount(group, minlength=agents) for group in groups])


def table_of(matrix):
    seats = lineups(len(matrix), 2)
    own = np.diag(matrix)
    return PayoffTable(seats, (seats @ np.transpose(matrix) - own) * (seats > 0))


def random_table(agents, seats):
    held = lineups(agents, seats)
    return PayoffTable(held, np.random.default_rng(0).normal(size=held.shape) * (held > 0))


def paid(table, own, others):
    held = np.bincount([own, *others], minlength=table.seats.shape[1])
    return table.returns[(table.seats == held).all(axis=1), own].item()


def test_payoffs_in_an_infinite_population_by_listing_every_draw():
    table, shares = random_table(3, 4), np.array([0.5, 0.3, 0.2])
    expected = [
        sum(shares[list(o)].prod() * paid(table, own, o) for o in product(range(3), repeat=3))
        for own in range(3)
    ]
    assert table.infinite_population_returns(np.log(shares)) == pytest.approx(expected)


@pytest.mark.parametrize("counts", [[4, 2, 1], [1, 0, 3]])
def test_payoffs_in_a_finite_population_by_listing_every_group(counts):
    table, members = random_table(3, 4), np.repeat(range(3), counts).tolist()
    for own in set(members):
        rest = list(members)
        rest.remove(own)
        expected = np.mean([paid(table, own, others) for others in combinations(rest, 3)])
        assert table.finite_population_returns(np.array([counts]))[0, own] == pytest.approx(
            expected
        )


def test_the_replicator_follows_openspiels():
    matrix, start = np.random.default_rng(1).normal(size=(4, 4)), np.array([0.4, 0.3, 0.2, 0.1])
    theirs = openspiel.SinglePopulationDynamics(
        np.stack([matrix, matrix.T]) / np.ptp(matrix), openspiel.replicator
    )
    path = solve_ivp(lambda t, x: theirs(x), (0, 20), start, t_eval=range(21), rtol=1e-9).y.T
    shares, returns = replicator(table_of(matrix), start, generations=20, selection=1, mutation=0)
    assert shares == pytest.approx(path, abs=1e-4)
    assert returns == pytest.approx([x @ matrix @ x for x in shares])


@pytest.mark.parametrize(("mutation", "share"), [(0, 0), (0.1, 0.5)])
def test_an_absent_agent_arrives_only_by_mutation(mutation, share):
    neutral, start = table_of(np.ones((2, 2))), np.array([1.0, 0])
    shares, _ = replicator(neutral, start, generations=200, selection=1, mutation=mutation)
    assert shares[-1, 1] == pytest.approx(share, abs=1e-6)


@pytest.mark.parametrize("selection", [0, 2])
def test_a_mutant_takes_over_as_often_as_theory_says(selection):
    """The birth-death formula, as in Nowak's Evolutionary Dynamics, chapter 6."""
    (a, b), (c, d) = matrix = np.array([[3.0, -1], [1, 0]])
    size, runs, mutants = 6, 20_000, np.arange(1, 6)
    own = (a * (mutants - 1) + b * (size - mutants)) / (size - 1)
    other = (c * mutants + d * (size - mutants - 1)) / (size - 1)
    theory = 1 / (1 + np.exp(selection * (other - own) / 4).cumprod().sum())
    start = np.tile([1, size - 1], (runs, 1))
    moran = Moran(table_of(matrix), start, selection=selection, mutation=0, seed=0)
    for _ in range(100):
        moran.breed()
    assert (moran.counts.max(axis=1) == size).all()
    assert (moran.counts[:, 0] == size).mean() == pytest.approx(theory, abs=0.008)
