"""Rebuilds an MLP policy from a state dict, which records neither its order nor its activation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.chaining import (
    ADVANTAGE_NAME,
    CRITIC_NAME,
    DEVIATION_NAME,
    TWIN_NAME,
    Chain,
    Norms,
    chains,
    norm_widths,
    parents,
    place_norms,
    policy_layers,
    shared_parent,
    skip_suspects,
    value_branch,
)
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.graphs.outputs import POLICY_NAME, Q_NAME
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    Squash,
    activation_name,
)
from arena.agents.checkpoints.refusals import class_advice, misfit
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved, members
from arena.agents.checkpoints.state_dicts import (
    StateDict,
    ask_for_activation,
    each_activation,
    value_activation,
)
from arena.errors import BadInput, MissingOption, UnreadableAgent
from arena.games.arrays import Array

ACTION_BOUNDS = ("action_scale", "action_bias")
"""The buffers with which CleanRL's SAC and TD3 rescale a tanh."""
AVERAGING_COUNT = "n_averaged"
"""What torch's `AveragedModel` keeps beside the weights."""
SUPPORT_NAME = re.compile(r"(^|\.)(supports?|atoms)$")
"""The returns to which a distributional Q-network (C51) gives probabilities."""
QUANTILES_NAME = re.compile(r"(^|\.)tau_hat$")
LAYER_PART = re.compile(r"\.(weight|running_)[^.]*$")
OLD_MODEL = re.compile(r"(^|\.)model_old\.")
"""Tianshou's target network, which only its Q-learners have."""


@dataclass(frozen=True)
class Parts:
    """What a state dict's tensors are, going by their names and shapes."""

    request: Request
    saved: Saved
    net: StateDict
    weights: Mapping[str, Array]
    """Of the linear layers."""
    norms: Mapping[str, int]
    support: Array | None
    atoms: int
    """How many outputs it has for each action."""

    def not_plain(self, keys: Sequence[str]) -> UnreadableAgent:
        problem = (
            f"is not a plain MLP (it has {', '.join(keys[:4])}), and a state dict does not record "
            "how its parts connect"
        )
        return UnreadableAgent(class_advice(self.request, self.saved, problem))


def recognises(saved: Saved) -> bool:
    return True


def read(request: Request, saved: Saved) -> Checkpoint:
    options = request.options
    options.allow_only(
        [*NETWORK_OPTIONS, "activation", "layers", "value_activation"], "a state dict"
    )
    parts = _parts(request, saved)
    net, weights = parts.net, parts.weights
    chain = _named_chain(parts) or _find_chain(parts)
    width = len(weights[chain[-1]]) // parts.atoms
    actions = (
        width // 2 if options.output == "gaussian" and width not in request.action_sizes else width
    )
    fit = choose_fit(request, [weights[chain[0]].shape[1]], actions)
    norms, strays = _norms_of(parts, chain)
    if strays:
        raise parts.not_plain(strays)
    if norms.names:
        request.assume(
            f"It normalises with {', '.join(norms.names)}: a BatchNorm where there are running "
            "statistics, and otherwise a LayerNorm. Give its class with module= if not."
        )
    activations = _activations(request, len(chain), saved.metadata.get("activation"))
    last, value, gives_values = _build(parts, chain, norms, activations)
    squash: Squash | None = None
    if request.continuous:
        output, squash, log_std = _continuous_head(request, net.tensors, actions, width)
        last = last if log_std is None else net.with_deviation(last, log_std)
    elif gives_values and not options.meaning:
        output = "q_values"
    else:
        output = _discrete_head(request, chain[-1])
    has_critic = any(CRITIC_NAME.search(name) for name in weights if "target" not in name)
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=output,
        actions=actions,
        network=net.finish(last, value),
        squash=squash,
        may_be_values=output == "logits" and not has_critic and not POLICY_NAME.search(chain[-1]),
    )


def _parts(request: Request, saved: Saved) -> Parts:
    if not any(LAYER_PART.search(key) or key.endswith("mu_W") for key in saved.tensors):
        raise _no_weights(request, saved)
    named = request.options.layers
    net = StateDict({k: v for k, v in saved.tensors.items() if named or not OLD_MODEL.search(k)})
    weights = {name: net.weight(name) for name in net.layers_in("") if net.weight(name).ndim == 2}
    supports = [array for key, array in net.tensors.items() if SUPPORT_NAME.search(key)]
    quantiles = [array for key, array in net.tensors.items() if QUANTILES_NAME.search(key)]
    atoms = next((max(array.size, 1) for array in supports + quantiles), 1)
    support = supports[0] if supports else None
    return Parts(request, saved, net, weights, norm_widths(net.tensors), support, atoms)


