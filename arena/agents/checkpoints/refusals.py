"""Says why a model cannot play, and which game, option or export would mend that."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files
from textwrap import indent
from typing import Any

from arena.agents.checkpoints.chaining import CRITIC_NAME
from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.fitting import candidates, channels_first, fits_of
from arena.agents.checkpoints.options import MOST_FRAMES, CheckpointOptions, Output
from arena.agents.checkpoints.pickles import Inert
from arena.agents.checkpoints.request import Request, action_size, head_sizes
from arena.agents.checkpoints.saved import Saved, is_module, members
from arena.errors import IncompatibleAgent, UnreadableAgent
from arena.games.spaces import Continuous, Role

KNOWN_SPACES = files("arena.games") / "known_spaces.json"
"""For each game, its roles' numbers of inputs and of actions. Loading them all would take long."""
NARROWING = ("view", "layout", "planes", "rows", "cells", "agent_id", "last_action", "action_order")
MOST_SUGGESTIONS = 4
MOST_SPARE_OUTPUTS = 2
MOST_LAYERS_TRIED = 64
MODULE_REMEDY = "Put the file that defines its class beside it, and add module=net.py:Net"
OWN_CODE = (
    "Export its policy to ONNX, or load it in a Python agent, as docs/python-agents.md shows."
)
WHOLE_MODULE = 'model = torch.load({name!r}, map_location="cpu", weights_only=False)'
STATE_DICT = """\
from net import Net  # your class
{opening}
model = Net()
model.load_state_dict({weights})"""
SAFETENSORS = "from safetensors.torch import load_file\nsaved = load_file({name!r})"
EXPORT = """\
import torch
{loading}
example = torch.zeros(2, {shape})  # two observations, shaped as in training
torch.onnx.export(
    model.eval(), (example,), "policy.onnx",
    dynamic_shapes=[{{0: "batch"}}], external_data=False,
)"""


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


def _export_lines(request: Request, loading: str, shape: Sequence[int]) -> str:
    views = [view for role in request.roles for view in role.views.values()]
    sizes = ", ".join(map(str, shape or (views[0].shape if views else ()))) or "..."
    return indent(EXPORT.format(loading=loading, shape=sizes), "    ")


def class_advice(request: Request, saved: Saved, problem: str, otherwise: str = "") -> str:
    """For weights that need their class. `otherwise` is a further remedy, as a sentence."""
    if saved.format not in ("state_dict", "safetensors"):
        return f"{request.name} {problem}. {otherwise}{OWN_CODE}"
    key = next((key for key in saved.tensors if not CRITIC_NAME.search(key)), "")
    loading = _whole_loading if saved.modules else _state_dict_loading
    lines = _export_lines(
        request, loading(request, saved, saved.scope + key), _shape(request, saved)
    )
    return (
        f"{request.name} {problem}. {MODULE_REMEDY}. {otherwise}Or export it to ONNX where its "
        f"code can be imported, and use policy.onnx:\n\n{lines}"
    )


def library_advice(request: Request, library: str, problem: str) -> UnreadableAgent:
    return UnreadableAgent(
        f"{request.name} was saved by {library}, but {problem}, which Arena does not rebuild. "
        f"{OWN_CODE}"
    )


def _shape(request: Request, saved: Saved) -> Sequence[int]:
    """What its first layer takes, as far as that tells."""
    weights = [array for array in saved.tensors.values() if array.ndim in (2, 4)]
    if weights and saved.in_order and weights[0].ndim == 2:
        return weights[0].shape[1:]
    for first in weights[: 1 if saved.in_order else MOST_LAYERS_TRIED]:
        for fit in fits_of(request, [first.shape[1], *[None] * (first.ndim - 2)]):
            if first.ndim == 2 or channels_first(fit.view, fit.feed.move_channels):
                return fit.feed.shape
    return ()


def _steps(content: Any, key: str, arrived: Callable[[Any], bool]) -> tuple[str, Any]:
    """The subscripts and attributes that lead towards a tensor's key, and what they reach."""
    steps = ""
    while not arrived(content):
        names = (name for name in members(content) if key.startswith(f"{name}."))
        if (name := next(names, None)) is None:
            break
        is_object = isinstance(content, Inert) and not content.origin.endswith("dict")
        steps += f".{name}" if is_object else f"[{name!r}]"
        content, key = members(content)[name], key.removeprefix(f"{name}.")
    return steps, content


def _whole_loading(request: Request, saved: Saved, key: str) -> str:
    return WHOLE_MODULE.format(name=request.name) + _steps(saved.content, key, is_module)[0]


def _state_dict_loading(request: Request, saved: Saved, key: str) -> str:
    opening = (
        SAFETENSORS if saved.format == "safetensors" else WHOLE_MODULE.replace("model", "saved")
    )
    steps, found = _steps(saved.content, key, lambda _: False)
    weights, keys = f"saved{steps}", list(map(str, members(found)))
    prefix = next((p for p in ("module.", "_orig_mod.") if keys and keys[0].startswith(p)), "")
    # Tianshou's policy holds the network, and a second copy.
    prefix = "model." if any(each.startswith("model_old.") for each in keys) else prefix
    if prefix:
        weights = (
            f"{{k[{len(prefix)}:]: v for k, v in {weights}.items() if k.startswith({prefix!r})}}"
        )
    return STATE_DICT.format(opening=opening.format(name=request.name), weights=weights)
