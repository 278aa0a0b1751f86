"""A module records no shapes, so each input that the game could give is tried on it."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch

from arena.agents.checkpoints.devices import CPU
from arena.agents.checkpoints.fitting import candidates, channels_first
from arena.agents.checkpoints.graphs.calling import last_line
from arena.agents.checkpoints.graphs.forward import Arguments, Forward, Shape, Slot, plain
from arena.agents.checkpoints.graphs.graph import STATE_NAME, Port
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.graphs.relocating import open_script
from arena.agents.checkpoints.graphs.torch_graph import FLOAT, Placed, TorchGraph, leaves
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.refusals import describe_game, games_that_fit
from arena.agents.checkpoints.request import Fit, Request, action_size, head_sizes
from arena.errors import IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Array

ROWS = 11
"""Of a trial batch: too many to pass for a board's channels, rows or columns."""
BATCHES: list[Shape] = [(None,), (1,), ()]


@dataclass(frozen=True)
class _Form:
    """One way to call a module."""

    fit: Fit
    batch: Shape
    shape: tuple[int, ...]
    """Of one observation."""
    step_axis: int | None
    """Where the observation gets an axis of length 1: a step in time, or a channel."""
    dtype: torch.dtype
    mask_type: torch.dtype
    arguments: Arguments

    @property
    def slots(self) -> list[Slot]:
        return [slot for _, slot in leaves(self.arguments)]

    @property
    def rows(self) -> int:
        return ROWS if self.batch == (None,) else 1


def probe_module(request: Request, placed: Placed, format: str) -> TorchGraph:
    """Also tells the request what the module shows of its input."""
    return _Probe(request, placed, format).graph()


