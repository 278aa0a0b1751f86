"""Turns a plain ONNX network into Arena's layers. The caller checks the result against the file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from arena.agents.checkpoints.graphs.onnx_messages import messages as onnx
from arena.agents.checkpoints.layers import Builder, Layers
from arena.agents.checkpoints.model_spec import INPUT
from arena.agents.checkpoints.options import Activation
from arena.games.arrays import Array

ACTIVATIONS: dict[str, Activation] = {
    "Relu": "relu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "LeakyRelu": "leaky_relu",
    "Elu": "elu",
    "Selu": "selu",
    "Softplus": "softplus",
}
RESHAPING = ("Identity", "Cast", "Flatten", "Reshape", "Squeeze", "Unsqueeze")
ARITHMETIC = ("Add", "Sub", "Mul", "Div")
WEIGHTED = ("Gemm", "MatMul", "Conv", "BatchNormalization", "LayerNormalization")
OPERATORS = {*ACTIVATIONS, *RESHAPING, *ARITHMETIC, *WEIGHTED, "Transpose", "Softmax", "Concat"}


class NotPlain(Exception):
    """It has something that Arena's layers lack."""


def varying_nodes(graph: onnx.GraphProto, source: str, outputs: Sequence[str]) -> list[Any]:
    """Those between the input's numbers and these outputs. The others give constants."""
    varying, nodes = {source}, []
    for node in graph.node:
        if any(each.HasField("g") or each.graphs for each in node.attribute):
            raise NotPlain
        if node.op_type != "Shape" and varying.intersection(node.input):
            varying.update(node.output)
            nodes.append(node)
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    _require(varying >= set(outputs) and all(node.op_type in OPERATORS for node in kept))
    return kept[::-1]


def as_layers(
    nodes: Sequence[Any], source: str, outputs: Sequence[str], values: Mapping[str, Array]
) -> Layers:
    """`values` are all that these nodes took and gave for a batch of one."""
    translation = _Translation(values, source)
    uses = Counter([*outputs, *(name for node in nodes for name in node.input)])
    for node in nodes:
        result = values[node.output[0]]
        _require(result.dtype == np.float32 and result.ndim > 1 and len(result) == 1)
        only_use = uses[node.input[0]] == 1 and node.input[0] in translation.products
        translation.layers[node.output[0]] = translation.layer(node, fuse=only_use)
    policy, *value = (translation.shaped(name, (values[name].size,)) for name in outputs)
    return translation.builder.finish(policy, *value)


class _Translation:
    def __init__(self, values: Mapping[str, Array], source: str) -> None:
        self.values, self.builder = values, Builder()
        first = self.builder.apply("reshape", INPUT, sizes=values[source].shape[1:])
        self.layers = {source: first}
        """By the name of each value."""
        self.products: set[str] = set()
        """The values that come straight from weights, so that an activation can join them."""

    def shaped(self, name: str, shape: Sequence[int]) -> str:
        if self.values[name].shape[1:] == tuple(shape):
            return self.layers[name]
        return self.builder.apply("reshape", self.layers[name], sizes=shape)

    def layer(self, node: Any, *, fuse: bool) -> str:
        kind, builder, names = node.op_type, self.builder, [each for each in node.input if each]
        shape, given = self.values[node.output[0]].shape[1:], [self.values[n] for n in names]
        settings: dict[str, Any] = {
            each.name: list(each.ints) or each.f or each.i for each in node.attribute
        }
        varying = [name for name in names if name in self.layers]
        if kind == "Concat" or (kind in ("Add", "Mul") and len(varying) == 2):
            _require(varying == names and settings.get("axis", 1) in (1, -len(shape)))
            sources = [self.layers[name] for name in names]
            if kind == "Concat":
                return builder.apply("concatenate", *sources)
            return builder.apply("add" if kind == "Add" else "multiply", *sources)
        if kind in ("Add", "Mul") and varying == names[1:]:
            names, given = names[::-1], given[::-1]
        _require(varying == names[:1])
        source, constants = self.layers[names[0]], given[1:]
        if kind in RESHAPING:
            return self.shaped(names[0], shape)
        if kind in ACTIVATIONS:
            slope = settings.get("alpha", 0.01)
            return builder.activate(source, ACTIVATIONS[kind], slope, fuse=fuse)
        if kind in ARITHMETIC:
            constant = np.broadcast_to(constants[0], given[0].shape).ravel()
            factor = constant if kind == "Mul" else 1 / constant if kind == "Div" else 1
            offset = constant * {"Add": 1, "Sub": -1}.get(kind, 0)
            flat = self.shaped(names[0], [constant.size])
            scaled = builder.scale(flat, factor * np.ones(constant.size), offset)
            return builder.apply("reshape", scaled, sizes=shape)
        if kind == "Transpose":
            first, *others = settings.get("perm", [-1])
            _require(first == 0)
            return builder.apply("permute", source, sizes=[axis - 1 for axis in others])
        if kind == "Softmax":
            _require(len(shape) == 1)
            return builder.apply("softmax", source)
        return self._weighted(node, source, constants, settings)

    def _weighted(self, node: Any, source: str, constants: list[Array], settings: Any) -> str:
        kind, builder, weight = node.op_type, self.builder, constants[0]
        bias = constants[1] if len(constants) > 1 else None
        epsilon = settings.get("epsilon", 1e-5)
        if kind == "BatchNormalization":
            factor = weight / np.sqrt(constants[3] + epsilon)
            return builder.scale(source, factor, constants[1] - constants[2] * factor)
        if kind == "LayerNormalization":
            return builder.layer_norm(source, weight, 0 * weight if bias is None else bias, epsilon)
        self.products.add(node.output[0])
        if kind != "Conv":
            return builder.linear(source, weight if settings.get("transB") else weight.T, bias)
        _require(weight.ndim == 4)
        top, left, bottom, right = settings.get("pads", [0] * 4)
        if any(each.s.startswith(b"SAME") for each in node.attribute):
            top, left = bottom, right = [side // 2 for side in weight.shape[2:]]
        stride = settings.get("strides", [1])[0]
        padding = [left, right, top, bottom]
        return builder.convolution(source, weight, bias, stride=stride, padding=padding)


def _require(condition: object) -> None:
    if not condition:
        raise NotPlain
