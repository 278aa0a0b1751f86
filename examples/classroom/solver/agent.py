"""A member's agent for Nim, as a package: it moves to a heap from which the other must lose."""

import numpy as np
from numpy.typing import NDArray

from .heaps import LOST


def act(observation: NDArray[np.float32], legal_actions: list[int]) -> int:
    stones = int(observation.sum())
    return next((action for action in legal_actions if stones - action - 1 in LOST), 0)
