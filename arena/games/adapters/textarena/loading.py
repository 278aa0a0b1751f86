"""Turns `textarena:ID(PARAMS)` into a game."""

import difflib
import shlex
from functools import cache
from pathlib import Path

from arena.errors import BadInput, UnknownGame, UnsupportedGame
from arena.games.adapters.common import (
    MOST_SEATS,
    LibraryParameters,
    one_line,
    parse_values,
)
from arena.games.adapters.textarena import quirks
from arena.games.adapters.textarena.game import TextArenaGame
from arena.games.arrays import Json
from arena.games.children.process import ask
from arena.games.children.programs import Program, python_program
from arena.games.names import GameName
from arena.games.spaces import FreeText

DRIVER = Path(__file__).with_name("driver.py")
WORD_LISTS = "words averaged_perceptron_tagger_eng"


def adapt(name: GameName) -> TextArenaGame:
    program = textarena_program()
    env_id = _find_id(program, name)
    subject, package = f"textarena:{env_id}", registered(program)[env_id].split(".")[2]
    if package in quirks.JUDGED:
        raise UnsupportedGame(
            f"{subject} calls a model over the network to judge or to answer, so its results "
            "could not be replayed. Choose another game."
        )
    given = parse_values(subject, name.arguments)
    options = dict(given)
    players = _whole_number(subject, options, "players", most=MOST_SEATS)
    usual_turns = quirks.LONGER_GAMES.get(package, quirks.MOST_TURNS)
    turns = _whole_number(subject, options, "arena_max_turns", most=10**6) or usual_turns
    facts = ask(program, "describe", env_id, options, players)
    if "error" in facts:
        raise _refusal(subject, program, facts)
    seats = players or facts["usual_seats"]
    usual = {"players": facts["usual_seats"], "arena_max_turns": usual_turns, **facts["defaults"]}
    changed = {name: value for name, value in given.items() if value != usual.get(name, ...)}
    return TextArenaGame(
        LibraryParameters.model_validate(changed),
        program=program,
        setup={"id": env_id, "options": options, "players": seats, "max_turns": turns},
        package=package,
        actions=FreeText(max_length=facts["max_length"] or FreeText.max_length),
    )


def textarena_program() -> Program:
    return python_program("TextArena", "textarena", DRIVER)


@cache
def registered(program: Program) -> dict[str, str]:
    """Each id of the library, with the module of its rules."""
    return dict(ask(program, "registered"))


def _find_id(program: Program, name: GameName) -> str:
    """The version is within an id, as in `Poker-v0-small`, or at its end, or left out."""
    known, wanted = registered(program), name.id.removesuffix("-raw")
    for env_id in (wanted, f"{wanted}-v{name.version or 0}"):
        if env_id in known:
            return env_id
    by_case = {env_id.lower(): env_id for env_id in known}
    close = difflib.get_close_matches(f"{wanted}-v0".lower(), by_case, n=1)
    hint = f"Did you mean textarena:{by_case[close[0]]}?" if close else "Give one of its ids."
    version = "" if name.version is None else f"-v{name.version}"
    raise UnknownGame(f"TextArena has no game {name.id + version!r}. {hint}")


def _whole_number(subject: str, options: Json, name: str, *, most: int) -> int | None:
    """Takes one of Arena's own parameters out of the library's."""
    value = options.pop(name, None)
    if value is not None and not (type(value) is int and 1 <= value <= most):
        raise BadInput(f"{subject}: `{name}` must be a whole number from 1 to {most:,}.")
    return value


def _refusal(subject: str, program: Program, facts: Json) -> UnsupportedGame:
    if facts["error"] == "LookupError" and "nltk" in facts["message"].lower():
        return UnsupportedGame(
            f"{subject} needs NLTK's word lists, and Arena downloads nothing. Run: "
            f"{shlex.quote(program.command[0])} -m nltk.downloader {WORD_LISTS}"
        )
    remedy = "Check its parameters, and that it runs by itself."
    if facts["error"] == "SyntaxError" and "f-string" in facts["message"]:
        remedy = "It needs Python 3.12 or later, for Arena or in an environment of its own."
    return UnsupportedGame(
        f"{subject} failed while {facts['doing']}: {facts['error']}: "
        f"{one_line(facts['message'])}. {remedy}"
    )
