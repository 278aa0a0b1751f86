"""The `agent.th` of PyMARL and EPyMARL: a linear layer, a GRU or a second one, and the head."""

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import ACTIVATIONS, NETWORK_OPTIONS, Output
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved
from arena.agents.checkpoints.state_dicts import (
    GRU_PARTS,
    StateDict,
    choose_part,
    each_activation,
    relu_unless_given,
)
from arena.errors import MissingOption

SUFFIX = ".th"
"""Other projects name their layers alike, but not their files."""
LINEAR = {f"{layer}.{part}" for layer in ("fc1", "rnn", "fc2") for part in ("weight", "bias")}
RECURRENT = {key for key in LINEAR if "rnn" not in key} | {f"rnn.{part}" for part in GRU_PARTS}


def _agents(saved: Saved) -> list[str]:
    """Only where the file holds nothing else, since these names are common ones."""
    found: dict[str, set[str]] = {}
    for key in saved.tensors:
        own = ".".join(key.split(".")[-2:])
        found.setdefault(key.removesuffix(own), set()).add(own)
    return list(found) if all(keys in (LINEAR, RECURRENT) for keys in found.values()) else []


def recognises(saved: Saved) -> bool:
    return not saved.modules and bool(_agents(saved))


def read(request: Request, saved: Saved) -> Checkpoint:
    options = request.options
    options.allow_only([*NETWORK_OPTIONS, "activation", "layers"], "an agent of PyMARL")
    scopes, net = _agents(saved), StateDict(saved.tensors)
    scope = scopes[0] if len(scopes) == 1 else choose_part(request, scopes)
    first, middle, head = (scope + name for name in ("fc1", "rnn", "fc2"))
    actions = len(net.weight(head))
    fit = choose_fit(request, [net.weight(first).shape[1]], actions)
    if not options.activation and not request.name.endswith(SUFFIX):
        raise MissingOption(
            f"{request.name} does not record its activation. It is laid out as PyMARL's agent.th, "
            "which uses ReLU, but other projects use tanh. Add activation=relu or activation=tanh.",
            "activation",
            ACTIVATIONS,
        )
    activations = each_activation(relu_unless_given(request, "PyMARL"), 1 + net.has(middle))
    last = net.dense(INPUT, first, activations[0])
    last = net.dense(last, middle, activations[1]) if net.has(middle) else net.gru(last, middle)
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=options.meaning or _output(request),
        actions=actions,
        network=net.finish(net.dense(last, head)),
        may_be_values=not request.name.endswith(SUFFIX),
    )


def _output(request: Request) -> Output:
    """Both libraries test Q-learners greedily, but EPyMARL samples from its actors even then."""
    if not request.name.endswith(SUFFIX):
        request.assume("It gives logits. Set output=q_values if it is a Q-network.")
        return "logits"
    folder, slash, _ = request.name.rpartition("/")
    if f"{folder}{slash}critic.th" in request.bundle.names:
        request.assume(
            "It gives logits, since critic.th is beside it. EPyMARL samples from those in its "
            "tests; set mode=greedy for PyMARL's way."
        )
        return "logits"
    request.assume(
        "It plays its best action, as QMIX, VDN and IQL are tested. Set output=logits to sample, "
        "as EPyMARL does for MAPPO and its other actors."
    )
    return "q_values"
