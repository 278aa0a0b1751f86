"""Describes a network as layers and arrays, and checks that they form one.

`network.py` runs what is described here. Shapes leave out the batch axis, and images have their
channels first, as in torch.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from arena.agents.checkpoints.model_spec import INPUT, Layer, Operation
from arena.agents.checkpoints.options import Activation
from arena.games.arrays import Array

GATES = {"gru": 3, "lstm": 4}
STATES = {"gru": 1, "lstm": 2}
DENSE_ACTIVATIONS = ("none", "relu", "tanh")
LARGEST_DENSE = 2**20
"""In weights. torch is worth its import for more."""
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layers:
    """A finished network. Its last layer gives the policy, and then the value if it has one."""

    layers: list[Layer]
    arrays: dict[str, Array]
    has_value: bool


class Builder:
    """Each method takes the name of an earlier layer, or `INPUT`, and returns the new layer's.

    Weights are as torch keeps them, outputs first.
    """

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._layers: list[Layer] = []
        self._arrays: dict[str, Array] = {}

    def linear(
        self, source: str, weight: Array, bias: Array | None = None, activation: Activation = "none"
    ) -> str:
        """Flattens what it is given."""
        return self._add("linear", [source], _affine(weight, bias), activation=activation)

    def convolution(
        self,
        source: str,
        weight: Array,
        bias: Array | None = None,
        activation: Activation = "none",
        *,
        stride: int = 1,
        padding: Sequence[int] = (),
    ) -> str:
        """`padding` is the zeros to the left, right, top and bottom."""
        settings = {"activation": activation, "stride": stride, "padding": list(padding)}
        return self._add("linear", [source], _affine(weight, bias), **settings)

    def scale(self, source: str, weight: Array, bias: Array) -> str:
        """A factor and an offset for each place on the first axis: a folded batch norm, say."""
        return self._add("scale", [source], _affine(weight, bias))

    def layer_norm(self, source: str, weight: Array, bias: Array, epsilon: float = 1e-5) -> str:
        """Over as many last axes as the weight has."""
        return self._add("layer_norm", [source], {"weight": weight, "bias": bias}, epsilon=epsilon)

    def recurrent(
        self,
        source: str,
        operation: Operation,
        input_weight: Array,
        input_bias: Array | None,
        state_weight: Array,
        state_bias: Array | None,
    ) -> str:
        """One step of a `gru` or an `lstm`, with the gates in torch's order."""
        state = {f"state.{part}": each for part, each in _affine(state_weight, state_bias).items()}
        return self._add(operation, [source], _affine(input_weight, input_bias) | state)

    def activate(
        self, source: str, activation: Activation, slope: float = 0.01, *, fuse: bool = False
    ) -> str:
        """`slope` is that of a leaky ReLU. With `fuse`, the source itself gets the activation."""
        if fuse:
            layer = self._layers[int(source.removeprefix(self._prefix))]
            layer.activation, layer.slope = activation, slope
            return source
        return self._add("identity", [source], {}, activation=activation, slope=slope)

    def apply(
        self, operation: Operation, *sources: str, sizes: Sequence[int] = (), stride: int = 1
    ) -> str:
        """An operation without weights; `Layer` says what `sizes` means for each."""
        return self._add(operation, list(sources), {}, sizes=list(sizes), stride=stride)

    def expectation(self, source: str, actions: int, support: Array) -> str:
        """Each action's mean over a distribution's atoms, from logits that are actions by atoms."""
        logits = self.apply("reshape", source, sizes=[actions, support.size])
        return self.linear(self.apply("softmax", logits), np.kron(np.eye(actions), support.ravel()))

    def finish(self, policy: str, value: str | None = None) -> Layers:
        """Layers that lead to neither are left out."""
        needed = {self.apply("concatenate", policy, value) if value else policy}
        layers: list[Layer] = []
        for layer in reversed(self._layers):
            if layer.name in needed:
                needed.update(layer.inputs)
                layers.insert(0, layer)
        prefixes = tuple(f"{layer.name}." for layer in layers)
        arrays = {name: array for name, array in self._arrays.items() if name.startswith(prefixes)}
        return Layers(layers, arrays, has_value=value is not None)

    def _add(
        self, operation: Operation, sources: list[str], arrays: Mapping[str, Array], **settings: Any
    ) -> str:
        name = f"{self._prefix}{len(self._layers)}"
        self._layers.append(Layer(name=name, operation=operation, inputs=sources, **settings))
        for part, array in arrays.items():
            self._arrays[f"{name}.{part}"] = np.ascontiguousarray(array, np.float32)
        return name


def _affine(weight: Array, bias: Array | None) -> dict[str, Array]:
    return {"weight": weight, "bias": np.zeros(len(weight)) if bias is None else bias.ravel()}


