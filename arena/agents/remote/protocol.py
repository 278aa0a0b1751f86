"""What is sent to a remote agent, and the checks on its reply, where a bad row faults only itself.

docs/remote-agents.md is the specification.
"""

import math
import secrets
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from arena.agents.base import AgentFault, Mode
from arena.agents.remote.server import PROTOCOL_VERSION
from arena.games.arrays import Array, Bools, Floats, Json
from arena.games.contract import Game, unversioned_name, view_names
from arena.games.decisions import Answers, Decisions, Fault, TextTurn
from arena.games.sampling import sample
from arena.games.spaces import TEXT_VIEW, Continuous, Discrete, FreeText, Role

SUM_TOLERANCE = 0.02
"""Room for half precision and rounding, but not for logits or Q-values."""
EXPLAINED_FAULTS = 8
LARGEST_NUMBER = 1e300

Faults = dict[int, AgentFault]
"""By row."""


def hello_request(game: Game | None) -> Json:
    """Without a game, it only asks whether anyone is there."""
    if game is None:
        return {"protocol": PROTOCOL_VERSION, "game": None}
    return {
        "protocol": PROTOCOL_VERSION,
        "game": unversioned_name(game),
        "version": game.version,
        "rules": game.rules,
        "views": view_names(game),
        "seats": [role.name for role in game.roles],
        "roles": {role.name: _describe(role) for role in game.roles},
    }


def act_request(game: Game, view: str, decisions: Decisions, *, forced: bool = False) -> Json:
    role = game.roles[decisions.seats[0]]
    # Tickets would tell it which of its seats share an episode, and which episodes a deal.
    names: dict[int, str] = decisions.memory.setdefault("episodes", {})
    tickets = decisions.tickets.tolist()
    names.update({ticket: secrets.token_hex(8) for ticket in tickets if ticket not in names})
    # In a game of goals, the text view has more moves than the role has actions.
    listed = not (game.continuous or game.free_text)
    space = Discrete(decisions.legal.shape[1]) if listed else role.actions
    request = {
        "protocol": PROTOCOL_VERSION,
        "game": unversioned_name(game),
        "view": view,
        "role": role.name,
        "action_space": _action_space(space),
        "forced": forced,
        "episodes": [names[ticket] for ticket in tickets],
        "seats": decisions.seats.tolist(),
        "observations": _observations(role, view, decisions.observations),
        "legal": _legal_ids(decisions.legal) if listed else None,
    }
    if view == TEXT_VIEW:
        return {**request, "rules": game.rules}
    if tensor := role.views.get(view):
        return {**request, "shape": tensor.shape, "dtype": tensor.dtype}
    return request


def _describe(role: Role) -> Json:
    views = {
        name: {"shape": view.shape, "dtype": view.dtype, "description": view.description}
        for name, view in role.views.items()
    }
    return {"action_space": _action_space(role.actions), "views": views}


def _action_space(space: Discrete | Continuous) -> Json:
    return {"max_length": space.max_length} if isinstance(space, FreeText) else asdict(space)


def _observations(role: Role, view: str, observations: Array) -> list[object]:
    if view == TEXT_VIEW:
        return [_text(turn) for turn in observations]
    if view not in role.views:
        return list(observations.tolist())
    # Flat rows of `1` are several times quicker to write and to read than nested lists of `1.0`.
    rows = observations.reshape(len(observations), -1)
    return list((rows.astype(np.uint8) if role.views[view].binary else rows).tolist())


def _text(turn: TextTurn) -> Json:
    moves = {str(action): name for action, name in turn.moves.items()}
    return {"situation": turn.situation, "moves": moves, "speech_limit": turn.speech_limit}


