"""Who plays next on a ladder: a pure function of the results so far.

Matches are chosen in this order, until as many as were asked for are found:

1. Introductions: every agent meets a few opponents spread over the ratings, and pools are joined.
2. Probes: an agent that has won or lost everything plays its nearest rival for a while.
3. Precision: the widest Elo interval gets the match that helps most for its cost.
4. Coverage: everyone meets the agents that carry Nash weight; for chips, until precise.
5. Completion: a small ladder plays its remaining quick pairs, to fill its payoff table.
6. Establishment: a quick agent that is still provisional plays until it is not.

Each step asks for a bounded number of blocks of each pair, so the ladder always comes to rest.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from arena.ratings.elo import ELO_PER_LOGIT, find_pools, fit_elo, gap_variances, recentred
from arena.ratings.incomplete import LEAST_WEIGHT
from arena.ratings.nash import nash_averages
from arena.ratings.pairs import ESTABLISHED_BLOCKS, Z95, Bools, Floats, Ints, PairTotals

_FIRST_OPPONENTS = 3
_SMALL_LADDER = 16
# An agent whose rating is not settled by this many times the blocks that even matches would
# need has no opponent near enough to settle it.
_PATIENCE = 25
# Matches that a slow agent may have waiting, so that later ones are chosen knowing more.
_SLOW_BACKLOG = 4
# A probe plays a rival e times less for each of these Elo points that it is further away.
_PROBE_REACH = 200
# Matches aim this far past their target, so that noise seldom calls for one more.
_OVERSHOOT = 0.1
# A pair's variance is only estimated, so one match adds at most this many times its blocks.
_MOST_GROWTH = 8


class PlannedMatch(NamedTuple):
    first: int
    second: int
    blocks: int


@dataclass(frozen=True)
class LadderPolicy:
    elo_margin: float = 15.0
    """Rest when every 95% interval is within this many Elo points."""
    chip_margin: float = 0.002
    """The same for Nash averages in games for chips, as a share of the range of returns."""
    overhead_seconds: float = 0.05
    """What a match costs before its first move."""
    match_seconds: float = 1.0
    """How long a match should last, if that allows `least_blocks`."""
    least_blocks: int = 4
    most_blocks: int = 10_000
    agent_seconds: float = 3600.0
    """The playing time after which an agent gets no more games for precision's sake."""


def plan_matches(
    totals: PairTotals,
    *,
    active: ArrayLike,
    block_seconds: ArrayLike,
    queued: ArrayLike | None = None,
    wanted: int,
    chips: bool = False,
    policy: LadderPolicy | None = None,
) -> list[PlannedMatch]:
    """Up to `wanted` matches. None at all, with nothing queued, means that the ladder rests.

    `block_seconds` is what each agent adds to the cost of a block. `queued[i, j]` is the blocks
    that wait or are being played; list each match once, either way round. Inactive agents are
    not paired, but their results count.
    """
    playing = np.asarray(active, dtype=np.bool_)
    if playing.sum() < 2 or wanted <= 0:
        return []
    waiting = np.zeros_like(totals.blocks) if queued is None else np.asarray(queued, dtype=np.int64)
    seconds = np.asarray(block_seconds, dtype=np.float64)
    planner = _Planner(totals, playing, seconds, waiting + waiting.T, policy or LadderPolicy())
    elo_steps = () if chips else (planner.probes(), planner.precision())
    steps = chain(
        planner.introductions(),
        *elo_steps,
        planner.coverage(chips),
        planner.completion(),
        planner.establishment(),
    )
    return list(islice(steps, wanted))


