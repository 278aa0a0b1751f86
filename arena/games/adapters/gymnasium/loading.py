"""Turns `gymnasium:ID(PARAMS)` or `gymnasium:MODULE:ID(PARAMS)` into a game."""

import difflib
import re
import warnings
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import get_env_id, load_env_creator

from arena.errors import BadInput, UnknownGame, UnsupportedGame
from arena.extras import import_extra
from arena.games.adapters.common import blaming, one_line, parse_values
from arena.games.adapters.gymnasium.game import GymnasiumGame
from arena.games.adapters.gymnasium.parallel import Seated
from arena.games.adapters.pettingzoo.loading import build, defaults_of, import_module
from arena.games.names import GameName

MODULE = re.compile(r"\w+(\.\w+)*")
EXTRAS = ("lbforaging", "rware")
"""Modules that the extra of the same name installs."""
UNVERSIONED = 0
"""The version of an id that has none."""


def adapt(name: GameName) -> GymnasiumGame:
    module, _, wanted = name.id.rpartition(":")
    if module:
        _import(module, f"gymnasium:{name.id}")
    versions = _versions(wanted, module)
    version = max(versions) if name.version is None else name.version
    if version not in versions:
        raise UnknownGame(
            f"Gymnasium has no version {version} of {wanted} here, only "
            f"{', '.join(spec.id for spec in versions.values())}. Name one of those."
        )
    spec = versions[version]
    module = module or _registering_package(spec)
    subject = ":".join(filter(None, ["gymnasium", module, wanted]))
    values = parse_values(subject, name.arguments)
    with blaming(subject, "being imported"), warnings.catch_warnings(action="ignore"):
        defaults = defaults_of(_creator(spec, subject))
    defaults |= {"max_episode_steps": spec.max_episode_steps, **spec.kwargs}
    game = build(GymnasiumGame, subject, version, partial(Seated, spec.id), values, defaults, {})
    game.title = wanted
    if version != max(versions):
        game.name, game.title = game.key, spec.id
    return game


def _import(module: str, subject: str) -> None:
    if not MODULE.fullmatch(module):
        raise BadInput(
            f"{module!r} is not the name of a module. Write gymnasium:MODULE:ID with the module "
            "whose import registers the id, such as gymnasium:rware:rware-tiny-2ag-v2."
        )
    if module in EXTRAS:
        import_extra(module, module, subject)
    import_module(module, subject)


def _versions(wanted: str, module: str) -> dict[int, Any]:
    named = [(get_env_id(s.namespace, s.name, None), s) for s in list(gymnasium.registry.values())]
    found = {spec.version or UNVERSIONED: spec for name, spec in named if name == wanted}
    if found:
        return dict(sorted(found.items()))
    known = {name.lower(): name for name, _ in named}
    close = difflib.get_close_matches(wanted.lower(), known, n=1, cutoff=0.7)
    prefix = ":".join(filter(None, ["gymnasium", module]))
    hint = f"Did you mean {prefix}:{known[close[0]]}? " if close else ""
    raise UnknownGame(
        f"Gymnasium has no environment {wanted!r}. {hint}"
        "Name the module that registers one of another package, as in gymnasium:MODULE:ID."
    )


def _registering_package(spec: Any) -> str:
    """For an id that an earlier import registered: its name must load in other processes too."""
    point = spec.entry_point
    source = point if isinstance(point, str) else getattr(point, "__module__", "")
    package = re.split("[.:]", source)[0]
    return "" if package in ("gymnasium", "__main__") else package


def _creator(spec: Any, subject: str) -> Any:
    try:
        point = spec.entry_point
        return load_env_creator(point) if isinstance(point, str) else point
    except (gymnasium.error.DependencyNotInstalled, ModuleNotFoundError) as error:
        raise UnsupportedGame(
            f"{subject} needs a package that is not installed: {one_line(str(error))}."
        ) from error
