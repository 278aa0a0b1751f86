"""Reads and writes the names of games and seats."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from arena.errors import BadInput

GAME_NAME = re.compile(r"(?P<id>[^()]+?)(?:-v(?P<version>\d{1,6}))?\s*(?:\((?P<arguments>.*)\))?")
LONGEST_NAME = 1000


class GameName(NamedTuple):
    id: str
    version: int | None
    arguments: dict[str, str]


def parse_name(name: str) -> GameName:
    """Takes `kuhn_poker`, `kuhn_poker(players=3)` or `kuhn_poker-v1(players=3)`."""
    parts = GAME_NAME.fullmatch(name.strip()) if len(name) <= LONGEST_NAME else None
    pairs = _split_outside_brackets(parts["arguments"] or "") if parts else None
    if parts is None or pairs is None:
        raise BadInput(
            f"{name[:LONGEST_NAME]!r} is not the name of a game. Write NAME or "
            "NAME(parameter=value,...), such as kuhn_poker(players=3)."
        )
    arguments = {}
    for pair in filter(str.strip, pairs):
        parameter, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise BadInput(f"The parameter {parameter!r} has no value. Write name=value.")
        if parameter in arguments:
            raise BadInput(f"The parameter {parameter!r} is given twice. Give it once.")
        arguments[parameter] = value
    return GameName(parts["id"], int(parts["version"]) if parts["version"] else None, arguments)


def write_arguments(values: Mapping[str, object]) -> str:
    """What goes between a name's brackets, in its one canonical form."""
    return ",".join(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in sorted(values.items())
    )


def stem_of(seat_name: object) -> str:
    """Without its number, so `red_12` gives `red`."""
    return re.sub(r"[\W_]*\d+$", "", str(seat_name)) or "player"


def _split_outside_brackets(text: str) -> list[str] | None:
    """A value may be a list, or a game with parameters of its own. None if brackets are amiss."""
    pieces, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if depth < 0:
            return None
        if letter == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += letter
    return None if depth else pieces
