"""Holds observations to their declared space.

Gymnasium's `contains` also refuses another dtype, which loses nothing, and its `flatten` checks
nothing: it wraps indices around and truncates numbers, so that different observations become one.
"""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from arena.games.adapters.common import one_line
from arena.games.arrays import Array

ROUNDING = 1e-6
"""A float may pass a bound by this share of it, as float32 arithmetic does."""

Conform = Callable[[Any], Any]
"""Gives a value in its space's own types, or raises `OutsideSpace`."""


class OutsideSpace(Exception):
    def __init__(self, value: Any, space: spaces.Space[Any], reason: str) -> None:
        shown = reprlib.Repr()
        shown.maxother = shown.maxstring = 160
        shown.maxdict = shown.maxlist = shown.maxtuple = 12
        super().__init__(f"{one_line(shown.repr(value))} is not in {one_line(str(space))}")
        self.reason, self.path = reason, ""


def conformer(space: spaces.Space[Any], *, check_bounds: bool) -> Conform:
    """All that can be worked out from the space is worked out here, once."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return _compound(space, check_bounds)
    if isinstance(space, spaces.Box):
        return _numbers(space, *_box_bounds(space, check_bounds))
    if isinstance(space, spaces.Discrete):
        return _numbers(space, space.start, space.start + (space.n - 1))
    if isinstance(space, spaces.MultiDiscrete):
        return _numbers(space, space.start, space.start + (space.nvec - 1))
    if isinstance(space, spaces.MultiBinary):
        return _numbers(space, 0, 1)

    def conform(value: Any) -> Any:
        if not space.contains(value):
            raise OutsideSpace(value, space, "it is none of that space's values")
        return value

    return conform


def _compound(space: "spaces.Dict | spaces.Tuple[Any]", check_bounds: bool) -> Conform:
    members = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    parts = {key: conformer(part, check_bounds=check_bounds) for key, part in members}

    def conform(value: Any) -> Any:
        if isinstance(space, spaces.Dict):
            if not isinstance(value, Mapping) or value.keys() != parts.keys():
                raise OutsideSpace(value, space, f"it must have exactly the keys {list(parts)}")
        elif not _has_length(value, len(parts)):
            raise OutsideSpace(value, space, f"it must have {len(parts)} parts")
        conformed = {}
        for key, part in parts.items():
            try:
                conformed[key] = part(value[key])
            except OutsideSpace as outside:
                outside.path = f"[{key!r}]{outside.path}"
                raise
        return conformed if isinstance(space, spaces.Dict) else tuple(conformed.values())

    return conform


def _has_length(value: Any, length: int) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and len(value) == length
    return isinstance(value, tuple | list) and len(value) == length


def _box_bounds(box: spaces.Box, check_bounds: bool) -> tuple[Any, Any]:
    """Unchecked, a value must still fit the dtype, or it would wrap around."""
    kind = box.low.dtype.kind
    if not check_bounds and kind in "iu":
        limits = np.iinfo(box.low.dtype.name)
        return limits.min, limits.max
    if kind != "f":
        return box.low, box.high
    if not check_bounds:
        return -np.inf, np.inf
    low, high = box.low.astype(np.float64), box.high.astype(np.float64)
    with np.errstate(over="ignore"):
        return low - ROUNDING * np.maximum(abs(low), 1), high + ROUNDING * np.maximum(abs(high), 1)


def _numbers(space: spaces.Space[Any], low: Any, high: Any) -> Conform:
    shape, dtype = space.shape or (), np.dtype(space.dtype)
    core = tuple(size for size in shape if size != 1)
    lows, highs = np.broadcast_to(low, shape), np.broadcast_to(high, shape)
    # Values within the tightest bounds need no comparison one by one, which images would pay for.
    floor, ceiling = lows.max().item(), highs.min().item()

    def conform(value: Any) -> Array:
        try:
            array = np.asarray(value)
        except (ValueError, TypeError):
            raise OutsideSpace(value, space, "it is not an array of numbers") from None
        if array.dtype.kind not in "biuf":
            raise OutsideSpace(value, space, "it is not an array of numbers")
        if array.shape != shape:
            if array.squeeze().shape != core:
                raise OutsideSpace(value, space, f"its shape is {array.shape}, not {shape}")
            array = array.reshape(shape)
        if not floor <= array.min().item() <= array.max().item() <= ceiling:
            outside = ~((array >= lows) & (array <= highs))
            if outside.any():
                raise OutsideSpace(value, space, _out_of_range(array, outside, space))
        if array.dtype.kind == "f" and dtype.kind != "f" and (array % 1).any():
            raise OutsideSpace(value, space, "it must hold whole numbers")
        return array.astype(dtype, copy=False)

    return conform


def _out_of_range(array: Array, outside: Array, space: spaces.Space[Any]) -> str:
    index = np.argwhere(outside)[0].tolist()
    number = array[tuple(index)]
    reason = f"{number}{f' at {index}' if index else ''} is out of range"
    if isinstance(space, spaces.Box) and space.low.dtype.kind == "f" and not np.isnan(number):
        return f"{reason} (arena_check_bounds=false lets it pass)"
    return reason
