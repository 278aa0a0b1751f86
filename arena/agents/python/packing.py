"""An environment's own observations as JSON and arrays of numbers, which can cross to a child."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena.agents.sandbox.wire import NUMBER_TYPES
from arena.games.arrays import Array


def pack(value: Any, arrays: dict[str, Array]) -> list[Any]:
    """A kind and its content. Arrays are added to `arrays`, and named in the content."""
    if value is None or type(value) in (bool, int, float) or isinstance(value, str):
        return ["plain", value]
    if isinstance(value, Mapping):
        return ["dict", [[pack(key, arrays), pack(part, arrays)] for key, part in value.items()]]
    if isinstance(value, tuple | list):
        return ["list" if isinstance(value, list) else "tuple", [pack(p, arrays) for p in value]]
    array, name = np.asarray(value), f"part {len(arrays)}"
    arrays[name] = array if array.dtype.name in NUMBER_TYPES else array.astype(np.float64)
    return ["scalar" if isinstance(value, np.generic | int | float) else "array", name]


def unpack(packed: list[Any], arrays: Mapping[str, Array]) -> Any:
    kind, content = packed
    match kind:
        case "dict":
            return {unpack(key, arrays): unpack(part, arrays) for key, part in content}
        case "list":
            return [unpack(part, arrays) for part in content]
        case "tuple":
            return tuple(unpack(part, arrays) for part in content)
        case "array":
            return arrays[content]
        case "scalar":
            return arrays[content][()]
    return content
