"""A network as an agent: run here if Arena rebuilt it, and otherwise in a child."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from arena.agents.base import Agent, AgentFault, Profile, answers_from_weights
from arena.agents.checkpoints.choosing import action_weights, continuous_actions
from arena.agents.checkpoints.feeding import Feeder
from arena.agents.checkpoints.layers import layer_arrays
from arena.agents.checkpoints.look_up import LookUp
from arena.agents.checkpoints.memory import remembered
from arena.agents.checkpoints.reading import Checkpoint, Feed
from arena.agents.checkpoints.validation import check_networks, check_statistics, fitting_roles
from arena.agents.children.child import Deadline
from arena.agents.children.pool import AgentChildren
from arena.agents.children.wire import Message
from arena.agents.limits import MEGABYTE, current_limits
from arena.errors import UnreadableAgent
from arena.games.arrays import Array, Floats
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.spaces import Continuous
from arena.games.trees.game import TreeGame

NUMBERS_PER_CALL = 2**21
"""Of input. Bounds a child's memory, and the work that one deadline has to cover."""
MULTIPLY_ADDS_PER_CALL = 2**26
"""Counted as one for each parameter; a convolution does many times that."""
FEWEST_ROWS_PER_CALL = 16


class NetworkAgent(Agent):
    def __init__(self, checkpoint: Checkpoint, game: Game) -> None:
        self._game = game
        self._reading = reading = checkpoint.reading
        if reading.feed is None:
            raise UnreadableAgent("The model's file does not describe its input. Save it again.")
        self._feed: Feed = reading.feed
        roles = fitting_roles(reading, self._feed, game)
        check_statistics(self._feed, checkpoint.arrays)
        self._feeder = Feeder(self._feed, roles[0].views[self._feed.view], checkpoint.arrays)
        self.profile = Profile(
            format=reading.format,
            view=self._feed.view,
            mode=reading.mode,
            assumptions=reading.assumptions,
            details={"output": reading.output, **reading.details},
            roles=[role.name for role in roles],
            deterministic=reading.mode == "greedy" and reading.repeatable,
        )

    @abstractmethod
    def _forward(self, inputs: Array, decisions: Decisions) -> Array: ...

    def _note_size(self, parameters: int) -> None:
        """Also picks its queue, since a large model asks for a GPU."""
        device = self._reading.device
        large = parameters >= current_limits().gpu_parameters
        self.profile.details["parameters"] = parameters
        self.profile.queue = "gpu" if device == "cuda" or (device == "auto" and large) else "cpu"

    def _outputs(self, decisions: Decisions) -> Array:
        return self._forward(self._feeder(decisions), decisions)

    def _weights(self, decisions: Decisions) -> Floats:
        return action_weights(self._reading, self._outputs(decisions), decisions.legal)

    def act(self, decisions: Decisions) -> Answers:
        reading, space = self._reading, self._game.roles[decisions.seats[0]].actions
        if isinstance(space, Continuous):
            actions = continuous_actions(reading, self._outputs(decisions), space, decisions.keys)
            return Answers(decisions.tickets, actions)
        if reading.output == "action":
            outputs = self._outputs(decisions)
            broken = ~np.isfinite(outputs[:, 0])
            faults = np.where(broken, Fault.NAN, 0) if broken.any() else None
            return Answers(decisions.tickets, _indices(outputs, space.count), faults)
        return answers_from_weights(decisions, self._weights(decisions))

    def probabilities(self, decisions: Decisions) -> Floats | None:
        if self._reading.continuous:
            return None
        outputs, count = self._outputs(decisions), decisions.legal.shape[1]
        if self._reading.output == "action":
            chosen = _indices(outputs, count)[:, None] == np.arange(count)
            return np.where(np.isfinite(outputs), chosen, np.nan)
        weights = action_weights(self._reading, outputs, decisions.legal)
        with np.errstate(invalid="ignore"):
            return np.asarray(weights / weights.sum(axis=1, keepdims=True, dtype=np.float64))

    def watch(self, decisions: Decisions) -> None:
        if self._feed.frame_stack > 1:
            self._feeder(decisions)


def _indices(outputs: Array, count: int) -> Array:
    """-1, which is illegal, for what is no action id."""
    values = outputs[:, 0]
    sound = (values >= 0) & (values < count) & (values == values.round())
    return np.where(sound, values, -1).astype(np.int64)


