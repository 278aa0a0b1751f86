"""A quick tanh. With only AVX2, NumPy's and torch's take longer than the layer before them."""

import numpy as np
from numba import njit

from arena.games.arrays import Array

# tanh(x) / x as a ratio of quartics in x², highest power first: a minimax fit up to SATURATION.
NUMERATOR = tuple(map(np.float32, (1.3419458e-08, 2.0660995e-05, 0.0034989798, 0.13383967, 1.0)))
DENOMINATOR = tuple(map(np.float32, (7.8045787e-07, 0.00032910117, 0.025890145, 0.4671729, 1.0)))
SATURATION = np.float32(9)
"""From here on, tanh is 1 to single precision."""
ONE = np.float32(1)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def tanh_in_place(values: Array) -> None:
    """Of a flat float32 array, to within 4e-7. NaN stays NaN, so that it is seen as a fault."""
    for index in range(len(values)):
        x = _clipped(values[index], SATURATION)
        square, above, below = x * x, NUMERATOR[0], DENOMINATOR[0]
        for term in range(1, len(NUMERATOR)):
            above = above * square + NUMERATOR[term]
            below = below * square + DENOMINATOR[term]
        values[index] = _clipped(x * above / below, ONE)


@njit(inline="always")
def _clipped(value: np.float32, limit: np.float32) -> np.float32:
    value = limit if value > limit else value
    return -limit if value < -limit else value
