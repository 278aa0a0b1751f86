"""Runs torch modules, and opens torch.export files, which can run code: only a child does it."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from arena.agents.checkpoints.devices import (
    CPU,
    Redirect,
    arithmetic,
    find_gpu,
    tensor_on,
    use_one_thread,
)
from arena.agents.checkpoints.graphs.graph import Call, Graph, Port, Wire
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.graphs.relocating import open_program
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.request import Request
from arena.games.arrays import Array

FLOAT = np.dtype(np.float32)
Steps = tuple[str | int, ...]


@dataclass(frozen=True)
class Placed:
    """A module on a device."""

    module: Any
    device: torch.device = CPU
    reopen: Callable[[torch.device], Any] | None = None
    """Gives a copy on another device. None for a module that has to stay where it is."""
    redirected: bool = False
    """It is an author's class, whose code may name another device."""


class TorchGraph(Graph):
    first_output = "0"
    """What to call it, if it has no name of its own."""

    def __init__(
        self,
        format: str,
        placed: Placed,
        function: Callable[[Any, list[torch.Tensor]], Any],
        types: list[torch.dtype],
    ) -> None:
        """`function` calls the module. `types` are the inputs', since NumPy lacks some."""
        use_one_thread()
        self.format, self.device, self._half = format, placed.device.type, False
        self._placed, self._function, self._types = placed, function, types

    def count(self, weights: Iterable[torch.Tensor]) -> None:
        sizes = [(each.numel(), each.ndim) for each in weights]
        self.parameters = sum(size for size, _ in sizes)
        self.kernel_parameters = sum(size for size, axes in sizes if axes == 4)

    def on_gpu(self, *, half: bool) -> Graph | None:
        return self.moved(gpu, half=half) if self._placed.reopen and (gpu := find_gpu()) else None

    def moved(self, device: torch.device, *, half: bool = False) -> "TorchGraph":
        assert self._placed.reopen is not None
        twin = copy.copy(self)
        with warnings.catch_warnings(action="ignore"):
            twin._placed = replace(self._placed, module=self._placed.reopen(device), device=device)
        twin.device, twin._half = device.type, half
        return twin

    def _outputs(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        placed = self._placed
        with Redirect(placed.device) if placed.redirected else nullcontext():
            found = leaves(self._function(placed.module, list(inputs)))
        named = [(path, leaf) for path, leaf in found if isinstance(leaf, torch.Tensor)]
        self.output_names = [
            _name(path) or (str(n) if n else self.first_output) for n, (path, _) in enumerate(named)
        ]
        return [leaf for _, leaf in named]

    def _run(self, function: Callable[..., Any], inputs: Sequence[Array]) -> list[Array]:
        device = self._placed.device
        # Copies, since a module may write to what it is given.
        tensors = [
            tensor_on(device, values.copy() if device == CPU else values, dtype)
            for values, dtype in zip(inputs, self._types, strict=True)
        ]
        # The optimiser would recompile for each of the many batch sizes, and change the rounding.
        unoptimised = torch.jit.optimized_execution(False)  # type: ignore[attr-defined]
        with torch.no_grad(), unoptimised, arithmetic(device, half=self._half):
            outputs = [output.cpu() for output in function(*tensors)]
        return [(each.half() if each.dtype == torch.bfloat16 else each).numpy() for each in outputs]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        return self._run(self._outputs, inputs)

    def batched(self, wires: Sequence[Wire], outputs: Sequence[int]) -> Iterator[Call]:
        def chosen(*inputs: torch.Tensor) -> list[torch.Tensor]:
            results = self._outputs(*inputs)
            return [results[n] for n in outputs]

        def one_row(*inputs: torch.Tensor) -> list[torch.Tensor]:
            given = [
                values if wire.axis is None else torch.stack([values] * copies, wire.axis)
                for wire, values in zip(wires, inputs, strict=True)
            ]
            return [each.reshape(copies, -1)[0] for each in chosen(*given)]

        main = next(wire for wire in wires if wire.source == "observation")
        copies = 1 if main.axis is None else main.port.shape[0] or 1
        mapped = torch.vmap(one_row, tuple(wire.axis or 0 for wire in wires))
        yield lambda inputs: self._run(chosen, inputs)
        yield lambda inputs: self._run(mapped, inputs)


def leaves(value: Any, path: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """What lies in nested dicts, tuples and lists, with the names and places that lead to it."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from leaves(inner, (*path, str(key)))
    elif isinstance(value, tuple | list):
        for place, inner in enumerate(value):
            yield from leaves(inner, (*path, place))
    else:
        yield path, value


def _name(path: Steps) -> str:
    """Nothing for a value that is only in tuples."""
    return ".".join(map(str, path)) if any(isinstance(step, str) for step in path) else ""


def read_exported(request: Request, data: bytes) -> Checkpoint:
    with warnings.catch_warnings(action="ignore"):
        graph = open_exported(data)
    return read_graph(request, graph)


def open_exported(data: bytes) -> TorchGraph:
    program = open_program(data, CPU)
    placed = Placed(_callable(program), reopen=lambda device: _callable(open_program(data, device)))
    examples = {node.name: node.meta.get("val") for node in program.graph.nodes}
    # A constant argument, such as `deterministic=True`, is listed by its value.
    arguments = [
        examples.get(each, each) if isinstance(each, str) else each
        for each in program.graph_signature.user_inputs
    ]
    places = [n for n, each in enumerate(arguments) if isinstance(each, torch.Tensor)]

    def function(module: Any, inputs: list[torch.Tensor]) -> Any:
        given = dict(zip(places, inputs, strict=True))
        flat = [given.get(n, each) for n, each in enumerate(arguments)]
        positional, keywords = program.call_spec.in_spec.unflatten(flat)
        return module(*positional, **keywords)

    tensors = {str(program.graph_signature.user_inputs[n]): arguments[n] for n in places}
    graph = TorchGraph("torch_export", placed, function, [each.dtype for each in tensors.values()])
    graph.count(program.state_dict.values())
    graph.inputs = [
        Port(
            name,
            tuple(n if isinstance(n, int) else None for n in each.shape),
            np.dtype(np.bool_) if each.dtype == torch.bool else FLOAT,
        )
        for name, each in tensors.items()
    ]
    return graph


def _callable(program: torch.export.ExportedProgram) -> torch.nn.Module:
    """Without its checks of types and devices, which hold only as it was exported."""
    module = program.module(check_guards=False)
    check = torch.ops.aten._assert_tensor_metadata.default
    for node in module.graph.find_nodes(op="call_function", target=check):
        module.graph.erase_node(node)
    module.recompile()
    return module
