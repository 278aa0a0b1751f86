"""Runs rebuilt layers with torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import torch
from numba import njit
from torch.nn import functional

from arena.agents.checkpoints.layers import STATES, Measure, sources_of
from arena.agents.checkpoints.model_spec import INPUT, Layer
from arena.games.arrays import Array

CPU_CHUNK_NUMBERS = 2**18
"""About a core's second-level cache. Smaller chunks lose more to calls than they gain."""
GPU_CHUNK_NUMBERS = 2**25
FEWEST_ROWS = 32
BLOCK_ROWS = 256
"""oneDNN compiles a kernel for each batch size, so it is given only multiples of this."""
ONEDNN_MULTIPLY_ADDS = 2**19
"""For fewer, calling oneDNN costs more than it saves."""
LARGEST_TRANSPOSED_COPY = 2**17
"""In numbers. A transposed copy speeds up a small layer, but only doubles a large one's memory."""

Step = Callable[..., torch.Tensor]
# tanh(x) / x as a ratio of quartics in x², highest power first: a minimax fit up to SATURATION.
NUMERATOR = tuple(map(np.float32, (1.3419458e-08, 2.0660995e-05, 0.0034989798, 0.13383967, 1.0)))
DENOMINATOR = tuple(map(np.float32, (7.8045787e-07, 0.00032910117, 0.025890145, 0.4671729, 1.0)))
SATURATION = np.float32(9)
"""From here on, tanh is 1 to single precision."""
ONE = np.float32(1)