def layer_arrays(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A checkpoint's weights and biases, without its normalisation statistics."""
    return {name: array for name, array in arrays.items() if name.endswith((".weight", ".bias"))}


def sources_of(layers: Sequence[Layer]) -> list[list[str]]:
    """A layer that names no inputs takes the one before it."""
    before = [INPUT, *(layer.name for layer in layers)]
    return [layer.inputs or [previous] for layer, previous in zip(layers, before, strict=False)]


class Dense(NamedTuple):
    weight: Array
    bias: Array
    activation: Activation


def dense_layers(layers: Sequence[Layer], arrays: Mapping[str, Array]) -> list[Dense] | None:
    """For a small, plain MLP; None for any other network."""
    found: list[Dense] = []
    before = [INPUT, *(layer.name for layer in layers)]
    for layer, sources, last in zip(layers, sources_of(layers), before, strict=False):
        weight, activation = arrays.get(f"{layer.name}.weight"), layer.activation
        if sources != [last] or activation not in DENSE_ACTIVATIONS:
            return None
        if layer.operation == "linear" and weight is not None and weight.ndim == 2:
            found.append(Dense(weight, arrays[f"{layer.name}.bias"], activation))
        elif layer.operation not in ("identity", "flatten", "reshape"):
            return None
        elif activation != "none":
            if not found or found[-1].activation != "none":
                return None
            found[-1] = found[-1]._replace(activation=activation)
    return found if 0 < sum(each.weight.size for each in found) <= LARGEST_DENSE else None


@dataclass(frozen=True)
class Measure:
    widths: list[int]
    """Of the input and of each layer's output."""
    multiply_adds: int
    state_size: int


def measure(layers: Sequence[Layer], arrays: Mapping[str, Array], shape: Sequence[int]) -> Measure:
    """Follows one row through the layers. Raises ValueError where they do not join up."""
    shapes: dict[str, Shape] = {INPUT: tuple(shape)}
    work = state_size = 0
    for layer, sources in zip(layers, sources_of(layers), strict=True):
        if layer.name in shapes or not shapes.keys() >= set(sources):
            raise ValueError(f"layer {layer.name} is repeated, or takes one that comes after it")
        given = [shapes[source] for source in sources]
        found = _output_shape(layer, arrays, given)
        if found is None or not all(size > 0 for size in found):
            taken = " and ".join(map(str, given))
            raise ValueError(f"layer {layer.name} ({layer.operation}) cannot take {taken}")
        shapes[layer.name], size = found, math.prod(found)
        if layer.operation == "linear":
            work += size * arrays[f"{layer.name}.weight"][0].size
        elif layer.operation in GATES:
            work += GATES[layer.operation] * size * (size + math.prod(given[0]))
            state_size += STATES[layer.operation] * size
        else:
            pooled = math.prod(layer.sizes) if layer.operation.endswith("pool") else 1
            work += size * pooled * len(given)
    return Measure([math.prod(each) for each in shapes.values()], work, state_size)


def _output_shape(layer: Layer, arrays: Mapping[str, Array], given: list[Shape]) -> Shape | None:
    shape, sizes, size = given[0], layer.sizes, math.prod(given[0])
    if len(given) > 1 and layer.operation not in ("add", "multiply", "concatenate"):
        return None
    match layer.operation:
        case "identity" | "softmax":
            return shape
        case "add" | "multiply":
            return shape if len(set(given)) == 1 else None
        case "concatenate":
            alike = len({each[1:] for each in given}) == 1
            return (sum(each[0] for each in given), *shape[1:]) if alike else None
        case "slice":
            return (sizes[1] - sizes[0],) if len(sizes) == 2 and sizes[1] <= size else None
        case "flatten":
            return (size,)
        case "reshape":
            return tuple(sizes) if sizes and math.prod(sizes) == size else None
        case "permute":
            whole = sorted(sizes) == list(range(len(shape)))
            return tuple(shape[axis] for axis in sizes) if whole else None
        case "pad":
            sound = len(shape) == 3 and len(sizes) == 4
            padded = (shape[-2] + sum(sizes[2:]), shape[-1] + sum(sizes[:2])) if sound else ()
            return (shape[0], *padded) if sound else None
        case "max_pool" | "mean_pool":
            sound = len(shape) == 3 and len(sizes) == 2 and all(sizes)
            return (shape[0], *_slid(shape[1:], sizes, layer.stride)) if sound else None
        case _:
            return _weighted_shape(layer, arrays, shape)


def _weighted_shape(layer: Layer, arrays: Mapping[str, Array], shape: Shape) -> Shape | None:
    weight, size = _weight(layer.name, arrays, layer.operation), math.prod(shape)
    if layer.operation == "scale":
        return shape if weight.shape == shape[:1] else None
    if layer.operation == "layer_norm":
        return shape if weight.shape == shape[-weight.ndim :] else None
    if layer.operation in GATES:
        state = _weight(f"{layer.name}.state", arrays, layer.operation)
        gates, hidden = GATES[layer.operation] * state.shape[-1], state.shape[-1]
        return (
            (hidden,) if (weight.shape, state.shape) == ((gates, size), (gates, hidden)) else None
        )
    if weight.ndim == 4 and len(shape) == 3 and shape[0] == weight.shape[1]:
        left, right, top, bottom = layer.padding or (0, 0, 0, 0)
        padded = (shape[1] + top + bottom, shape[2] + left + right)
        return (len(weight), *_slid(padded, weight.shape[2:], layer.stride))
    return (len(weight),) if weight.shape[1:] == (size,) else None


def _weight(name: str, arrays: Mapping[str, Array], operation: Operation) -> Array:
    weight, bias = arrays.get(f"{name}.weight"), arrays.get(f"{name}.bias")
    if weight is not None and bias is not None and weight.ndim and weight.size:
        expected = weight.shape if operation == "layer_norm" else weight.shape[:1]
        if bias.shape == expected:
            return weight
    raise ValueError(f"layer {name} lacks a weight or a bias to match it")


def _slid(sides: Sequence[int], window: Sequence[int], stride: int) -> Shape:
    return tuple((side - k) // stride + 1 for side, k in zip(sides, window, strict=True))
