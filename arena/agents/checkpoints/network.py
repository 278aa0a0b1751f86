"""Runs rebuilt layers with torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from arena.agents.checkpoints.layers import Measure
from arena.agents.checkpoints.options import Activation
from arena.agents.checkpoints.reading import Layer
from arena.agents.checkpoints.tanh import tanh_in_place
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

Step = Callable[[torch.Tensor], torch.Tensor]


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
        self._steps: list[Step] = []
        for layer in layers:
            weight = tensors[f"{layer.name}.weight"].to(device)
            bias = tensors[f"{layer.name}.bias"].to(device)
            step: Step
            if weight.ndim == 4:
                step = partial(functional.conv2d, weight=weight, bias=bias, stride=layer.stride)
            else:
                step = _Linear(weight, bias)
            self._steps += [step, _activation(layer.activation, device)]

    def __call__(self, inputs: Array) -> Array:
        outputs = np.empty((len(inputs), self._width), np.float32)
        with torch.inference_mode():
            for rows in self._chunks(len(inputs)):
                values = torch.from_numpy(np.require(inputs[rows], np.float32, ["C", "W"]))
                values = values.to(self._device)
                for step in self._steps:
                    values = step(values)
                outputs[rows] = values.flatten(1).cpu().numpy()
        return outputs

    def _chunks(self, rows: int) -> Iterator[slice]:
        start = 0
        while start < rows:
            size = min(rows - start, self._chunk)
            if size > BLOCK_ROWS and self._device.type == "cpu":
                size -= size % BLOCK_ROWS
            yield slice(start, start := start + size)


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
            product: torch.Tensor = self._kernel(values, self._weight, self._bias, "none", [], "")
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


def _activation(name: Activation, device: torch.device) -> Step:
    if name == "tanh":
        return _cpu_tanh if device.type == "cpu" else torch.tanh_
    if name == "none":
        return lambda values: values
    step: Step = torch.relu_ if name == "relu" else getattr(functional, name)
    return step


def _cpu_tanh(values: torch.Tensor) -> torch.Tensor:
    values = values.contiguous()
    tanh_in_place(values.numpy().reshape(-1))
    return values
