"""The second step of a network's pipeline: the model, run here or in a child."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from arena.agents.base import remembered
from arena.agents.checkpoints.layers import Measure, dense_layers, layer_arrays
from arena.agents.checkpoints.model_spec import Checkpoint, Feed, Layer, ModelSpec
from arena.agents.checkpoints.options import Activation
from arena.agents.checkpoints.perceptron import Perceptron
from arena.agents.checkpoints.validation import check_networks
from arena.agents.gpus import may_have_gpu, note_full, wants_gpu
from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.child import Deadline
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.errors import UnreadableAgent
from arena.games.arrays import Array, Json
from arena.games.decisions import Decisions

if TYPE_CHECKING:
    import torch

NUMBERS_PER_CALL = 2**21
"""Of input. Bounds a child's memory, and the work that one deadline has to cover."""
MULTIPLY_ADDS_PER_CALL = 2**28
MULTIPLY_ADDS_PER_GPU_CALL = 2**39
FEWEST_ROWS_PER_CALL = 16


class Model(ABC):
    """Each seat's recurrent state is kept here, in the shard's memory."""

    checkpoint: Checkpoint
    details: Json
    """Facts for the profile, with `parameters` among them."""
    state_size: int
    multiply_adds: int
    """For one move."""
    rebuilt: bool = False
    """Arena's own code runs it, from validated arrays."""

    def __call__(self, inputs: Array, decisions: Decisions) -> Array:
        table = remembered(decisions, "state", (self.state_size,), np.dtype(np.float32))
        if not self.state_size:
            return self._run(inputs, np.empty((len(inputs), 0), np.float32), decisions)
        states = table[decisions.tickets]
        outputs = self._run(inputs, states, decisions)
        table[decisions.tickets] = states
        return outputs

    @abstractmethod
    def _run(self, inputs: Array, states: Array, decisions: Decisions) -> Array:
        """Advances `states` in place."""

    def with_activations(self, activations: Mapping[str, Activation]) -> Self:
        """With these after the layers of those names. Only a rebuilt model has such layers."""
        return self

    def log(self) -> str:
        return ""

    def close(self) -> None:  # noqa: B027
        """Let go of processes, and of what was borrowed."""


def input_feed(spec: ModelSpec) -> Feed:
    if spec.feed is None:
        raise UnreadableAgent("The model's file does not describe its input. Save it again.")
    return spec.feed


