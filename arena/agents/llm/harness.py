"""The user's own code for building an LLM's messages and reading its replies.

It runs in this process, so only a user's own machine may load one. Its memory travels as JSON
text, in the move's note: a resumed match then gives it just what an unbroken one does.
"""

import hashlib
import json
import reprlib
import sys
import threading
import traceback
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.agents.base import AgentFault
from arena.errors import UnreadableAgent
from arena.games.arrays import Json
from arena.games.contract import Game, unversioned_name
from arena.games.decisions import Fault, TextTurn

MEMORY_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Turn:
    """What a harness is told of a decision."""

    game: str
    rules: str
    seat: int
    situation: str
    moves: tuple[str, ...]
    speech_limit: int
    prompt: str
    """What Arena would have sent."""


def show_turn(game: Game, seat: int, turn: TextTurn, prompt: str) -> Turn:
    name, moves = unversioned_name(game), tuple(turn.moves.values())
    return Turn(name, game.rules, seat, turn.situation, moves, turn.speech_limit, prompt)


class Harness:
    """Its methods raise `AgentFault` for whatever the user's code gets wrong."""

    def __init__(self, path: str, source: bytes) -> None:
        self._path, self._lock = str(Path(path).expanduser().absolute()), threading.Lock()
        name = f"arena_harness_{hashlib.sha256(source).hexdigest()[:12]}"
        module = sys.modules[name] = ModuleType(name)
        self._names = vars(module)
        # Standard output is for the command's result.
        self._names.update(__file__=self._path, print=partial(print, file=sys.stderr))
        try:
            exec(compile(source, self._path, "exec"), self._names)
        except (Exception, SystemExit) as error:
            raise UnreadableAgent(
                f"The harness {path} cannot be loaded: {self._explain(error)}. Correct it."
            ) from None
        self.builds, self.reads = (callable(self._names.get(n)) for n in ("messages", "read"))
        if not (self.builds or self.reads):
            raise UnreadableAgent(
                f"The harness {path} does nothing. Define messages(turn, memory), "
                "read(reply, turn, memory) or both."
            )

    def messages(self, turn: Turn, memory: str) -> tuple[list[Json], str]:
        given, memory = self._call("messages", memory, turn)
        messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if not _is_conversation(messages):
            raise _crash(
                "messages() must return text, or dicts of a role and a content that is not empty: "
                f"any system message first, and a user's last. It returned {reprlib.repr(given)}."
            )
        return [{"role": each["role"], "content": each["content"]} for each in messages], memory

    def read(self, reply: str, turn: Turn, memory: str) -> tuple[Json | None, str]:
        given, memory = self._call("read", memory, reply, turn)
        answer = given if isinstance(given, dict) else {"move": given}
        move = answer.get("move", ...)
        if move is None:
            return None, memory
        if not isinstance(move, str | Integral):
            raise _crash(
                'read() must return a move, a dict with "move" and any "say", or None. It '
                f"returned {reprlib.repr(given)}."
            )
        return {**answer, "move": str(move)}, memory

    def _call(self, function: str, memory: str, *arguments: object) -> tuple[Any, str]:
        kept = json.loads(memory)
        try:
            with self._lock:
                result = self._names[function](*arguments, kept)
        except (Exception, SystemExit) as error:
            raise _crash(f"{function}() raised {self._explain(error)}.") from None
        try:
            memory = json.dumps(kept)
        except (TypeError, ValueError, RecursionError) as error:
            raise _crash(f"memory must hold only JSON: {error}.") from None
        if len(memory) > MEMORY_CHARACTERS:
            raise _crash(f"memory passed {MEMORY_CHARACTERS:,} characters of JSON. Keep less.")
        return result, memory

    def _explain(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == self._path]
        return f"{type(error).__name__}{f' at line {lines[-1]}' if lines else ''}: {error}"


def _is_conversation(messages: object) -> bool:
    if not isinstance(messages, list | tuple) or not messages:
        return False
    for place, message in enumerate(messages):
        match message:
            case {"role": str(role), "content": str(text), **rest} if text.strip() and not rest:
                if role not in ("user", "assistant") and (role, place) != ("system", 0):
                    return False
            case _:
                return False
    return bool(messages[-1]["role"] == "user")


def _crash(reason: str) -> AgentFault:
    return AgentFault(Fault.CRASH, f"The harness's {reason}")
