"""Turns a spec into an agent. Each kind's libraries are imported on first use."""

from dataclasses import replace
from pathlib import Path

from arena.agents.base import Agent
from arena.agents.hosting import Hosting
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.games.contract import Game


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
        case "object":
            from arena.agents.objects import load_object

            return load_object(spec, game)
