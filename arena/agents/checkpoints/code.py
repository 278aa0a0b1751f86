"""Imports what an option such as `encoder=encode.py:encode` names. Only a child does this."""

import inspect
import sys
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from arena.agents.checkpoints.bundle import Bundle
from arena.agents.sandbox.serving import report
from arena.agents.sandbox.wire import Message
from arena.errors import BadInput, UnreadableAgent
from arena.games.arrays import Array

ENCODER_EXTRAS = ("seat", "legal_actions")


def import_named(bundle: Bundle, option: str, value: str) -> tuple[ModuleType, Any]:
    """The module, which can import the files beside it, and the object in it."""
    file, _, name = value.rpartition(":")
    path, source = bundle.option_path(file), bundle.read_option(file)
    if source is None:
        raise BadInput(
            f"{option}={value} names no file. For an upload, {Path(file).name} must be one of the "
            "files sent with the model."
        )
    module = sys.modules[f"arena_{option}"] = ModuleType(f"arena_{option}")
    module.__file__ = str(path or file)
    sys.path[:0] = [str(path.parent)] if path else []
    try:
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        problem = f"{Path(file).name} could not be imported. {report(error)}"
        if isinstance(error, ModuleNotFoundError):
            problem += (
                f" It needs {error.name}, which is neither installed here nor beside it. Remove "
                "that import if play does not need it, or put the file beside this one."
            )
        raise UnreadableAgent(problem) from None
    try:
        return module, attrgetter(name)(module)
    except AttributeError:
        own = [
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        raise BadInput(
            f"{option}={value} names nothing in that file, which defines: {', '.join(own[:20])}."
        ) from None


class EncoderFunction:
    def __init__(self, bundle: Bundle, name: str) -> None:
        module, function = import_named(bundle, "encoder", name)
        self._function: Callable[..., Any] = function
        self.view = getattr(module, "VIEW", None)
        try:
            signature = inspect.signature(function)
            self._extras = [
                each for each in list(signature.parameters)[1:] if each in ENCODER_EXTRAS
            ]
            signature.bind(None, **dict.fromkeys(self._extras))
        except (TypeError, ValueError):
            raise UnreadableAgent(
                f"Arena calls {name} with the seat's view, and by name with any of: "
                f"{', '.join(ENCODER_EXTRAS)}. Make it a function that needs no more."
            ) from None

    def __call__(self, request: Message) -> Array:
        arrays, rows = request.arrays, []
        seen = request.body["strings"] or arrays["observations"]
        for view, seat, legal in zip(seen, arrays["seats"].tolist(), arrays["legal"], strict=True):
            known = {"seat": seat, "legal_actions": np.flatnonzero(legal).tolist()}
            encoded = self._function(view, **{name: known[name] for name in self._extras})
            if encoded is None:
                raise ValueError("it returned None, not the network's input")
            # A copy, since the function may fill one array again and again.
            rows.append(np.asarray(encoded).astype(np.float32))
        return np.stack(rows)
