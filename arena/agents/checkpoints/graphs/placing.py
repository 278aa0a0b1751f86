"""A model is always read on the CPU. This finds a quicker way to run it, that gives the same."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from arena.agents.checkpoints.graphs.calling import (
    MOST_GUESSES,
    agree,
    call_as_saved,
    in_batches,
    last_line,
    reproduces,
    runner,
    trial_inputs,
    trial_rows,
)
from arena.agents.checkpoints.graphs.graph import Graph, Wire
from arena.agents.checkpoints.layers import Layers, Measure, dense_layers, measure
from arena.agents.checkpoints.model_spec import Checkpoint, Run
from arena.agents.checkpoints.request import Fit
from arena.agents.checkpoints.validation import check_networks
from arena.agents.gpus import may_have_gpu, wants_gpu
from arena.games.arrays import Array

REBUILT_TOLERANCE = 1e-4
TOLERANCES = {"single": 1e-3, "half": 0.25}
"""They are there to catch a wrong result, not rounding."""


@dataclass(frozen=True)
class Wired:
    graph: Graph
    fit: Fit
    wires: Sequence[Wire]
    batch: int | None
    outputs: Sequence[int]
    """The policy's, the value's if it is wanted, and those of the states."""

    @cached_property
    def as_layers(self) -> tuple[Layers, Measure] | None:
        if len(self.wires) == 1 and self.batch in (0, 1):
            with suppress(Exception):
                if found := self.graph.as_layers(self.wires[0], self.outputs):
                    return found, measure(found.layers, found.arrays, self.fit.feed.shape)
        return None


def place(checkpoint: Checkpoint, wired: Wired) -> None:
    """A plain MLP becomes layers, which need no child. A large model gets a copy on the GPU."""
    spec = checkpoint.spec
    if not wired.graph.kernel_parameters and _rebuild(checkpoint, wired):
        return
    if not wants_gpu(spec.device, spec.multiply_adds):
        return
    try:
        passes = _trial(checkpoint, wired, TOLERANCES[spec.precision])
        for run in _runs_on_gpu(checkpoint, wired):
            spec.details["gpu_failure"] = "its outputs there differ from those on the CPU"
            if passes(run):
                checkpoint.run_on_gpu, spec.details["device"] = run, "cuda"
                del spec.details["gpu_failure"]
                return
    except Exception as error:
        spec.details["gpu_failure"] = last_line(error).rstrip(".") or type(error).__name__


def _rebuild(checkpoint: Checkpoint, wired: Wired) -> bool:
    found, spec = wired.as_layers, checkpoint.spec
    if not found or not (dense := dense_layers((layers := found[0]).layers, layers.arrays)):
        return False

    def run(seen: Array, legal: Array, states: Array) -> tuple[Array, Array]:
        values = seen.reshape(len(seen), -1)
        for weight, bias, activation in dense:
            values = values @ weight.T + bias
            values = np.tanh(values) if activation == "tanh" else values
            values = values.clip(min=0) if activation == "relu" else values
        return values, states

    if not _trial(checkpoint, wired, REBUILT_TOLERANCE)(run):
        return False
    rebuilt = spec.model_copy(update={"networks": [layers.layers], "details": {}})
    with suppress(Exception):
        check_networks(rebuilt, wired.fit.feed, layers.arrays)
        checkpoint.spec, checkpoint.run = rebuilt, None
        checkpoint.arrays = {**checkpoint.arrays, **layers.arrays}
    return checkpoint.run is None


def _runs_on_gpu(checkpoint: Checkpoint, wired: Wired) -> Iterator[Run]:
    half, has_value = checkpoint.spec.precision == "half", checkpoint.spec.has_value
    if may_have_gpu() and (found := wired.as_layers):
        from arena.agents.checkpoints.devices import find_gpu
        from arena.agents.checkpoints.network import Network, layer_tensors

        if gpu := find_gpu():
            layers, size = found
            network = Network(layers.layers, layer_tensors(layers.arrays), size, gpu, half=half)
            yield lambda seen, _, states: (network(seen), states)
    if twin := wired.graph.on_gpu(half=half):
        wires = wired.wires
        # This raises the cause, if it cannot run there at all.
        call_as_saved(twin, wires, wired.batch)(trial_inputs(wired.fit, wires, all_legal=True))
        for guess in islice(twin.batched(wires, wired.outputs), MOST_GUESSES):
            yield runner(in_batches(guess, wires), wires, has_value=has_value)


def _trial(checkpoint: Checkpoint, wired: Wired, tolerance: float) -> Callable[[Run], bool]:
    """Whether a run gives the CPU's outputs. Of a random model, only the shapes can be checked."""
    assert checkpoint.run is not None
    given = trial_rows(wired.fit, wired.wires, all_legal=False)
    expected = checkpoint.run(*given)
    tolerance = tolerance if agree(expected, checkpoint.run(*given), 0) else np.inf
    return lambda run: reproduces(lambda rows: list(run(*rows)), given, expected, tolerance)
