"""Turns `magent2:NAME(PARAMS)` into a game. Its environments are PettingZoo's parallel ones."""

import importlib
import pkgutil

import magent2.environments

from arena.games.adapters.common import blaming, parse_values
from arena.games.adapters.pettingzoo.game import PettingZooGame
from arena.games.adapters.pettingzoo.loading import build, defaults_of, find_module
from arena.games.adapters.pettingzoo.magent import magent_traits
from arena.games.names import GameName


def adapt(name: GameName) -> PettingZooGame:
    modules = [each.name for each in pkgutil.iter_modules(magent2.environments.__path__)]
    module, stem, version = find_module("magent2", name, modules)
    factory = importlib.import_module(f"magent2.environments.{module}").parallel_env
    subject = f"magent2:{stem}"
    values = parse_values(subject, name.arguments)
    with blaming(subject, "being made"):
        defaults = defaults_of(factory)
    return build(_MAgentGame, subject, version, factory, values, defaults, {})


class _MAgentGame(PettingZooGame):
    library = "MAgent2"

    def _known_traits(self, env: object) -> dict[str, object]:
        return magent_traits(env)
