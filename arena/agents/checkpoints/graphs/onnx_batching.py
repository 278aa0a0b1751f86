"""Rewrites an ONNX model with a fixed batch, or none, to take any number of rows.

Exporters bake the batch size into the declared shapes and into each Reshape. Which axis of a
Reshape is the batch cannot always be told, so these are guesses for the caller to check.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any, TypeVar

from arena.agents.checkpoints.graphs.graph import Wire
from arena.agents.checkpoints.graphs.onnx_messages import messages as onnx
from arena.games.arrays import Array

MOST_GUESSES = 14
RESHAPING_OPERATORS = ("Reshape", "Unsqueeze", "Squeeze", "Flatten", "Gather")
AXIS_OPERATORS = ("Softmax", "LogSoftmax", "ArgMax", "Concat", "Split", "LayerNormalization")

Part = TypeVar("Part")
Trace = Callable[[onnx.ModelProto], list[Array]]
"""Runs a model on one batch of the size it was saved with."""


def parts_of(message: Any, kind: type[Part]) -> Iterator[Part]:
    """Everything of a kind in a protobuf message, however deep: in subgraphs and functions too."""
    if isinstance(message, kind):
        yield message
    if isinstance(message, onnx.TensorProto):
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from parts_of(each, kind)


def batched_models(
    saved: onnx.ModelProto, wires: Sequence[Wire], outputs: list[str], trace: Trace
) -> Iterator[onnx.ModelProto]:
    """Each model is the last one changed, so it must be used before the next is taken."""
    model = onnx.ModelProto()
    model.CopyFrom(saved)
    graph = model.graph
    _prune(graph, outputs)
    observation = next(wire for wire in wires if wire.source == "observation")
    batch = None if observation.axis is None else observation.port.shape[0] or 0
    if batch == 0:
        yield model
    shapes = _shapes(model, wires, trace)
    _free_batch_axes(graph, wires)
    if batch is None:
        _shift_axes(graph)
    # First only what says it is a Reshape; then also what amounts to one.
    targets: dict[str, onnx.TensorProto] = {}
    for operators in (("Reshape",), RESHAPING_OPERATORS):
        nodes = [node for node in graph.node if _only_reshapes(node, operators, shapes)]
        if targets and len(nodes) == len(targets):
            return
        for node in nodes:
            if node.output[0] not in targets:
                target = targets[node.output[0]] = graph.initializer.add()
                target.name, node.op_type = f"{node.output[0]}/batched_shape", "Reshape"
                del node.attribute[:], node.input[1:]
                node.input.append(target.name)
        choices = [_freed(shapes[name], batch) for name in targets]
        alike = [tuple(each[end] for each in choices) for end in (0, -1)]
        guesses = dict.fromkeys([*alike, *islice(product(*choices), MOST_GUESSES)])
        for guess in islice(guesses, MOST_GUESSES):
            for target, shape in zip(targets.values(), guess, strict=True):
                target.data_type = onnx.TensorProto.INT64
                target.dims[:], target.int64_data[:] = [len(shape)], shape
            yield model


def _only_reshapes(
    node: onnx.NodeProto, operators: tuple[str, ...], shapes: dict[str, list[int]]
) -> bool:
    if node.op_type not in operators or node.output[0] not in shapes:
        return False
    before, after = shapes.get(node.input[0], []), shapes[node.output[0]]
    return node.op_type != "Gather" or before == [1, *after]


def _prune(graph: onnx.GraphProto, outputs: list[str]) -> None:
    """A critic takes as long as the actor, and nothing here uses it."""
    needed = set(outputs)
    for position in reversed(range(len(graph.output))):
        if graph.output[position].name not in needed:
            del graph.output[position]
    for position in reversed(range(len(graph.node))):
        node = graph.node[position]
        if needed.intersection(node.output):
            needed.update(name for each in parts_of(node, onnx.NodeProto) for name in each.input)
            needed.discard("")
        else:
            del graph.node[position]


def _shapes(model: onnx.ModelProto, wires: Sequence[Wire], trace: Trace) -> dict[str, list[int]]:
    """The shapes before and after each reshaping of a value that depends on an input."""
    varying = {wire.port.name for wire in wires}
    names: dict[str, None] = {}
    for node in model.graph.node:
        if node.op_type != "Shape" and varying.intersection(node.input):
            varying.update(node.output)
            if node.op_type in RESHAPING_OPERATORS and node.input[0] in varying:
                names |= dict.fromkeys([node.input[0], node.output[0]])
    if names:
        traced = onnx.ModelProto()
        traced.CopyFrom(model)
        del traced.graph.output[:]
        for name in names:
            traced.graph.output.add(name=name)
        with suppress(Exception):
            return {n: list(value.shape) for n, value in zip(names, trace(traced), strict=True)}
    return {}


def _free_batch_axes(graph: onnx.GraphProto, wires: Sequence[Wire]) -> None:
    del graph.value_info[:]
    names = {wire.port.name for wire in wires}
    for value in [*graph.output, *(each for each in graph.input if each.name in names)]:
        value.type.tensor_type.ClearField("shape")


def _shift_axes(graph: onnx.GraphProto) -> None:
    for node in graph.node:
        for attribute in node.attribute:
            shifts = node.op_type in (*AXIS_OPERATORS, "Flatten") and attribute.name == "axis"
            if shifts and attribute.i >= 0:
                attribute.i += 1


def _freed(shape: list[int], batch: int | None) -> list[tuple[int, ...]]:
    """The shapes that could take its place, with -1 for the batch."""
    places = [place for place, length in enumerate(shape[:3]) if length == (batch or 1)]
    replaced = [(*shape[:place], -1, *shape[place + 1 :]) for place in places]
    if batch is None:
        return [*replaced, (-1, *shape)]
    return replaced or [(-1, *shape), (-1, *shape[1:])]
