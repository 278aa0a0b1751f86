"""Opens what `flax.serialization.to_bytes` writes: msgpack, with arrays as an extension."""

import msgpack
import numpy as np

from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.pickles import from_bfloat16
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import from_tree
from arena.agents.checkpoints.weights import read_saved
from arena.games.arrays import Array

ARRAY, SCALAR = 1, 3
"""Flax's numbers for its extensions."""


def read_msgpack(request: Request, data: bytes) -> Checkpoint:
    # The state of an NNX list has numbers for keys.
    content = msgpack.unpackb(data, ext_hook=_array, strict_map_key=False)
    return read_saved(request, from_tree("msgpack", content))


def _array(code: int, data: bytes) -> Array | None:
    if code not in (ARRAY, SCALAR):
        return None
    shape, kind, buffer = msgpack.unpackb(data)
    if kind == "bfloat16":
        return from_bfloat16(np.frombuffer(buffer, "<u2")).reshape(shape)
    dtype = np.dtype(str(kind))
    return np.frombuffer(buffer, dtype).reshape(shape) if dtype.kind in "biuf" else None
