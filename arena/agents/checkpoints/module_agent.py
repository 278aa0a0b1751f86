"""A torch module of this process as an agent. Its own `forward` runs, on its own device."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import torch

from arena.agents.checkpoints.agent import NUMBERS_PER_CALL, NetworkAgent
from arena.agents.checkpoints.bundle import Folder
from arena.agents.checkpoints.fitting import Request
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.graphs.torch_graph import probe_module
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.reading import Checkpoint
from arena.agents.checkpoints.validation import distinct_roles
from arena.agents.spec import AgentSpec
from arena.errors import IncompatibleAgent
from arena.games.arrays import Array
from arena.games.contract import Game
from arena.games.decisions import Decisions
from arena.games.options import parse_options


class ModuleAgent(NetworkAgent):
    def __init__(self, checkpoint: Checkpoint, game: Game, borrowed: ExitStack) -> None:
        super().__init__(checkpoint, game)
        assert checkpoint.run is not None
        self._run = checkpoint.run
        self._rows_per_call = max(NUMBERS_PER_CALL // int(np.prod(self._feed.shape)), 1)
        self._note_size(checkpoint.reading.parameters)
        self._borrowed = borrowed.pop_all()

    def _forward(self, inputs: Array, decisions: Decisions) -> Array:
        if self._feeder.keeps_bits:
            inputs = inputs.astype(np.uint8)
        outputs = np.empty((len(inputs), self._reading.output_width), np.float32)
        for start in range(0, len(inputs), self._rows_per_call):
            rows = slice(start, start + self._rows_per_call)
            outputs[rows] = self._run(inputs[rows], decisions.legal[rows], np.empty(0))[0]
        return outputs

    def close(self) -> None:
        self._borrowed.close()


def load_module(spec: AgentSpec, game: Game) -> ModuleAgent:
    module: torch.nn.Module = spec.target
    options = parse_options(CheckpointOptions, spec.options, subject=spec.name)
    # Paths in options, as in normalize=, start from the working directory.
    here = Folder(Path.cwd(), isolated=False)
    request = Request(here, spec.name, game.name, distinct_roles(game), options)
    device = next((each.device for each in module.parameters()), torch.device("cpu"))
    with ExitStack() as borrowed:
        borrowed.enter_context(_evaluating(module))
        graph = probe_module(request, module, "module", device)
        checkpoint = read_graph(request, graph)
        if checkpoint.reading.state_size:
            raise IncompatibleAgent(
                f"{spec.name} takes recurrent state. Export it to ONNX, or call it from a "
                "function that keeps the state in `memory`."
            )
        checkpoint.reading.assumptions += request.assumptions
        return ModuleAgent(checkpoint, game, borrowed)


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Part by part, since a model in training may keep some of its parts frozen."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training
