"""How kernels are compiled and loaded."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit

from arena.games.keys import root_key

Function = TypeVar("Function", bound=Callable[..., Any])


def without_allocation(function: Function) -> Function:
    """Compile a function that makes no new array.

    Numba otherwise counts the references to every row that it takes of an array, which can cost
    more than the function's own work.
    """
    no_runtime: dict[str, Any] = {"_nrt": False}
    return cast(Function, njit(cache=True, nogil=True, forceinline=True, **no_runtime)(function))


@cache
def start_runtime() -> None:
    """Numba takes a third of a second over its first kernel. Call this before a wait as long."""
    threading.Thread(target=root_key, args=[0], name="numba").start()
