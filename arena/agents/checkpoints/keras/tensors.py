"""Keras's operations on any axis, made of the builder's, which each work on a fixed one.

Axes leave out the batch. They are permuted only when an operation needs it, so a stack of
convolutions stays channels first throughout.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.agents.checkpoints.keras import Unsupported
from arena.agents.checkpoints.layers import Builder, Shape
from arena.agents.checkpoints.model_spec import Operation
from arena.agents.checkpoints.options import Activation
from arena.agents.checkpoints.validation import ALL_LAYERS, WIDEST_LAYER
from arena.agents.layout import check_size
from arena.games.arrays import Array

MOST_AXES = 4


@dataclass(frozen=True)
class Tensor:
    name: str
    """The builder's layer."""
    shape: Shape
    """As Keras has it."""
    axes: Shape
    """Keras's axes, in the order in which that layer holds them."""
    activation: str = "linear"
    """The last thing that was done to its values, if that was an activation."""

    @property
    def held(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Tensors:
    def __init__(self, name: str) -> None:
        self.builder, self._name = Builder(), name
        self._numbers = self._weights = 0

    def made(self, name: str, shape: Sequence[int], axes: Sequence[int] | None = None) -> Tensor:
        """Refuses at once what is too large, since later steps make arrays of that size."""
        order = tuple(range(len(shape)) if axes is None else axes)
        tensor = Tensor(name, tuple(shape), order)
        if not shape or min(shape) < 1:
            raise ValueError(f"a layer's output has the shape {tensor.shape}")
        self._numbers += tensor.size
        if len(shape) > MOST_AXES or tensor.size > WIDEST_LAYER or self._numbers > ALL_LAYERS:
            raise Unsupported(f"layers with too many outputs, such as {tensor.shape}")
        return tensor

    def charge(self, weights: int) -> None:
        """A layer's weights are copied for each call of it."""
        self._weights += weights
        check_size(self._name, 4 * self._weights)

    def arranged(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        if tuple(axes) == x.axes:
            return x
        name = self.builder.apply("permute", x.name, sizes=[x.axes.index(a) for a in axes])
        return replace(x, name=name, axes=tuple(axes))

    def leading(self, x: Tensor, axis: int) -> Tensor:
        return self.arranged(x, [axis, *(each for each in x.axes if each != axis)])

    def trailing(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return self.arranged(x, [*(each for each in x.axes if each not in axes), *axes])

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        x = self.arranged(x, sorted(x.axes))
        if tuple(shape) == x.shape:
            return x
        made = self.made(self.builder.apply("reshape", x.name, sizes=shape), shape)
        return replace(made, activation=x.activation)

    def permute(self, x: Tensor, order: Sequence[int]) -> Tensor:
        shape, axes = tuple(x.shape[a] for a in order), tuple(order.index(a) for a in x.axes)
        return replace(x, shape=shape, axes=axes)

    def dense(self, x: Tensor, axis: int, kernel: Array, bias: Array | None = None) -> Tensor:
        """Along one of several axes, it is a convolution with a window of one."""
        shape = [*x.shape[:axis], kernel.shape[1], *x.shape[axis + 1 :]]
        if len(shape) == 1:
            return self.made(self.builder.linear(x.name, kernel.T, bias), shape)
        x = self.leading(x, axis)
        image = self.builder.apply("reshape", x.name, sizes=[x.held[0], x.size // x.held[0], 1])
        y = self.made(
            self.builder.convolution(image, kernel.T[..., None, None], bias), shape, x.axes
        )
        return replace(y, name=self.builder.apply("reshape", y.name, sizes=y.held))

    def affine(self, x: Tensor, factor: Array | float, offset: Array | float = 0.0) -> Tensor:
        """Both broadcast against Keras's shape, as in NumPy."""
        both = np.broadcast_arrays(factor, offset, np.empty((1,) * len(x.shape)))[:2]
        varying = [axis for axis, size in enumerate(both[0].shape) if size > 1]
        if len(varying) > 1:
            flat = self.reshape(x, [x.size])
            y = self.affine(flat, *(np.broadcast_to(each, x.shape).ravel() for each in both))
            return self.reshape(y, x.shape)
        x = self.leading(x, varying[0]) if varying else x
        weight, bias = (np.broadcast_to(each.ravel(), x.held[:1]) for each in both)
        return self.made(self.builder.scale(x.name, weight, bias), x.shape, x.axes)

    def activate(self, x: Tensor, activation: Activation, slope: float = 0.01) -> Tensor:
        name = self.builder.activate(x.name, activation, slope)
        return replace(x, name=name, activation=activation)

    def softmax(self, x: Tensor, axis: int) -> Tensor:
        x = self.trailing(x, [axis])
        return replace(x, name=self.builder.apply("softmax", x.name), activation="softmax")

    def merge(self, operation: Operation, xs: Sequence[Tensor]) -> Tensor:
        """Adds or multiplies, with broadcasting."""
        shape = np.broadcast_shapes(*(x.shape for x in xs))
        whole = [self._broadcast(x, shape) for x in xs]
        names = [self.arranged(x, whole[0].axes).name for x in whole]
        return self.made(self.builder.apply(operation, *names), shape, whole[0].axes)

    def _broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        if missing := len(shape) - len(x.shape):
            x = self.reshape(x, (1,) * missing + x.shape)
        for axis, size in enumerate(shape):
            if x.shape[axis] != size:
                x = self.dense(x, axis, np.ones((1, size)))
        return x

    def concatenate(self, xs: Sequence[Tensor], axis: int) -> Tensor:
        first = self.leading(xs[0], axis)
        names = [self.arranged(x, first.axes).name for x in (first, *xs[1:])]
        shape = list(first.shape)
        shape[axis] = sum(x.shape[axis] for x in xs)
        y = self.made(self.builder.apply("concatenate", *names), shape, first.axes)
        # A softmax for each choice of an action is still probabilities.
        return (
            replace(y, activation=first.activation) if len({x.activation for x in xs}) == 1 else y
        )
