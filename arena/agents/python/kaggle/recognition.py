"""Tells a ConnectX submission from a file that follows Arena's convention."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from textwrap import dedent
from typing import Any

from arena.errors import MissingOption

CONFIGURATION = re.compile(r"_*(env_?|game_?)?(conf|config|configs|configuration|cfg)_*", re.I)
LEGAL_ACTIONS = re.compile(r"legal|valid|action|move|mask", re.I)
FIELDS = ({"board", "mark"}, {"columns", "rows", "inarow"})
"""Of Kaggle's two arguments. Neither an array nor a list of actions has any of them."""
TRACES = re.compile(r"""[.'"](inarow|mark)\b|\bkaggle_environments\b""")


def last_callable(names: Mapping[str, Any]) -> str | None:
    """The name of what Kaggle would call."""
    return next((name for name in reversed(list(names)) if callable(names[name])), None)


def positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each for each in parameters if each.kind <= each.VAR_POSITIONAL]


def is_submission(subject: str, names: Mapping[str, Any], source: str) -> bool:
    """`names` are the file's globals. What follows Arena's convention is never taken for one."""
    last, act = last_callable(names), names.get("act")
    if last is None or "VIEW" in names or callable(names.get("act_batch")):
        return False
    if not callable(act):
        traced = TRACES.search(source) and not _takes_actions(names[last])
        return bool(traced) or _takes_kaggles_arguments(names[last])
    if _takes_kaggles_arguments(act):
        return True
    if _takes_actions(act) or not _takes_kaggles_arguments(names[last]):
        return False
    raise MissingOption(
        f"{subject} defines `act`, which Arena would call, and ends in `{last}`, which Kaggle "
        "would call. Say which plays with convention=arena or convention=kaggle.",
        "convention",
        ("arena", "kaggle"),
    )


def _takes_actions(function: Callable[..., Any]) -> bool:
    return any(LEGAL_ACTIONS.search(each.name) for each in positional(function)[1:2])


def _takes_kaggles_arguments(function: Callable[..., Any]) -> bool:
    """By the name of its second parameter, or by the fields that it reads from its first two."""
    names = [each.name for each in positional(function)[:2]]
    if _takes_actions(function):
        return False
    if len(names) == 2 and CONFIGURATION.fullmatch(names[1]):
        return True
    try:
        tree = ast.parse(dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return False
    fields = dict(zip(names, FIELDS, strict=False))
    return any(_reads(node, fields) for node in ast.walk(tree))


def _reads(node: ast.AST, fields: Mapping[str, set[str]]) -> bool:
    match node:
        case (
            ast.Attribute(value=ast.Name(id=name), attr=field)
            | ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(field)))
        ):
            return field in fields.get(name, ())
    return False
