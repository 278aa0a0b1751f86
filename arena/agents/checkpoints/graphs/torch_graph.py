"""Runs torch modules, and opens torch.export files, which can run code: only a child does it."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from arena.agents.checkpoints.devices import torch_device
from arena.agents.checkpoints.graphs.graph import Call, Graph, Port, Wire
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.request import Request
from arena.games.arrays import Array

FLOAT = np.dtype(np.float32)
Steps = tuple[str | int, ...]


class TorchGraph(Graph):
    first_output = "0"
    """What to call it, if it has no name of its own."""

    def __init__(
        self,
        format: str,
        function: Callable[[list[torch.Tensor]], Any],
        types: list[torch.dtype],
        device: torch.device,
    ) -> None:
        """`types` are those of the inputs, since NumPy lacks some of torch's."""
        self.format, self.device = format, device.type
        self._function, self._types, self._device = function, types, device

    def _outputs(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        found = leaves(self._function(list(inputs)))
        named = [(path, leaf) for path, leaf in found if isinstance(leaf, torch.Tensor)]
        self.output_names = [
            _name(path) or (str(n) if n else self.first_output) for n, (path, _) in enumerate(named)
        ]
        return [leaf for _, leaf in named]

    def _run(self, function: Callable[..., Any], inputs: Sequence[Array]) -> list[Array]:
        tensors = [
            torch.tensor(values, dtype=dtype, device=self._device)
            for values, dtype in zip(inputs, self._types, strict=True)
        ]
        # The optimiser would recompile for each of the many batch sizes, and change the rounding.
        with torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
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
        graph = _open_exported(data, torch_device(request.options.device))
    return read_graph(request, graph)


def _open_exported(data: bytes, device: torch.device) -> Graph:
    from torch.export.passes import move_to_device_pass

    program = move_to_device_pass(torch.export.load(io.BytesIO(data)), device)
    module = program.module(check_guards=False)
    examples = {node.name: node.meta.get("val") for node in program.graph.nodes}
    # A constant argument, such as `deterministic=True`, is listed by its value.
    arguments = [
        examples.get(each, each) if isinstance(each, str) else each
        for each in program.graph_signature.user_inputs
    ]
    places = [n for n, each in enumerate(arguments) if isinstance(each, torch.Tensor)]

    def function(inputs: list[torch.Tensor]) -> Any:
        given = dict(zip(places, inputs, strict=True))
        flat = [given.get(n, each) for n, each in enumerate(arguments)]
        positional, keywords = program.call_spec.in_spec.unflatten(flat)
        return module(*positional, **keywords)

    tensors = {str(program.graph_signature.user_inputs[n]): arguments[n] for n in places}
    graph = TorchGraph("torch_export", function, [each.dtype for each in tensors.values()], device)
    graph.parameters = sum(each.numel() for each in program.state_dict.values())
    graph.inputs = [
        Port(
            name,
            tuple(n if isinstance(n, int) else None for n in each.shape),
            np.dtype(np.bool_) if each.dtype == torch.bool else FLOAT,
        )
        for name, each in tensors.items()
    ]
    return graph
