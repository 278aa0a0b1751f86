"""What each class of Keras layer computes when it is not being trained."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from arena.agents.checkpoints.keras.model import Layer, parse_layer
from arena.agents.checkpoints.keras.tensors import Tensor, Tensors
from arena.agents.checkpoints.model_spec import Operation
from arena.agents.checkpoints.options import Activation
from arena.games.arrays import Array

LOWEST = float(np.finfo(np.float32).min)
EPSILON = 1e-7
"""The least deviation by which a Normalization layer divides."""
LEAKY_SLOPE = 0.2
"""Of the function `leaky_relu`. The layer records its own."""
SAME_NAMES = ("relu", "relu6", "tanh", "sigmoid", "elu", "selu", "gelu", "silu", "mish")
ACTIVATIONS = {name: name for name in (*SAME_NAMES, "softplus", "softsign", "leaky_relu")}
ACTIVATIONS |= {"swish": "silu", "hard_tanh": "hardtanh", "hard_silu": "hardswish"}
IDENTITIES = (
    *("Identity", "Dropout", "SpatialDropout1D", "SpatialDropout2D", "AlphaDropout"),
    *("GaussianDropout", "GaussianNoise", "ActivityRegularization", "Activation"),
)
MERGES = ("Add", "Subtract", "Multiply", "Average", "Concatenate")
TENSORFLOW_SUMS = ("__operators__.add", "math.add")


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


def check_known(layer: Layer) -> None:
    if layer.kind not in (*IDENTITIES, *MERGES, *LAYERS, "InputLayer") and not _is_sum(layer):
        raise layer.refusal()


def apply_layer(tensors: Tensors, layer: Layer, xs: Sequence[Tensor]) -> Tensor:
    if layer.kind in MERGES or _is_sum(layer):
        return _merge(tensors, layer, xs)
    (x,) = xs
    tensors.charge(sum(each.size for each in layer.weights.values()))
    y = x if layer.kind in IDENTITIES else LAYERS[layer.kind](tensors, layer, x)
    return _activate(tensors, layer, y, layer.config.get("activation") or "linear")


def _is_sum(layer: Layer) -> bool:
    return layer.kind == "TFOpLambda" and layer.config["function"] in TENSORFLOW_SUMS


def _activate(tensors: Tensors, layer: Layer, x: Tensor, activation: Any) -> Tensor:
    if isinstance(activation, dict):
        if activation["class_name"] in ("ReLU", "LeakyReLU", "ELU", "Softmax"):
            check_known(inner := parse_layer(activation))
            return apply_layer(tensors, inner, [x])
        named = activation["config"]
        name = named if isinstance(named, str) else activation["class_name"]
        raise layer.refusal(f"the activation {name}")
    if activation == "linear":
        return x
    if activation == "softmax":
        return tensors.softmax(x, len(x.shape) - 1)
    if activation not in ACTIVATIONS:
        raise layer.refusal(f"the activation {activation}")
    return tensors.activate(x, cast(Activation, ACTIVATIONS[activation]), LEAKY_SLOPE)


def _axes(layer: Layer, x: Tensor) -> list[int]:
    """Those of its `axis` setting, which counts the batch."""
    given = layer.config["axis"]
    listed = [] if given is None else given if isinstance(given, list) else [given]
    axes = sorted(axis + len(x.shape) if axis < 0 else axis - 1 for axis in listed)
    if not set(axes) <= set(x.axes):
        raise layer.refusal(f"axis={given}")
    return axes


def _only_axis(layer: Layer, x: Tensor) -> int:
    if len(axes := _axes(layer, x)) != 1:
        raise layer.refusal("several axes")
    return axes[0]


def _along(values: Any, x: Tensor, axes: list[int]) -> Array:
    """Shaped to broadcast, from a value for each place on those axes or one for all."""
    array = np.asarray(values, np.float64)
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    return array.reshape(shape if array.size > 1 else [1])


def _merge(tensors: Tensors, layer: Layer, xs: Sequence[Tensor]) -> Tensor:
    if layer.kind == "Concatenate":
        return tensors.concatenate(xs, _only_axis(layer, xs[0]))
    if len(xs) < 2:
        raise layer.refusal("a single input")
    if layer.kind == "Subtract":
        first, second = xs
        xs = [first, tensors.affine(second, -1)]
    y = tensors.merge("multiply" if layer.kind == "Multiply" else "add", xs)
    return tensors.affine(y, 1 / len(xs)) if layer.kind == "Average" else y


def _dense(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    return tensors.dense(x, len(x.shape) - 1, layer.weights["kernel"], layer.weights.get("bias"))


def _batch_norm(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    axes = _axes(layer, x)
    own = {part: _along(array, x, axes) for part, array in layer.weights.items()}
    factor = own.get("gamma", 1) / np.sqrt(own["moving_variance"] + layer.config["epsilon"])
    return tensors.affine(x, factor, own.get("beta", 0) - own["moving_mean"] * factor)


def _layer_norm(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    if layer.config.get("rms_scaling"):
        raise layer.refusal("rms_scaling")
    axes = _axes(layer, x)
    x, shape = tensors.trailing(x, axes), [x.shape[axis] for axis in axes]
    gamma = layer.weights.get("gamma", np.ones(shape)).reshape(shape)
    beta = layer.weights.get("beta", np.zeros(shape)).reshape(shape)
    name = tensors.builder.layer_norm(x.name, gamma, beta, layer.config["epsilon"])
    return tensors.made(name, x.shape, x.axes)


def _normalization(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    source, axes = layer.weights or layer.config, _axes(layer, x)
    mean, variance = (_along(source[part], x, axes) for part in ("mean", "variance"))
    deviation = np.maximum(np.sqrt(variance), EPSILON)
    if layer.config.get("invert"):
        return tensors.affine(x, deviation, mean)
    # In two steps, since a feature that never varied has a huge factor.
    return tensors.affine(tensors.affine(x, 1, -mean), 1 / deviation)


def _rescaling(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    scale, offset = layer.config["scale"], layer.config["offset"]
    if not all(isinstance(each, int | float) for each in (scale, offset)):
        # Their axis is a global setting of Keras, which is not saved.
        raise layer.refusal("a scale or an offset for each channel")
    return tensors.affine(x, scale, offset)


def _flatten(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    if layer.config.get("data_format") == "channels_first":
        x = tensors.permute(x, [*range(1, len(x.shape)), 0])
    return tensors.reshape(x, [x.size])


def _reshape(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    shape = layer.config["target_shape"] or [1]
    rest = x.size // math.prod(size for size in shape if size != -1)
    return tensors.reshape(x, [rest if size == -1 else size for size in shape])


def _relu(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    config = layer.config
    slope, most = config.get("negative_slope", config.get("alpha")), config.get("max_value")
    if config.get("threshold") or most not in (None, 6) or (most and slope):
        raise layer.refusal("a threshold or a maximum")
    if slope:
        return tensors.activate(x, "leaky_relu", slope)
    return tensors.activate(x, "relu6" if most else "relu")


def _elu(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    if layer.config["alpha"] != 1:
        raise layer.refusal(f"alpha={layer.config['alpha']}")
    return tensors.activate(x, "elu")


def _prelu(tensors: Tensors, layer: Layer, x: Tensor) -> Tensor:
    slope = layer.weights["alpha"]
    above = tensors.affine(tensors.activate(x, "relu"), 1 - slope)
    return tensors.merge("add", [above, tensors.affine(x, slope)])


LAYERS: dict[str, Callable[[Tensors, Layer, Tensor], Tensor]] = {
    "Dense": _dense,
    "Conv2D": convolution,
    "MaxPooling2D": pool,
    "AveragePooling2D": pool,
    "GlobalMaxPooling2D": global_pool,
    "GlobalAveragePooling2D": global_pool,
    "ZeroPadding2D": zero_padding,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "Normalization": _normalization,
    "Rescaling": _rescaling,
    "Flatten": _flatten,
    "Reshape": _reshape,
    "Permute": lambda tensors, layer, x: tensors.permute(x, [n - 1 for n in layer.config["dims"]]),
    "ReLU": _relu,
    "LeakyReLU": _relu,
    "ELU": _elu,
    "PReLU": _prelu,
    "Softmax": lambda tensors, layer, x: tensors.softmax(x, _only_axis(layer, x)),
}
