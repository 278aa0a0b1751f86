"""Which matches to lengthen, so that some gaps between ratings narrow at the least cost."""

from collections.abc import Callable

import numpy as np

from arena.ratings.pairs import Floats, Ints

_STEP = 1 / 16


def lengthen(
    influence: Callable[[Ints], Floats],
    *,
    blocks: Ints,
    most: Ints,
    variances: Floats,
    costs: Floats,
    shares: Floats,
) -> Ints:
    """The blocks with which each gap keeps only its share of its variance, as far as `most` allow.

    `influence` gives gaps by matches: how far each moves with each match's mean, if those had so
    many blocks. `variances` and `costs` are of one block of each match. The design is greedy.
    """
    blocks = blocks.copy()
    terms = influence(blocks) ** 2 * variances / blocks
    goals = shares * terms.sum(axis=1)
    while (short := terms.sum(axis=1) > goals).any():
        parts = terms[short] / terms[short].sum(axis=1, keepdims=True)
        worth = parts.sum(axis=0) / blocks / costs * (blocks < most)
        if worth[best := int(worth.argmax())] <= 0:
            break
        blocks[best] = min(blocks[best] + np.ceil(_STEP * blocks[best]), most[best])
        terms = influence(blocks) ** 2 * variances / blocks
    return blocks
