"""Who speaks next at a meeting. Action 0 ends it, and action k hands over to player k."""

import numpy as np

from arena.games.arrays import Bools, Ints
from arena.games.dilemmas.batch import starting_with

NOBODY = -1
END_MEETING = 0


def next_speakers(attending: Bools, speakers: Ints, actions: Ints) -> Ints:
    """An action that names no other talker passes the word to the next one round the table."""
    others = starting_with(speakers, attending.shape[1])[:, 1:]
    able = np.take_along_axis(attending, others, axis=1)
    named = others == actions[:, None] - 1
    chosen = others[np.arange(len(others)), (able * (1 + named)).argmax(axis=1)]
    return np.where(actions == END_MEETING, NOBODY, chosen)
