"""In a child: runs a user's harness. It is sent turns and replies, and never the key."""

import json
import sys
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from arena.agents.sandbox.serving import report
from arena.agents.sandbox.wire import Message
from arena.errors import UnreadableAgent
from arena.games.arrays import Json

FUNCTIONS = ("messages", "read")
MODULE_NAME = "arena_harness"


class Service:
    _names: dict[str, Any]

    def load(self, request: Message) -> Iterator[Message]:
        module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        self._names = vars(module)
        try:
            exec(compile(request.body["code"], "<harness>", "exec"), self._names)
        except (Exception, SystemExit) as error:
            raise UnreadableAgent(f"The harness could not be imported. {report(error)}") from None
        yield Message({name: callable(self._names.get(name)) for name in FUNCTIONS})

    def call(self, request: Message) -> Iterator[Message]:
        yield Message(self._outcome(**request.body["call"]))

    def _outcome(self, function: str, arguments: list[str], turn: Json, memory: str) -> Json:
        kept, shown = json.loads(memory), SimpleNamespace(**turn | {"moves": tuple(turn["moves"])})
        try:
            result = self._names[function](*arguments, shown, kept)
        except (Exception, SystemExit) as error:
            return {"crash": report(error)}
        try:
            return {"result": json.loads(_as_json(result)), "memory": _as_json(kept)}
        except (TypeError, ValueError, RecursionError) as error:
            return {"crash": f"Its result and its memory must hold only JSON: {error}."}


def _as_json(value: object) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is not JSON")
    return value.tolist()