def _no_weights(request: Request, saved: Saved) -> UnreadableAgent:
    if saved.format == "state_dict":
        return UnreadableAgent(
            f"{request.name} holds no weights that are named as layers. Save model.state_dict(), "
            "before any quantisation, or export the model to ONNX."
        )
    keys = members(saved.content)
    return UnreadableAgent(
        f"{request.name} holds no weights that are named as layers, but {len(keys):,} other "
        f"entries{f', such as {str(next(iter(keys)))[:60]}' if keys else ''}. If it is a Q-table, "
        "only your code knows how a position becomes a key: load it in a Python agent, as "
        "docs/python-agents.md shows. If it is a network, export it to ONNX."
    )


def _build(
    parts: Parts, chain: Chain, norms: Norms, activations: list[Activation]
) -> tuple[str, str | None, bool]:
    """The policy, the value if search needs one, and whether the policy gives Q-values."""
    request, net, head = parts.request, parts.net, chain[-1]
    sources = _hidden(net, INPUT, chain, norms, activations)
    own_name = head.removeprefix(shared_parent(list(parts.weights)))
    dueling = bool(ADVANTAGE_NAME.search(own_name)) and not request.continuous
    gives_values = dueling or parts.atoms > 1 or any(map(OLD_MODEL.search, parts.saved.tensors))
    wanted = dueling or (request.wants_value and not gives_values)
    value = _value(parts, chain, sources, activations) if wanted else None
    if dueling and value:
        last = net.dueling(value, (sources[-1], head))
    elif dueling and (parts.atoms > 1 or request.wants_value):
        # Otherwise the advantages alone put the actions in the same order.
        raise parts.not_plain([name for name in parts.weights if name not in chain] or [head])
    else:
        last = net.dense(sources[-1], head, activations[-1])
    if parts.atoms > 1:
        last = net.mean_return(last, len(parts.weights[head]), parts.atoms, parts.support)
    if gives_values and not request.continuous:
        request.assume("It is a Q-network, going by its parts. Set output=logits if not.")
    if not value or dueling:
        return last, None, gives_values
    return last, net.dense(*value, value_activation(request, value[1])), gives_values


def _hidden(
    net: StateDict, source: str, chain: Chain, norms: Norms, activations: list[Activation]
) -> list[str]:
    """What each layer of the chain is given."""
    sources = [net.norm(source, norms.of_input) if norms.of_input else source]
    for name, activation in zip(chain[:-1], activations, strict=False):
        if norm := norms.before_activation.get(name):
            last = net.activate(net.norm(net.dense(sources[-1], name), norm), activation)
        else:
            last = net.dense(sources[-1], name, activation)
        norm = norms.after_activation.get(name)
        sources.append(net.norm(last, norm) if norm else last)
    return sources


def _value(
    parts: Parts, chain: Chain, sources: list[str], activations: list[Activation]
) -> tuple[str, str] | None:
    """What the value head's last layer is given, and that layer. None if in doubt."""
    found = value_branch(parts.weights, chain, parts.atoms)
    if not found:
        return None
    shared, branch = found
    used = _norms_of(parts, chain)[0]
    others = {name: width for name, width in parts.norms.items() if name not in used.names}
    others = {name: width for name, width in others.items() if not TWIN_NAME.search(name)}
    norms = place_norms(branch, parts.weights, others)
    kinds = set(activations[:-1])
    if (
        len(norms.names) < len(others)
        or skip_suspects(parts.weights, branch)
        or (len(branch) > 1 and len(kinds) != 1)
        # A critic of its own may or may not share the actor's norm of the input.
        or (not shared and used.of_input and not norms.of_input)
    ):
        return None
    source = sources[shared] if shared else INPUT
    return _hidden(parts.net, source, branch, norms, [*kinds] * len(branch))[-1], branch[-1]


def _beside(parts: Parts, chain: Chain) -> list[str]:
    """The tensors outside linear layers, but for those of the file's other networks."""
    own = {parent for name in chain for parent in parents(name)}
    foreign = {parent for name in parts.weights for parent in parents(name)} - own
    keys = [key for key in parts.net.tensors if foreign.isdisjoint(parents(key))]
    return _outside_linear_layers(keys, parts.weights)


