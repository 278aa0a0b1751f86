"""Sequential tests of "is the new agent better?", which stop as soon as they know.

Two are generalised sequential probability ratio tests (Li, Liu and Ying 2014) with Wald's
bounds, so they may look after every block, or at any wider spacing. Stop at the first decision.
An agent that is no better is called better at most `alpha` of the time, and one that is better
by the margin is missed at most `beta` of the time. In between, either answer may come.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arena.errors import BadInput
from arena.ratings.elo import LEAST_RESIDUAL, elo_from_score, score_from_elo
from arena.ratings.pairs import Z95, Floats

Decision = Literal["better", "not_better", "undecided"]

ELO_MARGIN = 10.0
# The default margin for chips, as a share of the range of an episode's returns.
CHIP_MARGIN = 0.0025

# Fishtest's conventions: an outcome not yet seen has this count, and scores stop short of 0 and 1.
_UNSEEN = 1e-3
_SCORE_LIMIT = 1e-3
_WIDEST_GAP = 1000


@dataclass(frozen=True)
class Verdict:
    """The Elo interval is the fixed-sample one: stopping early biases it away from the margin."""

    decision: Decision
    llr: float
    llr_bounds: tuple[float, float]
    elo: float
    elo_interval: tuple[float, float]


def score_margin(margin: float) -> float:
    """How far above an even score a lead of `margin` Elo is."""
    if not 0 < margin <= _WIDEST_GAP:
        raise BadInput(
            f"The margin ({margin:g} Elo) must be above 0 and at most {_WIDEST_GAP}. Try 10."
        )
    return score_from_elo(margin) - 0.5


def judge_counts(
    counts: Sequence[float],
    *,
    margin: float = ELO_MARGIN,
    alpha: float = 0.05,
    beta: float = 0.05,
) -> Verdict:
    """Test a gap of `margin` Elo against none, as Fishtest does (Van den Bergh).

    `counts` are the blocks of two games in which the new agent scored 0, ½, 1, 1½ and 2; or its
    losses, draws and wins in single games.
    """
    if len(counts) not in (3, 5):
        raise ValueError(f"Expected 3 or 5 counts, found {len(counts)}.")
    better = 0.5 + score_margin(margin)
    seen = np.array([count or _UNSEEN for count in counts], dtype=np.float64)
    scores, blocks = np.linspace(0, 1, len(seen)), float(seen.sum())
    shares = seen / blocks

    def likeliest(score: float) -> Floats:
        return _with_zero_mean(scores - score, shares)

    llr = float(seen @ np.log(likeliest(better) / likeliest(0.5))) if any(counts) else 0.0
    mean = float(shares @ scores)
    return _verdict(llr, alpha, beta, blocks, mean, float(seen @ (scores - mean) ** 2))


def judge_means(
    blocks: int,
    score_sum: float,
    score_squares: float,
    *,
    margin: float = CHIP_MARGIN,
    alpha: float = 0.05,
    beta: float = 0.05,
) -> Verdict:
    """Test a mean score of 0.5 + `margin` against 0.5, from sums of block scores in 0..1.

    The likelihood is normal with unknown variance. The two hypotheses may differ only in rare
    large pots that have not come up yet, so the variance that those would bring is added: without
    it, an agent that wins small and loses big is called better twice as often as it should be.
    """
    if not 0 < margin < 0.5:
        raise BadInput("The margin must be above 0 and below the most that can be won in a hand.")
    mean = score_sum / blocks if blocks else 0.5
    spread = max(score_squares - blocks * mean**2, 0.0)
    variance = spread / max(blocks, 1) + margin / 2
    null, alternative = (variance + (mean - centre) ** 2 for centre in (0.5, 0.5 + margin))
    return _verdict(blocks / 2 * math.log(null / alternative), alpha, beta, blocks, mean, spread)


def judge_lead(
    blocks: int,
    total: float,
    squares: float,
    *,
    swing: float,
    margin: float,
    alpha: float = 0.05,
    beta: float = 0.05,
) -> tuple[Decision, float, tuple[float, float]]:
    """Test a mean lead of `margin` against none, from sums over blocks. With evidence and bounds.

    Such leads can be hundreds of margins, where a test of two points gains evidence slowly. This
    is the t-test that holds at any stopping time (Lai, 1976), once against 0 and once against the
    margin. `swing` is what one episode could change in a block: one such, not yet seen, is added.
    """

    def evidence(centre: float, side: int) -> float:
        excess = total - blocks * centre
        spread = (blocks + 1) * (squares - 2 * centre * total + blocks * centre**2 + swing**2)
        if side * excess <= 0:
            return 0.0
        return max(-blocks / 2 * math.log1p(-(excess**2) / spread) - math.log(blocks + 1) / 2, 0.0)

    lower, upper = math.log(beta), -math.log(alpha)
    ahead, short = evidence(0.0, 1), -evidence(margin, -1)
    llr = ahead if ahead / upper >= short / lower else short
    decision: Decision = "better" if llr >= upper else "not_better" if llr <= lower else "undecided"
    return decision, llr, (lower, upper)


def _verdict(
    llr: float, alpha: float, beta: float, blocks: float, mean: float, spread: float
) -> Verdict:
    if not (0 < alpha < 0.5 and 0 < beta < 0.5):
        raise BadInput(f"Error rates must lie between 0 and 0.5, not {alpha:g} and {beta:g}.")
    lower, upper = math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)
    decision: Decision = "better" if llr >= upper else "not_better" if llr <= lower else "undecided"
    error = Z95 * math.sqrt(max(spread, LEAST_RESIDUAL)) / max(blocks, _UNSEEN)
    # The estimate stays inside the limits too, so that a clean sweep keeps an interval.
    centre = min(max(mean, _SCORE_LIMIT), 1 - _SCORE_LIMIT)
    low, high = max(centre - error, _SCORE_LIMIT), min(centre + error, 1 - _SCORE_LIMIT)
    interval = elo_from_score(low), elo_from_score(high)
    return Verdict(decision, llr, (lower, upper), elo_from_score(centre), interval)


def _with_zero_mean(values: Floats, shares: Floats) -> Floats:
    """The likeliest distribution under which `values` average zero (Owen 1988)."""
    # Slow to import, and `arena play` loads this module without testing anything.
    from scipy.optimize import brentq

    if values.min() >= 0 or values.max() <= 0:
        raise BadInput("No results could show a margin so wide. Choose a smaller one.")
    inside = 1 - 1e-14
    tilt = brentq(
        lambda tilt: float(shares @ (values / (1 + tilt * values))),
        -inside / values.max(),
        -inside / values.min(),
        xtol=1e-15,
    )
    tilted: Floats = shares / (1 + tilt * values)
    return tilted
