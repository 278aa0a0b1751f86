"""Policies and algorithms of Tianshou 0.4 to 2 that are made of its own `Net` and actors.

One with a network of the user's is a plain state dict.
"""

import re
from dataclasses import replace

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.chaining import natural_order
from arena.agents.checkpoints.layouts import mlp
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import ENDINGS, NETWORK_OPTIONS, Activation, Output, Squash
from arena.agents.checkpoints.refusals import library_advice
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved
from arena.agents.checkpoints.state_dicts import (
    StateDict,
    choose_part,
    each_activation,
    head_activation,
    relu_unless_given,
)
from arena.errors import MissingOption

LIBRARY = "Tianshou"
LOG_STD_RANGE = (-20, 2)
ACTOR = re.compile(r"(.*\.|)(?:last|mu)\.model\.0\.(?:weight|mu_W)")
Q_NETWORK = re.compile(r"(.*\.|)(?:model|Q)\.model\.0\.(?:weight|mu_W)")
NOT_ACTING = re.compile(r"(^|\.)(critic\d*|_actor_critic|\w+_old)\.")


def _owner(scope: str) -> str:
    """The path of the algorithm, which holds the critic and the target networks."""
    return re.sub(r"(?<![^.])(policy\.)?(model|actor)\.$", "", scope)


def _networks(saved: Saved) -> list[str]:
    keys, found = saved.tensors, []
    for key in (key for key in keys if not NOT_ACTING.search(key)):
        if actor := ACTOR.fullmatch(key):
            if f"{actor[1]}preprocess.model.model.0.weight" in keys:
                found.append(actor[1])
        elif (match := Q_NETWORK.fullmatch(key)) and not match[1].endswith("preprocess."):
            scope, owner = match[1], _owner(match[1])
            signs = [owner + "model_old." + key.removeprefix(scope), f"{scope}Q.model.0.weight"]
            signs += [scope.removesuffix("model.") + "support", f"{owner}tau_hat"]
            if (owner != scope or "Q." in key) and any(sign in keys for sign in signs):
                found.append(scope)
    return list(dict.fromkeys(found))


def recognises(saved: Saved) -> bool:
    return not saved.modules and bool(_networks(saved))


class _Network(StateDict):
    def mlp(self, scope: str) -> list[str]:
        """The linear layers of one of the library's MLPs."""
        names = sorted(self.layers_in(f"{scope}model."), key=natural_order)
        return [name for name in names if self.weight(name).ndim == 2]

    def hidden(self, source: str, names: list[str], activations: list[Activation]) -> str:
        """A norm, if there is one, comes between a layer and its activation."""
        for name, activation in zip(names, activations, strict=True):
            parent, _, index = name.rpartition(".")
            norm = f"{parent}.{int(index) + 1}"
            if self.has(norm) and self.weight(norm).ndim == 2:
                source = self.dense(source, name)
            elif self.has(norm) and f"{norm}.bias" in self.tensors:
                source = self.activate(self.norm(self.dense(source, name), norm), activation)
            else:
                source = self.dense(source, name, activation)
        return source

    def head(self, source: str, scope: str, activation: Activation = "relu") -> tuple[str, str]:
        """What its last layer is given, and that layer. The `Net`'s activation does not apply."""
        *names, last = self.mlp(scope)
        return self.hidden(source, names, [activation] * len(names)), last


