"""Runs torch.export and TorchScript files. Loading either can run code: only a child does it."""

import inspect
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch.distributions import Categorical
from torch.utils import _pytree as pytree

from arena.agents.checkpoints.devices import torch_device
from arena.agents.checkpoints.fitting import Fit, candidates
from arena.agents.checkpoints.graphs.graph import Call, Graph, Port, Wire
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.graphs.wiring import MASK_NAME, STATE_NAME
from arena.agents.checkpoints.reading import Checkpoint
from arena.agents.checkpoints.refusals import describe_game
from arena.agents.checkpoints.request import Request, action_size, head_sizes
from arena.errors import IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Array

FLOAT = np.dtype(np.float32)


class TorchGraph(Graph):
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
        self.output_names = [_name(path) or str(n) for n, (path, _) in enumerate(named)]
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


def read_script(request: Request, data: bytes) -> Checkpoint:
    with warnings.catch_warnings(action="ignore"):
        graph = _open_script(request, data, torch_device(request.options.device))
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


def _open_script(request: Request, data: bytes, device: torch.device) -> Graph:
    module = torch.jit.load(io.BytesIO(data), map_location=device).eval()
    if not hasattr(module, "forward"):
        raise UnreadableAgent(
            f"{request.name} has no `forward` method. Trace or script a module whose `forward` "
            "takes an observation and returns logits."
        )
    observation = next(iter(module.forward.schema.arguments[1:]), None)
    if observation and not isinstance(observation.type, torch.TensorType):
        raise UnreadableAgent(
            f"{request.name} takes {observation.name} as {observation.type}, but Arena gives "
            "TorchScript the observation and the mask as separate tensors. Save it that way, or "
            "with torch.export or ONNX, which may take a dict."
        )
    return probe_module(request, module, "torchscript", device)


def probe_module(
    request: Request, module: torch.nn.Module, format: str, device: torch.device
) -> Graph:
    """A module records no shapes, so each input that the game could give is tried."""
    title = "TorchScript" if format == "torchscript" else "A module"
    names, parameters = _input_names(module), list(module.parameters())
    floats = next((each.dtype for each in parameters if each.is_floating_point()), torch.float32)

    def function(inputs: list[torch.Tensor]) -> Any:
        result = module(inputs[0], **dict(zip(names[1:], inputs[1:], strict=True)))
        return pytree.tree_map_only(Categorical, lambda each: {"logits": each.logits}, result)

    complaint = ""
    for fit in _least_ambiguous_first(request, parameters):
        for batch, mask_type in product([(None,), (1,), ()], (torch.bool, floats)):
            ports = [Port(names[0], (*batch, *fit.feed.shape), FLOAT)]
            ports += [Port(name, (*batch, action_size(fit.role)), FLOAT) for name in names[1:]]
            types = [floats] + [mask_type] * (len(names) - 1)
            graph = TorchGraph(format, function, types, device)
            try:
                outputs = graph.call([np.ones([n or 2 for n in port.shape]) for port in ports])
            except Exception as error:
                complaint = complaint or str(error).strip().rpartition("\n")[2][:300]
                continue
            if _answers_each_row(
                outputs, head_sizes(fit.role, request.options), 2 if batch == (None,) else 1
            ):
                graph.inputs, graph.parameters = ports, sum(each.numel() for each in parameters)
                if fit.view.channel_axis is not None and not request.options.layout:
                    request.assume(
                        f"{title} records no input shape, so it is given the first that it "
                        "accepts. Set layout= if it flattens channels in the other order."
                    )
                return graph
            # Any network of the right width takes the rows of a board for a batch.
            if batch and all(len(each) == (batch[0] or 2) for each in outputs if each.ndim):
                shapes = ", ".join(str(each.shape[1:]) for each in outputs)
                complaint = f"from {tuple(fit.feed.shape)} it gives outputs of shape {shapes}"
    remedy = "Enter it in the game it was trained on."
    if len(names) > 2 or any(STATE_NAME.search(name) for name in names[1:]):
        remedy = f"{title} records no size for recurrent state: use ONNX or torch.export."
    raise IncompatibleAgent(
        f"{request.name}, which takes {', '.join(names)}, fits no view ({complaint}); "
        f"{describe_game(request.game, request.roles)}. {remedy}"
    )


def _input_names(module: torch.nn.Module) -> list[str]:
    """The observation, then what else `forward` needs, and a mask even if it is optional."""
    if isinstance(module, torch.jit.ScriptModule):
        arguments = module.forward.schema.arguments[1:]  # type: ignore[attr-defined]
        needed = {each.name: not each.has_default_value() for each in arguments}
    else:
        # What torch.compile and DataParallel wrap.
        parallel = isinstance(
            module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
        )
        inner = getattr(module, "module" if parallel else "_orig_mod", module)
        needed = {
            name: each.default is each.empty
            for name, each in inspect.signature(inner.forward).parameters.items()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
    first, *others = needed or ["observation"]
    return [first, *(name for name in others if needed[name] or MASK_NAME.search(name))]


def _least_ambiguous_first(request: Request, parameters: Sequence[torch.Tensor]) -> list[Fit]:
    """A convolution with pooling accepts nearly anything, so its channels say what it wants."""
    channels = next((each.shape[1] for each in parameters if each.ndim == 4), None)
    shapes: dict[tuple[str, tuple[int, ...]], Fit] = {}
    for fit in candidates(request):
        shapes.setdefault((fit.role.name, tuple(fit.feed.shape)), fit)
    return sorted(shapes.values(), key=lambda fit: channels not in fit.feed.shape)


def _answers_each_row(outputs: list[Array], heads: list[int], rows: int) -> bool:
    sizes = [rows * head * groups for head in heads for groups in (1, 2)]
    return any(
        each.size in sizes or (each.size == rows and each.dtype.kind == "i") for each in outputs
    )