class _Planner:
    """Each step is a generator that books a match as it yields it, so later choices count it."""

    def __init__(
        self, totals: PairTotals, active: Bools, seconds: Floats, queued: Ints, policy: LadderPolicy
    ) -> None:
        self.totals, self.active, self.queued, self.policy = totals, active, queued, policy
        self.seconds, self.booked = seconds, totals.blocks + queued
        self.cost = np.maximum(seconds[:, None] + seconds, 1e-9)
        self.pairable = np.outer(active, active) & ~np.eye(totals.agents, dtype=np.bool_)
        self.slow = seconds * policy.least_blocks > policy.match_seconds

        limits = policy.least_blocks, policy.most_blocks
        self.longest = np.clip(policy.match_seconds / self.cost, *limits).astype(np.int64)
        # Blocks that cost less than starting the match are as good as free.
        self.free = policy.overhead_seconds / self.cost
        self.shortest = np.minimum(np.clip(self.free, *limits).astype(np.int64), self.longest)

        self.fit = fit_elo(totals, centre_on=active)
        self.target_variance = (policy.elo_margin / Z95) ** 2
        # The blocks after which a gap between equals is known to the target.
        self.even_blocks = math.ceil(4 * ELO_PER_LOGIT**2 / self.target_variance)

    def book(self, first: int, second: int, blocks: float = 0) -> PlannedMatch:
        pair = first, second
        size = int(np.clip(math.ceil(blocks), self.shortest[pair], self.longest[pair]))
        for counts in (self.queued, self.booked):
            counts[pair, pair[::-1]] += size
        return PlannedMatch(int(first), int(second), size)

    def overspent(self) -> Bools:
        spent: Bools = self.booked.sum(axis=1) * self.seconds >= self.policy.agent_seconds
        return spent

    def worth_replaying(self) -> Bools:
        """The pairs of which more blocks would tell something, and may still be paid for."""
        affordable = ~(self.slow & self.overspent())
        in_budget: Bools = self.booked * self.cost < self.policy.agent_seconds
        return self.pairable & ~self.totals.exact & np.outer(affordable, affordable) & in_budget

    def not_backlogged(self) -> Bools:
        """The pairs in which no slow agent has its fill of matches waiting."""
        backlog = _SLOW_BACKLOG * self.policy.least_blocks
        free = ~self.slow | (self.queued.sum(axis=1) < backlog)
        return np.outer(free, free)

    def introductions(self) -> Iterator[PlannedMatch]:
        enough = min(_FIRST_OPPONENTS, int(self.active.sum()) - 1)
        # One opponent each before anyone's second, so that no newcomer waits behind another.
        for known in range(enough):
            opponents = ((self.booked > 0) & self.pairable).sum(axis=1)
            for agent in np.flatnonzero(self.active & (opponents <= known)).tolist():
                met = self.pairable[agent] & (self.booked[agent] > 0)
                if met.sum() <= known:
                    yield self.book(agent, self._new_opponent(agent, (0.5, 1.0, 0.0)[known]))

        pools = find_pools(self.booked > 0)
        quickest = [
            min(np.flatnonzero(self.active & (pools == pool)).tolist(), key=self.seconds.item)
            for pool in np.unique(pools[self.active])
        ]
        for agent in quickest[1:]:
            yield self.book(agent, quickest[0])

    def _new_opponent(self, agent: int, quantile: float) -> int:
        """An opponent not yet met, from this part of the ratings; quick and rated if possible."""
        choices = self.pairable[agent] & (self.booked[agent] == 0)
        for preferred in (~self.slow, self.fit.pool >= 0):
            if (choices & preferred).any():
                choices &= preferred
        candidates = np.flatnonzero(choices)
        rating = self.fit.rating[candidates]
        distance = np.abs(rating - np.quantile(rating, quantile))
        return int(candidates[np.lexsort((self.booked[candidates].sum(axis=1), distance))[0]])

    def probes(self) -> Iterator[PlannedMatch]:
        """Look for the upset that would give a finite rating, doubling the games each time."""
        fit = self.fit
        gap = np.abs(fit.rating[:, None] - fit.rating)
        for component in np.unique(fit.component[fit.placed & self.active]):
            inside = fit.component == component
            across = np.outer(inside, ~inside) & (fit.pool[:, None] == fit.pool)
            if self.queued[across].any():
                continue
            # Only games against the nearest few count: sweeping the weakest proves little.
            rivals = across & self.pairable
            if not rivals.any():
                continue
            rivals &= gap <= np.sort(gap[rivals])[:_FIRST_OPPONENTS].max()
            tried = int(self.booked[rivals].sum())
            rivals &= self.worth_replaying() & self.not_backlogged()
            if rivals.any() and tried < self.even_blocks:
                remoteness = (gap - gap[rivals].min()) / _PROBE_REACH
                effort = (self.booked + 1) * np.exp(remoteness.clip(0, 10))
                first, second = _best(-effort * self.cost, rivals)
                yield self.book(first, second, tried)

    def precision(self) -> Iterator[PlannedMatch]:
        patient = self.booked.sum(axis=1) < _PATIENCE * self.even_blocks
        steerable = self.active & patient & ~self.overspent()
        # A slow agent's uncertainty is part of the field's average, and so of every interval.
        # The quick ones settle among themselves first, instead of waiting for it.
        if (steerable & self.slow).any():
            yield from self._narrow(steerable & ~self.slow)
        yield from self._narrow(steerable)

    def _narrow(self, steered: Bools) -> Iterator[PlannedMatch]:
        for component in np.unique(self.fit.component[steered]):
            inside = self.fit.component == component
            centre = inside & steered
            if centre.sum() == 1:  # The others have had their games; measure it against them.
                centre = inside & self.active
            if inside.sum() > 1:
                yield from self._narrow_component(inside, inside & steered, centre)

    def _narrow_component(
        self, inside: Bools, steered: Bools, centre: Bools
    ) -> Iterator[PlannedMatch]:
        """Greedy A-optimal design: a match is a rank-one update of the ratings' covariance."""
        within = np.outer(inside, inside)
        information = self._information() * within
        covariance = recentred(self.fit.covariance, centre) * within
        for first, second in np.argwhere(np.triu(self.queued * within)).tolist():
            _add_measurement(
                covariance, first, second, self.queued[first, second] * information[first, second]
            )

        passed_over = ~steered
        while True:
            variance = np.diag(covariance)
            unsettled = steered & (variance > self.target_variance)
            choices = np.flatnonzero(unsettled & ~passed_over)
            if not len(choices):
                return
            # Agents with nothing waiting go first, so that nobody starves.
            busy = self.queued[choices].any(axis=1)
            agent = int(choices[np.lexsort((-variance[choices], busy))[0]])

            reach = (covariance[agent][:, None] - covariance[agent]) ** 2
            allowed = self.worth_replaying() & (self.booked < _PATIENCE * self.even_blocks)
            help_per_block = reach * information * allowed
            helpful = (help_per_block > help_per_block.max() / 2) & self.not_backlogged()
            if not helpful.any():
                passed_over[agent] = True
                continue

            # The variance that a short match takes off all unsettled agents, the widest
            # counting most, for each second that it costs.
            weighted = covariance[:, unsettled] * np.sqrt(variance[unsettled])
            gap_variance = gap_variances(covariance)
            added = self.shortest * information
            gain = gap_variances(weighted @ weighted.T) * added / (1 + added * gap_variance)
            seconds = self.policy.overhead_seconds + self.shortest * self.cost
            pair = _best(gain / seconds, helpful)

            # A third of the way at most: the ratings that chose this pair will have moved.
            aim = (1 - _OVERSHOOT) * self.target_variance
            drop = min(variance[agent] - aim, variance[agent] / 3)
            room = max(reach[pair] - drop * gap_variance[pair], reach[pair] / 2)
            useful = drop / room / information[pair]
            # Short matches waste fewer games, and long ones less overhead. As with any lot size,
            # the least total cost grows with the root of both (Harris 1913).
            match = self.book(*pair, min(useful, math.sqrt(2 * useful * self.free[pair])))
            _add_measurement(covariance, *pair, match.blocks * information[pair])
            yield match

    def _information(self) -> Floats:
        """What one block of each pair adds to the precision of its gap, in 1/Elo²."""
        expected = self.fit.expected_scores()
        coin_variance = expected * expected.T
        sampled = self.totals.blocks * ~self.totals.exact
        observed = (self.totals.squared_deviations(expected) * (sampled > 0)).sum()
        # Draws and the second game of a block make results steadier than a coin.
        dispersion = (observed + 1) / ((sampled * coin_variance).sum() + 1)
        information: Floats = coin_variance / dispersion / ELO_PER_LOGIT**2
        return information

    def coverage(self, chips: bool) -> Iterator[PlannedMatch]:
        # Elo stands in for unplayed pairs here, since zeros would put everyone in the mixture.
        # Once the mixture's pairs are all played, what stands in for the others is immaterial.
        payoffs = np.where(
            self.totals.played, self.totals.advantage(), self.fit.expected_scores() - 0.5
        )
        rated = self.active & (self.fit.pool >= 0)
        if not rated.any():
            return
        rated &= self.fit.pool == np.bincount(self.fit.pool[rated]).argmax()
        weights = np.zeros(self.totals.agents)
        weights[rated] = nash_averages(payoffs[np.ix_(rated, rated)]).weights
        needed = self.pairable & (weights > LEAST_WEIGHT)
        by_weight = np.broadcast_to(weights, needed.shape)
        while (unmet := needed & (self.booked == 0) & self.not_backlogged()).any():
            yield self.book(*_best(by_weight / self.cost, unmet))
        if not chips:
            return

        # With variance below target / weight in each cell, the weighted sum is below target.
        # The weights move with the cells among the mixture itself, so those get the full target.
        share = np.where((weights > LEAST_WEIGHT)[:, None], 1.0, weights)
        block_variance = self.totals.advantage_variance() * self.totals.blocks
        required = block_variance * share * (Z95 / self.policy.chip_margin) ** 2
        while True:
            short = (
                needed & self.worth_replaying() & self.not_backlogged() & (self.booked < required)
            )
            if not short.any():
                return
            # Pairs with nothing waiting go first, and of those the furthest from their target.
            pair = _best(-self.booked / np.maximum(required, 1) - (self.queued > 0), short)
            booked = self.booked[pair]
            lacking = (1 + _OVERSHOOT) * required[pair] - booked
            yield self.book(*pair, min(lacking, _MOST_GROWTH * booked))

    def completion(self) -> Iterator[PlannedMatch]:
        if self.active.sum() <= _SMALL_LADDER:
            quick = self.pairable & np.outer(~self.slow, ~self.slow)
            for first, second in np.argwhere(np.triu(quick & (self.booked == 0))).tolist():
                yield self.book(first, second)

    def establishment(self) -> Iterator[PlannedMatch]:
        for agent in np.flatnonzero(self.active & ~self.slow).tolist():
            lacking = ESTABLISHED_BLOCKS - int(self.booked[agent].sum())
            if lacking > 0 and (rivals := self.worth_replaying()[agent] & ~self.slow).any():
                gaps = np.abs(self.fit.rating - self.fit.rating[agent])
                yield self.book(agent, int(np.flatnonzero(rivals)[gaps[rivals].argmin()]), lacking)


def _best(merit: Floats, allowed: Bools) -> tuple[int, int]:
    return divmod(int(np.argmax(np.where(allowed, merit, -np.inf))), len(allowed))


def _add_measurement(covariance: Floats, first: int, second: int, information: float) -> None:
    """Update in place for a measurement of one gap (Sherman and Morrison 1950)."""
    along = covariance[first] - covariance[second]
    gap_variance = along[first] - along[second]
    covariance -= np.outer(along, along) * information / (1 + information * gap_variance)
