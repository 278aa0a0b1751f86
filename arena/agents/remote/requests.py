"""What is sent to a remote agent. docs/remote-agents.md is the specification."""

import secrets
from dataclasses import asdict

import numpy as np

from arena.agents.remote.server import PROTOCOL_VERSION
from arena.games.arrays import Array, Bools, Json
from arena.games.contract import Game, unversioned_name, view_names
from arena.games.decisions import Decisions, TextTurn
from arena.games.spaces import TEXT_VIEW, Discrete, Role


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
    space = role.actions if game.continuous else Discrete(decisions.legal.shape[1])
    request = {
        "protocol": PROTOCOL_VERSION,
        "game": unversioned_name(game),
        "view": view,
        "role": role.name,
        "action_space": asdict(space),
        "forced": forced,
        "episodes": [names[ticket] for ticket in tickets],
        "seats": decisions.seats.tolist(),
        "observations": _observations(role, view, decisions.observations),
        "legal": None if game.continuous else _action_ids(decisions.legal),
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
    return {"action_space": asdict(role.actions), "views": views}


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


def _action_ids(legal: Bools) -> list[list[int]]:
    actions, ends = legal.nonzero()[1].tolist(), legal.sum(axis=1).cumsum().tolist()
    return [actions[start:end] for start, end in zip([0, *ends], ends, strict=False)]
