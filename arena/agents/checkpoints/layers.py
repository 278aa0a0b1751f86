"""Collects a network's layers as arrays, and checks that they form a network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arena.agents.checkpoints.options import Activation
from arena.agents.checkpoints.reading import Layer
from arena.games.arrays import Array


class LayerStack:
    def __init__(self, tensors: Mapping[str, Array], prefix: str = "") -> None:
        self._tensors, self._prefix = tensors, prefix
        self.layers: list[Layer] = []
        self.arrays: dict[str, Array] = {}

    def add(self, source: str, activation: Activation = "none", stride: int = 1) -> None:
        name = f"{self._prefix}{len(self.layers)}"
        weight = self._tensors[f"{source}.weight"]
        bias = self._tensors.get(f"{source}.bias", np.zeros(len(weight)))
        self.arrays[f"{name}.weight"] = np.ascontiguousarray(weight, np.float32)
        self.arrays[f"{name}.bias"] = np.ascontiguousarray(bias, np.float32)
        self.layers.append(Layer(name=name, activation=activation, stride=stride))

    def widen(self, bias: Array, weight: Array | None = None) -> None:
        """Give the last layer further outputs, as for a Gaussian's log deviations."""
        name = self.layers[-1].name
        weight = np.zeros_like(self.arrays[f"{name}.weight"]) if weight is None else weight
        for key, more in ((f"{name}.weight", weight), (f"{name}.bias", bias.ravel())):
            self.arrays[key] = np.concatenate([self.arrays[key], more], dtype=np.float32)


def layer_arrays(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A checkpoint's weights and biases, without its normalisation statistics."""
    return {name: array for name, array in arrays.items() if name.endswith((".weight", ".bias"))}


@dataclass(frozen=True)
class Measure:
    widths: list[int]
    """Of the input and of each layer's output."""
    multiply_adds: int


def measure(layers: Sequence[Layer], arrays: Mapping[str, Array], shape: Sequence[int]) -> Measure:
    """Follows one row through the layers. Raises ValueError where they do not join up."""
    widths, work = [math.prod(shape)], 0
    for layer in layers:
        weight, bias = arrays.get(f"{layer.name}.weight"), arrays.get(f"{layer.name}.bias")
        if weight is None or bias is None or not weight.size or bias.shape != weight.shape[:1]:
            raise ValueError(f"layer {layer.name} lacks a weight or a bias to match it")
        if weight.ndim == 4 and len(shape) == 3 and shape[0] == weight.shape[1]:
            sides = zip(shape[1:], weight.shape[2:], strict=True)
            shape = [len(weight), *(max((n - k) // layer.stride + 1, 0) for n, k in sides)]
        elif weight.ndim == 2 and widths[-1] == weight.shape[1]:
            shape = [len(weight)]
        else:
            raise ValueError(f"layer {layer.name}, {weight.shape}, cannot take {tuple(shape)}")
        widths.append(math.prod(shape))
        work += widths[-1] * weight[0].size
    return Measure(widths, work)