class RebuiltModel(Model):
    rebuilt = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        spec, arrays = checkpoint.spec, checkpoint.arrays
        self._measures = check_networks(spec, input_feed(spec), arrays)
        self.multiply_adds = max(each.multiply_adds for each in self._measures)
        self._tensors: dict[str, torch.Tensor] = {}
        self._build(checkpoint)

    def with_activations(self, activations: Mapping[str, Activation]) -> Self:
        if not activations:
            return self
        twin, spec = copy.copy(self), self.checkpoint.spec
        networks = [
            [
                layer.model_copy(update={"activation": activations[layer.name]})
                if layer.name in activations
                else layer
                for layer in layers
            ]
            for layers in spec.networks
        ]
        twin._build(replace(self.checkpoint, spec=spec.model_copy(update={"networks": networks})))
        return twin

    def _build(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, spec, measures = checkpoint, checkpoint.spec, self._measures
        gpu = None
        if wants_gpu(spec.device, self.multiply_adds) and may_have_gpu():
            from arena.agents.checkpoints.devices import find_gpu

            gpu = find_gpu()
        pairs = zip(spec.networks, measures, strict=True)
        self.networks = [self._network(layers, measure, gpu) for layers, measure in pairs]
        self.state_size = max(each.state_size for each in measures)
        layers, (width, *widths) = spec.networks[0], measures[0].widths
        weighted = [
            str(size) if layer.operation == "linear" else f"{layer.operation}({size})"
            for layer, size in zip(layers, widths, strict=True)
            if layer.operation in ("linear", "gru", "lstm")
        ]
        used = dict.fromkeys(each.activation for each in layers[:-1] if each.activation != "none")
        self.details = {
            "layers": "-".join([str(width), *weighted]),
            "activation": ", ".join(used) or "none",
            "device": "cuda" if gpu else "cpu",
            "parameters": sum(array.size for array in layer_arrays(checkpoint.arrays).values()),
        }

    def _network(
        self, layers: list[Layer], measure: Measure, gpu: "torch.device | None"
    ) -> Callable[[Array, Array], Array]:
        arrays = self.checkpoint.arrays
        if not gpu and (dense := dense_layers(layers, arrays)):
            return Perceptron(dense)

        from arena.agents.checkpoints.network import GpuNetwork, Network, layer_tensors

        if not self._tensors:
            self._tensors |= layer_tensors(layer_arrays(arrays))
            # What is kept for storing it shares the tensors' memory.
            shared = {name: tensor.numpy() for name, tensor in self._tensors.items()}
            self.checkpoint = replace(self.checkpoint, arrays={**arrays, **shared})
        if gpu:
            half = self.checkpoint.spec.precision == "half"
            return GpuNetwork(layers, self._tensors, measure, gpu, half=half)
        return Network(layers, self._tensors, measure)

    def _run(self, inputs: Array, states: Array, decisions: Decisions) -> Array:
        spec = self.checkpoint.spec
        if side := spec.mask_columns:
            parts = [inputs.reshape(len(inputs), -1), decisions.legal]
            inputs = np.concatenate(parts if side == "after" else parts[::-1], axis=1)
        if len(self.networks) == 1:
            return self.networks[0](inputs, states)
        outputs = np.empty((len(inputs), spec.output_width), np.float32)
        for seat, network in enumerate(self.networks):
            rows = decisions.seats == seat
            own = states[rows]
            outputs[rows], states[rows] = network(inputs[rows], own), own
        return outputs


class ForeignModel(Model):
    """A model that its own library runs, in calls of bounded size."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, spec = checkpoint, checkpoint.spec
        self.state_size, self.details = spec.state_size, {"parameters": spec.parameters}
        self.multiply_adds = spec.multiply_adds
        self._on_gpu = spec.details.get("device") == "cuda"

    def _run(self, inputs: Array, states: Array, decisions: Decisions) -> Array:
        outputs = np.empty((len(inputs), self.checkpoint.spec.output_width), np.float32)
        start, gpu = 0, self._on_gpu
        while start < len(inputs):
            rows = slice(start, start + self._rows_per_call(gpu=gpu))
            if reply := self._call(inputs[rows], states[rows], decisions.select(rows), gpu=gpu):
                (outputs[rows], states[rows]), start = reply, rows.stop
            else:
                gpu = False
        return outputs

    def _rows_per_call(self, *, gpu: bool) -> int:
        spec = self.checkpoint.spec
        rows = NUMBERS_PER_CALL // (math.prod(input_feed(spec).shape) + spec.state_size)
        work = MULTIPLY_ADDS_PER_GPU_CALL if gpu else MULTIPLY_ADDS_PER_CALL
        return max(min(rows, work // (spec.multiply_adds + 1)), FEWEST_ROWS_PER_CALL)

    @abstractmethod
    def _call(
        self, inputs: Array, states: Array, decisions: Decisions, *, gpu: bool
    ) -> tuple[Array, Array] | None:
        """None if the GPU cannot take it just now."""


class ChildModel(ForeignModel):
    """The recurrent state stays on this side, so any child can take any call."""

    def __init__(self, checkpoint: Checkpoint, children: AgentChildren, deadline: Deadline) -> None:
        super().__init__(checkpoint)
        self._children, self._deadline = children, deadline

    def _call(
        self, inputs: Array, states: Array, decisions: Decisions, *, gpu: bool
    ) -> tuple[Array, Array] | None:
        width = self.checkpoint.spec.output_width
        given = {"inputs": inputs, "legal": decisions.legal, "states": states}
        request = Message({"do": "run", "gpu": gpu}, given)
        expected = {"outputs": (len(inputs), width), "states": states.shape}
        room = MEGABYTE + 4 * sum(map(math.prod, expected.values()))
        with self._children.playing(decisions.memory) as child:
            arrays = child.ask(request, self._deadline, room).arrays
            if gpu and not arrays:
                note_full()
                return None
            if {name: array.shape for name, array in arrays.items()} != expected:
                raise child.reject("its outputs have changed shape")
        self._children.answered(decisions.memory)
        return arrays["outputs"], arrays["states"]

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()
