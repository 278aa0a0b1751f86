"""RLlib's default torch networks: a `policy_state.pkl`, or the new stack's `module_state.pkl`."""

import base64
import io
import zlib
from typing import Any

import numpy as np

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.chaining import natural_order
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    Squash,
    activation_name,
)
from arena.agents.checkpoints.pickles import read_pickle
from arena.agents.checkpoints.refusals import library_advice
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved, members, within
from arena.agents.checkpoints.state_dicts import StateDict, each_activation, head_activation
from arena.errors import MissingOption, UnreadableAgent
from arena.games.arrays import Array

LIBRARY = "RLlib"
ENCODERS = ("encoder.encoder.net.mlp.", "encoder.actor_encoder.net.mlp.")
NORM_EPSILON = 1e-3
FILTER_EPSILON = 1e-6
"""What the MeanStdFilter adds to the deviation."""
LARGEST_STATISTIC = 2**24
"""In bytes."""


def _is_policy(saved: Saved) -> bool:
    return (
        isinstance(saved.content, dict) and {"weights", "global_timestep"} <= saved.content.keys()
    )


def recognises(saved: Saved) -> bool:
    keys = members(saved.content)
    return saved.format == "pickle" and (
        _is_policy(saved) or any(f"{scope}0.weight" in keys for scope in ENCODERS)
    )


def read(request: Request, saved: Saved) -> Checkpoint:
    if saved.scope:
        raise UnreadableAgent(f"{request.name} holds one policy, and no team.")
    return (_read_policy if _is_policy(saved) else _read_module)(request, saved)


def _activation(request: Request, name: Any) -> Activation:
    known = "none" if name in (None, "linear") else activation_name(str(name))
    if known not in ACTIVATIONS:
        raise library_advice(request, LIBRARY, f"has the activation {str(name)[:60]}")
    return known


def _hidden(net: StateDict, source: str, names: list[str], activation: Activation) -> str:
    for name in names:
        source = net.dense(source, name, activation)
    return source


def _layers(net: StateDict, scope: str) -> list[str]:
    return sorted(net.layers_in(scope), key=natural_order)


def _read_policy(request: Request, saved: Saved) -> Checkpoint:
    request.options.allow_only(NETWORK_OPTIONS, f"a policy of {LIBRARY}")
    policy_spec = members(saved.content.get("policy_spec"))
    config = members(policy_spec.get("config"))
    model = members(config.get("model"))
    net = StateDict(within(saved.tensors, "weights."))
    trunk, heads = _layers(net, "_hidden_layers."), net.layers_in("_logits.")
    advantages = net.layers_in("advantage_module.")
    seen = members(policy_spec.get("observation_space"))
    if not model:
        raise library_advice(request, LIBRARY, "is a policy without its settings")
    if model.get("custom_model") or not trunk + heads:
        raise library_advice(request, LIBRARY, "is not torch's FullyConnectedNetwork")
    if model.get("custom_action_dist"):
        raise library_advice(request, LIBRARY, "has a distribution of its own")
    if members(seen.get("original_space") or seen.get("space")).get("space") in ("dict", "tuple"):
        raise library_advice(request, LIBRARY, "takes a Dict or Tuple observation")
    setting = "fcnet_activation" if model.get("fcnet_hiddens") else "post_fcnet_activation"
    activation = _activation(request, model.get(setting))
    features = _hidden(net, INPUT, trunk, activation)
    last = _hidden(net, features, heads, "none")
    layers = trunk + heads + advantages
    width, value = len(net.weight(layers[-1])), None
    if advantages:
        advantage = _hidden(net, last, advantages[:-1], "relu"), advantages[-1]
        if values := net.layers_in("value_module."):
            last = net.dueling((_hidden(net, last, values[:-1], "relu"), values[-1]), advantage)
        else:
            last = net.dense(*advantage)
        if (atoms := config["num_atoms"]) > 1:
            support = np.linspace(config["v_min"], config["v_max"], atoms)
            last, width = net.mean_return(last, width, atoms, support), width // atoms
    if "_append_free_log_std.log_std" in net.tensors:
        last, width = net.with_deviation(last, net.take("_append_free_log_std.log_std")), 2 * width
    if unused := [key for key in net.unused("") if not key.startswith("_value_branch")]:
        raise library_advice(request, LIBRARY, f"has {', '.join(unused[:4])}")
    q_values = "dueling" in config
    if request.wants_value and not q_values:
        own = _layers(net, "_value_branch_separate.")
        features = _hidden(net, INPUT, own, activation) if own else features
        value = net.dense(features, "_value_branch._model.0")
    _adopt_filter(request, saved, config)
    squash: Squash = "rescale" if config.get("normalize_actions", True) else "clip"
    acts = members(members(policy_spec.get("action_space")).get("space")).get("space")
    output: Output = "q_values" if q_values else "gaussian" if acts == "box" else "logits"
    factored = acts in ("multi-discrete", "tuple")
    return _assemble(request, net, layers[0], last, value, width, output, squash, factored)


