"""Opens what `flax.serialization.to_bytes` writes: msgpack, with arrays as an extension."""

import msgpack
import numpy as np

from arena.agents.checkpoints.pickles import from_bfloat16
from arena.agents.checkpoints.saved import Saved, from_tree
from arena.games.arrays import Array

ARRAY, SCALAR = 1, 3
"""Flax's numbers for its extensions."""


def open_msgpack(data: bytes) -> Saved:
    # The state of an NNX list has numbers for keys.
    content = msgpack.unpackb(data, ext_hook=_array, strict_map_key=False)
    return from_tree("msgpack", content)


def _array(code: int, data: bytes) -> Array | None:
    if code not in (ARRAY, SCALAR):
        return None
    shape, kind, buffer = msgpack.unpackb(data)
    if kind == "bfloat16":
        return from_bfloat16(np.frombuffer(buffer, "<u2")).reshape(shape)
    dtype = np.dtype(str(kind))
    return np.frombuffer(buffer, dtype).reshape(shape) if dtype.kind in "biuf" else None
