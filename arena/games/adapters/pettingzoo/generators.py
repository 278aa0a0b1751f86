"""Keeps `random` and `np.random` apart for each episode, which would otherwise share them."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

import numpy as np

State = tuple[Any, Any]

_lock = threading.RLock()


class Globals(Enum):
    """How an environment uses the global generators."""

    UNUSED = auto()
    CARRIED = auto()
    """It seeds them itself, so each episode keeps their state from call to call."""
    RESEEDED = auto()
    """It only draws from them, so they are seeded for each turn."""


def current_state() -> State:
    return random.getstate(), np.random.get_state()  # noqa: NPY002


def restore(state: State) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])  # noqa: NPY002


def seed_turn(seed: int, turn: int) -> None:
    random.seed(turn * 2**32 + seed)
    np.random.seed([seed, turn])  # noqa: NPY002


@contextmanager
def borrowed() -> Iterator[None]:
    """For one thread at a time. They are left as they were found."""
    with _lock:
        found = current_state()
        try:
            yield
        finally:
            restore(found)


def call_apart(function: Callable[..., Any], /, **arguments: Any) -> Any:
    with borrowed():
        return function(**arguments)


def uses_globals(function: Callable[[], object]) -> bool:
    with borrowed():
        seed_turn(0, 1)  # An earlier call may have left the very state that this one will.
        found = current_state()
        function()
        python, numpy = current_state()
    return python != found[0] or not all(map(np.array_equal, numpy, found[1]))
