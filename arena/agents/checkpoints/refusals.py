"""Says why a model does not fit a game, and which game or option it would fit."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.fitting import candidates, fits_of
from arena.agents.checkpoints.options import MOST_FRAMES, CheckpointOptions, Output
from arena.agents.checkpoints.request import Request, action_size, head_sizes
from arena.errors import IncompatibleAgent
from arena.games.spaces import Continuous, Role

KNOWN_SPACES = files("arena.games") / "known_spaces.json"
"""For each game, its roles' numbers of inputs and of actions. Loading them all would take long."""
NARROWING = ("view", "layout", "planes", "rows", "cells", "agent_id", "last_action", "action_order")
MOST_SUGGESTIONS = 4
MOST_SPARE_OUTPUTS = 2


def misfit(request: Request, shape: Sequence[int | None], actions: int | None) -> IncompatibleAgent:
    candidates(request)  # An option that cannot apply to the game is the first thing to mend.
    found = f"takes observations of shape {show_shape(shape)}"
    found += f" and has {actions} actions" if actions else ""
    remedies = _option_remedies(request, shape, actions)
    size = math.prod(n or 1 for n in shape)
    if games := games_that_fit(request, size, actions):
        remedies.insert(0, f"It would fit {' or '.join(games)}.")
    else:
        remedies.insert(0, "Enter it in the game it was trained on.")
    if (actions is None or actions in request.action_sizes) and not request.options.encoder:
        remedies.append(
            "If it encodes this game another way, give the function that does so, as "
            "encoder=encode.py:encode."
        )
    offered = describe_game(request.game, request.roles)
    if request.options.encoder:
        offered = f"through {request.options.encoder}, {offered}"
    return IncompatibleAgent(f"{request.name} {found}, but {offered}. {' '.join(remedies)}")


def _option_remedies(
    request: Request, shape: Sequence[int | None], actions: int | None
) -> list[str]:
    options, remedies = request.options, []
    chosen = [name for name in NARROWING if getattr(options, name)]
    chosen += ["output"] * (options.output in ("factored", "joint"))
    freed = options.model_copy(update=dict.fromkeys(chosen))
    if chosen and _would_fit(request, freed, shape, actions):
        remedies.append(f"It fits if you change or leave out {' and '.join(chosen)}.")
    size = math.prod(n or 1 for n in shape)
    sizes = [math.prod(view.shape) for role in request.roles for view in role.views.values()]
    for frames in (size // each for each in sizes if not size % each):
        stacked = options.model_copy(update={"frame_stack": frames})
        if frames <= MOST_FRAMES and _would_fit(request, stacked, shape, actions):
            remedies.append(f"If it was trained on stacked frames, set frame_stack={frames}.")
            break
    if request.continuous and actions and actions / 2 in request.action_sizes:
        remedies.append("If it gives means and then log deviations, set output=gaussian.")
    count = action_size(request.roles[0])
    spare = 0 if request.continuous else (actions or 0) - count
    if 0 < spare <= MOST_SPARE_OUTPUTS and _would_fit(request, options, shape, None):
        remedies.append(
            f"If its first {count} outputs are the game's actions, set "
            f"action_order=0..{count - 1}{',none' * spare}."
        )
    return remedies


def _would_fit(
    request: Request, options: CheckpointOptions, shape: Sequence[int | None], actions: int | None
) -> bool:
    fits = fits_of(replace(request, options=options, candidates=None), shape)
    return any(actions is None or actions in head_sizes(fit.role, options) for fit in fits)


def games_that_fit(request: Request, inputs: int, actions: int | None) -> list[str]:
    known: dict[str, list[list[int]]] = json.loads(KNOWN_SPACES.read_text())
    return [
        game for game, roles in known.items() if game != request.game and [inputs, actions] in roles
    ][:MOST_SUGGESTIONS]


def describe_game(name: str, roles: Sequence[Role]) -> str:
    offers = []
    for role in roles:
        views = " or ".join(f"{show_shape(v.shape)} ({view})" for view, v in role.views.items())
        space, kind = role.actions, "continuous actions"
        if not isinstance(space, Continuous):
            kind = (
                f"actions, as choices of {show_shape(space.choices)}"
                if space.choices
                else "actions"
            )
        whose = f" for its {role.name}" if len(roles) > 1 else ""
        seen = f"observations of shape {views}" if views else "no tensor view"
        offers.append(f"{seen} and {action_size(role)} {kind}{whose}")
    return f"{name} has {'; '.join(offers)}"


def check_output(request: Request, output: Output) -> None:
    if (output in ("continuous", "gaussian")) != request.continuous:
        mine, theirs = "continuous", "discrete"
        if request.continuous:
            mine, theirs = theirs, mine
        raise IncompatibleAgent(
            f"{request.name} gives {mine} actions, but those of {request.game} are {theirs}. "
            "Enter it in the game it was trained on."
        )
