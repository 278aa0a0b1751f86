"""Arena: a self-hosted arena and evaluation platform for agents.

The names in `__all__` are public, as are `arena.client` and `arena.errors`; docs/python.md
describes them. Each is imported on first use, so that `import arena` is instant.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arena.agents.llm.transcript import transcript
    from arena.client.dataset import dataset
    from arena.client.site import site
    from arena.errors import ArenaError
    from arena.games.descriptions import Catalog, list_games
    from arena.local.agents import Agent, expand
    from arena.local.check import check
    from arena.local.compare import compare
    from arena.local.curve import curve
    from arena.local.environment import environment
    from arena.local.exploit import exploit
    from arena.local.overall import overall
    from arena.local.play import play
    from arena.local.rate import rate
    from arena.local.starter_kit.files import StarterKit
    from arena.local.starter_kit.kit import starter_kit
    from arena.local.studies.run import run
    from arena.local.tournament import tournament
    from arena.reports.check import Check
    from arena.reports.comparison import Comparison
    from arena.reports.curve import Curve
    from arena.reports.exploitability import Exploitability
    from arena.reports.leaderboard import Leaderboard
    from arena.reports.published import Dataset, Site
    from arena.reports.result import Result
    from arena.reports.study import Study

__version__ = "0.2.0"

__all__ = [
    "Agent",
    "ArenaError",
    "Catalog",
    "Check",
    "Comparison",
    "Curve",
    "Dataset",
    "Exploitability",
    "Leaderboard",
    "Result",
    "Site",
    "StarterKit",
    "Study",
    "check",
    "compare",
    "curve",
    "dataset",
    "environment",
    "expand",
    "exploit",
    "list_games",
    "overall",
    "play",
    "rate",
    "run",
    "site",
    "starter_kit",
    "tournament",
    "transcript",
]

# No module directly in this package may take one of these names: importing it would replace it.
_HOMES = {
    "ArenaError": "errors",
    "Agent": "local.agents",
    "Catalog": "games.descriptions",
    "list_games": "games.descriptions",
    "Curve": "reports.curve",
    "curve": "local.curve",
    "expand": "local.agents",
    "transcript": "agents.llm.transcript",
    "overall": "local.overall",
    "dataset": "client.dataset",
    "site": "client.site",
    "Dataset": "reports.published",
    "Site": "reports.published",
    "StarterKit": "local.starter_kit.files",
    "starter_kit": "local.starter_kit.kit",
    "run": "local.studies.run",
    **{
        name: f"local.{name}"
        for name in ("check", "compare", "environment", "exploit", "play", "rate", "tournament")
    },
    **{
        name: f"reports.{name.lower()}"
        for name in ("Check", "Comparison", "Exploitability", "Leaderboard", "Result", "Study")
    },
}

# ONNX Runtime reads this once, when it is imported; without it, it sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Hidden from type checkers, which would otherwise accept any name at all.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("client", "errors"):
            return import_module(f"arena.{name}")
        if name in _HOMES:
            return getattr(import_module(f"arena.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'arena' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", "client", "errors"]
