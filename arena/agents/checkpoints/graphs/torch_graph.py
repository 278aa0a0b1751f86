"""Runs torch modules, and opens torch.export files, which can run code: only a child does it."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from arena.agents.checkpoints.devices import torch_device
from arena.agents.checkpoints.graphs.graph import Call, Graph, Port, Wire
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.request import Request
from arena.games.arrays import Array

FLOAT = np.dtype(np.float32)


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
        leaves = pytree.tree_flatten_with_path(self._function(list(inputs)))[0]
        named = [(path, leaf) for path, leaf in leaves if isinstance(leaf, torch.Tensor)]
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


def _name(path: Sequence[Any]) -> str:
    """The keys and field names that lead to a value; nothing if it is only in tuples."""
    words = [str(getattr(step, "key", getattr(step, "name", ""))) for step in path]
    places = [str(getattr(step, "idx", "")) for step in path]
    return ".".join(map("".join, zip(words, places, strict=True))) if any(words) else ""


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
        positional, keywords = pytree.tree_unflatten(flat, program.call_spec.in_spec)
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