def layer_tensors(arrays: Mapping[str, Array]) -> dict[str, torch.Tensor]:
    """Copies, since MKL's rounding depends on alignment and only torch's allocator fixes that."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


class Network:
    def __init__(
        self,
        layers: Sequence[Layer],
        tensors: Mapping[str, torch.Tensor],
        measure: Measure,
        device: torch.device,
    ) -> None:
        self._device, self._width = device, measure.widths[-1]
        numbers = CPU_CHUNK_NUMBERS if device.type == "cpu" else GPU_CHUNK_NUMBERS
        self._chunk = max(numbers // max(measure.widths), FEWEST_ROWS)
        if max(measure.widths) <= CPU_CHUNK_NUMBERS // FEWEST_ROWS:
            self._chunk = max(self._chunk, BLOCK_ROWS)
        self._steps: list[tuple[str, list[str], Step, Step]] = []
        self._states: dict[str, slice] = {}
        used = 0
        for layer, sources, width in zip(
            layers, sources_of(layers), measure.widths[1:], strict=True
        ):
            own = {
                part: tensors[f"{layer.name}.{part}"].to(device)
                for part in ("weight", "bias", "state.weight", "state.bias")
                if f"{layer.name}.{part}" in tensors
            }
            self._steps.append((layer.name, sources, _step(layer, own), _activation(layer, device)))
            if layer.operation in STATES:
                self._states[layer.name] = slice(
                    used, used := used + STATES[layer.operation] * width
                )

    def __call__(self, inputs: Array, states: Array | None = None) -> Array:
        """A recurrent network advances `states` in place."""
        outputs = np.empty((len(inputs), self._width), np.float32)
        with torch.inference_mode():
            for rows in self._chunks(len(inputs)):
                given = torch.from_numpy(np.require(inputs[rows], np.float32, ["C", "W"]))
                results = {INPUT: given.to(self._device)}
                for name, sources, step, activation in self._steps:
                    arguments = [results[source] for source in sources]
                    if name in self._states and states is not None:
                        state = torch.tensor(states[rows, self._states[name]], device=self._device)
                        values = step(*arguments, state)
                        states[rows, self._states[name]] = state.cpu().numpy()
                    else:
                        values = step(*arguments)
                    results[name] = values = activation(values)
                outputs[rows] = values.flatten(1).cpu().numpy()
        return outputs

    def _chunks(self, rows: int) -> Iterator[slice]:
        start = 0
        while start < rows:
            size = min(rows - start, self._chunk)
            if size > BLOCK_ROWS and self._device.type == "cpu":
                size -= size % BLOCK_ROWS
            yield slice(start, start := start + size)


def _step(layer: Layer, own: Mapping[str, torch.Tensor]) -> Step:
    sizes = layer.sizes
    match layer.operation:
        case "linear" if own["weight"].ndim == 4:
            convolve = partial(functional.conv2d, stride=layer.stride, **own)
            return (
                (lambda x: convolve(functional.pad(x, layer.padding)))
                if layer.padding
                else convolve
            )
        case "linear":
            return _Linear(own["weight"], own["bias"])
        case "scale":
            return lambda x: torch.addcmul(own["bias"], x.movedim(1, -1), own["weight"]).movedim(
                -1, 1
            )
        case "layer_norm":
            shape = own["weight"].shape
            return lambda x: functional.layer_norm(
                x, shape, own["weight"], own["bias"], layer.epsilon
            )
        case "gru" | "lstm":
            weights = [own[part] for part in ("weight", "state.weight", "bias", "state.bias")]
            return partial(_gru if layer.operation == "gru" else _lstm, weights)
        case "identity":
            return lambda x: x
        case "add" | "multiply":
            return lambda *xs: reduce(torch.add if layer.operation == "add" else torch.mul, xs)
        case "concatenate":
            return lambda *xs: torch.cat(xs, dim=1)
        case "slice":
            return lambda x: x.flatten(1)[:, sizes[0] : sizes[1]]
        case "flatten":
            return lambda x: x.flatten(1)
        case "reshape":
            return lambda x: x.reshape(len(x), *sizes)
        case "permute":
            return lambda x: x.permute(0, *(axis + 1 for axis in sizes))
        case "pad":
            return lambda x: functional.pad(x, sizes)
        case "max_pool":
            return lambda x: functional.max_pool2d(x, sizes, layer.stride)
        case "mean_pool":
            return lambda x: functional.avg_pool2d(x, sizes, layer.stride)
        case "softmax":
            return lambda x: x.softmax(dim=-1)


def _gru(weights: list[torch.Tensor], values: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
    hidden = torch.gru_cell(values.flatten(1), state, *weights)
    state.copy_(hidden)
    return hidden


def _lstm(weights: list[torch.Tensor], values: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
    hidden, cell = torch.lstm_cell(values.flatten(1), state.chunk(2, dim=1), *weights)
    torch.cat([hidden, cell], dim=1, out=state)
    return hidden


class _Linear:
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        self._weight, self._bias = weight, bias
        small = weight.numel() <= LARGEST_TRANSPOSED_COPY
        self._transposed = weight.T.contiguous() if small else weight.T
        self._kernel = _onednn_linear() if weight.is_cpu else None
        self._fewest_rows = ONEDNN_MULTIPLY_ADDS / weight.numel()

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        rows, *others = values.shape
        values = values.flatten(1) if len(others) > 1 else values
        if self._kernel and rows >= self._fewest_rows and not rows % BLOCK_ROWS:
            product: torch.Tensor = self._kernel(
                values.contiguous(), self._weight, self._bias, "none", [], ""
            )
            return product
        return torch.addmm(self._bias, values, self._transposed)


@cache
def _onednn_linear() -> Any:
    """The kernel that torch's compiler uses, or None: it is private, so it is tried first.

    `torch.addmm` goes through MKL, which keeps up on Intel processors but runs at half the speed
    on AMD's.
    """
    try:
        kernel = torch.ops.mkldnn._linear_pointwise.default
        ones = torch.ones(2, 2)
        return kernel if (kernel(ones, ones, ones[0], "none", [], "") == 3).all() else None
    except (AttributeError, RuntimeError):
        return None


def _activation(layer: Layer, device: torch.device) -> Step:
    """In place only after a linear layer, whose output nothing else holds."""
    match layer.activation, layer.operation:
        case "none", _:
            return lambda values: values
        case "tanh", "linear":
            return _cpu_tanh if device.type == "cpu" else torch.tanh_
        case "relu", "linear":
            return torch.relu_
        case "leaky_relu", _:
            return partial(functional.leaky_relu, negative_slope=layer.slope)
        case "gelu_tanh", _:
            return partial(functional.gelu, approximate="tanh")
    step: Step = getattr(functional, layer.activation)
    return step


def _cpu_tanh(values: torch.Tensor) -> torch.Tensor:
    values = values.contiguous()
    tanh_in_place(values.numpy().reshape(-1))
    return values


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
