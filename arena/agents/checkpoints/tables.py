"""Reads a JSON table of action probabilities, keyed by OpenSpiel's information-state strings."""

import json
import math
from textwrap import shorten
from typing import Any

import numpy as np

from arena.agents.checkpoints.formats import TABLE_WRAPPERS
from arena.agents.checkpoints.model_spec import Checkpoint, ModelSpec
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.request import Request, action_size
from arena.agents.layout import check_size
from arena.agents.limits import parse_json
from arena.errors import IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Floats

EXAMPLE = '{"1pb": {"0": 0.45, "1": 0.55}}'
SUM_TOLERANCE = 0.02
"""Room for probabilities that were rounded to two places."""


def read_table(request: Request, data: bytes) -> Checkpoint:
    request.options.allow_only(["missing"], "a policy table")
    try:
        table = parse_json(data)
    except ValueError as error:
        raise UnreadableAgent(
            f"{request.name} is not valid JSON: {error}. Expected a policy table like {EXAMPLE}."
        ) from None
    if isinstance(table, dict):
        wrapped = (table[key] for key in TABLE_WRAPPERS if isinstance(table.get(key), dict))
        table = next(wrapped, table)
    if not isinstance(table, dict) or not table:
        raise UnreadableAgent(
            f"{request.name} is JSON, but no object of information states. Expected a policy "
            f"table like {EXAMPLE}."
        )
    actions = max(map(action_size, request.roles))
    check_size(request.name, 8 * len(table) * actions)
    weights = np.zeros((len(table), actions))
    for row, (state, entry) in enumerate(table.items()):
        for action, weight in _entry(request, state, entry).items():
            if action >= actions:
                raise IncompatibleAgent(
                    f"{request.name} has action {action} at {state[:200]!r}, but {request.game} "
                    f"has only actions 0 to {actions - 1}. Enter it in the game it was made for."
                )
            weights[row, action] = weight
    totals = weights.sum(axis=1)
    if (unscaled := np.flatnonzero(abs(totals - 1) > SUM_TOLERANCE)).size:
        request.assume(
            f"{unscaled.size:,} of its entries do not sum to 1, such as "
            f"{list(table)[unscaled[0]][:200]!r}, and are taken as weights. Set mode=greedy if "
            "they are values."
        )
    return table_checkpoint(list(table), weights / totals[:, None], request.options)


def table_checkpoint(states: list[str], rows: Floats, options: CheckpointOptions) -> Checkpoint:
    spec = ModelSpec(
        format="table",
        output="probabilities",
        actions=rows.shape[1],
        mode=options.mode or "sample",
        missing=options.missing,
    )
    names = np.frombuffer(json.dumps(states).encode(), np.uint8)
    return Checkpoint(spec, {"states": names, "probabilities": rows})


def _entry(request: Request, state: str, entry: Any) -> dict[int, float]:
    """Takes {action: probability}, [[action, probability], ...] or [probability, ...]."""
    pairs: list[Any] = []
    if isinstance(entry, dict):
        pairs = [(int(a) if a.isdecimal() and len(a) < 10 else a, p) for a, p in entry.items()]
    elif isinstance(entry, list):
        paired = all(isinstance(each, list) and len(each) == 2 for each in entry)
        pairs = entry if paired else list(enumerate(entry))
        if not paired and len(entry) < min(sizes := list(map(action_size, request.roles))):
            # They may be those of the legal actions, which would be taken for the first ones.
            raise IncompatibleAgent(
                f"{request.name} lists {len(entry)} probabilities at {state[:200]!r}, but "
                f"{request.game} has {max(sizes)} actions. List one for each, with "
                f"0 for an illegal one, or name the action ids, like {EXAMPLE}."
            )
    sound = all(
        type(action) is int and action >= 0 and type(weight) in (int, float) and 0 <= weight < 1e300
        for action, weight in pairs
    )
    weights = dict(pairs) if sound else {}
    if len(weights) < len(pairs) or not math.fsum(weights.values()) > 0:
        raise UnreadableAgent(
            f"{request.name} is no policy table: at {state[:200]!r} it has "
            f"{shorten(json.dumps(entry), 200, placeholder=' …')}. Expected action ids with "
            f"probabilities, none negative and not all zero, like {EXAMPLE}."
        )
    return weights
