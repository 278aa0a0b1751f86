"""Checks the names and parameters of games, which these libraries hardly do."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from arena.errors import BadInput, UnknownGame
from arena.games.adapters.common import MOST_SEATS, LibraryParameters, parse_values
from arena.games.adapters.jax.batch import Limits
from arena.games.options import parse_options


def require_known(prefix: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        by_lower = {each.lower(): each for each in known}
        close = difflib.get_close_matches(name.lower(), by_lower, n=1)
        hint = f"Did you mean {prefix}:{by_lower[close[0]]}? " if close else ""
        raise UnknownGame(
            f"There is no game {prefix}:{name}. {hint}After {prefix}: write {', '.join(known)}."
        )


def read_parameters(
    subject: str, arguments: Mapping[str, str], defaults: Mapping[str, Any]
) -> tuple[dict[str, Any], Limits, LibraryParameters]:
    """The library's values and Arena's; and, for the game's name, those that are no defaults."""
    values = parse_values(subject, arguments)
    own = {name: values.pop(name) for name in Limits.model_fields if name in values}
    limits = parse_options(Limits, own, subject=subject)
    for name, value in values.items():
        if name not in defaults:
            names = ", ".join([*sorted(defaults), *Limits.model_fields])
            raise BadInput(f"{subject} has no parameter {name!r}. Choose from: {names}.")
        _require_like(subject, name, value, defaults[name])
    plain = {n: v for n, v in defaults.items() if isinstance(v, int | float | str | None)}
    changed = {n: v for n, v in values.items() if n not in plain or plain[n] != v}
    changed |= limits.model_dump(exclude_defaults=True)
    return values, limits, LibraryParameters.model_validate(changed)


def _require_like(subject: str, name: str, value: Any, default: Any) -> None:
    """Else `walls_cause_death=no` would be true, and a huge count would take all memory."""
    wanted = None
    if isinstance(default, bool):
        wanted = None if isinstance(value, bool) else "true or false"
    elif isinstance(default, int | float) and type(value) not in (int, float):
        wanted = "a number"
    elif type(default) is int and "steps" in name:
        wanted = None if type(value) is int and 0 < value <= 10**6 else "from 1 to 1,000,000"
    elif type(value) in (int, float) and ("num_" in name or "size" in name):
        wanted = None if 0 <= value <= MOST_SEATS else f"from 0 to {MOST_SEATS:,}"
    if wanted:
        raise BadInput(f"{subject}: {name} must be {wanted}, not {value!r}.")
