"""How sure the gaps between a board's agents are, where matches may share their deals.

Near the results at hand, every rating is a weighted sum of the matches' mean returns (the delta
method). Matches on the same deals are correlated block by block, which cancels in a gap.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from arena.games.contract import Game
from arena.leaderboards.boards import KINDS
from arena.leaderboards.kinds import rated
from arena.matchmaking.fixtures import Played
from arena.ratings.elo import gap_variances
from arena.ratings.means import TAIL
from arena.ratings.pairs import Floats, Ints
from arena.reports.entries import Estimate, Gap, LeaderboardEntry
from arena.reports.leaderboard import Leaderboard


class Series(NamedTuple):
    played: Played
    returns: Floats
    """The first agent's in each block, as rated; NaN for one that was dropped."""
    deals: int
    """Matches with the same number have the same deals."""


@dataclass(frozen=True)
class Noise:
    """Of the mean returns of one game's matches."""

    game: Game
    series: Sequence[Series]

    @cached_property
    def blocks(self) -> Ints:
        return np.array([each.played.tally.blocks for each in self.series], dtype=np.int64)

    @cached_property
    def deviation(self) -> float:
        """A block's usual one. Until a match has varied, the most that it could be."""
        returns = [each.played.tally.agents[0].returns for each in self.series]
        if varied := [each.deviation**2 for each in returns if each.varied]:
            return float(np.mean(varied) ** 0.5)
        return (self.game.max_return - self.game.min_return) / 2

    @cached_property
    def covariance(self) -> sparse.csr_array:
        """One usual block is added to each, so that a run of equal results is not certainty."""
        groups: dict[int, list[int]] = defaultdict(list)
        for index, each in enumerate(self.series):
            groups[each.deals].append(index)
        parts = []
        for members in groups.values():
            series = [self.series[index] for index in members]
            centred = np.zeros((max(len(each.returns) for each in series), len(series)))
            for column, (_, returns, _) in enumerate(series):
                centred[: len(returns), column] = np.nan_to_num(returns - np.nanmean(returns))
            shares = np.array([not each.played.exact for each in series]) / self.blocks[members]
            products = centred.T @ centred + self.deviation**2 * np.eye(len(series))
            parts.append(sparse.coo_array(products * np.outer(shares, shares)))
        back = np.argsort(np.concatenate([*groups.values()]))
        return sparse.csr_array(sparse.block_diag(parts))[back][:, back]

    def widening(self, key: str) -> float:
        """How much less sure this agent's mean is for having had the same deals against several."""
        weights = self.blocks * np.array([key in e.played.fixture.agents[1:] for e in self.series])
        apart = weights**2 @ self.covariance.diagonal()
        return float(max(weights @ (self.covariance @ weights) / apart, 1) ** 0.5) if apart else 1.0


@dataclass(frozen=True)
class Gaps:
    """Between the rated agents of one board, who are numbered from its top."""

    board: Leaderboard
    keys: Mapping[str, str]
    """By name."""
    noise: Noise

    @cached_property
    def entries(self) -> list[LeaderboardEntry]:
        return list(rated(self.board).values())

    @property
    def neighbours(self) -> list[tuple[int, int]]:
        return list(pairwise(range(len(self.entries))))

    def influence(self, blocks: Ints) -> Floats:
        """Agents by matches, if those had so many blocks."""
        influence = KINDS[self.board.kind].influence
        assert influence
        entries = {self.keys[entry.name]: entry for entry in self.entries}
        fixtures = [each.played.fixture for each in self.noise.series]
        return influence(self.noise.game, entries, fixtures, blocks)

    def lead(self, ahead: int, behind: int) -> float:
        first, second = (self.entries[i].estimate(self.board.ranked_by)[0] for i in (ahead, behind))
        return (first or 0.0) - (second or 0.0)

    def margin(self, ahead: int, behind: int, tail: float = TAIL) -> float:
        variances, freedom = self._spread
        quantile = stdtrit(min(freedom[ahead], freedom[behind]), 1 - tail)
        return float(quantile * variances[ahead, behind] ** 0.5)

    def report(self) -> list[Gap]:
        gaps = []
        for pair in combinations(range(len(self.entries)), 2):
            lead, margin = self.lead(*pair), self.margin(*pair)
            ahead, behind = (self.entries[index].name for index in pair)
            estimate = Estimate(value=lead, interval=(lead - margin, lead + margin))
            gaps.append(Gap(ahead=ahead, behind=behind, role=self.board.role, lead=estimate))
        return gaps

    @cached_property
    def _spread(self) -> tuple[Floats, Floats]:
        """Each gap's variance, and each rating's degrees of freedom (Satterthwaite, 1946)."""
        blocks, covariance = self.noise.blocks, self.noise.covariance
        influence = self.influence(blocks)
        terms = influence**2 * covariance.diagonal()
        doubt = (terms**2 / blocks).sum(axis=1)
        freedom = np.where(doubt > 0, terms.sum(axis=1) ** 2 / np.maximum(doubt, 1e-300), np.inf)
        return gap_variances(influence @ (covariance @ influence.T)), freedom


def widened(board: Leaderboard, factors: Mapping[str, float]) -> Leaderboard:
    """With the intervals of these agents, by name, so many times as wide."""
    for entry in (each for each in board.entries if factors.get(each.name, 1) > 1):
        for field, own in (
            ("elo", "elo_interval"),
            ("nash", "nash_interval"),
            ("mean_return", "interval"),
        ):
            if ends := getattr(entry, own):
                value = getattr(entry, field)
                setattr(entry, own, tuple(value + factors[entry.name] * (e - value) for e in ends))
    return board.reranked()
