"""The interval of a mean over blocks."""

import math

from scipy.special import stdtrit

# What a 95% interval leaves out on each side.
TAIL = 0.025


def unseen_share(count: int) -> float:
    """How likely an outcome may be that `count` values all missed."""
    return float(1 - TAIL ** (1 / count))


def mean_interval(
    count: int, total: float, squares: float, low: float, high: float
) -> tuple[float, float]:
    """A 95% interval for the mean of `count` values, which can lie from `low` to `high`.

    Student's interval, but never narrower than the room left by outcomes too rare to have been
    seen: one with probability 1 - 0.025^(1/n) is missed 2.5% of the time (Clopper and Pearson,
    1934). So a run of equal results is never ±0. An infinite bound leaves no such room.
    """
    if count < 2:
        return low, high
    mean = total / count
    variance = max(squares - total * mean, 0.0) / (count - 1)
    margin = float(stdtrit(count - 1, 1 - TAIL)) * math.sqrt(variance / count)
    unseen = unseen_share(count)
    below, above = (
        max(margin, unseen * room if math.isfinite(room) else 0.0)
        for room in (mean - low, high - mean)
    )
    return max(mean - below, low), min(mean + above, high)
