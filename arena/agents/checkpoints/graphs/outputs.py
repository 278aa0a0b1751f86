"""Works out what each of a model's outputs means, from names, sizes and trial values."""

import math
import re
from collections.abc import Sequence

import numpy as np

from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.graphs.graph import STATE_NAME, Wire, position_of
from arena.agents.checkpoints.options import Output
from arena.agents.checkpoints.request import Request
from arena.errors import BadInput, IncompatibleAgent, MissingOption
from arena.games.arrays import Array
from arena.games.spaces import Discrete

Q_NAME = re.compile(r"(^|[\W_])qs?($|[\W_\d])|q_?val|q_?net|action_values|advantage", re.IGNORECASE)
POLICY_NAME = re.compile(r"actor|policy|logit|prob|(^|[\W_])pi($|[\W_])", re.IGNORECASE)
VALUE_NAME = re.compile(r"val|critic|(^|[\W_])vf?($|[\W_])", re.IGNORECASE)
CELL_NAME = re.compile(r"(^|[\W_])cx?\d*($|[\W_])|cell", re.IGNORECASE)
PREFERRED_NAMES = ("logit", "policy|^pi$", "^(action_)?prob", "^actions?$", "mean|^mu$|^loc$")
MEANINGS = {
    "logits": "logits. Set output=q_values or output=probabilities if it is not",
    "probabilities": "probabilities, as they sum to 1. Set output=logits if it is not",
    "q_values": "Q-values, going by its name. Set output=logits if it is not",
    "action": "an action id, which cannot be masked: an illegal one is a fault. Export logits "
    "to avoid that, or set policy_output= or output= if it is something else",
    "gaussian": "means and then log deviations, being twice the action's size. Set "
    "policy_output= or output= if it is not",
    "continuous": "the action. Set policy_output= or output= if it is not",
}


def pair_states(
    request: Request, wires: Sequence[Wire], names: list[str], trials: list[Array]
) -> list[int]:
    """For each recurrent input, the output that gives its next value."""
    given = dict(pair.partition(":")[::2] for pair in request.options.states or [])
    states = [wire for wire in wires if wire.source == "state"]
    for name in given:
        position_of([wire.port.name for wire in states], name, "states")
    pairs: list[int] = []
    for wire in states:
        name, size = wire.port.name, math.prod(wire.shape)
        sized = [n for n, trial in enumerate(trials) if trial.shape[1] == size and n not in pairs]
        if name in given:
            sized = [n for n in sized if n == position_of(names, given[name], "states")]
        elif size == 1 and not STATE_NAME.search(name):
            # A seat's number or a temperature, which would otherwise be fed the critic's value.
            sized = []
        if not sized:
            raise IncompatibleAgent(
                f"{request.name} has an input that Arena cannot supply: {name!r}, of shape "
                f"{show_shape(wire.port.shape)}. It supplies an observation, a mask of legal "
                "actions, and recurrent state that an output of the same size continues. "
                "Export the model without that input."
            )
        # State of the policy's size comes after the policy, unless names say otherwise.
        waiting = sum(math.prod(each.shape) == size for each in states[len(pairs) :])
        in_order = sized[max(len(sized) - waiting, 0)]
        likeliest = [n for n in sized if _names_agree(name, names[n])] or sized
        pairs.append(in_order if in_order in likeliest else likeliest[0])
    if len(pairs) == 2 and not given and _crossed(states, [trials[n] for n in pairs]):
        pairs.reverse()
    if set(given) != {wire.port.name for wire in states}:
        listed = ",".join(f"{w.port.name}:{names[n]}" for w, n in zip(states, pairs, strict=True))
        request.assume(
            "It is recurrent: each seat's state starts at zero and advances on that seat's turns, "
            f"as with states={listed} (input:output)."
        )
    return pairs


def _crossed(states: list[Wire], values: list[Array]) -> bool:
    """Whether an LSTM's cell would be fed its hidden state, as exporters rarely name outputs.

    The hidden state is a gate times the tanh of the cell: of its sign, and nearer to zero.
    """
    cells = [bool(CELL_NAME.search(wire.port.name)) for wire in states]
    if sum(cells) != 1 or values[0].shape != values[1].shape:
        return False
    fed_to_cell, other = values if cells[0] else values[::-1]
    return bool(((fed_to_cell * other >= 0) & (abs(fed_to_cell) <= abs(other))).all())