def _legal_ids(legal: Bools) -> list[list[int]]:
    actions, ends = legal.nonzero()[1].tolist(), legal.sum(axis=1).cumsum().tolist()
    return [actions[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def read_reply(
    document: Any, game: Game, decisions: Decisions, mode: Mode, scrub: Callable[[str], str]
) -> tuple[Answers, Floats | None]:
    """The answers, and any probabilities behind them. Raises `AgentFault` for the whole call."""
    kind, rows = _choices(document, len(decisions))
    space = game.roles[decisions.seats[0]].actions
    faults: Faults = {}
    probabilities, speech = None, _speech(document, len(rows))
    if isinstance(space, Continuous | FreeText) and kind != "actions":
        form = "continuous" if game.continuous else "free text"
        raise AgentFault(Fault.UNPARSABLE, f'Actions are {form} here: send "actions".')
    if isinstance(space, Continuous):
        actions: Array = _numbers(rows, space.size, "action", faults)
    elif isinstance(space, FreeText):
        actions, speech = np.zeros(len(rows), np.int64), _texts(rows, faults)
    elif kind == "actions":
        actions = _action_ids(rows, decisions, faults)
    else:
        probabilities = _probabilities(rows, decisions.legal, mode, faults)
        actions = sample(probabilities, decisions.keys).clip(min=0)
    kinds = np.zeros(len(decisions), np.int8)
    kinds[list(faults)] = [failure.fault for failure in faults.values()]
    tickets = decisions.tickets.tolist()
    answers = Answers(
        decisions.tickets,
        actions,
        kinds if faults else None,
        speech={tickets[row]: scrub(said) for row, said in speech.items()},
        notes={
            tickets[row]: {"error": str(faults[row])} for row in sorted(faults)[:EXPLAINED_FAULTS]
        },
    )
    return answers, probabilities


def _choices(document: Any, count: int) -> tuple[str, list[Any]]:
    fields = document if isinstance(document, dict) else {}
    given = [kind for kind in ("actions", "probabilities") if fields.get(kind) is not None]
    if len(given) != 1:
        raise AgentFault(
            Fault.UNPARSABLE,
            'The reply must be a JSON object with either "actions" or "probabilities".',
        )
    return given[0], _column(fields, given[0], count)


def _column(document: dict[str, Any], name: str, count: int) -> list[Any]:
    rows = document[name]
    if not isinstance(rows, list) or len(rows) != count:
        found = f"{len(rows)} items" if isinstance(rows, list) else "no list"
        raise AgentFault(
            Fault.UNPARSABLE, f'"{name}" must list one item for each of {count} decisions: {found}.'
        )
    return rows


def _speech(document: dict[str, Any], count: int) -> dict[int, str]:
    rows = [] if document.get("speech") is None else _column(document, "speech", count)
    if not all(said is None or isinstance(said, str) for said in rows):
        raise AgentFault(Fault.UNPARSABLE, 'Each item of "speech" must be a string or null.')
    return {row: said for row, said in enumerate(rows) if said}


def _texts(rows: list[Any], faults: Faults) -> dict[int, str]:
    for row, given in enumerate(rows):
        if given is None:
            faults[row] = AgentFault(Fault.EMPTY, "The action was null.")
        elif not isinstance(given, str):
            faults[row] = AgentFault(Fault.UNPARSABLE, "Each action must be a string here.")
    return {row: given for row, given in enumerate(rows) if row not in faults}


def _action_ids(rows: list[Any], decisions: Decisions, faults: Faults) -> Array:
    actions = np.zeros(len(rows), np.int64)
    for row, (given, legal) in enumerate(zip(rows, decisions.legal.tolist(), strict=True)):
        action = given
        if isinstance(given, str) and isinstance(decisions.observations[row], TextTurn):
            action = decisions.observations[row].find(given)
        if type(action) is int and 0 <= action < len(legal) and legal[action]:
            actions[row] = action
        elif given is None:
            faults[row] = AgentFault(Fault.EMPTY, "The action was null.")
        elif isinstance(given, float) and not math.isfinite(given):
            faults[row] = AgentFault(Fault.NAN, "The action was NaN or infinite.")
        else:
            short = type(given) in (int, float, bool) and abs(given) < 1e9
            faults[row] = AgentFault(
                Fault.ILLEGAL,
                f"The action{f' {given}' if short else ''} is not one of the legal action ids, "
                "which are whole numbers.",
            )
    return actions


def _numbers(rows: list[Any], width: int, what: str, faults: Faults) -> Floats:
    """Rows that fault are left as zeros. Null stands for NaN, which JSON lacks."""
    numbers = np.zeros((len(rows), width))
    for row, given in enumerate(rows):
        shaped = isinstance(given, list) and len(given) == width
        if not (shaped and {int, float, type(None)}.issuperset(map(type, given))):
            faults[row] = AgentFault(
                Fault.ILLEGAL, f"Each {what} must be a list of {width} numbers."
            )
        elif all(value is not None and abs(value) < LARGEST_NUMBER for value in given):
            numbers[row] = given
        else:
            faults[row] = AgentFault(Fault.NAN, f"The {what} held NaN or an infinite number.")
    return numbers


def _probabilities(rows: list[Any], legal: Bools, mode: Mode, faults: Faults) -> Floats:
    """Masked and in the mode it plays in; NaN in the rows that fault."""
    given = _numbers(rows, legal.shape[1], "row of probabilities", faults)
    masked = given * legal
    improper = (given < 0).any(axis=1) | (abs(given.sum(axis=1) - 1) > SUM_TOLERANCE)
    for wrong, reason in (
        (improper, "Probabilities must not be negative, and must sum to 1: apply a softmax."),
        (masked.sum(axis=1) <= 0, "All of the probability was on illegal actions."),
    ):
        for row in np.flatnonzero(wrong).tolist():
            faults.setdefault(row, AgentFault(Fault.ILLEGAL, reason))
    if mode == "greedy":
        masked = (np.arange(legal.shape[1]) == masked.argmax(axis=1)[:, None]).astype(np.float64)
    masked[list(faults)] = np.nan
    return np.asarray(masked / masked.sum(axis=1, keepdims=True))
