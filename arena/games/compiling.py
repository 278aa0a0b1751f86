"""How kernels are compiled and loaded."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@contextmanager
def loading_runtime() -> Iterator[None]:
    """Numba takes a third of a second over its first kernel, which fits into a wait as long."""
    thread = threading.Thread(target=root_key, args=[0], name="numba")
    thread.start()
    try:
        yield
    finally:
        thread.join()  # It imports, which must not race with the caller's own imports.
