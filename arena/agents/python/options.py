"""Hands a function the options that Arena does not know, in the types that it asks for."""

import ast
import inspect
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from inspect import Parameter
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from arena.errors import BadInput, MissingOption

ALL_OPTIONS = "options"
"""The parameter that takes, as a dict, the options that have no parameter of their own."""
BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def bind_options(
    subject: str,
    function: Callable[..., Any],
    parameters: Sequence[Parameter],
    given: Mapping[str, Any],
    *,
    supplied: Collection[str],
    reserved: Collection[str],
) -> dict[str, Any]:
    """The keyword arguments for `parameters`, which are those after the observation and actions.

    Arena fills the `supplied` parameters itself, and keeps the `reserved` options for itself.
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
