"""Turns `openspiel:NAME(PARAMS)` into a game with one canonical name, or says why not."""

import difflib
import importlib
import json
import math
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import pyspiel

from arena.errors import BadInput, UnknownGame, UnsupportedGame
from arena.games.adapters.common import LibraryParameters, blaming, one_line, refuse_files
from arena.games.adapters.openspiel import trial
from arena.games.adapters.openspiel.any_game import AnyOpenSpielGame, BriefedOpenSpielGame
from arena.games.adapters.openspiel.game import SEED_PARAMETER
from arena.games.names import GameName, parse_name, write_arguments

READ_FROM_FILES = ("efg_game", "nfg_game", "crossword")
DEEPEST_NESTING = 4
TRIAL_SECONDS = 60


def adapt(name: GameName) -> AnyOpenSpielGame:
    subject = f"openspiel:{name.id}"
    settings = _settings(name, depth=0)
    if len(settings) > 1:
        _try_in_child(subject, settings)
    earlier = name.version == AnyOpenSpielGame.version
    with blaming(subject, "loading"):
        rules = AnyOpenSpielGame if earlier else BriefedOpenSpielGame
        game = rules(LibraryParameters(**_arguments(settings)), settings)
    if earlier:
        game.name = game.key
    return game


def _try_in_child(subject: str, settings: Mapping[str, Any]) -> None:
    """OpenSpiel's C++ aborts the whole process on some parameters."""
    command = [sys.executable, "-P", trial.__file__, json.dumps(settings)]
    try:
        child = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        reason = f"{trial.TRIAL_MOVES} moves took over {TRIAL_SECONDS} s"
    except OSError:
        return  # A confined process can start no child. Its parent has tried this game.
    else:
        if not child.returncode:
            return
        said = child.stdout.strip() or child.stderr.strip() or "it crashed"
        reason = one_line(said)
    raise BadInput(f"OpenSpiel cannot play {subject} with these parameters: {reason}. Change them.")


def _settings(name: GameName, depth: int) -> dict[str, Any]:
    """OpenSpiel's form: the game's `name`, and the parameters that differ from the defaults."""
    subject, traits = f"openspiel:{name.id}", _find_type(name.id)
    defaults = traits.parameter_specification
    if name.id in READ_FROM_FILES:
        raise UnsupportedGame(
            f"{subject} reads its rules from a file, so its name would not mean the same game "
            "on every machine. Add the game as a package instead."
        )
    if depth > DEEPEST_NESTING:
        raise BadInput(f"{subject} is wrapped in too many games. Use {DEEPEST_NESTING} at most.")
    refuse_files(subject, name.arguments)
    settings: dict[str, Any] = {"name": name.id}
    for parameter, text in sorted(name.arguments.items()):
        if parameter == SEED_PARAMETER:
            raise BadInput(f"{subject}: Arena sets {parameter} for each episode. Leave it out.")
        if parameter not in defaults:
            known = f"Choose from: {', '.join(defaults)}." if defaults else "It takes none."
            raise BadInput(f"{subject}: there is no parameter {parameter!r}. {known}")
        default = defaults[parameter]
        if isinstance(default, dict):
            settings[parameter] = _settings(parse_name(text), depth + 1)
            continue
        value = _convert(text, default, f"{subject}: the parameter {parameter!r}")
        # Where some parameters are mandatory, the library's listed values are only placeholders.
        if value != default or not traits.default_loadable:
            settings[parameter] = value
    if len(settings) == 1 and not traits.default_loadable:
        raise BadInput(
            f"{subject} cannot load without parameters. It takes: {', '.join(defaults)}."
        )
    return settings


def _find_type(short_name: str) -> Any:
    if short_name.startswith("python_"):
        with blaming(f"openspiel:{short_name}", "importing OpenSpiel's Python games"):
            importlib.import_module("open_spiel.python.games")
    types = {traits.short_name: traits for traits in pyspiel.registered_games()}
    if short_name not in types:
        close = difflib.get_close_matches(short_name.lower(), types, n=1)
        hint = f"Did you mean openspiel:{close[0]}? " if close else ""
        raise UnknownGame(
            f"OpenSpiel has no game {short_name!r}. {hint}pyspiel.registered_names() lists them."
        )
    return types[short_name]


def _convert(text: str, default: object, subject: str) -> object:
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise BadInput(f"{subject} must be true or false.")
        return text.lower() == "true"
    if not isinstance(default, int | float):
        return text
    try:
        number = type(default)(text)
    except ValueError:
        number = math.inf
    if not abs(number) < 2**31:
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise BadInput(f"{subject} must be {kind}, such as {default}.")
    return number


def _arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters among the settings, with a wrapped game written as its name."""
    return {
        key: f"{value['name']}({write_arguments(_arguments(value))})"
        if isinstance(value, Mapping)
        else value
        for key, value in settings.items()
        if key != "name"
    }
