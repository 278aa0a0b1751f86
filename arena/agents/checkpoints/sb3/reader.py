"""Reads a zip for a game: matches its spaces, builds its policy and says how that is played."""

import math
from typing import cast

import numpy as np

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.bundle import Archive
from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.fitting import candidates
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.options import NETWORK_OPTIONS, Output, Squash
from arena.agents.checkpoints.pickles import TorchFile
from arena.agents.checkpoints.refusals import check_output, describe_game
from arena.agents.checkpoints.request import Fit, Request
from arena.agents.checkpoints.sb3.advice import export_advice
from arena.agents.checkpoints.sb3.inputs import (
    Inputs,
    match_inputs,
    part_layers,
    require_statistics,
)
from arena.agents.checkpoints.sb3.policies import NotStock, Policy
from arena.agents.checkpoints.sb3.saved import Q_LEARNERS, SavedModel
from arena.agents.checkpoints.state_dicts import StateDict
from arena.agents.limits import parse_json
from arena.errors import BadInput, IncompatibleAgent, MissingOption
from arena.games.spaces import Continuous, Discrete, Role


def read_sb3(request: Request, data: bytes) -> Checkpoint:
    request.options.allow_only([*NETWORK_OPTIONS, "activation"], "a Stable-Baselines3 zip")
    archive = Archive(data, request.name)
    # Browsers unpack a zip, and zipping it again puts its files in a folder.
    policy = min((name for name in archive.names if name.endswith("policy.pth")), key=len)
    saved = parse_json(archive.read_beside(policy, "data") or b"")
    weights = TorchFile(archive.read(policy) or b"", request.name)
    model = SavedModel(saved, weights.tensors(weights.content))
    inputs = match_inputs(request, model)
    try:
        return _rebuild(request, model, inputs)
    except NotStock as found:
        raise export_advice(request, model, inputs, f"has {found}") from None


def _rebuild(request: Request, model: SavedModel, inputs: Inputs) -> Checkpoint:
    policy = Policy(model, builder := StateDict(model.tensors), request.options.activation)
    choices, output = _choices(request, model), _output(request, model)
    check_output(request, output)
    actions = sum(choices) or model.actions.size
    _keep_roles(request, choices)
    fit = choose_fit(request, inputs.shape, actions)
    parts = part_layers(request, model, inputs, fit, builder)
    scales = bool(model.settings.get("normalize_images", True))
    # Otherwise the whole view is divided, where obs_divisor= can change that.
    by_part = scales and inputs.by_key
    actor = policy.actor(parts, scale_images=by_part)
    critic = policy.critic(parts, scale_images=by_part) if request.wants_value else None
    require_statistics(request, model)
    checkpoint = assemble_checkpoint(
        request,
        fit,
        format="sb3",
        output=output,
        actions=actions,
        factored=len(choices) > 1,
        squash=None if choices else _squash(request, model, fit),
        divisor=_divisor(request, inputs, fit) if scales and not by_part else 1,
        network=builder.finish(actor, critic),
    )
    spec = checkpoint.spec
    spec.mask_columns = "after" if inputs.mask else None
    spec.mean_limit = policy.mean_limit
    if (noise := policy.noise) is not None:
        checkpoint.arrays = {**checkpoint.arrays, "noise": noise}
        spec.noise_features, spec.noise_steps = len(noise), model.noise_steps
    if model.family == "ARS":
        spec.mode = request.options.mode or "greedy"
    if inputs.whole.choices and fit.view.planes and not request.options.planes:
        # No library's view is a MultiDiscrete board, so a view that fits does so by chance.
        spec.guessed = bool(spec.variants) and not request.options.view
    spec.details["algorithm"] = model.algorithm
    if type(steps := model.data.get("num_timesteps")) is int:
        spec.details["training_steps"] = steps
    return checkpoint


def _choices(request: Request, model: SavedModel) -> list[int]:
    """The number of values of each choice that makes up an action; none for a Box."""
    space = model.actions
    if not space.is_supported:
        raise IncompatibleAgent(
            f"{request.name} acts in a {space.kind} space, but Arena's games take a Box, a "
            "MultiBinary, or a Discrete or MultiDiscrete that starts at 0. Enter it in the game "
            "it was trained on."
        )
    return [2] * space.size if space.kind == "MultiBinary" else space.choices


def _keep_roles(request: Request, choices: list[int]) -> None:
    """A head of the right size may still be grouped otherwise than a role's action is."""

    def suits(role: Role) -> bool:
        space = role.actions
        if not isinstance(space, Discrete) or not (space.choices or len(choices) > 1):
            return True
        joint = choices == [space.count] or (len(choices) == 1 and request.options.action_order)
        return bool(joint) or tuple(choices) == space.choices

    if not any(map(suits, request.roles)):
        remedy = "Enter it in the game it was trained on"
        if any(getattr(role.actions, "count", 0) == math.prod(choices) for role in request.roles):
            remedy += ", or wrap it in a Python agent that turns its choices into one action"
        raise IncompatibleAgent(
            f"{request.name} acts by choices of {show_shape(choices)}, but "
            f"{describe_game(request.game, request.roles)}. {remedy}."
        )
    request.candidates = [fit for fit in candidates(request) if suits(fit.role)]


def _output(request: Request, model: SavedModel) -> Output:
    chosen, continuous = request.options.meaning, model.actions.kind == "Box"
    if chosen and (continuous or chosen not in ("logits", "q_values")):
        raise BadInput(
            f"output={chosen} does not apply to {request.name}, which records what its "
            "outputs are. Leave it out."
        )
    if not continuous:
        return chosen or ("q_values" if model.family in Q_LEARNERS else "logits")
    return "continuous" if model.family in ("TD3", "ARS") else "gaussian"


def _squash(request: Request, model: SavedModel, fit: Fit) -> Squash:
    space = cast(Continuous, fit.role.actions)
    low, high = (end.ravel() for end in model.actions.bounds)
    if not request.options.squash and not np.allclose((low, high), (space.low, space.high)):
        difference = (
            f"was trained on actions from {low.min():g} to {high.max():g}, but "
            f"those of {request.game} run from {min(space.low):g} to {max(space.high):g}"
        )
        if not model.squashes:
            raise MissingOption(
                f"{request.name} {difference}. Set squash=rescale to map -1..1 onto them, "
                "or squash=clip to use its actions as they are.",
                "squash",
                ("rescale", "clip"),
            )
        request.assume(f"It {difference}, onto which they are rescaled. Set squash= otherwise.")
    return "tanh" if model.squashes else "clip"


def _divisor(request: Request, inputs: Inputs, fit: Fit) -> float:
    if not inputs.whole.is_image:
        return 1
    if fit.view.high != 255 and not request.options.obs_divisor:
        request.assume(
            f"It divides its input by 255, though the view only reaches {fit.view.high:g}. "
            "If you scaled the view up to 255 in training, set obs_divisor=1."
        )
        request.default("obs_divisor", ("255", "1"))
    return 255
