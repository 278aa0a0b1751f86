"""Runs rebuilt layers with torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from arena.agents import gpus
from arena.agents.checkpoints.devices import CPU, arithmetic, tensor_on, use_one_thread
from arena.agents.checkpoints.layers import STATES, Measure, sources_of
from arena.agents.checkpoints.model_spec import INPUT, Layer
from arena.agents.checkpoints.perceptron import tanh_in_place
from arena.games.arrays import Array

CPU_CHUNK_NUMBERS = 2**18
"""About a core's second-level cache. Smaller chunks lose more to calls than they gain."""
GPU_CHUNK_NUMBERS = 2**29
"""In all layers together."""
FEWEST_ROWS = 32
BLOCK_ROWS = 256
"""oneDNN compiles a kernel for each batch size, so it is given only multiples of this."""
ONEDNN_MULTIPLY_ADDS = 2**19
"""For fewer, calling oneDNN costs more than it saves."""
LARGEST_TRANSPOSED_COPY = 2**17
"""In numbers. A transposed copy speeds up a small layer, but only doubles a large one's memory."""

Step = Callable[..., torch.Tensor]


def layer_tensors(arrays: Mapping[str, Array]) -> dict[str, torch.Tensor]:
    """Copies, since MKL's rounding depends on alignment and only torch's allocator fixes that."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


class Network:
    def __init__(
        self,
        layers: Sequence[Layer],
        tensors: Mapping[str, torch.Tensor],
        measure: Measure,
        device: torch.device = CPU,
        *,
        half: bool = False,
    ) -> None:
        use_one_thread()
        self._device, self._width, self._half = device, measure.widths[-1], half
        self._chunk = max(CPU_CHUNK_NUMBERS // max(measure.widths), FEWEST_ROWS)
        if device != CPU:
            self._chunk = max(GPU_CHUNK_NUMBERS // sum(measure.widths), FEWEST_ROWS)
        elif max(measure.widths) <= CPU_CHUNK_NUMBERS // FEWEST_ROWS:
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
        with torch.inference_mode(), arithmetic(self._device, half=self._half):
            for rows in self._chunks(len(inputs)):
                state = None
                if self._states and states is not None:
                    state = torch.tensor(states[rows], device=self._device)
                values = self.forward(tensor_on(self._device, inputs[rows], torch.float32), state)
                outputs[rows] = values.cpu().numpy()
                if state is not None and states is not None:
                    states[rows] = state.cpu().numpy()
        return outputs

    def forward(self, values: torch.Tensor, state: torch.Tensor | None) -> torch.Tensor:
        results = {INPUT: values}
        for name, sources, step, activation in self._steps:
            arguments = [results[source] for source in sources]
            if name in self._states and state is not None:
                arguments.append(state[:, self._states[name]])
            results[name] = values = activation(step(*arguments))
        return values.flatten(1)

    def _chunks(self, rows: int) -> Iterator[slice]:
        start = 0
        while start < rows:
            size = min(rows - start, self._chunk)
            if size > BLOCK_ROWS and self._device.type == "cpu":
                size -= size % BLOCK_ROWS
            yield slice(start, start := start + size)


class GpuNetwork:
    """The CPU takes a batch for which the GPU has no room, since neighbours can fill it."""

    def __init__(
        self,
        layers: Sequence[Layer],
        tensors: Mapping[str, torch.Tensor],
        measure: Measure,
        device: torch.device,
        *,
        half: bool = False,
    ) -> None:
        self._on = cache(partial(Network, layers, tensors, measure, half=half))
        self._device = device

    def __call__(self, inputs: Array, states: Array | None = None) -> Array:
        advanced = None if states is None else states.copy()
        try:
            outputs = self._on(self._device)(inputs, advanced)
        except RuntimeError as error:
            if not gpus.is_full(error):
                raise
            gpus.note_full()
            return self._on(CPU)(inputs, states)
        if states is not None:
            states[:] = advanced
        return outputs


def _step(layer: Layer, own: Mapping[str, torch.Tensor]) -> Step:
    sizes = layer.sizes
    match layer.operation:
        case "linear" if own["weight"].ndim == 4:
            convolve = partial(functional.conv2d, stride=layer.stride, **own)
            left, right, top, bottom = layer.padding or (0, 0, 0, 0)
            if (left, top) == (right, bottom):
                return partial(convolve, padding=(top, left))
            return lambda x: convolve(functional.pad(x, layer.padding))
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
    state.copy_(torch.cat([hidden, cell], dim=1))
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
