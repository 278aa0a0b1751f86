"""What the adapters share: their limits, their refusals and their scenarios."""

import ast
import json
import re
import sys
import traceback
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from types import FrameType
from typing import Any

from pydantic import ConfigDict

from arena.errors import ArenaError, BadInput, UnsupportedGame
from arena.games.contract import Game, Kind
from arena.games.house import Scenario
from arena.games.options import Options

MOST_SEATS = 1024
LONGEST_COMPLAINT = 400
NUMBERS_PER_SHARD = 2**23
"""A shard's masks or observations hold at most about this many numbers at a time."""
NAMES_A_FILE = re.compile(r"(^|_)(file|path|dir|directory|folder|root|url)(name)?s?($|_)", re.I)
LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|^~")
KEYWORDS = {"true": True, "false": False, "none": None}
PLUMBING = ("arena", "gymnasium", "supersuit", "pettingzoo.utils", "pettingzoo.env_registry")
"""These call an environment, or are called by it, and are never the place to mend it."""


class LibraryParameters(Options):
    """The library's own parameters, as far as they differ from its defaults."""

    model_config = ConfigDict(extra="allow")


class AdaptedGame(Game):
    sides_share: bool = False
    """Whether each seat earns the mean of its side, which an entrant then holds in all roles."""

    @property
    def head_to_head(self) -> bool:
        """Elo needs one's gain to be the other's loss, and seats that can be swapped."""
        return super().head_to_head and self.zero_sum and self.roles[0] == self.roles[1]

    def scenarios(self) -> list[Scenario]:
        """A side is held whole: each role where roles differ, or else one team of rivals."""
        names = [role.name for role in self.roles]
        if self.teams and (self.sides_share or self.crowded) and self.kind is not Kind.COOPERATIVE:
            sides: dict[str, list[bool]] = {}
            for side in dict.fromkeys(self.teams):
                held = [team == side for team in self.teams]
                roles = " and ".join(dict.fromkeys(compress(names, held)))
                sides.setdefault(f"as {roles}" if len(set(names)) > 1 else "as a team", held)
        elif self.crowded and self.kind is Kind.COOPERATIVE:
            return super().scenarios()
        elif len(set(names)) > 1:
            sides = {f"as {name}": [each == name for each in names] for name in names}
        elif self.teams and self.kind is Kind.COMPETITIVE:
            sides = {"as a team": [team == self.teams[0] for team in self.teams]}
        else:
            return super().scenarios()
        return [
            Scenario(
                f"{side}, with {self.baseline}",
                tuple(None if own else self.baseline for own in held),
            )
            for side, held in sides.items()
        ]


def refuse_files(subject: str, parameters: Iterable[str], also: Container[str] = ()) -> None:
    for name in parameters:
        if NAMES_A_FILE.search(name) or name in also:
            raise BadInput(
                f"{subject}: the parameter {name!r} names a file, which is refused: a game's "
                "name must mean the same rules on every machine. Leave it out."
            )


def parse_values(subject: str, arguments: Mapping[str, str]) -> dict[str, Any]:
    paths = [name for name, text in arguments.items() if LOOKS_LIKE_A_PATH.search(text)]
    refuse_files(subject, arguments, also=paths)
    if "render_mode" in arguments:
        raise BadInput(f"{subject}: Arena sets render_mode when it draws a replay. Leave it out.")
    return {name: _parse_value(text) for name, text in arguments.items()}


def _parse_value(text: str) -> Any:
    """A number, a truth value, None or a list of such; anything else is text."""
    if text.lower() in KEYWORDS:
        return KEYWORDS[text.lower()]
    try:
        value = json.loads(json.dumps(ast.literal_eval(text), allow_nan=False))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, int | float | list) else text


def require_seats(subject: str, seats: int) -> None:
    if not 1 <= seats <= MOST_SEATS:
        raise UnsupportedGame(
            f"{subject} is for {seats:,} players, and Arena's games seat from 1 to "
            f"{MOST_SEATS:,}. If a parameter sets their number, give it."
        )


def shard_size(numbers_per_episode: int, most: int) -> int:
    return max(min(NUMBERS_PER_SHARD // max(numbers_per_episode, 1), most), 1)


def one_line(complaint: str) -> str:
    """A library's words, cut to fit within a sentence of Arena's."""
    return " ".join(complaint.split())[:LONGEST_COMPLAINT].rstrip(".")


@contextmanager
def blaming(subject: str, doing: str) -> Iterator[None]:
    """Turns whatever the library's or the user's code raises into a refusal that quotes it."""
    try:
        yield
    except ArenaError:
        raise
    except (Exception, SystemExit) as error:
        raise UnsupportedGame(
            f"{subject} failed while {doing}: {type(error).__name__}: {one_line(str(error))}"
            f"{place_of(error)}. Check its parameters, and that it runs by itself."
        ) from error


def place_of(error: BaseException) -> str:
    """Words such as ` (race/env.py, line 12)`; empty if none of the environment's code ran."""
    if isinstance(error, SyntaxError) and error.filename and error.filename.endswith(".py"):
        return f" ({Path(error.filename).name}, line {error.lineno})"
    frames = [each for each in traceback.walk_tb(error.__traceback__) if not _is_plumbing(each[0])]
    if not frames:
        return ""
    # Its own code is the package that was called, and whatever is not an installed library.
    package = _module(frames[0][0]).partition(".")[0]
    frame, line = next(
        (frame, line)
        for frame, line in reversed(frames)
        if _module(frame).partition(".")[0] == package or not _is_installed(frame)
    )
    # Only the path within the package, since a server shows this to its members.
    path = Path(frame.f_code.co_filename)
    depth = _module(frame).count(".") + 1 + (path.name == "__init__.py")
    return f" ({'/'.join(path.parts[-depth:])}, line {line})"


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _is_plumbing(frame: FrameType) -> bool:
    module = _module(frame)
    return module.partition(".")[0] in sys.stdlib_module_names or any(
        f"{module}.".startswith(f"{name}.") for name in PLUMBING
    )


def _is_installed(frame: FrameType) -> bool:
    """A compiled extension's frames name its source, which need not be in site-packages."""
    file = frame.f_globals.get("__file__") or "site-packages"
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
