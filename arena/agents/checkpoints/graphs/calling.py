"""Calls a model whose inputs are wired: as it was saved, or in batches where that agrees."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from arena.agents.checkpoints.graphs.graph import Call, Graph, Wire
from arena.agents.checkpoints.model_spec import Run
from arena.agents.checkpoints.request import Fit, Request, action_size
from arena.games.arrays import Array

TRIAL_ROWS = 13
"""A prime, so that it is unlikely to be the length of another axis."""
MOST_GUESSES = 32


def state_size(wires: Sequence[Wire]) -> int:
    return sum(math.prod(wire.shape) for wire in wires if wire.source == "state")


def trial_inputs(fit: Fit, wires: Sequence[Wire], *, all_legal: bool) -> list[Array]:
    return _supply(wires, *trial_rows(fit, wires, all_legal=all_legal))


def trial_rows(fit: Fit, wires: Sequence[Wire], *, all_legal: bool) -> tuple[Array, Array, Array]:
    """Random observations, masks and states. Binary observations are as sparse as boards."""
    random, view = np.random.default_rng(0), fit.view
    shape = (TRIAL_ROWS, *fit.feed.shape)
    observations: Array
    if view.binary:
        observations = random.random(shape) < 0.25
    elif view.high == 255 or view.planes:
        observations = random.integers(
            int(view.low) if view.planes else 0, int(view.high) + 1, shape
        )
    else:
        observations = random.uniform(-1, 1, shape).clip(view.low, view.high)
    legal = random.random((TRIAL_ROWS, action_size(fit.role))) < (1 if all_legal else 0.7)
    rows, columns = np.arange(TRIAL_ROWS), random.integers(legal.shape[1], size=TRIAL_ROWS)
    legal[rows, columns - 1] = all_legal
    legal[rows, columns] = True
    states = random.uniform(-0.5, 0.5, (TRIAL_ROWS, state_size(wires)))
    return observations, legal, states


def _supply(wires: Sequence[Wire], observations: Array, legal: Array, states: Array) -> list[Array]:
    """Each input, with its rows first."""
    inputs, used = [], 0
    for wire in wires:
        match wire.source:
            case "observation":
                values = observations
            case "legal" | "illegal":
                values = legal if wire.source == "legal" else ~legal
            case "state":
                values = states[:, used : (used := used + math.prod(wire.shape))]
            case _:
                values = np.full(len(observations), wire.source == "ones")
        # An observation comes in the shape of its reading, which may be another than the wire's.
        shape = values.shape[1:] if wire.source == "observation" else wire.shape
        inputs.append(values.reshape(len(values), *shape).astype(wire.port.dtype, copy=False))
    return inputs


def _rows_first(output: Array, rows: int, axis: int | None = None) -> Array:
    if rows > 1 and output.ndim and (axis is None or output.shape[axis : axis + 1] != (rows,)):
        axis = output.shape.index(rows) if rows in output.shape else None
    if rows > 1 and axis is None:
        # The same for every row, as a Gaussian's deviation may be.
        return np.broadcast_to(output.reshape(1, -1), (rows, output.size))
    return (np.moveaxis(output, axis, 0) if rows > 1 and axis else output).reshape(rows, -1)


def call_as_saved(graph: Graph, wires: Sequence[Wire], batch: int | None) -> Call:
    """One row a call, repeated to fill a fixed batch: slow, but surely what the author meant."""
    copies = batch or 1

    def call(inputs: Sequence[Array]) -> list[Array]:
        results = []
        for row in zip(*inputs, strict=True):
            given = [
                np.array(values) if wire.axis is None else np.stack([values] * copies, wire.axis)
                for wire, values in zip(wires, row, strict=True)
            ]
            results.append([_one_of(output, copies) for output in graph.call(given)])
        return [np.stack(column) for column in zip(*results, strict=True)]

    return call


def _one_of(output: Array, copies: int) -> Array:
    layered = output.ndim == 3 and output.shape[1] == copies
    return np.asarray(_rows_first(output, copies, 1 if layered else 0)[0])


def in_batches(call: Call, wires: Sequence[Wire]) -> Call:
    state_axes = [wire.axis for wire in wires if wire.source == "state"]

    def batched(inputs: Sequence[Array]) -> list[Array]:
        given = [
            np.ascontiguousarray(np.moveaxis(values, 0, wire.axis) if wire.axis else values)
            for wire, values in zip(wires, inputs, strict=True)
        ]
        outputs = call(given)
        axes = [*[None] * (len(outputs) - len(state_axes)), *state_axes]
        pairs = zip(outputs, axes, strict=True)
        return [_rows_first(output, len(inputs[0]), axis) for output, axis in pairs]

    return batched


def fastest_call(
    request: Request, graph: Graph, fit: Fit, wires: list[Wire], as_saved: Call, outputs: list[int]
) -> tuple[Call, str]:
    """A batched form is used only if it agrees with the model as it was saved."""

    def only_outputs(call: Call, inputs: Sequence[Array]) -> list[Array]:
        results = call(inputs)
        return [results[n] for n in outputs]

    row_by_row, unchanged = partial(only_outputs, as_saved), partial(only_outputs, graph.call)
    inputs = trial_inputs(fit, wires, all_legal=False)
    expected = row_by_row(inputs)
    random = not all(agree(expected, row_by_row(inputs), 0) for _ in range(2))
    if random:
        graph.repeatable = False
        request.assume(
            "It draws random numbers of its own, so a seed does not repeat its matches and mode= "
            "cannot make it greedy. Export it in eval mode, with logits as its output."
        )
    half_precision = any(each.dtype == np.float16 for each in expected)
    tolerance = np.inf if random else 1e-2 if half_precision else 1e-4
    dynamic = all(wire.axis is not None and wire.port.shape[wire.axis] is None for wire in wires)
    # Of a random model only the shapes can be checked, which is too little to trust a rewrite.
    guesses = islice(graph.batched(wires, outputs), MOST_GUESSES if dynamic or not random else 0)
    for guess in guesses:
        if reproduces(call := in_batches(guess, wires), inputs, expected, tolerance):
            return call, "batched" if dynamic else "batched, checked against the saved form"
    if not random and reproduces(in_batches(unchanged, wires), inputs, expected, np.inf):
        request.assume(
            "Its output for one row depends on the other rows, so it is given one at a time. If it "
            "has BatchNorm, it was saved in training mode and plays differently: save it again "
            "after model.eval()."
        )
    return row_by_row, "one move a call, which is slow: export it with a dynamic batch axis"


def reproduces(
    call: Call, inputs: Sequence[Array], expected: Sequence[Array], tolerance: float
) -> bool:
    """At several batch sizes, of which a wrong guess may take some and fail on others."""
    for rows in (TRIAL_ROWS, 2, 1):
        try:
            found = call([each[:rows] for each in inputs])
        except Exception:
            return False
        if not agree([each[:rows] for each in expected], found, tolerance):
            return False
    return True


def agree(expected: Sequence[Array], found: Sequence[Array], tolerance: float) -> bool:
    """An infinite tolerance compares only the shapes."""
    return all(
        one.shape == other.shape
        and (
            tolerance == np.inf
            or np.allclose(one, other, rtol=tolerance, atol=tolerance, equal_nan=True)
        )
        for one, other in zip(expected, found, strict=True)
    )


def runner(call: Call, wires: Sequence[Wire], *, has_value: bool) -> Run:
    def run(observations: Array, legal: Array, states: Array) -> tuple[Array, Array]:
        policy, *carried = call(_supply(wires, observations, legal, states))
        policy = np.concatenate([policy, carried.pop(0)], axis=1) if has_value else policy
        states = np.concatenate(carried, axis=1) if carried else states
        return policy.astype(np.float32, copy=False), states.astype(np.float32, copy=False)

    return run


def last_line(error: Exception) -> str:
    """Where torch and ONNX Runtime put the cause."""
    return str(error).strip().rpartition("\n")[2][:300]