def read(request: Request, saved: Saved) -> Checkpoint:
    options, scopes, net = request.options, _networks(saved), _Network(saved.tensors)
    named = tuple(f"{name}." for name in options.layers or ())
    if named and not any(scope.startswith(named) for scope in scopes):
        return mlp.read(request, saved)
    scope = choose_part(request, scopes)
    owner, trunk = _owner(scope), net.mlp(f"{scope}preprocess.model.") or net.mlp(f"{scope}model.")
    head = next((scope + part for part in ("mu.", "last.", "Q.") if net.mlp(scope + part)), None)
    layers = trunk + net.mlp(head) if head else trunk
    support = net.tensors.get(scope.removesuffix("model.") + "support")
    atoms = net.tensors.get(f"{owner}tau_hat") if support is None else support
    width = len(net.weight(layers[-1]))
    actions = width if atoms is None else width // atoms.size
    fit = choose_fit(request, [net.weight(layers[0]).shape[1]], actions)
    gaussian = head == f"{scope}mu."
    soft = any(net.layers_in(f"{owner}{critic}.") for critic in ("critic2", "critic_old"))
    deep_duel = any(len(net.mlp(scope + part)) > 1 for part in ("V.", "Q."))
    allowed = [*NETWORK_OPTIONS, "activation", "layers"]
    allowed += ["mean_activation"] * (gaussian and soft) + ["head_activation"] * deep_duel
    options.allow_only(allowed, f"this policy of {LIBRARY}")
    hidden = trunk if head else trunk[:-1]
    activations = _activations(request, len(hidden), must_ask=gaussian and not soft)
    features = net.hidden(INPUT, hidden, activations)

    output: Output = "logits"
    squash: Squash | None = None
    if head == f"{scope}Q.":
        within = head_activation(request) if deep_duel else "relu"
        last = net.dueling(*(net.head(features, scope + part, within) for part in ("V.", "Q.")))
    else:
        last = net.dense(*(net.head(features, head) if head else (features, trunk[-1])))
    if gaussian:
        output, squash = "gaussian", "tanh" if soft else "rescale"
        if soft:
            last = net.activate(last, _soft_mean_activation(request))
        else:
            last = net.activate(last, "tanh") if _is_bounded(request) else last
            # The noise is added after that tanh, and the sum is clipped.
            if options.squash == "tanh":
                request = replace(request, options=options.model_copy(update={"squash": None}))
        if f"{scope}sigma_param" in net.tensors:
            last = net.with_deviation(last, net.take(f"{scope}sigma_param"))
        else:
            log_std = net.dense(*net.head(features, f"{scope}sigma."))
            last = net.apply("concatenate", last, net.clamp(log_std, actions, *LOG_STD_RANGE))
    elif request.continuous and head == f"{scope}last.":
        output, squash = "continuous", "tanh"
    elif head != f"{scope}last." or net.layers_in(f"{owner}model_old.") or atoms is not None:
        output = "q_values"
        last = last if atoms is None else net.mean_return(last, width, atoms.size, support)
    else:
        request.assume("Its actor's last layer gives logits, which go through one softmax.")
    if unused := net.unused(scope):
        raise library_advice(request, LIBRARY, f"has {', '.join(unused[:4])}")
    value = _value(net, f"{owner}critic.", activations) if request.wants_value else None
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=options.meaning if options.meaning in ("logits", "q_values") else output,
        actions=actions,
        network=net.finish(last, value),
        squash=squash,
    )


def _activations(request: Request, layers: int, *, must_ask: bool) -> list[Activation]:
    if must_ask and not request.options.activation:
        raise MissingOption(
            f"{request.name} does not record its activation. Tianshou's default is ReLU, but its "
            "examples of continuous control use tanh. Add activation=relu or activation=tanh.",
            "activation",
            ("relu", "tanh"),
        )
    return each_activation(relu_unless_given(request, LIBRARY), layers) if layers else []


def _soft_mean_activation(request: Request) -> Activation:
    if given := request.options.mean_activation:
        return given
    request.assume(
        "Its actor was made with unbounded=True, as in Tianshou's SAC examples. Set "
        "mean_activation=tanh if not."
    )
    return request.default("mean_activation", ENDINGS)


def _is_bounded(request: Request) -> bool:
    if not request.options.squash:
        raise MissingOption(
            f"{request.name} does not record whether its mean goes through a tanh. Add "
            "squash=rescale if its actor was made with unbounded=True, and otherwise squash=tanh.",
            "squash",
            ("rescale", "tanh"),
        )
    return request.options.squash == "tanh"


def _value(net: _Network, scope: str, activations: list[Activation]) -> str | None:
    trunk, head = net.mlp(f"{scope}preprocess.model."), net.mlp(f"{scope}last.")
    if not trunk or not head or len(net.weight(head[-1])) != 1 or len(set(activations)) != 1:
        return None
    features = net.hidden(INPUT, trunk, activations[:1] * len(trunk))
    value = net.dense(*net.head(features, f"{scope}last."))
    return None if net.unused(scope) else value
