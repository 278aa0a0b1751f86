"""The agent's side: imports its file, calls `act`, and reduces the answers to plain data."""

import inspect
import json
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from arena.agents.python.options import bind_options
from arena.agents.python.packing import unpack
from arena.agents.sandbox.serving import report
from arena.agents.sandbox.wire import Message
from arena.errors import UnreadableAgent
from arena.games.arrays import Json
from arena.games.native import NATIVE_VIEW, Numbering

MODULE_NAME = "arena_agent"
EXTRAS = ("seat", "memory", "game", "moves", "speech_limit", "rules")
"""What `act` is given as well, if it has a parameter of that name."""
BATCH_EXTRAS = ("seats", "memories", "game", "rules")
MEMORY_BYTES = 2**16
LONGEST_SPEECH = 2**14


@dataclass(frozen=True)
class Source:
    """An agent's file."""

    path: Path
    code: CodeType

    def run(self) -> ModuleType:
        module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        module.__file__ = str(self.path)
        exec(self.code, vars(module))
        return module

    @cached_property
    def neighbours(self) -> frozenset[str]:
        """The names under which it, and what lies beside it, can be imported."""
        stems = {each.stem for each in self.path.parent.glob("*")}
        return frozenset({MODULE_NAME, *stems} - {"arena"})


class Script:
    """`names` are the file's globals, and `setup` is what `script_setup` made."""

    def __init__(
        self, name: str, names: dict[str, Any], setup: Json, source: Source | None
    ) -> None:
        self._name, self._setup, self._source = name, setup, source
        self._numberings = [each and Numbering(**each) for each in setup["numberings"]]
        self._native = False
        self._choose_function(names)

    def _choose_function(self, names: dict[str, Any]) -> None:
        self._declared = {"view": names["VIEW"]} if "VIEW" in names else {}
        if not isinstance(self._declared.get("view"), str | None):
            raise UnreadableAgent(f"VIEW in {self._name} must be the name of a view, or None.")
        self._native = (self._setup["view"] or self._declared.get("view")) == NATIVE_VIEW
        self._batched = callable(names.get("act_batch"))
        function = names.get("act_batch" if self._batched else "act")
        if not callable(function):
            raise UnreadableAgent(
                f"{self._name} has no function `act`. Define act(observation, legal_actions), "
                "which returns one of the legal actions. For a Kaggle ConnectX submission, set "
                "convention=kaggle."
            )
        self._function: Callable[..., Any] = function
        signature, known = inspect.signature(function), BATCH_EXTRAS if self._batched else EXTRAS
        try:
            signature.bind_partial(None, None)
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
        self._bind(skip=2, known=known)

    def _bind(self, *, skip: int, known: tuple[str, ...]) -> None:
        """Settles what the function is given by name, after its first `skip` arguments."""
        parameters = inspect.signature(self._function).parameters.values()
        further = [
            each
            for place, each in enumerate(parameters)
            if place >= skip or each.kind > each.VAR_POSITIONAL
        ]
        asked = [each.name for each in further]
        takes_all = any(each.kind is each.VAR_KEYWORD for each in further)
        self._extras = [n for n in known if n in asked or (takes_all and n != "rules")]
        self._options = bind_options(
            self._name,
            self._function,
            further,
            self._setup["options"],
            supplied=known,
            reserved=self._setup["reserved"],
        )

    def _named(self, known: Json) -> Json:
        known |= {"game": self._setup["game"], "rules": self._setup["rules"]}
        return {name: known[name] for name in self._extras} | self._options

    def description(self) -> Json:
        return {"batched": self._batched, "remembers": self._remembers, **self._declared}

    @property
    def _remembers(self) -> bool:
        return "memory" in self._extras or "memories" in self._extras

    def decide(self, request: Message) -> Iterator[Message]:
        """One reply for a batched agent; otherwise one a decision, so that each has a deadline."""
        body, legal = request.body, request.arrays["legal"]
        observations = body.get("strings") or request.arrays.get("observations")
        if "packed" in body:
            observations = [unpack(each, request.arrays) for each in body["packed"]]
        if observations is None:
            observations = [None] * len(legal)
        memories = [json.loads(text) for text in body["memories"]] or [{} for _ in legal]
        if self._batched:
            known = {"seats": np.array(body["seats"]), "memories": memories}
            results = _unwrap(self._function(observations, legal, **self._named(known)))
            if not isinstance(results, list | tuple) or len(results) != len(legal):
                raise ValueError(f"act_batch must return {len(legal)} answers, one for each row")
            yield Message({"answers": list(map(self._answer, results, memories))})
            return
        for row, observation in enumerate(observations):
            actions: list[Any] = np.flatnonzero(legal[row]).tolist()
            if self._native and (numbering := self._numberings[body["seats"][row]]):
                actions = [numbering.actions[action] for action in actions]
            text = body["texts"][row] if "texts" in body else {}
            known = {
                "seat": body["seats"][row],
                "memory": memories[row],
                "moves": dict(text.get("moves") or zip(actions, map(str, actions), strict=True)),
                "speech_limit": text.get("speech_limit", 0),
            }
            try:
                result = self._function(observation, actions, **self._named(known))
                answer = self._answer(result, memories[row])
            except (Exception, SystemExit) as error:
                answer = self._crashed(error)
            yield Message({"answers": [answer]})

    def _crashed(self, error: BaseException) -> Json:
        if self._source is None:
            # Its author is the caller, to whom one traceback is more use than a thousand faults.
            raise error
        return {"crash": report(error)}

    def _answer(self, result: Any, memory: Json) -> Json:
        answer: Json = {}
        if isinstance(result, Mapping) and "action" in result:
            if result.get("say"):
                answer["say"] = str(result["say"])[:LONGEST_SPEECH]
            result = result["action"]
        if self._remembers:
            answer["memory"] = json.dumps(memory, default=_jsonable)
        result = _unwrap(result)
        return answer | _plain(_flat(result) if self._native else result)


def _unwrap(result: Any) -> Any:
    """NumPy's, torch's and JAX's arrays and scalars, as Python's lists and numbers."""
    return result.tolist() if hasattr(result, "tolist") else result


def _flat(result: Any) -> Any:
    """An action of several axes, as one list."""
    if not isinstance(result, list | tuple):
        return result
    parts = [_flat(_unwrap(part)) for part in result]
    return [number for part in parts for number in (part if isinstance(part, list) else [part])]


def _jsonable(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"memory holds only what JSON can, not a {type(value).__name__}")
    return value.tolist()


def _action(key: Any) -> int | list[int]:
    return list(map(operator.index, key)) if isinstance(key, tuple) else operator.index(key)


def _plain(result: Any) -> Json:
    try:
        if result is None or isinstance(result, str):
            return {"value": result and result[:1000]}
        if isinstance(result, Mapping):
            pairs = [[_action(key), float(weight)] for key, weight in result.items()]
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
