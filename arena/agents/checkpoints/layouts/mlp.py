"""Rebuilds an MLP policy from a state dict, which records neither its order nor its activation."""

import re
from collections.abc import Mapping
from typing import cast

import numpy as np

from arena.agents.checkpoints import advice
from arena.agents.checkpoints.assembly import assemble_checkpoint
from arena.agents.checkpoints.chaining import (
    CRITIC_NAME,
    DEVIATION_NAME,
    Chain,
    chains,
    policy_layers,
)
from arena.agents.checkpoints.fitting import choose_fit, fits_of
from arena.agents.checkpoints.graphs.outputs import POLICY_NAME, Q_NAME
from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    Squash,
    activation_name,
)
from arena.agents.checkpoints.reading import INPUT, Checkpoint
from arena.agents.checkpoints.refusals import misfit
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved
from arena.errors import BadInput, MissingOption, UnreadableAgent
from arena.games.arrays import Array

ACTION_BOUNDS = ("action_scale", "action_bias")
"""The buffers with which CleanRL's SAC and TD3 rescale a tanh."""
AVERAGING_COUNT = "n_averaged"
"""What torch's `AveragedModel` keeps beside the weights."""


def recognises(saved: Saved) -> bool:
    return True


def read(request: Request, saved: Saved) -> Checkpoint:
    options, tensors = request.options, saved.tensors
    options.allow_only([*NETWORK_OPTIONS, "activation", "layers"], "a state dict")
    if not tensors:
        raise UnreadableAgent(
            f"{request.name} holds no weights that are named as layers. Save model.state_dict(), "
            "before any quantisation, or export the model to ONNX."
        )
    weights = {
        key.removesuffix(".weight"): array
        for key, array in tensors.items()
        if key.endswith(".weight") and array.ndim == 2
    }
    chain = _named_chain(request, tensors, weights) or _find_chain(
        request, tensors, weights, saved.in_order
    )
    width = len(weights[chain[-1]])
    actions = (
        width // 2 if options.output == "gaussian" and width not in request.action_sizes else width
    )
    fit = choose_fit(request, [weights[chain[0]].shape[1]], actions)
    activations = _activations(request, len(chain), saved.metadata.get("activation"))
    builder, last = Builder(), INPUT
    for name, activation in zip(chain, activations, strict=True):
        last = builder.named(last, tensors, name, activation)
    squash: Squash | None = None
    if request.continuous:
        output, squash, log_std = _continuous_head(request, tensors, actions, width)
        if log_std is not None:
            constant = builder.linear(last, np.zeros((actions, actions)), log_std)
            last = builder.apply("concatenate", last, constant)
    else:
        output = _discrete_head(request, chain[-1])
    has_critic = any(CRITIC_NAME.search(name) for name in weights if "target" not in name)
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=output,
        actions=actions,
        network=builder.finish(last),
        squash=squash,
        may_be_values=output == "logits" and not has_critic and not POLICY_NAME.search(chain[-1]),
    )


def _named_chain(
    request: Request, tensors: Mapping[str, Array], weights: Mapping[str, Array]
) -> Chain | None:
    names = request.options.layers
    if not names or not all(name in weights for name in names):
        return None
    scopes = {name.rpartition(".")[0] for name in names}
    nearby = [key for key in tensors if ".".join(key.split(".")[:-2]) in scopes]
    if ignored := _outside_linear_layers(nearby, weights):
        request.assume(f"As layers= leaves them out, these are ignored: {', '.join(ignored)}.")
    return names


def _outside_linear_layers(keys: list[str], weights: Mapping[str, Array]) -> list[str]:
    """The tensors of the policy that are no part of a linear layer."""
    # Where everything is named like a critic, as a Q-network may be, the names tell nothing.
    has_actor = not all(CRITIC_NAME.search(name) for name in weights)
    return [
        key
        for key in keys
        if not (key.endswith((".weight", ".bias")) and key.rpartition(".")[0] in weights)
        and not (has_actor and CRITIC_NAME.search(key))
        and not DEVIATION_NAME.search(key)
        and not key.endswith((*ACTION_BOUNDS, AVERAGING_COUNT))
    ]


