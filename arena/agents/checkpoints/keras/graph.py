"""Follows a tensor through a Sequential or Functional model, and the models inside it."""

from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from typing import Any

from arena.agents.checkpoints.keras import Unsupported
from arena.agents.checkpoints.keras.model import MODELS, Layer
from arena.agents.checkpoints.keras.operations import apply_layer, check_known
from arena.agents.checkpoints.keras.tensors import Tensor, Tensors

MOST_CALLS = 1024
"""Nested models that call each other twice would otherwise grow without a bound."""

Reference = tuple[str, int, int]
"""A layer's name, which call of it, and which output of that call."""


def check_layers(model: Layer) -> None:
    if model.kind not in MODELS:
        check_known(model)
    for layer in model.layers:
        check_layers(layer)


def input_shape(model: Layer) -> list[int | None]:
    config, first = model.config, model.layers[:1]
    if "input_layers" in config:
        names = [name for _, (name, _, _) in _ends(config["input_layers"])]
        if len(names) > 1:
            raise Unsupported(f"several inputs ({', '.join(names[:8])})")
        first = [layer for layer in model.layers if layer.name in names]
    for key in ("batch_shape", "batch_input_shape", "build_input_shape"):
        if shape := config.get(key):
            return [None if size is None else int(size) for size in shape[1:]]
    if not first:
        raise Unsupported("no recorded input shape")
    return input_shape(first[0])


class Graph:
    def __init__(self, tensors: Tensors) -> None:
        self._tensors, self._calls = tensors, 0

    def outputs(self, model: Layer, x: Tensor) -> dict[str, Tensor]:
        """By name. Outputs of one layer are numbered."""
        found = self._call(model, [x])
        if model.kind == "Sequential":
            names = [model.layers[-1].name] * len(found)
        else:
            names = [key or name for key, (name, _, _) in _ends(model.config["output_layers"])]
        return {
            f"{name}_{n}" if names.count(name) > 1 else name: tensor
            for n, (name, tensor) in enumerate(zip(names, found, strict=True))
        }

    def _call(self, layer: Layer, xs: list[Tensor]) -> list[Tensor]:
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise Unsupported(f"more than {MOST_CALLS:,} layers")
        if layer.kind == "Sequential":
            for inner in layer.layers:
                xs = self._call(inner, xs)
            return xs
        if layer.kind in MODELS:
            return self._functional(layer, xs)
        return xs if layer.kind == "InputLayer" else [apply_layer(self._tensors, layer, xs)]

    def _functional(self, model: Layer, xs: Sequence[Tensor]) -> list[Tensor]:
        layers = {layer.name: layer for layer in model.layers}
        calls = {
            (layer.name, n): _arguments(layer, call)
            for layer in model.layers
            for n, call in enumerate(layer.calls)
        }
        ends = [reference for _, reference in _ends(model.config["output_layers"])]
        # In some versions a nested model counts its own construction as its first call.
        if any(isinstance(call, dict) for layer in model.layers for call in layer.calls):
            ends = [(name, n - (layers[name].kind == "Functional"), k) for name, n, k in ends]
        else:
            used = [*ends, *(each for references in calls.values() for each in references)]
            first = {name: n for name, n, _ in sorted(used, reverse=True)}
            ends = [(name, n - first[name], k) for name, n, k in ends]
            calls = {c: [(name, n - first[name], k) for name, n, k in calls[c]] for c in calls}
        inputs = _ends(model.config["input_layers"])
        results = {(name, 0): [x] for (_, (name, _, _)), x in zip(inputs, xs, strict=True)}
        needs = {call: [each[:2] for each in references] for call, references in calls.items()}
        for call in TopologicalSorter(needs).static_order():
            if call not in results:
                given = [results[name, n][k] for name, n, k in calls[call]]
                results[call] = self._call(layers[call[0]], given)
        return [results[name, n][k] for name, n, k in ends]


def _is_reference(value: Any) -> bool:
    return isinstance(value, list) and [type(each) for each in value[:3]] == [str, int, int]


def _ends(value: Any, key: str = "") -> Iterator[tuple[str, Reference]]:
    """A model's inputs or outputs in Keras's order, each with its key if they are a dict."""
    if _is_reference(value):
        yield key, (value[0], value[1], value[2])
    elif isinstance(value, dict):
        for name in sorted(value):
            yield from _ends(value[name], name)
    elif isinstance(value, list):
        for each in value:
            yield from _ends(each, key)


def _arguments(layer: Layer, value: Any, key: str = "") -> list[Reference]:
    """The tensors of one call. Any other argument that is set would change what it does."""
    if _is_reference(value):
        return [(value[0], value[1], value[2]), *_arguments(layer, value[3:])]
    if isinstance(value, list):
        return [found for each in value for found in _arguments(layer, each, key)]
    if isinstance(value, dict):
        if value.get("class_name") == "__keras_tensor__":
            return _arguments(layer, value["config"]["keras_history"])
        if value.get("class_name") == "__tuple__":
            return _arguments(layer, value["config"]["value"])
        return [found for name in sorted(value) for found in _arguments(layer, value[name], name)]
    if value is None or value is False or key == "name":
        return []
    raise layer.refusal(f"the argument {'' if key in ('', 'args') else f'{key}='}{value!s:.40}")
