"""A torch module of this process as an agent. Its own `forward` runs, on its own device."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from arena.agents.base import Agent
from arena.agents.checkpoints.bundle import Folder
from arena.agents.checkpoints.graphs.probing import probe_module
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.graphs.torch_graph import Placed
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.models import ForeignModel
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.search import network_agent
from arena.agents.spec import AgentSpec
from arena.games.arrays import Array
from arena.games.contract import Game
from arena.games.decisions import Decisions
from arena.games.options import parse_options


class ModuleModel(ForeignModel):
    def __init__(self, checkpoint: Checkpoint, borrowed: ExitStack) -> None:
        super().__init__(checkpoint)
        self._borrowed = borrowed

    def _call(
        self, inputs: Array, states: Array, decisions: Decisions, *, gpu: bool
    ) -> tuple[Array, Array]:
        assert self.checkpoint.run is not None
        return self.checkpoint.run(inputs, decisions.legal, states)

    def close(self) -> None:
        self._borrowed.close()


def load_module(spec: AgentSpec, game: Game) -> Agent:
    module: torch.nn.Module = spec.target
    options = parse_options(CheckpointOptions, spec.options, subject=spec.name)
    # Paths in options, as in normalize=, start from the working directory.
    here = Folder(Path.cwd(), isolated=False)
    request = Request(here, spec.name, game.name, game.roles, options)
    device = next((each.device for each in module.parameters()), torch.device("cpu"))
    with ExitStack() as borrowed:
        borrowed.enter_context(_evaluating(module))
        graph = probe_module(request, Placed(module, device), "module")
        checkpoint = read_graph(request, graph)
        checkpoint.spec.assumptions += request.assumptions
        model = ModuleModel(checkpoint, kept := ExitStack())
        agent = network_agent(model, game)
        kept.push(borrowed.pop_all())
        return agent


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
