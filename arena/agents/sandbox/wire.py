"""Messages between Arena and a child: JSON and arrays of numbers, and nothing else."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from arena.games.arrays import Array, Json

NUMBER_TYPES = frozenset(np.dtype(code).name for code in "?bBhHiIqQefd")
LENGTH_BYTES = 4


class Garbled(Exception):
    """What arrived is no message."""


@dataclass(frozen=True)
class Message:
    body: Json = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)


def write_message(pipe: IO[bytes], message: Message) -> None:
    shapes = {name: [array.dtype.name, array.shape] for name, array in message.arrays.items()}
    header = json.dumps([message.body, shapes]).encode()
    pipe.write(len(header).to_bytes(LENGTH_BYTES, "little") + header)
    for array in message.arrays.values():
        pipe.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    pipe.flush()


def read_message(pipe: IO[bytes], room: float = math.inf, header_room: float = math.inf) -> Message:
    """Sizes are checked against the room before anything is allocated."""
    length = int.from_bytes(_read(pipe, LENGTH_BYTES), "little")
    if length > min(room, header_room):
        raise Garbled("it is too large")
    try:
        body, shapes = json.loads(_read(pipe, length).tobytes())
        arrays = {}
        for name, (kind, shape) in shapes.items():
            if kind not in NUMBER_TYPES or not all(type(n) is int and n >= 0 for n in shape):
                raise Garbled("it holds something other than numbers")
            size = math.prod(shape) * np.dtype(kind).itemsize
            if (room := room - size) < 0:
                raise Garbled("it is too large")
            arrays[name] = _read(pipe, size).view(kind).reshape(shape)
        return Message({**body}, arrays)
    except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
        raise Garbled("it is malformed") from None


def _read(pipe: IO[bytes], size: int) -> Array:
    data = np.empty(size, np.uint8)
    if size and pipe.readinto(data.data) != size:  # type: ignore[attr-defined]
        raise EOFError
    return data
