"""Replicator and Moran dynamics on a table of payoffs, for groups of any size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import gammaln, softmax

from arena.games.arrays import Floats, Ints

IMPOSSIBLE = -1e9
"""Stands for log 0, which would give NaN where it meets a zero."""
ROUNDING = 1e-9


@dataclass(frozen=True)
class PayoffTable:
    """A heuristic payoff table (Walsh et al., 2002): both arrays are lineups by agents."""

    seats: Ints
    returns: Floats
    """Per seat held; 0 for an agent that holds none."""

    @cached_property
    def spread(self) -> float:
        """From the worst return to the best. Selection acts on returns in this unit."""
        spread = float(np.ptp(self.returns[self.seats > 0]))
        return spread if spread > ROUNDING else 1.0

    def infinite_population_returns(self, log_shares: Floats) -> Floats:
        """What each agent earns when the other seats are drawn independently by share.

        A member finds itself in a lineup by the lineup's odds times the seats of its kind.
        """
        log_odds = self.seats @ log_shares - gammaln(self.seats + 1).sum(axis=1)
        log_seats = np.log(self.seats, out=np.full(self.seats.shape, -np.inf), where=self.seats > 0)
        chances = softmax(log_odds[:, None] + log_seats, axis=0)
        return np.asarray((chances * self.returns).sum(axis=0))

    def finite_population_returns(self, counts: Ints) -> Floats:
        """Populations by agents: what a member earns among others drawn without replacement."""
        held, members = np.arange(self.seats.max() + 1), counts[..., None]
        ways = gammaln(members + 1) - gammaln(held + 1) - gammaln(np.maximum(members - held, 0) + 1)
        ways = np.where(held <= members, ways, IMPOSSIBLE)
        odds = softmax(ways.reshape(len(counts), -1) @ self._seats_one_hot, axis=1)
        seated = np.where(counts > 0, odds @ self.seats.astype(np.float64), 1)
        return np.asarray(odds @ (self.seats * self.returns) / seated)

    @cached_property
    def _seats_one_hot(self) -> Floats:
        one_hot = self.seats[..., None] == np.arange(self.seats.max() + 1)
        return np.asarray(one_hot.reshape(len(self.seats), -1).T, dtype=np.float64)


def replicator(
    table: PayoffTable, start: Floats, *, generations: int, selection: float, mutation: float
) -> tuple[Floats, Floats]:
    """The shares and the mean return at each generation, the start included.

    dx/dt = s x (f − x·f) + m (1/k − x), after Taylor and Jonker (1978). It is solved for log x,
    so that no share turns negative and one that has dwindled can still come back.
    """

    def growth(time: float, logs: Floats) -> Floats:
        shares, fitness = softmax(logs), table.infinite_population_returns(logs) / table.spread
        rates = selection * (fitness - shares @ fitness)
        return np.asarray(
            rates + mutation * (1 / (len(shares) * shares) - 1) if mutation else rates
        )

    # An absent agent can arrive only by mutation.
    logs = np.full(len(start), np.log(ROUNDING) if mutation else IMPOSSIBLE)
    np.log(start, out=logs, where=start > 0)
    times = np.arange(generations + 1)
    path = solve_ivp(growth, (0, generations), logs, "LSODA", times, rtol=1e-9, atol=1e-9).y.T
    shares = softmax(path, axis=1)
    return shares, (
        shares * np.array([table.infinite_population_returns(logs) for logs in path])
    ).sum(axis=1)


class Moran:
    """Independent populations. In a step, one member breeds and a random one is replaced.

    A member breeds in proportion to exp(s f) (Traulsen, Shoresh and Nowak, 2008), which unlike
    fitness proportional to payoff allows losses, and does not depend on where zero lies.
    """

    def __init__(
        self, table: PayoffTable, counts: Ints, *, selection: float, mutation: float, seed: int
    ) -> None:
        self.table, self.selection, self.mutation = table, selection, mutation
        self.counts = counts.copy()
        """Runs by agents."""
        self.size = int(counts[0].sum())
        self._generator = np.random.default_rng(seed)
        self._payoffs = table.finite_population_returns(counts)

    @property
    def mean_returns(self) -> Floats:
        return np.asarray((self.counts * self._payoffs).sum(axis=1) / self.size)

    def breed(self) -> None:
        """One generation: as many steps as there are members."""
        for _ in range(self.size):
            runs = np.flatnonzero((self.counts.max(axis=1) < self.size) | (self.mutation > 0))
            if not len(runs):
                return
            counts = self.counts[runs]
            logits = self.selection * self._payoffs[runs] / self.table.spread
            weights = counts * softmax(np.where(counts > 0, logits, -np.inf), axis=1)
            odds = (1 - self.mutation) * weights / weights.sum(axis=1, keepdims=True)
            born = self._generator.multinomial(1, odds + self.mutation / counts.shape[1])
            change = born - self._generator.multinomial(1, counts / self.size)
            self.counts[runs] += change
            if len(changed := runs[change.any(axis=1)]):
                self._payoffs[changed] = self.table.finite_population_returns(self.counts[changed])
