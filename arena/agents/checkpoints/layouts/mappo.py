"""The `actor.pt` of on-policy MAPPO (Yu et al., 2022; marlbenchmark/on-policy)."""

from itertools import count, takewhile

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import NETWORK_OPTIONS
from arena.agents.checkpoints.refusals import library_advice
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved, within
from arena.agents.checkpoints.state_dicts import StateDict, choose_part, each_activation
from arena.errors import IncompatibleAgent, MissingOption
from arena.games.spaces import Discrete

LIBRARY = "on-policy MAPPO"
FIRST_NORM = "base.mlp.fc1.2.weight"
TEMPLATE = "base.mlp.fc_h."
"""Older versions keep the layer of which the hidden ones are copies. It is never run."""


def _actors(saved: Saved) -> list[str]:
    scopes = [key.removesuffix(FIRST_NORM) for key in saved.tensors if key.endswith(FIRST_NORM)]
    acting = {key.partition("act.action_out")[0] for key in saved.tensors}
    return [scope for scope in scopes if scope in acting]


def recognises(saved: Saved) -> bool:
    return not saved.modules and bool(_actors(saved))


def read(request: Request, saved: Saved) -> Checkpoint:
    request.options.allow_only([*NETWORK_OPTIONS, "activation", "layers"], f"an actor of {LIBRARY}")
    scope = choose_part(request, _actors(saved))
    own = within(saved.tensors, scope)
    net = StateDict({key: array for key, array in own.items() if not key.startswith(TEMPLATE)})
    gaussian = net.has("act.action_out.fc_mean")
    factors = _numbered(net, "act.action_outs.{}.linear")
    heads = factors or ["act.action_out.fc_mean" if gaussian else "act.action_out.linear"]
    if not net.has(heads[0]):
        raise library_advice(request, LIBRARY, "has both discrete and continuous actions")
    sizes = tuple(len(net.weight(head)) for head in heads)
    fit = choose_fit(request, [net.weight("base.mlp.fc1.0").shape[1]], sum(sizes))
    space = fit.role.actions
    if factors and not (isinstance(space, Discrete) and sizes == (space.choices or (space.count,))):
        raise IncompatibleAgent(
            f"{request.name} makes choices of {sizes}, which the actions of {request.game} are "
            "not. Enter it in the game it was trained on."
        )
    if not request.options.activation:
        raise MissingOption(
            f"{request.name} is an actor of {LIBRARY}, which does not record its activation. Add "
            "activation=tanh if it was trained with --use_ReLU, a flag that turns ReLU off, and "
            "otherwise activation=relu.",
            "activation",
            ("relu", "tanh"),
        )
    layers = ["base.mlp.fc1.0", *_numbered(net, "base.mlp.fc2.{}.0")]
    activations = each_activation(request.options.activation, len(layers))
    last = net.norm(INPUT, "base.feature_norm") if net.has("base.feature_norm") else INPUT
    for name, activation in zip(layers, activations, strict=True):
        last = net.norm(net.dense(last, name, activation), f"{name[:-1]}2")
    for level in takewhile(lambda n: f"rnn.rnn.weight_ih_l{n}" in net.tensors, count()):
        last = net.gru(last, "rnn.rnn", f"_l{level}")
    last = net.joined(net.norm(last, "rnn.norm") if net.has("rnn.norm") else last, heads)
    if gaussian and "act.action_out.logstd._bias" in net.tensors:
        last = net.with_deviation(last, net.take("act.action_out.logstd._bias"))
    if unused := net.unused(""):
        raise library_advice(request, LIBRARY, f"has {', '.join(unused[:4])}")
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output="gaussian" if gaussian else "logits",
        actions=sum(sizes),
        network=net.finish(last),
        squash="clip" if gaussian else None,
        factored=bool(factors),
    )


def _numbered(net: StateDict, pattern: str) -> list[str]:
    return list(takewhile(net.has, map(pattern.format, count())))
