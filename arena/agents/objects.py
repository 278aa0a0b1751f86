"""Loads an agent that is an object of this process: a torch module, or a function."""

import sys

from arena.agents.base import Agent
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.contract import Game

FILES_ONLY = ("model", "deadline", "device", "module", "encoder")


def is_module(target: object) -> bool:
    """Without importing torch: whoever has a module has done that."""
    return "torch" in sys.modules and isinstance(target, sys.modules["torch"].nn.Module)


def load_object(spec: AgentSpec, game: Game) -> Agent:
    if refused := [name for name in FILES_ONLY if name in spec.options]:
        raise BadInput(
            f"{spec.name} runs in this process, as it is, so the option {refused[0]!r} does not "
            "apply. Leave it out, or save the agent as a file."
        )
    if is_module(spec.target):
        from arena.agents.checkpoints.module_agent import load_module

        return load_module(spec, game)
    from arena.agents.python.function_agent import FunctionAgent

    return FunctionAgent(spec, game)