def _names_agree(first: str, second: str) -> bool:
    """Once words such as `in` and `out` are gone."""
    filler = r"input|output|initial|next|new|prev|out|in|[\W_]|(?<=[hc])[0nx]$"
    stems = [re.sub(filler, "", name.lower()) for name in (first, second)]
    return all(stems) and not stems[0].isdecimal() and stems[0] == stems[1]


def find_policy(
    request: Request, names: list[str], trials: list[Array], states: list[int], actions: int
) -> tuple[int, Output] | None:
    """None if no output suits that many actions. Each trial is rows by values."""
    options = request.options
    free = [n for n in range(len(trials)) if n not in states]
    if options.policy_output:
        free = [position_of(names, options.policy_output, "policy_output")]
    width = {"gaussian": 2 * actions, "action": 1}.get(options.output or "", actions)
    found = [n for n in free if trials[n].shape[1] == width]
    output = options.meaning
    if request.continuous and not (found or output):
        found = [n for n in free if trials[n].shape[1] == 2 * actions]
        output = "gaussian" if found else None
    if output == "action" or not (found or output or request.continuous):
        output = "action"
        found = [n for n in free if trials[n].shape[1] == 1]
        whole = [n for n in found if trials[n].dtype.kind in "iu"]
        hinted = [n for n in found if "action" in names[n] and (trials[n] % 1 == 0).all()]
        found = whole or hinted or (found if options.meaning else [])
    elif not options.policy_output:
        found = [n for n in found if trials[n].dtype.kind == "f"] or found
    if not found:
        if options.meaning:
            raise BadInput(
                f"output={options.output} needs an output of {width} values, but {request.name} "
                "has none. Leave it out, or choose another."
            )
        return None
    index = _prefer(request, names, trials, found)
    output = output or _meaning(request, names[index], trials[index])
    if not options.meaning:
        request.assume(f"The output {names[index]!r} is read as {MEANINGS[output]}.")
    return index, output


def find_value(
    request: Request, names: list[str], trials: list[Array], free: list[int]
) -> list[int]:
    """The value head, if one of the free outputs is it."""
    if wanted := request.options.value_output:
        free = [position_of(names, wanted, "value_output")]
    found = [n for n in free if trials[n].shape[1] == 1 and trials[n].dtype.kind == "f"]
    found = [n for n in found if VALUE_NAME.search(names[n])] or found
    if len(found) > 1:
        raise ask_for_output(request, "value", [names[n] for n in found])
    return found


def ask_for_output(request: Request, role: str, names: Sequence[str]) -> MissingOption:
    return MissingOption(
        f"{request.name} has several outputs that could be its {role}: {', '.join(names)}. "
        f"Say which with {role}_output=.",
        f"{role}_output",
        tuple(names),
    )


def _prefer(request: Request, names: list[str], trials: list[Array], found: list[int]) -> int:
    if len(found) == 1:
        return found[0]
    matches = ([n for n in found if re.search(p, names[n].lower())] for p in PREFERRED_NAMES)
    best = next((each[0] for each in matches if len(each) == 1), None)
    if best is None and len(found) == 2 and not request.continuous:
        # Logits beside their own softmax are one policy.
        for logits, softmax in (found, found[::-1]):
            weights = np.exp(trials[logits] - trials[logits].max(axis=1, keepdims=True))
            if np.allclose(
                weights / weights.sum(axis=1, keepdims=True), trials[softmax], atol=1e-4
            ):
                best = logits
    choices = tuple(names[n] for n in found)
    if best is None:
        raise ask_for_output(request, "policy", choices)
    request.assume(
        f"Of the outputs {', '.join(choices)}, the policy is {names[best]!r}. "
        "Set policy_output= to choose another."
    )
    return best


def _meaning(request: Request, name: str, trial: Array) -> Output:
    if request.continuous:
        return "continuous"
    totals = trial.sum(axis=1, dtype=np.float64)
    # A factored head has a distribution for each choice.
    groups = {
        1,
        *(len(r.actions.choices) for r in request.roles if isinstance(r.actions, Discrete)),
    }
    if (trial >= 0).all() and any(n and np.allclose(totals, n, atol=5e-3) for n in groups):
        return "probabilities"
    return "q_values" if Q_NAME.search(name) else "logits"
