"""The agent's side: imports its file, calls `act`, and reduces the answers to plain data."""

import inspect
import json
import operator
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from arena.agents.checkpoints.bundle import Folder
from arena.agents.checkpoints.detection import Found
from arena.agents.children.serving import explain
from arena.agents.children.wire import Message
from arena.errors import UnreadableAgent
from arena.games.arrays import Json

MODULE_NAME = "arena_agent"
EXTRAS = ("seat", "memory", "game", "moves", "speech_limit")
"""What `act` is given as well, if it has a parameter of that name."""
BATCH_EXTRAS = ("seats", "memories", "game")
MEMORY_BYTES = 2**16
LONGEST_SPEECH = 2**14


class Script:
    def __init__(self, name: str, module: object, game: str) -> None:
        self._name, self._game = name, game
        self._declared = {"view": module.VIEW} if hasattr(module, "VIEW") else {}
        if not isinstance(self._declared.get("view"), str | None):
            raise UnreadableAgent(f"VIEW in {name} must be the name of a view, or None.")
        self._batched = callable(getattr(module, "act_batch", None))
        function = getattr(module, "act_batch" if self._batched else "act", None)
        if not callable(function):
            raise UnreadableAgent(
                f"{name} has no function `act`. Define act(observation, legal_actions), "
                "which returns one of the legal actions."
            )
        self._function: Callable[..., Any] = function
        self._extras = self._check_signature(BATCH_EXTRAS if self._batched else EXTRAS)

    def _check_signature(self, known: tuple[str, ...]) -> list[str]:
        signature = inspect.signature(self._function)
        further = list(signature.parameters.values())[2:]
        takes_all = any(each.kind is each.VAR_KEYWORD for each in further)
        extras = [n for n in known if takes_all or n in [each.name for each in further]]
        try:
            signature.bind(None, None, **dict.fromkeys(extras))
        except TypeError:
            form = (
                "act_batch(observations, legal)"
                if self._batched
                else "act(observation, legal_actions)"
            )
            raise UnreadableAgent(
                f"{self._name} defines {form.partition('(')[0]}{signature}, but Arena calls "
                f"{form}, and by name any of: {', '.join(known)}."
            ) from None
        return extras

    def description(self) -> Json:
        return {"batched": self._batched, "remembers": self._remembers, **self._declared}

    @property
    def _remembers(self) -> bool:
        return "memory" in self._extras or "memories" in self._extras

    def decide(self, request: Message) -> Iterator[Message]:
        """One reply for a batched agent; otherwise one a decision, so that each has a deadline."""
        body, legal = request.body, request.arrays["legal"]
        observations = body.get("strings") or request.arrays.get("observations")
        if observations is None:
            observations = [None] * len(legal)
        memories = [json.loads(text) for text in body["memories"]] or [{} for _ in legal]
        if self._batched:
            known = {"seats": np.array(body["seats"]), "memories": memories, "game": self._game}
            results = self._function(observations, legal, **{n: known[n] for n in self._extras})
            results = _unwrap(results)
            if not isinstance(results, list | tuple) or len(results) != len(legal):
                raise ValueError(f"act_batch must return {len(legal)} answers, one for each row")
            yield Message({"answers": list(map(self._answer, results, memories))})
            return
        for row, observation in enumerate(observations):
            actions = np.flatnonzero(legal[row]).tolist()
            text = body["texts"][row] if "texts" in body else {}
            known = {
                "seat": body["seats"][row],
                "memory": memories[row],
                "game": self._game,
                "moves": dict(text.get("moves") or zip(actions, map(str, actions), strict=True)),
                "speech_limit": text.get("speech_limit", 0),
            }
            try:
                result = self._function(observation, actions, **{n: known[n] for n in self._extras})
                answer = self._answer(result, memories[row])
            except (Exception, SystemExit) as error:
                answer = self._crashed(error)
            yield Message({"answers": [answer]})

    def _crashed(self, error: BaseException) -> Json:
        return {"crash": _report(error)}

    def _answer(self, result: Any, memory: Json) -> Json:
        answer: Json = {}
        if isinstance(result, Mapping) and "action" in result:
            if result.get("say"):
                answer["say"] = str(result["say"])[:LONGEST_SPEECH]
            result = result["action"]
        if self._remembers:
            answer["memory"] = json.dumps(memory, default=_jsonable)
        return answer | _plain(_unwrap(result))


def import_file(found: Found, *, isolated: bool) -> ModuleType:
    if not isinstance(found.bundle, Folder):
        raise UnreadableAgent(f"{found.name} is in a zip archive. Give its files as they are.")
    module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
    module.__file__ = str(found.bundle.path / found.name)
    sys.path.insert(0, str(found.bundle.path))
    if isolated:
        os.chdir(found.bundle.path)
    try:
        exec(compile(found.data, module.__file__, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise UnreadableAgent(f"{found.name} could not be imported. {_report(error)}") from None
    return module


def _report(error: BaseException) -> str:
    """Prints the traceback from the agent's own code on, and says where it failed."""
    own = error.__traceback__.tb_next if error.__traceback__ else None
    traceback.print_exception(type(error), error, own)
    frames = traceback.extract_tb(own)
    lines = [frame.lineno for frame in frames if frame.filename == frames[0].filename]
    return explain(error) + (f" See line {lines[-1]}." if lines else "")


def _unwrap(result: Any) -> Any:
    """NumPy's, torch's and JAX's arrays and scalars, as Python's lists and numbers."""
    return result.tolist() if hasattr(result, "tolist") else result


def _jsonable(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"memory holds only what JSON can, not a {type(value).__name__}")
    return value.tolist()


def _plain(result: Any) -> Json:
    try:
        if result is None or isinstance(result, str):
            return {"value": result and result[:1000]}
        if isinstance(result, Mapping):
            pairs = [[operator.index(key), float(weight)] for key, weight in result.items()]
            return {"weights": pairs}
        if isinstance(result, list | tuple):
            return {"value": [float(number) for number in result]}
        if isinstance(result, float):
            return {"value": float(result)}
        if not isinstance(result, bool):
            return {"value": max(min(operator.index(result), 2**62), -(2**62))}
    except (TypeError, ValueError, OverflowError):
        pass
    return {"unusable": repr(result)[:200]}
