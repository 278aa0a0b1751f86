"""The user's own code for building an LLM's messages and reading its replies.

It runs in a child, confined on a server, so nothing that comes back is trusted. Its memory travels
as JSON text, in the move's note: any child can then take any move, also after resuming.
"""

import reprlib
from dataclasses import dataclass
from typing import Any

from arena.agents.base import AgentFault
from arena.agents.hosting import Hosting
from arena.agents.limits import MEGABYTE, current_limits
from arena.agents.sandbox.balance import Balance, running
from arena.agents.sandbox.child import Deadline
from arena.agents.sandbox.confinement import confinement
from arena.agents.sandbox.launch import isolated_launch, plain_launch
from arena.agents.sandbox.log import Log
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.agents.time_bank import TIME_LEFT, balance_of
from arena.errors import UnreadableAgent
from arena.games.arrays import Json
from arena.games.contract import Game, unversioned_name
from arena.games.decisions import Decisions, Fault, TextTurn

SERVICE = "arena.agents.llm.harness_service"
MEMORY_CHARACTERS = 200_000


@dataclass(frozen=True)
class Occasion:
    """One decision, as a harness meets it."""

    turn: Json
    shard: dict[str, Any]
    """Where its hangs and deaths in this shard are counted."""
    balance: Balance | None = None

    @classmethod
    def of(
        cls,
        game: Game,
        decisions: Decisions,
        row: int,
        text: TextTurn,
        prompt: str,
        time_bank: float | None = None,
    ) -> "Occasion":
        turn = {
            "game": unversioned_name(game),
            "rules": game.rules,
            "seat": int(decisions.seats[row]),
            "situation": text.situation,
            "moves": list(text.moves.values()),
            "speech_limit": text.speech_limit,
            "move_limit": text.move_limit,
            "prompt": prompt,
        }
        balance = balance_of(decisions, row, time_bank) if time_bank else None
        return cls(turn, decisions.memory.setdefault("harness", {}), balance)


class Harness:
    """Its methods raise `AgentFault` for whatever the user's code gets wrong."""

    def __init__(self, code: str, hosting: Hosting) -> None:
        limits = current_limits()
        launch = plain_launch(SERVICE, limits)
        if hosting.isolated:
            found = confinement()
            if found.method is None and not hosting.trusted_owner:
                raise UnreadableAgent(
                    "A harness is code, and this machine cannot confine it, so it takes one from "
                    f"administrators only. {found.reason} Submit the LLM without it."
                )
            launch = isolated_launch(SERVICE, limits, found.method, None)
        self.log = Log(limits.child_log_kb * 1024, echo=not hosting.isolated)
        self._children = AgentChildren(launch, self.log)
        self._deadline = Deadline(limits.move_seconds, limits.cite("move_seconds"))
        try:
            defined = self._children.load(Message({"do": "load", "code": code})).body
            self.builds, self.reads = bool(defined.get("messages")), bool(defined.get("read"))
            if not (self.builds or self.reads):
                raise UnreadableAgent(
                    "The harness does nothing. Define messages(turn, memory), "
                    "read(reply, turn, memory) or both."
                )
        except BaseException:
            self.close()
            raise

    def messages(self, occasion: Occasion, memory: str) -> tuple[list[Json], str]:
        given, memory = self._call("messages", occasion, memory)
        messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if not _is_conversation(messages):
            raise _failed(
                "messages",
                "It must return text, or dicts of a role and a content that is not empty: any "
                f"system message first, and a user's last. It returned {reprlib.repr(given)}.",
            )
        return [{"role": each["role"], "content": each["content"]} for each in messages], memory

    def read(self, reply: str, occasion: Occasion, memory: str) -> tuple[Json | None, str]:
        given, memory = self._call("read", occasion, memory, reply)
        answer = given if isinstance(given, dict) else {"move": given}
        move = answer.get("move", ...)
        if move is not None and type(move) not in (str, int):
            raise _failed(
                "read",
                'It must return a move, a dict with "move" and any "say", or None. It returned '
                f"{reprlib.repr(given)}.",
            )
        return None if move is None else answer, memory

    def close(self) -> None:
        self._children.close()

    def _call(
        self, function: str, occasion: Occasion, memory: str, *arguments: str
    ) -> tuple[Any, str]:
        call = {"function": function, "arguments": arguments, "turn": occasion.turn}
        deadline, balance = self._deadline, occasion.balance
        if balance:
            deadline = Deadline(balance.whole, "set by time_bank=", banked=True)
            call["turn"] = occasion.turn | {TIME_LEFT: balance.left}
        request = Message({"do": "call", "call": call | {"memory": memory}})
        # Counted apart, or one function that works would hide that the other always hangs.
        stops = occasion.shard.setdefault(function, {})
        try:
            with running(balance), self._children.playing(stops) as child:
                reply = child.ask(request, deadline, MEGABYTE).body
                kept = reply.get("memory")
                if not (isinstance(kept, str) and kept.isascii() and kept.isprintable()):
                    raise child.reject("its memory is not JSON")
                self._children.answered(stops)
        except AgentFault as failure:
            raise _failed(function, str(failure), failure.fault) from None
        if len(kept) > MEMORY_CHARACTERS:
            reason = f"Its memory passed {MEMORY_CHARACTERS:,} characters of JSON. Keep less."
            raise _failed(function, reason)
        return reply.get("result"), kept


def _is_conversation(messages: object) -> bool:
    if not isinstance(messages, list) or not messages:
        return False
    for place, message in enumerate(messages):
        match message:
            case {"role": str(role), "content": str(text), **rest} if text.strip() and not rest:
                if role not in ("user", "assistant") and (role, place) != ("system", 0):
                    return False
            case _:
                return False
    return bool(messages[-1]["role"] == "user")


def _failed(function: str, reason: str, fault: Fault = Fault.CRASH) -> AgentFault:
    return AgentFault(fault, f"The harness's {function}() failed. {reason}")