class _Probe:
    def __init__(self, request: Request, placed: Placed, format: str) -> None:
        self.request, self.placed, self.format = request, placed, format
        self.module, self.device = placed.module, placed.device
        module = self.module
        if getattr(module.forward, "__name__", "") == "_forward_unimplemented":
            kind = type(module).__name__
            raise IncompatibleAgent(
                f"{request.name} cannot be called, since {kind} has no `forward`. Add one that "
                "returns its logits, and its value for search, as in: "
                "def forward(self, x): return self.actor(x), self.critic(x)"
            )
        self.forward, self.parameters = Forward(module), dict(module.named_parameters())
        types = (each.dtype for each in self.parameters.values() if each.is_floating_point())
        self.floats = next(types, torch.float32)
        self.first = next(((n, p) for n, p in self.parameters.items() if p.ndim > 1), None)
        self.failure = self.wrong_outputs = ""

    def graph(self) -> TorchGraph:
        form = next(filter(self._answers, self._forms()), None)
        if form is None:
            raise self._refusal()
        self._check_state(form)
        if form.fit.view.planes:
            self._rule_out_values(form)
        graph = self._graph(form := self._widest(form))
        graph.call(self._inputs(form))
        graph.count(self.parameters.values())
        options = self.request.options
        if any(name.endswith("gaussian") for name in graph.output_names) and not options.output:
            self.request.options = options.model_copy(update={"output": "gaussian"})
        return graph

    def _forms(self) -> Iterator[_Form]:
        forward, shapes = self.forward, self._shapes()
        step_axes = (None, 1, 0) if forward.cores else (None, 1)
        mask_types = (torch.bool, self.floats)[: 1 + bool(forward.masks)]
        for batch, axis, dtype, mask_type, (fit, shape) in product(
            BATCHES, step_axes, (self.floats, torch.long), mask_types, shapes
        ):
            for arguments in forward.arguments(batch, action_size(fit.role)):
                yield _Form(fit, batch, shape, axis, dtype, mask_type, arguments)

    def _shapes(self) -> list[tuple[Fit, tuple[int, ...]]]:
        """A convolution with pooling accepts nearly anything, so its channels say what it wants."""
        shapes: dict[tuple[str, tuple[int, ...]], Fit] = {}
        for fit in candidates(self.request):
            for shape in (fit.feed.shape, [n for n in fit.feed.shape if n > 1] or [1]):
                shapes.setdefault((fit.role.name, tuple(shape)), fit)
        wanted = self.first[1].shape[1] if self.first else None
        found = [(fit, shape) for (_, shape), fit in shapes.items()]
        return sorted(found, key=lambda pair: wanted not in (*pair[1], math.prod(pair[1])))

    def _graph(self, form: _Form) -> TorchGraph:
        slots = form.slots
        choices = getattr(form.fit.role.actions, "choices", ())

        def function(module: Any, inputs: list[torch.Tensor]) -> Any:
            seen = inputs[0] if form.step_axis is None else inputs[0].unsqueeze(form.step_axis)
            return plain(module(seen, **_filled(form.arguments, iter(inputs[1:]))), choices)

        types = [form.dtype, *(form.mask_type if each.is_mask else self.floats for each in slots)]
        graph = TorchGraph(self.format, self.placed, function, types)
        graph.inputs = [Port(self.forward.observation, (*form.batch, *form.shape), FLOAT)]
        graph.inputs += [Port(slot.name, slot.shape, FLOAT) for slot in slots]
        return graph

    def _inputs(self, form: _Form, high: int = 1) -> list[Array]:
        """The same numbers in the same order, whatever the observation's shape."""
        seen, *others = ([n or ROWS for n in port.shape] for port in self._graph(form).inputs)
        return [
            high * np.random.default_rng(0).integers(2, size=seen),
            *(np.full(shape, slot.is_mask) for shape, slot in zip(others, form.slots, strict=True)),
        ]

    def _outputs(self, form: _Form, high: int = 1) -> list[Array] | None:
        try:
            return self._graph(form).call(self._inputs(form, high))
        except Exception as error:
            self.failure = self.failure or last_line(error)
            return None

    def _answers(self, form: _Form) -> bool:
        if not (outputs := self._outputs(form)):
            return False
        heads, rows = head_sizes(form.fit.role, self.request.options), form.rows
        # Any network of the right width takes the rows of a board for a batch.
        own = [each for each in outputs if rows == 1 or rows in each.shape[:2]]
        doubled = [2 * head for head in heads if self.request.continuous]
        for each in own:
            width = each.size / rows
            gaussian = width in doubled and each.shape[-1] in (width, width / 2) and rows > 1
            if width in heads or gaussian or (width in doubled and each.shape[-1] == width):
                return True
            if width == 1 and each.dtype.kind == "i":
                return True
        if own and rows > 1 and not self.wrong_outputs:
            shapes = ", ".join(str(each.shape[1:]) for each in own)
            self.wrong_outputs = f"from {form.shape} it gives outputs of shape {shapes}"
        return False

    def _check_state(self, form: _Form) -> None:
        """Arena keeps each episode's state apart, and starts it at zero."""
        forward, name = self.forward, self.request.name
        if not forward.cores:
            return
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            first = self._outputs(form)
        if not _same(first, self._outputs(form)):
            raise IncompatibleAgent(
                f"{name} keeps its recurrent state inside, where it would pass from one episode "
                "to another. Make `forward` take the state and return the next one."
            )
        others = {key: value for key, value in form.arguments.items() if key not in forward.states}
        unstarted = (
            self._outputs(replace(form, arguments=others)) if forward.has_own_start else None
        )
        if unstarted and not _same(first, unstarted):
            raise IncompatibleAgent(
                f"{name} does not start its recurrent state at zero, as Arena does. Make `forward` "
                "add its first state to the one that it is given, and take it from the next."
            )

    def _rule_out_values(self, form: _Form) -> None:
        """An embedding has no row for some of the numbers that boards are made of."""
        # On a GPU, an index that is out of range ends the use of it for the whole process.
        if self.device.type == "cpu":
            low, high = (n if self._outputs(form, n) else usual for n, usual in ((-1, 0), (2, 1)))
            self.request.candidates = [
                fit
                for fit in candidates(self.request)
                if not fit.view.planes or low <= fit.view.low <= fit.view.high <= high
            ]

    def _widest(self, form: _Form) -> _Form:
        """The form under which every reading that fits is offered."""
        flat = replace(form, shape=(math.prod(form.shape),))
        if len(form.shape) == 1 or _same(self._outputs(form), self._outputs(flat)):
            if self._convolves_in_order(flat):
                self.request.candidates = sorted(
                    candidates(self.request),
                    key=lambda fit: not channels_first(fit.view, fit.feed.move_channels),
                )
            return flat
        self.request.other_shapes = [
            shape
            for fit, shape in self._shapes()
            if shape != form.shape
            and sorted(shape) == sorted(form.shape)
            and self._answers(replace(form, fit=fit, shape=shape))
        ]
        return form

    def _convolves_in_order(self, form: _Form) -> bool:
        """Whether it makes planes of a flat input without moving an axis: channels come first."""
        layer = next((m for m in self.module.modules() if isinstance(m, torch.nn.Conv2d)), None)
        if layer is None:
            return False
        seen: list[Array] = []
        with layer.register_forward_pre_hook(lambda _, x: seen.append(x[0].float().cpu().numpy())):
            self._outputs(form)
        return bool(seen) and np.array_equal(seen[0].ravel(), self._inputs(form)[0].ravel())

    def _refusal(self) -> IncompatibleAgent:
        request, forward = self.request, self.forward
        found = f"{request.name}, which takes {', '.join(forward.names)}, fits no view"
        found += f" ({self.wrong_outputs or self.failure or 'it returns no tensors'})"
        remedy = "Enter it in the game it was trained on"
        if self.first:
            name, weight = self.first
            found += f". Its first weight, {name}, has shape {tuple(weight.shape)}"
            if weight.ndim > 2:
                found += f", which takes {weight.shape[1]} channels"
            last = [each for each in self.parameters.values() if each.ndim > 1][-1]
            if weight.ndim == 2 and (games := games_that_fit(request, weight.shape[1], len(last))):
                remedy += f" (its sizes fit {' or '.join(games)})"
        remedy += ", or give the function that makes its input, as encoder=encode.py:encode."
        if not forward.cores and any(map(STATE_NAME.search, forward.masks)):
            remedy = "No GRU or LSTM in it tells the size of its state: use ONNX or torch.export."
        return IncompatibleAgent(
            f"{found}, but {describe_game(request.game, request.roles)}. {remedy}"
        )


def _same(first: Sequence[Array] | None, second: Sequence[Array] | None) -> bool:
    if not first or not second or [a.shape for a in first] != [b.shape for b in second]:
        return False
    pairs = zip(first, second, strict=True)
    return all(np.allclose(a, b, rtol=1e-4, atol=1e-5, equal_nan=True) for a, b in pairs)


def _filled(nesting: Any, values: Iterator[torch.Tensor]) -> Any:
    """With the next value in the place of each slot."""
    if isinstance(nesting, Slot):
        return next(values)
    if isinstance(nesting, dict):
        return {name: _filled(inner, values) for name, inner in nesting.items()}
    return type(nesting)(_filled(inner, values) for inner in nesting)


def read_script(request: Request, data: bytes) -> Checkpoint:
    """Loading TorchScript can run code, so only a child does it."""
    with warnings.catch_warnings(action="ignore"):
        graph = probe_script(request, data)
    return read_graph(request, graph)


def probe_script(request: Request, data: bytes) -> TorchGraph:
    module = open_script(data, CPU)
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
    return probe_module(request, Placed(module, reopen=partial(open_script, data)), "torchscript")
