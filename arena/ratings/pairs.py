"""What every pair of agents has scored: the only input that ratings need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Z95 = 1.959963984540054
# An agent with fewer blocks is provisional.
ESTABLISHED_BLOCKS = 20


class PairRecord(NamedTuple):
    """Some blocks between two agents. A block's score is `first`'s mean over it, in 0..1."""

    first: int
    second: int
    blocks: int
    episodes: int
    score_sum: float
    score_squares: float
    exact: bool = False


@dataclass(frozen=True)
class PairTotals:
    """Sums over blocks, as n-by-n arrays seen from the row agent's side.

    `exact` marks the pairs whose result is provably deterministic, so has no sampling noise.
    Games of an agent against itself say nothing about its strength and are left out.
    """

    blocks: Ints
    episodes: Ints
    score_sum: Floats
    score_squares: Floats
    exact: Bools

    @classmethod
    def from_records(
        cls, agents: int, records: Iterable[tuple[int, int, int, int, float, float, bool]]
    ) -> Self:
        """Add up records in the order of `PairRecord`. A pair may come often, either way round."""
        # Sorted, so that not even rounding depends on the order of arrival.
        numbers = np.fromiter(chain.from_iterable(sorted(records)), np.float64)
        table = numbers.reshape(-1, len(PairRecord._fields))
        first, second, blocks, episodes, sums, squares, exact = table.T
        return cls._accumulate(agents, first, second, blocks, episodes, sums, squares, exact > 0)

    @classmethod
    def from_counts(
        cls,
        agents: int,
        first: ArrayLike,
        second: ArrayLike,
        wins: Floats,
        losses: Floats,
        draws: Floats,
    ) -> Self:
        """Add up counts of single games, seen from `first`'s side."""
        games, exact = wins + losses + draws, np.zeros(len(wins), dtype=np.bool_)
        sums, squares = wins + draws / 2, wins + draws / 4
        return cls._accumulate(agents, first, second, games, games, sums, squares, exact)

    @classmethod
    def _accumulate(
        cls,
        agents: int,
        first: ArrayLike,
        second: ArrayLike,
        blocks: Floats,
        episodes: Floats,
        sums: Floats,
        squares: Floats,
        exact: Bools,
    ) -> Self:
        sides = np.asarray(first, dtype=np.int64), np.asarray(second, dtype=np.int64)
        cells = np.ravel_multi_index(sides, (agents, agents)) if len(blocks) else sides[0]

        def total(values: Floats) -> Floats:
            flat = np.bincount(cells, values, agents * agents).astype(np.float64)
            matrix = flat.reshape(agents, agents)
            np.fill_diagonal(matrix, 0)
            return matrix

        count, played, score, square = total(blocks), total(episodes), total(sums), total(squares)
        certain = total(blocks * exact)
        both = count + count.T
        return cls(
            blocks=both.astype(np.int64),
            episodes=(played + played.T).astype(np.int64),
            score_sum=score + (count - score).T,
            score_squares=square + (count - 2 * score + square).T,
            exact=(both > 0) & (certain + certain.T == both),
        )

    @property
    def agents(self) -> int:
        return len(self.blocks)

    @property
    def played(self) -> Bools:
        return self.blocks > 0

    def select(self, agents: Sequence[int] | Ints) -> "PairTotals":
        """The results among these agents, in this order."""
        chosen = np.asarray(agents, dtype=np.int64)
        if np.array_equal(chosen, np.arange(self.agents)):
            return self
        grid = np.ix_(chosen, chosen)
        return PairTotals(
            self.blocks[grid],
            self.episodes[grid],
            self.score_sum[grid],
            self.score_squares[grid],
            self.exact[grid],
        )

    def advantage(self) -> Floats:
        """The row's mean score minus 0.5: antisymmetric, and 0 where a pair has not played."""
        lead: Floats = (self.score_sum - self.score_sum.T) / (2 * np.maximum(self.blocks, 1))
        return lead

    def squared_deviations(self, centre: Floats | float) -> Floats:
        """The sum over blocks of (score - centre)²."""
        total: Floats = self.score_squares - 2 * centre * self.score_sum + self.blocks * centre**2
        return np.maximum(total, 0.0)

    def advantage_variance(self) -> Floats:
        """The sampling variance of each mean score; 0 where it is exact or unplayed.

        Half a won and half a lost block are added to the spread, as Jeffreys' prior would,
        so that a run of equal scores is not taken for certainty.
        """
        mean = self.advantage() + 0.5
        spread = self.squared_deviations(mean) + (mean**2 + (1 - mean) ** 2) / 2
        return np.where(self.played & ~self.exact, spread / np.maximum(self.blocks, 1) ** 2, 0.0)