def _norms_of(parts: Parts, chain: Chain) -> tuple[Norms, list[str]]:
    """With the tensors of layers for which the chain has no certain place."""
    keys = _beside(parts, chain)
    names = dict.fromkeys(key.rpartition(".")[0] for key in keys)
    widths = {name: parts.norms[name] for name in names if name in parts.norms}
    norms = place_norms(chain, parts.weights, widths)
    placed = set(norms.names)
    return norms, [k for k in keys if LAYER_PART.search(k) and k.rpartition(".")[0] not in placed]


def _named_chain(parts: Parts) -> Chain | None:
    names = parts.request.options.layers
    if not names or not all(name in parts.weights for name in names):
        return None
    if ignored := _outside_norms(parts, _beside(parts, names)):
        parts.request.assume(
            f"As layers= leaves them out, these are ignored: {', '.join(ignored)}."
        )
    return names


def _outside_norms(parts: Parts, keys: list[str]) -> list[str]:
    return [key for key in keys if key.rpartition(".")[0] not in parts.norms]


def _outside_linear_layers(keys: list[str], weights: Mapping[str, Array]) -> list[str]:
    """The tensors of the policy that are no part of a linear layer."""
    # Where everything is named like a critic, as a Q-network may be, the names tell nothing.
    has_actor = not all(CRITIC_NAME.search(name) for name in weights)
    return [
        key
        for key in keys
        if not (key.endswith((".weight", ".bias")) and key.rpartition(".")[0] in weights)
        and not (has_actor and CRITIC_NAME.search(key))
        and not any(name.search(key) for name in (DEVIATION_NAME, SUPPORT_NAME, QUANTILES_NAME))
        and not key.endswith((*ACTION_BOUNDS, AVERAGING_COUNT))
    ]


def _find_chain(parts: Parts) -> Chain:
    request, weights, keys = parts.request, parts.weights, list(parts.net.tensors)
    if scopes := request.options.layers:
        for scope in scopes:
            if not any(key.startswith(f"{scope}.") for key in keys):
                raise BadInput(
                    f"layers= names {scope!r}, which {request.name} lacks. Its linear layers are: "
                    f"{', '.join(list(weights)[:50])}."
                )
        within = tuple(f"{scope}." for scope in scopes)
        keys = [key for key in keys if key.startswith(within)]
        weights = {name: weights[name] for name in weights if f"{name}.".startswith(within)}
    if (others := _outside_norms(parts, _outside_linear_layers(keys, weights))) or not weights:
        raise parts.not_plain(others or keys)
    heads = [n * parts.atoms for n in request.action_sizes]
    names = policy_layers(weights, heads)
    found = chains(weights, names)
    heads += [2 * n for n in heads if request.options.output == "gaussian"]
    fitting = [
        chain
        for chain in found
        if len(weights[chain[-1]]) in heads and fits_of(request, [weights[chain[0]].shape[1]])
    ]
    if not fitting:
        longest = max(found or [names], key=len)
        actions = len(weights[longest[-1]]) // parts.atoms
        raise misfit(request, [weights[longest[0]].shape[1]], actions)
    whole = [chain for chain in fitting if len(chain) == len(names)]
    if not whole or (len(whole) > 1 and not parts.saved.in_order):
        choices = tuple(",".join(c) for c in sorted(whole or fitting, key=len, reverse=True)[:8])
        raise MissingOption(
            f"{request.name} does not show which layers are the policy, or in what order. List "
            f"them with layers=, such as {' or '.join(f'layers={c}' for c in choices[:3])}. "
            "If they do not simply follow each other, give its class with module=net.py:Net.",
            "layers",
            choices,
        )
    _rule_out_skips(parts, whole[0])
    request.assume(
        f"The policy is the layers {', '.join(whole[0])}, in that order, with the activation "
        "between each two and no skip connections. Set layers= to list others."
    )
    return whole[0]


def _rule_out_skips(parts: Parts, chain: Chain) -> None:
    if not (suspects := skip_suspects(parts.weights, chain)):
        return
    if strays := _norms_of(parts, chain)[1]:
        raise parts.not_plain(strays)
    listed = ",".join(chain)
    problem = (
        f"may have skip connections, going by {', '.join(suspects[:4])}, and a state dict does "
        "not record them"
    )
    confirm = f"If its layers simply follow each other, say so with layers={listed}. "
    raise MissingOption(
        class_advice(parts.request, parts.saved, problem, confirm), "layers", (listed,)
    )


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
        raise ask_for_activation(request, "is a state dict, which does not record its activation")
    return chosen if len(chosen) == layers else [*each_activation(chosen, layers - 1), "none"]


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
