"""The social metrics of Perolat et al. (arXiv 1707.06600)."""

import numpy as np

from arena.games.arrays import Floats, Ints
from arena.games.dilemmas.measures import equality


def social_metrics(
    apples: Floats, apple_steps: Floats, steps_away: Floats, steps: Ints
) -> dict[str, Floats]:
    """Takes episodes by seats; `apple_steps` sums the steps at which a player's apples were eaten.

    Where nobody ate, equality and sustainability are undefined, and do not count.
    """
    seats, total, fed = apples.shape[1], apples.sum(axis=1), apples > 0
    with np.errstate(invalid="ignore"):
        return {
            "efficiency": total / steps,
            "equality": np.where(total > 0, equality(apples), np.nan),
            "sustainability": (apple_steps / np.maximum(apples, 1)).sum(axis=1) / fed.sum(axis=1),
            "peace": 1 - steps_away.sum(axis=1) / (seats * steps),
        }