class RebuiltAgent(NetworkAgent):
    def __init__(self, checkpoint: Checkpoint, game: Game) -> None:
        super().__init__(checkpoint, game)
        reading, arrays = checkpoint.reading, checkpoint.arrays
        measures = check_networks(reading, self._feed, arrays)

        from arena.agents.checkpoints.devices import torch_device
        from arena.agents.checkpoints.network import Network, layer_tensors

        device = torch_device(reading.device)
        tensors = layer_tensors(layer_arrays(arrays))
        # What is kept for `rebuilt` shares the tensors' memory.
        shared = {name: tensor.numpy() for name, tensor in tensors.items()}
        self._checkpoint = replace(checkpoint, arrays={**arrays, **shared})
        self._networks = [
            Network(layers, tensors, measure, device)
            for layers, measure in zip(reading.networks, measures, strict=True)
        ]
        activations = dict.fromkeys(layer.activation for layer in reading.networks[0][:-1])
        self.profile.forgetful = True
        self.profile.details |= {
            "layers": "-".join(map(str, measures[0].widths)),
            "activation": ", ".join(activations) or "none",
            "device": device.type,
        }
        self._note_size(sum(array.size for array in shared.values()))

    def _forward(self, inputs: Array, decisions: Decisions) -> Array:
        if side := self._reading.mask_columns:
            parts = [inputs.reshape(len(inputs), -1), decisions.legal]
            inputs = np.concatenate(parts if side == "after" else parts[::-1], axis=1)
        if len(self._networks) == 1:
            return self._networks[0](inputs)
        outputs = np.empty((len(inputs), self._reading.output_width), np.float32)
        for seat, network in enumerate(self._networks):
            rows = decisions.seats == seat
            outputs[rows] = network(inputs[rows])
        return outputs

    def quickest(self) -> Agent:
        return self._look_up or self

    @cached_property
    def _look_up(self) -> LookUp | None:
        memoryless = self._feed.frame_stack == 1 and self._reading.output != "action"
        if isinstance(self._game, TreeGame) and memoryless:
            return LookUp(self.profile, self._game.tree, self._weights)
        return None

    def rebuilt(self) -> bytes:
        from arena.agents.checkpoints.rebuilt import to_bytes

        return to_bytes(self._checkpoint)


class GraphAgent(NetworkAgent):
    """The recurrent state stays on this side, so any child can take any call."""

    def __init__(
        self, checkpoint: Checkpoint, game: Game, children: AgentChildren, deadline: Deadline
    ) -> None:
        super().__init__(checkpoint, game)
        self._children, self._deadline = children, deadline
        reading = checkpoint.reading
        numbers = int(np.prod(self._feed.shape)) + reading.state_size
        rows = NUMBERS_PER_CALL // numbers
        if reading.details.get("device") != "cuda":
            rows = min(rows, MULTIPLY_ADDS_PER_CALL // (reading.parameters + 1))
        self._rows_per_call = max(rows, FEWEST_ROWS_PER_CALL)
        self._note_size(reading.parameters)
        # Loads the compiled kernel now: no throwaway turn is played with a foreign model.
        action_weights(reading, np.ones((1, 2), np.float32), np.ones((1, 2), np.bool_))

    def _forward(self, inputs: Array, decisions: Decisions) -> Array:
        if self._feeder.keeps_bits:
            inputs = inputs.astype(np.uint8)
        size, tickets = self._reading.state_size, decisions.tickets
        states = remembered(decisions, "state", (size,), np.dtype(np.float32))
        outputs = np.empty((len(inputs), self._reading.output_width), np.float32)
        for start in range(0, len(inputs), self._rows_per_call):
            rows = slice(start, start + self._rows_per_call)
            outputs[rows], states[tickets[rows]] = self._call(
                inputs[rows], states[tickets[rows]], decisions.select(rows)
            )
        return outputs

    def _call(self, inputs: Array, states: Array, decisions: Decisions) -> tuple[Array, Array]:
        legal = decisions.legal
        request = Message({"do": "run"}, {"inputs": inputs, "legal": legal, "states": states})
        expected = {"outputs": (len(inputs), self._reading.output_width), "states": states.shape}
        room = MEGABYTE + 4 * int(sum(np.prod(shape) for shape in expected.values()))
        with self._children.playing(decisions.memory) as child:
            arrays = child.ask(request, self._deadline, room).arrays
            if {name: array.shape for name, array in arrays.items()} != expected:
                raise child.reject("its outputs have changed shape")
        self._children.answered(decisions.memory)
        return arrays["outputs"], arrays["states"]

    def watch(self, decisions: Decisions) -> None:
        if not self._reading.state_size:
            super().watch(decisions)
            return
        # The move is not its own, so neither is a fault; the next call will meet the trouble.
        with suppress(AgentFault):
            self._outputs(decisions)

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()
