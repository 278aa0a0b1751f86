"""Keeps a costly network's outputs for the rest of a shard, as Leela and KataGo keep theirs.

Episodes share their openings, and a search meets most of its last move's positions again.
"""

import numpy as np

from arena.agents.checkpoints.models import Model
from arena.games.arrays import Array
from arena.games.decisions import Decisions

FEWEST_MULTIPLY_ADDS = 1000
"""For each number of the input. Looking it up then costs a few percent of running the network."""
MOST_BYTES, ENTRY_BYTES = 2**26, 130


class Evaluations:
    """Only for a model whose outputs depend on nothing but its input, mask and seat."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._places: dict[bytes, int] = {}
        self._outputs = np.empty((0, model.checkpoint.spec.output_width), np.float32)

    def __call__(self, inputs: Array, decisions: Decisions) -> Array:
        columns = inputs, decisions.legal, decisions.seats.astype(np.uint16)
        rows = np.hstack(
            [np.ascontiguousarray(c).reshape(len(c), -1).view(np.uint8) for c in columns]
        )
        known, width = self._places, self._outputs.shape[1]
        if len(known) * (ENTRY_BYTES + rows.shape[1] + 8 * width) > MOST_BYTES:
            known.clear()
        count, keys = len(known), rows.view(f"V{rows.shape[1]}").ravel().tolist()
        places = np.array([known.setdefault(key, len(known)) for key in keys])
        if len(known) > count:
            # New positions are numbered in the order in which they first occur.
            firsts = np.flatnonzero(np.diff(np.maximum.accumulate(np.append(count - 1, places))))
            try:
                outputs = self._model(inputs[firsts], decisions.select(firsts))
            except BaseException:
                known.clear()
                raise
            if len(known) > len(self._outputs):
                self._outputs = np.resize(self._outputs, (2 * len(known), width))
            self._outputs[count : len(known)] = outputs
        return self._outputs.take(places, axis=0)
