"""Turns a spec into an agent. Each kind's libraries are imported on first use."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from arena.agents.base import Agent
from arena.agents.hosting import Hosting
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.agents.teams import Team
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.free_text import refuse_networks

FILES_ONLY = ("model", "deadline", "time_bank", "device", "module", "encoder")


def validate_endpoint(spec: AgentSpec, hosting: Hosting) -> None:
    """Raise `BadInput` for whatever is wrong with an endpoint that shows without connecting."""
    from arena.agents.llm.options import validate_llm
    from arena.agents.remote.options import validate_remote

    (validate_llm if spec.kind == "llm" else validate_remote)(spec, hosting)


def probe_endpoint(spec: AgentSpec, hosting: Hosting) -> str:
    """Make one tiny call, and say how it went."""
    from arena.agents.llm.agent import probe_llm
    from arena.agents.remote.agent import probe_remote

    return (probe_llm if spec.kind == "llm" else probe_remote)(spec, hosting)


def load_agent(spec: AgentSpec, game: Game, hosting: Hosting | None = None) -> Agent:
    hosting = hosting or Hosting()
    if spec.downloaded:
        # Its folder is loaded as a stranger's upload.
        spec = replace(
            spec, source=str(Path(spec.source).parent), label=spec.name, downloaded=False
        )
        hosting = replace(hosting, isolated=True, trusted_owner=False)
    if members := _members(spec, game):
        with ExitStack() as opened:
            agents = [opened.enter_context(load_agent(each, game, hosting)) for each in members]
            team = Team(agents, [each.name for each in members], game)
            opened.pop_all()
        return team
    match spec.kind:
        case "house":
            return HouseRunner(spec, game)
        case "llm":
            from arena.agents.llm.agent import load_llm

            return load_llm(spec, game, hosting)
        case "remote":
            from arena.agents.remote.agent import load_remote

            return load_remote(spec, game, hosting)
        case "file":
            from arena.agents.files import load_file

            return load_file(spec, game, hosting)
        case _:
            return load_object(spec, game)


def _members(spec: AgentSpec, game: Game) -> list[AgentSpec]:
    """Those of a team, or the files of one upload or zip that the option `team` names."""
    shared = {name: value for name, value in spec.options.items() if name != "team"}
    if spec.kind != "file" or not (listed := spec.options.get("team")):
        return [replace(each, options={**shared, **each.options}) for each in spec.members]
    names = listed if isinstance(listed, list) else str(listed).split("+")
    if not 1 < len(names) <= game.seats:
        raise BadInput(
            f"team= names the file for each seat, as in team=a.onnx+b.onnx, and {game.name} has "
            f"{game.seats} seats."
        )
    return [replace(spec, options={**shared, "model": name}, label=str(name)) for name in names]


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
        refuse_networks(game, spec.name)
        from arena.agents.checkpoints.module_agent import load_module

        return load_module(spec, game)
    from arena.agents.python.agent import FunctionAgent

    return FunctionAgent(spec, game)
