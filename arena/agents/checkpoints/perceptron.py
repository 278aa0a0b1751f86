"""Runs a small MLP without torch, whose import takes longer than most matches.

Each output is summed in one order, so a row's result never depends on the rest of its batch.
Everything is in one file because Numba's cache does not notice a change in another.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from arena.agents.checkpoints.layers import DENSE_ACTIVATIONS, Dense
from arena.games.arrays import Array, Ints

TILE_ROWS, BLOCK_ROWS = 4, 32
TILE_COLUMNS = 32 if binding.get_host_cpu_features().get("avx512f") else 16
"""A tile's sums then fill eight vector registers."""
RELU, TANH = map(DENSE_ACTIVATIONS.index, ("relu", "tanh"))
# tanh(x) / x as a ratio of quartics in x², highest power first: a minimax fit up to SATURATION.
NUMERATOR = tuple(map(np.float32, (1.3419458e-08, 2.0660995e-05, 0.0034989798, 0.13383967, 1.0)))
DENOMINATOR = tuple(map(np.float32, (7.8045787e-07, 0.00032910117, 0.025890145, 0.4671729, 1.0)))
SATURATION = np.float32(9)
"""From here on, tanh is 1 to single precision."""
ZERO, ONE = np.float32(0), np.float32(1)


class Perceptron:
    def __init__(self, layers: Sequence[Dense]) -> None:
        panels, shapes = [], []
        for weight, bias, activation in layers:
            rows = np.vstack([bias, weight.T])
            rows = np.pad(rows, [(0, 0), (0, -len(bias) % TILE_COLUMNS)])
            panels.append(rows.reshape(len(rows), -1, TILE_COLUMNS).swapaxes(0, 1).ravel())
            shapes.append((weight.shape[1], rows.shape[1], DENSE_ACTIVATIONS.index(activation)))
        weights = np.concatenate(panels)
        self._weights = _aligned(len(weights))
        self._weights[:] = weights
        self._shapes, self._width = np.array(shapes, np.int64), len(layers[-1].bias)

    def __call__(self, inputs: Array, states: Array | None = None) -> Array:
        flat = np.require(inputs.reshape(len(inputs), self._shapes[0, 0]), np.float32, ["C", "W"])
        outputs = np.empty((len(inputs), self._width), np.float32)
        _forward(flat, self._weights, self._shapes, outputs)
        return outputs


@njit(cache=True)
def _aligned(size: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    room = np.zeros(size + 16, np.float32)
    start = -(np.int64(room.ctypes.data) // 4) % 16
    return room[start : start + size]


def _type_tile(context: Any, kinds: Any) -> Any:
    """Fills TILE_ROWS by TILE_COLUMNS of a product. LLVM would keep the sums in memory.

    It takes the inputs, the weights and the outputs, each with where to start and how far apart
    its rows are. For the weights that is their depth instead, and their first row is the bias.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        values = cgutils.unpack_tuple(build, arguments[0])
        inputs, weights, outputs = (
            build.gep(context.make_array(kinds[n])(context, build, values[n]).data, [values[n + 1]])
            for n in (0, 3, 6)
        )
        input_stride, depth, output_stride = values[2::3]
        number, lane = depth.type, ir.IntType(32)
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        fused = cgutils.get_or_insert_function(
            build.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{TILE_COLUMNS}f32"
        )

        def row_of(start: Any, row: Any, stride: Any) -> Any:
            return build.gep(start, [build.mul(row, stride)])

        def vector_at(pointer: Any) -> Any:
            return build.bitcast(pointer, vector.as_pointer())

        bias = build.load(vector_at(weights), align=4)
        sums = [cgutils.alloca_once_value(build, bias) for _ in range(TILE_ROWS)]
        with cgutils.for_range(build, depth) as loop:
            below = row_of(weights, build.add(loop.index, number(1)), number(TILE_COLUMNS))
            factors = build.load(vector_at(below), align=4)
            for row, total in enumerate(sums):
                given = build.load(
                    build.gep(row_of(inputs, number(row), input_stride), [loop.index])
                )
                first = build.insert_element(vector(ir.Undefined), given, lane(0))
                spread = build.shuffle_vector(first, first, ir.VectorType(lane, TILE_COLUMNS)(None))
                build.store(build.call(fused, [spread, factors, build.load(total)]), total)
        for row, total in enumerate(sums):
            place = vector_at(row_of(outputs, number(row), output_stride))
            build.store(build.load(total), place, align=4)

    return types.void(kinds), generate


_tile: Any = intrinsic(_type_tile)


@njit(cache=True, nogil=True)
def _forward(inputs: Array, weights: Array, shapes: Ints, outputs: Array) -> None:
    """Block by block, so that what passes between layers stays in the nearest cache."""
    room = BLOCK_ROWS * shapes[:, :2].max()
    even, odd, flat = _aligned(room), _aligned(room), inputs.reshape(-1)
    for first in range(0, len(inputs), BLOCK_ROWS):
        rows, stride, used = min(BLOCK_ROWS, len(inputs) - first), inputs.shape[1], 0
        source = flat[first * stride : (first + rows) * stride]
        if rows % TILE_ROWS:  # Its last tile would read past the end.
            odd[: len(source)] = source
            source = odd
        for layer in range(len(shapes)):
            depth, width, activation = shapes[layer]
            target = odd if layer % 2 else even
            for column in range(0, width, TILE_COLUMNS):
                for row in range(0, rows, TILE_ROWS):
                    at = row * width + column
                    _tile((source, row * stride, stride, weights, used, depth, target, at, width))
                used += (depth + 1) * TILE_COLUMNS
            if activation == TANH:
                tanh_in_place(target[: rows * width])
            elif activation == RELU:
                for index in range(rows * width):
                    target[index] = ZERO if target[index] < 0 else target[index]
            source, stride = target, width
        for row in range(rows):
            for column in range(outputs.shape[1]):
                outputs[first + row, column] = source[row * stride + column]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def tanh_in_place(values: Array) -> None:
    """Of a flat float32 array, to within 4e-7. NaN stays NaN, so that it is seen as a fault.

    With only AVX2, NumPy's tanh and torch's take longer than the layer before them.
    """
    for index in range(len(values)):
        x = _clipped(values[index], SATURATION)
        square, above, below = x * x, NUMERATOR[0], DENOMINATOR[0]
        for term in range(1, len(NUMERATOR)):
            above = above * square + NUMERATOR[term]
            below = below * square + DENOMINATOR[term]
        values[index] = _clipped(x * above / below, ONE)


@njit(inline="always")
def _clipped(value: np.float32, limit: np.float32) -> np.float32:
    value = limit if value > limit else value
    return -limit if value < -limit else value
