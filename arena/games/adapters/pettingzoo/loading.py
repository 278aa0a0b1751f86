"""Turns `pettingzoo:ID(PARAMS)` or `pettingzoo:MODULE:FACTORY(PARAMS)` into a game."""

import difflib
import importlib
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import pettingzoo

from arena.errors import BadInput, UnknownGame, UnsupportedGame
from arena.games.adapters.common import LibraryParameters, blaming, parse_values, place_of
from arena.games.adapters.pettingzoo.game import PettingZooGame
from arena.games.adapters.pettingzoo.traits import PREFIX, known_traits
from arena.games.names import GameName

FACTORY_NAME = re.compile(r"(?P<module>\w+(\.\w+)*):(?P<factory>\w+(\.\w+)*)")
VERSIONED = re.compile(r"(\w+)_v(\d{1,6})")
VECTOR_REWARDS = re.compile(r"(\w+:)?(momaland|mo_gymnasium)\b")
"""In the games of these libraries, the trait `weights` needs no prefix."""
OWN_NAMESPACES = ("butterfly", "classic", "mpe", "sisl")
"""Their factories pass parameters straight on, so the class's defaults are the game's."""

Rules = TypeVar("Rules", bound=PettingZooGame)


class _SelectorModule(ModuleType):
    """Up to PettingZoo 1.24, `pettingzoo.utils.agent_selector` was a class, as most environments
    still expect. Now it is the module that holds `AgentSelector`, so the module acts as both."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.AgentSelector(*arguments, **named)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return (self.AgentSelector,)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.AgentSelector)


# It stays the same object, so it does not matter when an environment imported it.
importlib.import_module("pettingzoo.utils.agent_selector").__class__ = _SelectorModule


def adapt(name: GameName) -> PettingZooGame:
    if ":" in name.id:
        return adapt_factory(f"pettingzoo:{name.id}", _import_factory(name.id), name.arguments)
    spec = _find_spec(name)
    env_id = _unversioned(spec)
    subject = f"pettingzoo:{env_id}"
    values = parse_values(subject, name.arguments)
    with blaming(subject, "being made"), warnings.catch_warnings(action="ignore"):
        try:
            env = spec.make(**_for_environment(values))
        except ImportError as error:
            raise UnsupportedGame(
                f"{subject} needs the package {error.name}, which is not installed. "
                f"Run: pip install 'pettingzoo[{spec.namespace}]'"
            ) from error
        defaults = defaults_of(type(env.unwrapped)) if spec.namespace in OWN_NAMESPACES else {}
        traits = known_traits(env_id, values)
    defaults |= {**spec.kwargs, **({"max_cycles": spec.max_cycles} if spec.max_cycles else {})}
    game = build(PettingZooGame, subject, spec.version, spec.make, values, defaults, traits)
    game.title += " (PettingZoo)"  # Several have a namesake in the catalog.
    return game


def adapt_factory(
    game_id: str, factory: Callable[..., Any], arguments: Mapping[str, str]
) -> PettingZooGame:
    values = parse_values(game_id, arguments)
    with blaming(game_id, "being called"):
        defaults = defaults_of(factory)
    return build(PettingZooGame, game_id, None, factory, values, defaults, {})


def build(
    rules: type[Rules],
    game_id: str,
    version: int | None,
    factory: Callable[..., Any],
    values: dict[str, Any],
    defaults: Mapping[str, Any],
    traits: Mapping[str, Any],
) -> Rules:
    """Its name holds only the `values` that differ from the `defaults`."""
    plain = {n: v for n, v in defaults.items() if isinstance(v, int | float | str | None)}
    changed = {n: v for n, v in values.items() if n not in plain or plain[n] != v}
    weighs = VECTOR_REWARDS.match(game_id)
    own = {n: v for n, v in changed.items() if n.startswith(PREFIX) or (weighs and n == "weights")}
    declared = {name.removeprefix(PREFIX): value for name, value in own.items()}
    with warnings.catch_warnings(action="ignore"):
        return rules(
            LibraryParameters.model_validate(changed),
            game_id=game_id,
            version=version,
            make=partial(factory, **{n: v for n, v in changed.items() if n not in own}),
            traits={**traits, **declared},
        )


def _find_spec(name: GameName) -> Any:
    """The parallel form where there is one, since it keeps simultaneous moves secret."""
    wanted, _, suffix = re.sub(r"_v(\d+)$", r"\n\1", name.id).partition("\n")
    version = int(suffix) if suffix else name.version
    if not wanted.startswith("classic/"):
        importlib.import_module("mpe2")  # Importing it registers its environments.
    specs = list({**pettingzoo.aec_registry, **pettingzoo.parallel_registry}.values())
    matches = [spec for spec in specs if wanted in (_unversioned(spec), spec.name)]
    if len({spec.namespace for spec in matches}) != 1:
        known = sorted({_unversioned(spec) for spec in matches or specs})
        close = difflib.get_close_matches(wanted.lower(), known, n=1, cutoff=0.5)
        hint = f"Did you mean pettingzoo:{close[0]}? " if close else ""
        raise UnknownGame(
            f"PettingZoo has no environment {name.id!r}. {hint}"
            "For one of your own, write pettingzoo:MODULE:FACTORY."
        )
    fitting = [spec for spec in matches if version in (None, spec.version)]
    if not fitting:
        raise UnknownGame(
            f"The installed PettingZoo has no version {version} of {wanted}, only "
            f"{', '.join(spec.id for spec in matches)}. Leave the version out to get the newest."
        )
    return max(fitting, key=lambda spec: spec.version or 0)


def find_module(prefix: str, name: GameName, modules: Sequence[str]) -> tuple[str, str, int]:
    """Among modules named as `battle_v4`: the one meant, with its stem and its version."""
    found = [(parts[1], int(parts[2])) for parts in map(VERSIONED.fullmatch, modules) if parts]
    asked = VERSIONED.fullmatch(name.id)
    stem, wanted = (asked[1], int(asked[2])) if asked else (name.id, name.version)
    versions = [version for each, version in found if each == stem]
    if not versions:
        known = ", ".join(sorted({each for each, _ in found}))
        raise UnknownGame(f"There is no game {prefix}:{name.id}. After {prefix}: write {known}.")
    if wanted not in (None, *versions):
        raise UnknownGame(
            f"The installed {prefix} has no version {wanted} of {stem}. Leave the version out to "
            "get the newest."
        )
    version = max(versions) if wanted is None else wanted
    return f"{stem}_v{version}", stem, version


def _unversioned(spec: Any) -> str:
    return f"{spec.namespace}/{spec.name}" if spec.namespace else str(spec.name)


def _import_factory(path: str) -> Callable[..., Any]:
    parts = FACTORY_NAME.fullmatch(path)
    if parts is None:
        raise BadInput(
            f"{path!r} does not name a factory. Write pettingzoo:MODULE:FACTORY with the module "
            "as it is imported, such as pettingzoo:my_package.my_game:parallel_env."
        )
    module = import_module(parts["module"], f"pettingzoo:{path}")
    factory: object = module
    for name in parts["factory"].split("."):
        factory = getattr(factory, name, None)
    if not callable(factory):
        raise UnknownGame(
            f"The module {parts['module']} has no function or class {parts['factory']!r}. "
            "Name the one that makes the environment, such as env or parallel_env."
        )
    return factory


def import_module(module: str, subject: str) -> ModuleType:
    # A console script does not look in the working directory, where a user's module often is.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    with blaming(subject, "being imported"):
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise UnknownGame(
                f"{subject} needs the module {error.name!r}{place_of(error)}, which is "
                "neither installed nor in the working directory. Install it, or add its folder "
                "to PYTHONPATH."
            ) from error


def _for_environment(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.startswith(PREFIX)}


def defaults_of(factory: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(factory).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}
