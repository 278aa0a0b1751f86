"""What the reader needs of a model, whatever runs it, and what each of its inputs is for."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.layers import Layers
from arena.agents.checkpoints.refusals import misfit
from arena.agents.checkpoints.request import Fit, Request, action_size
from arena.errors import BadInput, MissingOption
from arena.games.arrays import Array

Call = Callable[[Sequence[Array]], list[Array]]
"""From every input, in the model's order, to outputs."""
MASK_NAME = re.compile(r"mask|legal|valid|avail|allowed", re.IGNORECASE)
INVERTED_NAME = re.compile(r"illegal|invalid|forbidden", re.IGNORECASE)
RESET_NAME = re.compile(r"start|done|reset|first", re.IGNORECASE)
STATE_NAME = re.compile(r"^[hc]x?\d*(_|$)|hidden|cell|lstm|gru|rnn|memory|state_in", re.IGNORECASE)


@dataclass(frozen=True)
class Port:
    name: str
    shape: tuple[int | None, ...]
    """None for an axis of any length."""
    dtype: np.dtype


@dataclass(frozen=True)
class Wire:
    """What one input is given."""

    port: Port
    source: Literal["observation", "legal", "illegal", "state", "zeros", "ones"]
    shape: tuple[int, ...]
    """Of one row, without the batch axis."""
    axis: int | None
    """The batch axis, if it has one."""


class Graph(ABC):
    format: str
    inputs: list[Port]
    output_names: list[str]
    """Known once it has been called."""
    head_size: int | None = None
    """Of its widest output, if the file declares that."""
    parameters: int
    kernel_parameters: int
    """Those of its convolutions, which are used again at each cell."""
    repeatable: bool = False
    device: str = "cpu"

    @abstractmethod
    def call(self, inputs: Sequence[Array]) -> list[Array]:
        """As it was saved."""

    @abstractmethod
    def batched(self, wires: Sequence[Wire], outputs: Sequence[int]) -> Iterator[Call]:
        """Guesses at a form that takes any number of rows and gives only these outputs.

        An input without a batch axis gets one in front. The caller checks each guess.
        """

    def as_layers(self, observation: Wire, outputs: Sequence[int]) -> Layers | None:
        """For a model with that one input, if it is plain enough. The caller checks them."""
        return None

    @abstractmethod
    def on_gpu(self, *, half: bool) -> "Graph | None":
        """A second copy, if there is a GPU. The caller checks that it works."""


def position_of(names: list[str], wanted: str, option: str) -> int:
    """By name, or by position from 0."""
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and len(wanted) < 9 and int(wanted) < len(names):
        return int(wanted)
    raise BadInput(
        f"{option}={wanted} names nothing in the model. Choose from: {', '.join(names)}."
    )


def find_observation(request: Request, graph: Graph) -> tuple[Port, list[Fit], int | None]:
    """The input, the ways to feed it, and its batch size: 0 for any, None for no such axis."""
    ports, wanted = graph.inputs, request.options.observation_input
    if not ports:
        raise misfit(request, (), None)
    if wanted:
        ports = [ports[position_of([port.name for port in ports], wanted, "observation_input")]]
    ports = sorted(ports, key=lambda p: bool(MASK_NAME.search(p.name) or STATE_NAME.search(p.name)))
    for port in ports:
        batch, *row = port.shape or (1,)
        fits, size = (fits_of(request, row) if row else []), batch or 0
        # Four stacked frames must not pass for a batch of four.
        whole = fits_of(request, port.shape) if size > 1 or len(port.shape) == 1 else []
        if fits or whole:
            if len(graph.inputs) > 1 and not wanted:
                request.assume(
                    f"The input {port.name!r} is the observation. Set observation_input= otherwise."
                )
            if fits and size > 1:
                request.assume(
                    f"The first axis of {port.name!r} is a batch of {size}. If it holds stacked "
                    f"frames, set frame_stack={size}."
                )
            return (port, fits, size) if fits else (port, whole, None)
    shape = ports[0].shape
    raise misfit(
        request, shape[1:] if len(shape) > 1 and shape[0] in (None, 1) else shape, graph.head_size
    )


def wire_inputs(
    request: Request, graph: Graph, observation: Port, fit: Fit, batch: int | None
) -> list[Wire]:
    wires = []
    mask = _find_mask(request, graph, observation, fit, batch)
    for port in graph.inputs:
        axis = _batch_axis(port, batch)
        shape = tuple(n or 1 for place, n in enumerate(port.shape) if place != axis)
        if port is observation:
            wire = Wire(port, "observation", tuple(fit.feed.shape), None if batch is None else 0)
        elif port is mask:
            guess: Literal["legal", "illegal"]
            guess = "illegal" if INVERTED_NAME.search(port.name) else "legal"
            shape = (*shape[:-1], action_size(fit.role)) if math.prod(shape) == 1 else shape
            wire = Wire(port, request.options.mask_marks or guess, shape, axis)
        elif math.prod(shape) == 1 and RESET_NAME.search(port.name):
            # Each episode's state starts at zero anyway.
            wire = Wire(port, "zeros", shape, axis)
        elif port.name == "state_ins" and len(port.shape) == 1:
            # RLlib exports this stand-in for a model that has no state.
            wire = Wire(port, "zeros", shape, axis)
        elif math.prod(shape) == 1 and port.name in ("mask", "masks", "seq_lens"):
            wire = Wire(port, "ones", shape, axis)
        else:
            wire = Wire(port, "state", shape, axis)
        wires.append(wire)
    return wires


def note_wire_assumptions(request: Request, wires: list[Wire]) -> None:
    options = request.options
    for wire in wires:
        name = wire.port.name
        if wire.source in ("legal", "illegal") and not (options.mask_input and options.mask_marks):
            request.assume(
                f"The input {name!r} is a mask with 1 for each {wire.source} action. "
                "Set mask_input= or mask_marks= otherwise."
            )
        elif wire.source in ("zeros", "ones"):
            request.assume(
                f"The input {name!r} is always {wire.source}, as in the midst of an episode. "
                f"If it is recurrent state, set states={name}:OUTPUT."
            )


def _find_mask(
    request: Request, graph: Graph, observation: Port, fit: Fit, batch: int | None
) -> Port | None:
    wanted = request.options.mask_input
    if wanted == "none" or request.continuous:
        return None
    if wanted:
        return graph.inputs[position_of([port.name for port in graph.inputs], wanted, "mask_input")]
    count, sized = action_size(fit.role), []
    for port in graph.inputs:
        row = port.shape[0 if batch is None or len(port.shape) == 1 else 1 :]
        if port is not observation and (row == (None,) or math.prod(n or 1 for n in row) == count):
            sized.append(port)
    likely = [port for port in sized if MASK_NAME.search(port.name) or port.dtype.kind == "b"]
    likely = likely or [port for port in sized if not STATE_NAME.search(port.name)]
    if len(likely) > 1:
        names = tuple(port.name for port in likely)
        raise MissingOption(
            f"{request.name} has several inputs of shape {show_shape([count])}: "
            f"{', '.join(names)}. Say which is the mask of legal actions with mask_input=.",
            "mask_input",
            (*names, "none"),
        )
    return likely[0] if likely else None


def _batch_axis(port: Port, batch: int | None) -> int | None:
    if batch is None or not port.shape:
        return None
    if None in port.shape:
        return port.shape.index(None)
    # torch's recurrent layers keep their state as layers by batch by size.
    order = [1, 0] if len(port.shape) == 3 else [0]
    return next((axis for axis in order if port.shape[axis] == (batch or 1)), None)