def _find_chain(
    request: Request, tensors: Mapping[str, Array], weights: Mapping[str, Array], in_order: bool
) -> Chain:
    keys = list(tensors)
    if scopes := request.options.layers:
        for scope in scopes:
            if not any(key.startswith(f"{scope}.") for key in keys):
                raise BadInput(
                    f"layers= names {scope!r}, which {request.name} lacks. Its linear layers are: "
                    f"{', '.join(list(weights)[:50])}."
                )
        keys = [key for key in keys if key.startswith(tuple(f"{scope}." for scope in scopes))]
        weights = {name: weights[name] for name in weights if f"{name}.weight" in keys}
    if (others := _outside_linear_layers(keys, weights)) or not weights:
        raise advice.export_advice(
            request,
            f"is not a plain MLP (it has {', '.join((others or keys)[:4])}), and a state dict "
            "does not record how its parts connect",
            advice.STATE_DICT,
        )
    names = policy_layers(weights, request.action_sizes)
    found = chains(weights, names)
    sizes = [n * (2 if request.options.output == "gaussian" else 1) for n in request.action_sizes]
    fitting = [
        chain
        for chain in found
        if len(weights[chain[-1]]) in (*sizes, *request.action_sizes)
        and fits_of(request, [weights[chain[0]].shape[1]])
    ]
    if not fitting:
        longest = max(found or [names], key=len)
        raise misfit(request, [weights[longest[0]].shape[1]], len(weights[longest[-1]]))
    whole = [chain for chain in fitting if len(chain) == len(names)]
    if not whole or (len(whole) > 1 and not in_order):
        choices = tuple(",".join(c) for c in sorted(whole or fitting, key=len, reverse=True)[:8])
        raise MissingOption(
            f"{request.name} does not show which layers are the policy, or in what order. List "
            f"them with layers=, such as {' or '.join(f'layers={c}' for c in choices[:3])}. "
            "If they do not simply follow each other, export the model to ONNX.",
            "layers",
            choices,
        )
    request.assume(
        f"The policy is the layers {', '.join(whole[0])}, in that order, with the activation "
        "between each two and no skip connections. Set layers= to list others."
    )
    return whole[0]


def _activations(request: Request, layers: int, recorded: str | None) -> list[Activation]:
    """One after each layer."""
    chosen = request.options.activation
    if not chosen and recorded and activation_name(recorded) in ACTIVATIONS:
        chosen = [cast(Activation, activation_name(recorded))]
        request.assume(
            f"Its activation is {chosen[0]}, as its metadata says. Set activation= otherwise."
        )
    if layers == 1 and len(chosen or []) <= 1:
        return ["none"]
    if not chosen:
        raise MissingOption(
            f"{request.name} is a state dict, which does not record its activation, and a wrong "
            "one plays worse without any sign. Add activation=relu, activation=tanh, or another "
            f"of: {', '.join(ACTIVATIONS[2:])}.",
            "activation",
            ACTIVATIONS,
        )
    if len(chosen) not in (1, layers - 1, layers):
        raise BadInput(
            f"activation= lists {len(chosen)}, but the policy has {layers - 1} hidden layers. "
            "Give one for all, or one for each."
        )
    listed: list[Activation] = [*(chosen * (layers - 1) if len(chosen) == 1 else chosen), "none"]
    return listed[:layers]


def _discrete_head(request: Request, head: str) -> Output:
    if output := request.options.meaning:
        if output == "action":
            raise BadInput("A state dict's last layer gives scores. Set output=logits or q_values.")
        # The softmax of a state dict is not among its layers.
        return "logits" if output == "probabilities" else output
    if Q_NAME.search(head) or re.search("dqn|adv", head):
        request.assume(f"Layer {head} gives Q-values, going by its name. Set output=logits if not.")
        return "q_values"
    request.assume(f"Layer {head} gives logits. Set output=q_values if it is a Q-network.")
    return "logits"


def _continuous_head(
    request: Request, tensors: Mapping[str, Array], actions: int, width: int
) -> tuple[Output, Squash | None, Array | None]:
    """With the log deviations, where they are a parameter and no output."""
    squashed = any(key.endswith(ACTION_BOUNDS) for key in tensors)
    if squashed and not request.options.squash:
        request.assume(
            "It has action_scale, so its output goes through tanh and is rescaled to the game's "
            "bounds. Set squash= otherwise."
        )
    squash: Squash | None = "tanh" if squashed else None
    if width == 2 * actions:
        return "gaussian", squash, None
    deviations = [
        key
        for key, array in tensors.items()
        if re.search(r"log_?std$", key) and array.size == actions
    ]
    output = request.options.meaning
    if len(deviations) == 1 and output in (None, "gaussian"):
        if not output:
            request.assume(
                f"It is a Gaussian with the log deviation {deviations[0]}. "
                "Set mode=greedy to play its mean."
            )
        return "gaussian", squash, tensors[deviations[0]]
    if not output:
        request.assume(
            "Its last layer gives the action, played without noise. Set output=gaussian if it "
            "gives means and then log deviations."
        )
    return output or "continuous", squash, None
