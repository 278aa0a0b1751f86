"""Means with intervals, and their sums."""

import math
from collections.abc import Iterable, Sequence

from arena.engine.tally import AgentTally, Sums
from arena.games.contract import Game
from arena.matchmaking.fixtures import Played
from arena.ratings.means import mean_interval
from arena.ratings.pairs import Z95
from arena.reports.entries import Estimate
from arena.reports.result import adjusted_interval, return_interval


def of_agent(game: Game, tally: AgentTally, *, exact: bool) -> Estimate:
    """Its mean return, with luck taken out where that was measured."""
    returns = tally.rated_returns
    interval = (
        adjusted_interval(game, tally.returns, returns)
        if tally.adjusted_returns
        else return_interval(game, returns, exact=exact)
    )
    return Estimate(value=returns.total / returns.count, interval=interval)


def of_metric(sums: Sums, *, exact: bool) -> Estimate:
    """A metric declares no bounds, so there is no interval until it has been seen to vary."""
    mean = sums.total / sums.count
    if exact:
        return Estimate(value=mean, interval=(mean, mean))
    if not sums.varied:
        return Estimate(value=mean)
    return Estimate(
        value=mean,
        interval=mean_interval(sums.count, sums.total, sums.squares, -math.inf, math.inf),
    )


def weighted_sum(terms: Iterable[tuple[float, Estimate]], *, independent: bool = True) -> Estimate:
    """Margins of independent terms add in quadrature; others in full, the worst case."""
    terms = list(terms)
    value = math.fsum(weight * estimate.value for weight, estimate in terms)
    if all(estimate.interval is None for _, estimate in terms):
        return Estimate(value=value)
    reaches = [
        sorted(weight * (end - estimate.value) for end in estimate.interval)
        for weight, estimate in terms
        if estimate.interval
    ]
    below, above = (
        math.hypot(*side) if independent else abs(sum(side)) for side in zip(*reaches, strict=True)
    )
    return Estimate(value=value, interval=(value - below, value + above))


def average(estimates: Sequence[Estimate]) -> Estimate:
    return weighted_sum((1 / len(estimates), estimate) for estimate in estimates)


def exam_score(game: Game, results: Sequence[Played]) -> tuple[float, float]:
    """The first agent's mean return over these, equally weighted, and its standard error."""
    mean = average([of_agent(game, tally.agents[0], exact=exact) for _, tally, exact in results])
    low, high = mean.interval or (mean.value, mean.value)
    return mean.value, (high - low) / (2 * Z95)
