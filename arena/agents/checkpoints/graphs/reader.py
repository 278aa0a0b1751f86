"""Reads a model by trying it: wires its inputs and outputs, and checks its mask."""

import math

import numpy as np

from arena.agents.checkpoints.assembly import assemble_checkpoint
from arena.agents.checkpoints.graphs.calling import (
    TRIAL_ROWS,
    call_as_saved,
    fastest_call,
    runner,
    state_size,
    trial_inputs,
)
from arena.agents.checkpoints.graphs.graph import (
    Call,
    Graph,
    Wire,
    find_observation,
    note_wire_assumptions,
    wire_inputs,
)
from arena.agents.checkpoints.graphs.outputs import (
    POLICY_NAME,
    find_policy,
    find_value,
    pair_states,
)
from arena.agents.checkpoints.graphs.placing import Wired, place
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.options import NETWORK_OPTIONS
from arena.agents.checkpoints.refusals import misfit
from arena.agents.checkpoints.request import Fit, Request, head_sizes
from arena.errors import MissingOption
from arena.games.arrays import Array

WIRING_OPTIONS = (
    "policy_output",
    "observation_input",
    "mask_input",
    "mask_marks",
    "states",
    "value_output",
)


def read_graph(request: Request, graph: Graph) -> Checkpoint:
    allowed = [*NETWORK_OPTIONS, *WIRING_OPTIONS]
    request.options.allow_only(allowed, "a model that carries its own layers")
    port, fits, batch = find_observation(request, graph)
    trials: list[Array] = []
    likeliest: dict[int, Fit] = {}
    for fit in fits:
        for actions in head_sizes(fit.role, request.options):
            likeliest.setdefault(actions, fit)
    for actions, fit in likeliest.items():
        listed = len(request.assumptions)
        wires = wire_inputs(request, graph, port, fit, batch)
        as_saved = call_as_saved(graph, wires, batch)
        trials = as_saved(trial_inputs(fit, wires, all_legal=True))
        states = pair_states(request, wires, graph.output_names, trials)
        if policy := find_policy(request, graph.output_names, trials, states, actions):
            break
        del request.assumptions[listed:]
    else:
        widths = [trial.shape[1] for n, trial in enumerate(trials) if n not in states]
        raise misfit(request, fits[0].feed.shape, max(widths, default=None))

    note_wire_assumptions(request, wires)
    index, output = policy
    _check_mask(request, fit, wires, as_saved, index)
    free = [n for n in range(len(trials)) if n != index and n not in states]
    value = find_value(request, graph.output_names, trials, free) if request.wants_value else []
    wanted = [index, *value, *states]
    call, batching = fastest_call(request, graph, fit, wires, as_saved, wanted)
    has_critic = any(trials[n].shape[1] == 1 for n in free)
    is_policy = has_critic or POLICY_NAME.search(graph.output_names[index])
    checkpoint = assemble_checkpoint(
        request,
        fit,
        format=graph.format,
        output=output,
        actions=None if output == "action" else actions,
        has_value=bool(value),
        may_be_values=output == "logits" and not is_policy,
    )
    spec = checkpoint.spec
    spec.state_size = state_size(wires)
    spec.parameters, spec.repeatable = graph.parameters, graph.repeatable
    spec.details = {"batching": batching, "device": graph.device}
    checkpoint.run = runner(call, wires, has_value=bool(value))
    cells = math.prod(sorted(fit.view.shape)[-2:])
    spec.multiply_adds = graph.parameters + graph.kernel_parameters * (cells - 1)
    place(checkpoint, Wired(graph, fit, wires, batch, wanted))
    return checkpoint


def _check_mask(request: Request, fit: Fit, wires: list[Wire], call: Call, policy: int) -> None:
    """A model that takes its mask the other way round always prefers an illegal action."""
    masks = [n for n, wire in enumerate(wires) if wire.source in ("legal", "illegal")]
    if not masks or request.options.mask_marks:
        return
    inputs = trial_inputs(fit, wires, all_legal=False)
    legal = inputs[masks[0]].reshape(TRIAL_ROWS, -1) == (wires[masks[0]].source == "legal")
    outputs = call(inputs)[policy]
    chosen = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0]
    obeyed = legal & (chosen[:, None] == np.arange(legal.shape[1]))
    if not obeyed[~legal.all(axis=1)].any() and np.isfinite(outputs).any(axis=1).any():
        raise MissingOption(
            f"{request.name} chose an illegal action whenever it could, so the 1s in its input "
            f"{wires[masks[0]].port.name!r} may mean the opposite. Say what they mark with "
            "mask_marks=legal or mask_marks=illegal.",
            "mask_marks",
            ("legal", "illegal"),
        )
