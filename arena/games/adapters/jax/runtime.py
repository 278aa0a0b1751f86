"""Starts JAX as a modest guest, and compiles a function of one episode for many."""

import io
import os
import platform
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from arena.extras import import_extra
from arena.games.arrays import Array, Ints

CACHE_BYTES = 2**30

_starting = threading.Lock()


def import_library(library: str, subject: str) -> Any:
    """`jaxmarl` or `pgx`. Both make arrays as they are imported, so JAX is set up first."""
    with _starting:
        alone = not sys.modules.get("jax")
        jax = import_extra("jax", extra=library, subject=subject)
        if library not in sys.modules:
            _keep_compilations(jax)
            _start(jax, alone=alone)
        with nullcontext() if library in sys.modules else _silenced():
            return import_extra(library, extra=library, subject=subject)


@contextmanager
def _silenced() -> Iterator[None]:
    """Importing JaxMARL sets both streams to the process's first ones, which would cut a notebook
    off from its output. Then it prints, which would spoil `--json`."""
    with (
        redirect_stdout(io.StringIO()) as sink,
        redirect_stderr(sys.stderr),
        patch.object(sys, "__stdout__", sink),
    ):
        yield


def _keep_compilations(jax: Any) -> None:
    if jax.config.jax_compilation_cache_dir:
        return
    # A machine with no folder to write to compiles in every process.
    with suppress(OSError, RuntimeError):
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        (folder := home / "arena" / "jax").mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
            # With a limit, JAX also locks the folder, which workers share.
            jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)


def _start(jax: Any, *, alone: bool) -> None:
    """Left to itself, XLA takes most of a GPU's memory and a thread for each core.

    A program that has imported JAX too may mean to train with it, so it keeps devices and threads.
    """
    wanted = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if alone:
        wanted["PJRT_NPROC"] = "1"
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    unset = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        jax.devices()  # The variables are read now, and child processes should not inherit them.
    finally:
        for name in unset:
            del os.environ[name]


@contextmanager
def fixed_settings() -> Iterator[None]:
    """Those that would change an episode, whatever the program or its environment has chosen."""
    import jax

    with (
        jax.default_device(jax.devices("cpu")[0]),
        jax.enable_x64(False),
        jax.default_prng_impl("threefry2x32"),
        jax.threefry_partitionable(True),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


class Vectorised:
    """A function from arrays to a list of arrays, for any number of episodes.

    It is compiled for one `width` only, and takes the episodes that many at a time. So a batch
    that shrinks compiles nothing. And as XLA's rounding depends on the shapes, no other way would
    give an episode the same numbers alone, in a replay, as in its match.
    """

    def __init__(self, function: Callable[..., list[Any]], inputs: list[Any], width: int) -> None:
        """Each of the `inputs` has one episode's `shape` and `dtype`."""
        import jax

        self.width = width
        wide = [jax.ShapeDtypeStruct((width, *each.shape), each.dtype) for each in inputs]
        with fixed_settings():
            self._traced = jax.jit(jax.vmap(function)).trace(*wide)

    def empty(self, episodes: int) -> list[Array]:
        """Room for the outputs."""
        return [np.empty((episodes, *out.shape[1:]), out.dtype) for out in self._traced.out_info]

    def run(self, inputs: list[Array], episodes: Ints, outputs: list[Array]) -> None:
        """Reads and writes the rows of these `episodes`. An array may be in both lists."""
        for start in range(0, len(episodes), self.width):
            rows = episodes[start : start + self.width]
            padded = np.resize(rows, self.width)
            results = self._compiled(*[each.take(padded, axis=0) for each in inputs])
            for output, result in zip(outputs, results, strict=True):
                output[rows] = np.asarray(result)[: len(rows)]

    @cached_property
    def _compiled(self) -> Any:
        options: dict[str, Any] = {"xla_cpu_multi_thread_eigen": False}
        if platform.machine().lower() in ("x86_64", "amd64"):
            # Wider instructions add in another order, and a replay may be made on another machine.
            options["xla_cpu_max_isa"] = "AVX2"
        with fixed_settings():
            return self._traced.lower().compile(options)
