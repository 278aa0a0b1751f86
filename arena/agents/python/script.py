"""The agent's side: imports its file, calls `act`, and reduces the answers to plain data."""

import ast
import inspect
import json
import operator
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from arena.agents.sandbox.serving import report
from arena.agents.sandbox.wire import NUMBER_TYPES, Message
from arena.errors import BadInput, MissingOption, UnreadableAgent
from arena.games.arrays import Array, Json
from arena.games.native import NATIVE_VIEW, Numbering

MODULE_NAME = "arena_agent"
EXTRAS = ("seat", "memory", "game", "moves", "speech_limit", "rules", "time_left")
"""What `act` is given as well, if it has a parameter of that name."""
BATCH_EXTRAS = ("seats", "memories", "game", "rules", "time_left")
ONLY_IF_NAMED = ("rules", "time_left")
"""These do not go to `**kwargs`."""
MEMORY_BYTES = 2**16
LONGEST_SPEECH = 2**14
ALL_OPTIONS = "options"
"""The parameter that takes, as a dict, the options that have no parameter of their own."""
BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


@dataclass(frozen=True)
class Source:
    """An agent's file."""

    path: Path
    code: CodeType
    package: str = ""
    """What its relative imports start from."""

    def run(self) -> ModuleType:
        module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        module.__file__, module.__package__ = str(self.path), self.package
        exec(self.code, vars(module))
        return module

    @cached_property
    def neighbours(self) -> frozenset[str]:
        """The names under which it, and what lies beside it, can be imported."""
        stems = {each.stem for each in self.path.parent.glob("*")}
        return frozenset({MODULE_NAME, self.package.partition(".")[0], *stems} - {"arena"})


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
                "convention=kaggle. For a program that speaks JSON lines, write exec:FILE."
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
        self._extras = [n for n in known if n in asked or (takes_all and n not in ONLY_IF_NAMED)]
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
            known["time_left"] = body["time_left"]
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
                "time_left": body["time_left"],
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
            return {"value": result and result[:LONGEST_SPEECH]}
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


def pack(value: Any, arrays: dict[str, Array]) -> list[Any]:
    """A native observation as a kind and its content, which can cross to a child as JSON.

    Arrays are added to `arrays`, and named in the content.
    """
    if value is None or type(value) in (bool, int, float) or isinstance(value, str):
        return ["plain", value]
    if isinstance(value, Mapping):
        return ["dict", [[pack(key, arrays), pack(part, arrays)] for key, part in value.items()]]
    if isinstance(value, tuple | list):
        return ["list" if isinstance(value, list) else "tuple", [pack(p, arrays) for p in value]]
    array, name = np.asarray(value), f"part {len(arrays)}"
    arrays[name] = array if array.dtype.name in NUMBER_TYPES else array.astype(np.float64)
    return ["scalar" if isinstance(value, np.generic | int | float) else "array", name]


def unpack(packed: list[Any], arrays: Mapping[str, Array]) -> Any:
    kind, content = packed
    match kind:
        case "dict":
            return {unpack(key, arrays): unpack(part, arrays) for key, part in content}
        case "list":
            return [unpack(part, arrays) for part in content]
        case "tuple":
            return tuple(unpack(part, arrays) for part in content)
        case "array":
            return arrays[content]
        case "scalar":
            return arrays[content][()]
    return content


def bind_options(
    subject: str,
    function: Callable[..., Any],
    parameters: Sequence[Parameter],
    given: Mapping[str, Any],
    *,
    supplied: Collection[str],
    reserved: Collection[str],
) -> dict[str, Any]:
    """The options that Arena does not know, as keyword arguments of the types asked for.

    `parameters` are those after the observation and actions. Arena fills the `supplied`
    ones itself, and keeps the `reserved` options for itself.
    """
    named = {p.name: p for p in parameters if p.kind in BY_NAME and p.name not in supplied}
    collects = named.pop(ALL_OPTIONS, None) is not None
    takes_all = collects or any(each.kind is each.VAR_KEYWORD for each in parameters)
    for name in given:
        if name in supplied or not (name in named or takes_all):
            choices = ", ".join(dict.fromkeys([*named, *reserved]))
            remedy = "" if name in supplied else f" Or give its function a parameter `{name}`."
            raise BadInput(
                f"{subject}: there is no option {name!r}. Choose from: {choices}.{remedy}"
            )
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in given:
            if name in reserved:
                raise BadInput(
                    f"{subject}: {name}= is an option of Arena's, so nothing can fill the "
                    f"parameter `{name}`. Rename it."
                )
            raise MissingOption(
                f"{subject}: its parameter `{name}` has no default, and is none that Arena fills "
                f"({', '.join(supplied) or 'it fills none'}). Add {name}=VALUE.",
                name,
            )
    own = {n: _convert(subject, function, named[n], v) for n, v in given.items() if n in named}
    rest = {name: _parse(value) for name, value in given.items() if name not in named}
    return own | ({ALL_OPTIONS: rest} if collects else rest)


def _parse(value: Any) -> Any:
    """Text as the number, truth value or JSON that it spells, if it spells one."""
    if isinstance(value, str) and value not in ("NaN", "Infinity"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(value)
    return value


def _convert(subject: str, function: Callable[..., Any], parameter: Parameter, value: Any) -> Any:
    wanted = _wanted_type(function, parameter)
    if not isinstance(value, str) or wanted is str:
        return value
    try:
        adapter = TypeAdapter(wanted)
        with suppress(ValidationError):
            return adapter.validate_python(_parse(value))
        return adapter.validate_python(value)
    except PydanticUserError:
        # A class that says nothing of how to read text.
        return _parse(value)
    except ValidationError as error:
        raise BadInput(
            f"{subject}: the option {parameter.name!r} cannot take that value. "
            f"{error.errors()[0]['msg']}."
        ) from None


def _wanted_type(function: Callable[..., Any], parameter: Parameter) -> Any:
    annotation, default = parameter.annotation, type(parameter.default)
    if isinstance(annotation, str):
        # A name that is imported only for type checkers leaves the default to go by.
        with suppress(Exception):
            return eval(annotation, getattr(inspect.unwrap(function), "__globals__", {}))
    elif annotation is not parameter.empty:
        return annotation
    if default is int:
        # `temperature=1` is no promise that it is whole.
        return int | float
    return default if default in (bool, float, str, list, tuple, dict) else Any
