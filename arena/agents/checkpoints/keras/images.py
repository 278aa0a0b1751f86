"""Keras's layers for images: convolution, pooling and padding."""

import math
from collections.abc import Sequence

import numpy as np

from arena.agents.checkpoints.keras.model import Layer
from arena.agents.checkpoints.keras.tensors import Tensor, Tensors
from arena.agents.checkpoints.model_spec import Operation

LOWEST = float(np.finfo(np.float32).min)


def convolution(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    config, x = layer.config, _image(tensors, layer, x)
    if config.get("groups", 1) != 1 or list(config["dilation_rate"]) != [1, 1]:
        raise layer.refusal("groups or dilation")
    kernel = layer.weights["kernel"].transpose(3, 2, 0, 1)
    stride, padding, sides = _slide(layer, x, kernel.shape[2:])
    name = tensors.builder.convolution(
        x.name, kernel, layer.weights.get("bias"), stride=stride, padding=padding
    )
    return _like(tensors, x, name, (len(kernel), *sides))


def pool(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    x, window, operation = _image(tensors, layer, x), layer.config["pool_size"], _pooling(layer)
    stride, padding, sides = _slide(layer, x, window)
    left, right, top, bottom = padding or (0, 0, 0, 0)
    inside = x.held[1:]
    if padding:
        x = _pad(tensors, x, padding)
    # Keras leaves the padding out of both a maximum and a mean.
    real = [np.pad(np.ones(inside[0]), (top, bottom)), np.pad(np.ones(inside[1]), (left, right))]
    if padding and operation == "max_pool":
        x = tensors.affine(x, 1, np.expand_dims((1 - np.outer(*real)) * LOWEST, x.axes[0]))
        x = _image(tensors, layer, x)
    name = tensors.builder.apply(operation, x.name, sizes=window, stride=stride)
    y = _like(tensors, x, name, (x.held[0], *sides))
    if padding and operation == "mean_pool":
        sums = (np.cumsum([0, *each]) for each in real)
        counts = [(each[k:] - each[:-k])[::stride] for each, k in zip(sums, window, strict=True)]
        y = tensors.affine(y, np.expand_dims(math.prod(window) / np.outer(*counts), y.axes[0]))
    return y


def global_pool(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    x = _image(tensors, layer, x)
    name = tensors.builder.apply(_pooling(layer), x.name, sizes=x.held[1:])
    y = _like(tensors, x, name, (x.held[0], 1, 1))
    return y if layer.config.get("keepdims") else tensors.reshape(y, [y.size])


def zero_padding(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    (top, bottom), (left, right) = layer.config["padding"]
    return _pad(tensors, _image(tensors, layer, x), [left, right, top, bottom])


def _image(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    if len(x.shape) != 3:
        raise layer.refusal(f"an input of shape {x.shape}")
    first = layer.config["data_format"] == "channels_first"
    return tensors.arranged(x, (0, 1, 2) if first else (2, 0, 1))


def _like(tensors: Tensors, x: Tensor, name: str, held: Sequence[int]) -> Tensor:
    """An image in the same data format, from its channels, height and width."""
    return tensors.made(name, [held[x.axes.index(axis)] for axis in range(3)], x.axes)


def _pad(tensors: Tensors, x: Tensor, padding: Sequence[int]) -> Tensor:
    (channels, height, width), name = x.held, tensors.builder.apply("pad", x.name, sizes=padding)
    return _like(tensors, x, name, (channels, height + sum(padding[2:]), width + sum(padding[:2])))


def _pooling(layer: Layer) -> Operation:
    return "max_pool" if "Max" in layer.kind else "mean_pool"


def _slide(layer: Layer, x: Tensor, window: Sequence[int]) -> tuple[int, list[int], list[int]]:
    """The stride, the padding and the output's sides. `same` puts an odd zero at the end."""
    (stride, other), mode = layer.config["strides"], layer.config["padding"]
    if stride != other or mode not in ("same", "valid"):
        raise layer.refusal(f"the strides {stride} and {other} and {mode} padding")
    padding: list[int] = []
    sides = []
    for side, size in zip(x.held[1:], window, strict=True):
        zeros = max(size - (side % stride or stride), 0) if mode == "same" else 0
        padding = [zeros // 2, zeros - zeros // 2, *padding]
        sides.append((side + zeros - size) // stride + 1)
    return stride, padding if any(padding) else [], sides