def _adopt_filter(request: Request, saved: Saved, config: dict[str, Any]) -> None:
    _, connectors = members(saved.content.get("connector_configs")).get("agent") or ("", [])
    filters = [state for name, state in connectors if "MeanStd" in name]
    if not filters:
        if config.get("observation_filter", "NoFilter") != "NoFilter":
            _require_statistics(request)
        return
    state = filters[0]
    running = state["running_stats"][0]
    mean = _unpacked(saved, running["mean_array"])
    # Older versions keep the same sum under the second name.
    squares = _unpacked(saved, running.get("sum_sq_diff_array", running.get("std_array")))
    variance = squares / max(running["num_pushes"] - 1, 1)
    request.statistics.clear()
    request.statistics |= {
        "mean": mean * state["demean"],
        "std": np.sqrt(variance) + FILTER_EPSILON if state["destd"] else np.ones_like(mean),
        "clip": np.array(state["clip"] or np.inf),
    }
    if not request.options.sets_normalisation:
        request.assume(
            "Observations are normalised as its MeanStdFilter says. Set normalize=none if not."
        )


def _unpacked(saved: Saved, value: Any) -> Array:
    if not isinstance(value, str):
        return np.asarray(saved.array(value), np.float64)
    data = zlib.decompressobj().decompress(base64.b64decode(value), LARGEST_STATISTIC)
    return np.asarray(np.load(io.BytesIO(data)), np.float64)


def _require_statistics(request: Request) -> None:
    if not request.options.sets_normalisation:
        raise MissingOption(
            f"{request.name} was trained behind an observation filter, whose statistics it does "
            "not hold. Give them with normalize=FILE, a JSON file with mean and std.",
            "normalize",
            ("none",),
        )


def _read_module(request: Request, saved: Saved) -> Checkpoint:
    allowed = [*NETWORK_OPTIONS, "activation", "head_activation"]
    request.options.allow_only(allowed, f"a module of {LIBRARY}")
    net, bundle = StateDict(saved.tensors), request.bundle
    trunk = [name for scope in ENCODERS for name in _layers(net, scope)]
    head = _layers(net, "pi.net.mlp.")
    if not head:
        raise library_advice(request, LIBRARY, "is no actor of PPO, APPO, IMPALA or BC")
    activations = _module_activations(request, deep_head=len(head) > 1)
    features = _mlp(net, INPUT, trunk, activations[0])
    last = net.dense(_mlp(net, features, head[:-1], activations[1]), head[-1])
    width, value = len(net.weight(head[-1])), None
    if "pi.log_std" in net.tensors:
        last, width = net.with_deviation(last, net.take("pi.log_std")), 2 * width
    limit = net.tensors.get("pi.log_std_clip_param_const")
    if request.continuous and limit is not None:
        half, bound = width // 2, float(limit.item())
        clipped = net.clamp(net.apply("slice", last, sizes=[half, width]), half, -bound, bound)
        last = net.apply("concatenate", net.apply("slice", last, sizes=[0, half]), clipped)
    idle = ("vf.", "encoder.critic_encoder.", "_old_", "pi.log_std_clip_param_const")
    if unused := [key for key in net.unused("") if not key.startswith(idle)]:
        raise library_advice(request, LIBRARY, f"has {', '.join(unused[:4])}")
    if request.wants_value and (critic := _layers(net, "vf.net.mlp.")):
        own = _layers(net, "encoder.critic_encoder.net.mlp.")
        features = _mlp(net, INPUT, own, activations[0]) if own else features
        value = net.dense(_mlp(net, features, critic[:-1], activations[1]), critic[-1])
    # In this stack the filter is a connector, which is saved apart from the module.
    if any(b"MeanStdFilter" in (bundle.read(name) or b"") for name in bundle.names):
        _require_statistics(request)
    output: Output = "gaussian" if request.continuous else "logits"
    return _assemble(request, net, trunk[0], last, value, width, output, "rescale", None)


def _module_activations(request: Request, *, deep_head: bool) -> list[Activation]:
    """Of the encoder and of the head."""
    data = request.bundle.read_beside(request.name, "class_and_ctor_args.pkl")
    made = read_pickle(data) if data else None
    if made and not made["class"].origin.startswith("ray.rllib.algorithms."):
        raise library_advice(request, LIBRARY, "is a module of a class of its own")
    options, made_with = request.options, made["ctor_args_and_kwargs"][1] if made else {}
    recorded = "model_config" in made_with
    if not (recorded or options.activation):
        raise MissingOption(
            f"{request.name} does not record its activation. Put its class_and_ctor_args.pkl "
            "beside it, or give its fcnet_activation, as in activation=tanh, which is the default.",
            "activation",
            ("tanh", "relu", "silu", "elu"),
        )
    config = members(made_with.get("model_config"))
    trunk = options.activation or [_activation(request, config.get("fcnet_activation", "tanh"))]
    if deep_head and (options.head_activation or not recorded):
        head = head_activation(request)
    else:
        head = _activation(request, config.get("head_fcnet_activation", "relu"))
    return [*each_activation(trunk, 1), head]


def _mlp(net: StateDict, source: str, names: list[str], activation: Activation) -> str:
    """A layer norm, if there is one, comes between a layer and its activation."""
    for name, following in zip(names, [*names[1:], None], strict=False):
        if net.weight(name).ndim == 1:
            source = net.activate(net.norm(source, name, NORM_EPSILON), activation)
        else:
            normalised = following and net.weight(following).ndim == 1
            source = net.dense(source, name, "none" if normalised else activation)
    return source


def _assemble(
    request: Request,
    net: StateDict,
    first: str,
    last: str,
    value: str | None,
    width: int,
    output: Output,
    squash: Squash,
    factored: bool | None,
) -> Checkpoint:
    actions = width // 2 if output == "gaussian" else width
    return assemble_checkpoint(
        request,
        choose_fit(request, [net.weight(first).shape[1]], actions),
        format="pickle",
        output=output,
        actions=actions,
        network=net.finish(last, value),
        squash=squash if output == "gaussian" else None,
        factored=factored,
    )
