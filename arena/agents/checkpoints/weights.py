"""Reads a file of plain weights: opens its container, finds the actor, and applies its layout."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import msgpack
import numpy as np

from arena.agents.checkpoints import pickles, rebuilt
from arena.agents.checkpoints.chaining import CRITIC_NAME, natural_order
from arena.agents.checkpoints.cleanrl import as_its_script_plays
from arena.agents.checkpoints.layouts import read_layout
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.pickles import from_bfloat16
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import (
    Saved,
    from_tree,
    open_npz,
    open_torch_file,
    training_step,
    unwrapped,
    walk,
    within,
)
from arena.errors import BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Array

STATISTIC_NAME = re.compile(
    r"(?:\b|_)(?<!critic_)(?<!privileged_)(?:obs|observations?|state_preprocessor)[._]"
    r"(?:\w+\.){0,2}(?:\w*_)?(mean|var|variance|std)\.$"
)
"""As in `obs_mean`, `obs_rms.0.var`, or skrl's `state_preprocessor.running_variance`."""
SEAT_NAMES = ("adversary", "agent")
"""PettingZoo's names for the seats of the particle games, which it lists alphabetically."""
MOST_TEAMS_TRIED = 8

Read = Callable[[Request, Saved], Checkpoint]
ARRAY, SCALAR = 1, 3
"""Flax's numbers for its extensions."""


def read_torch_file(request: Request, data: bytes) -> Checkpoint:
    return read_saved(request, open_torch_file(data, request.name))


def read_safetensors(request: Request, data: bytes) -> Checkpoint:
    arrays, metadata = rebuilt.read_safetensors(data)
    if rebuilt.VERSION_KEY in metadata:
        return rebuilt.read_rebuilt(arrays, metadata, request.options)
    # JaxMARL joins its keys with commas.
    arrays = {key.replace(",", "."): array for key, array in arrays.items()}
    saved = Saved("safetensors", unwrapped(arrays), metadata=metadata, in_order=False)
    return read_saved(request, saved)


def read_pickle(request: Request, data: bytes) -> Checkpoint:
    return read_saved(request, from_tree("pickle", pickles.read_pickle(data)))


def read_npz(request: Request, data: bytes) -> Checkpoint:
    return read_saved(request, open_npz(data, request.name))


def read_saved(request: Request, saved: Saved, read: Read = read_layout) -> Checkpoint:
    checkpoint = _read_actor(request, as_its_script_plays(request, saved), read)
    if (step := training_step(saved)) is not None:
        checkpoint.spec.details["training_steps"] = step
    return checkpoint


def _read_actor(request: Request, saved: Saved, read: Read) -> Checkpoint:
    """One actor of the file: the only one, or the member of a team that the options name.

    Numbered parts may as well be one network's layers, so they are a team only if one can play.
    """
    member, listed = request.options.member or 0, len(request.assumptions)
    teams = list(_teams(request, saved))[:MOST_TEAMS_TRIED]
    for scopes in teams:
        if member >= len(scopes):
            continue
        part = replace(saved, tensors=within(saved.tensors, scopes[member]), scope=scopes[member])
        _adopt_statistics(request, saved, part.scope)
        try:
            checkpoint = read(request, part)
        except (IncompatibleAgent, UnreadableAgent):
            if member:
                raise
            del request.assumptions[listed:]
            request.defaults.clear()
        else:
            checkpoint.spec.members = len(scopes)
            checkpoint.spec.details["part"] = scopes[member][:-1]
            return checkpoint
    absent = BadInput(f"{request.name} holds no actor number {member}. Count from member=0.")
    if member and teams:
        raise absent
    _adopt_statistics(request, saved, (request.options.layers or [""])[0])
    checkpoint = read(request, saved)
    # A layout may find several actors in one set of tensors.
    if member and "part" not in checkpoint.spec.details:
        raise absent
    return checkpoint


def _teams(request: Request, saved: Saved) -> Iterator[list[str]]:
    """Parts of the file that are alike, numbered or named after roles, and one for each seat."""
    keys, seats = list(saved.tensors), request.seats
    named = tuple(f"{scope}." for scope in request.options.layers or ())
    if any(key.startswith(named) for key in keys):
        return
    sizes = {len(seats), *map(seats.count, seats)} - {1}
    for parent, children in _children(keys).items():
        kinds: dict[tuple[str, frozenset[str]], list[str]] = {}
        for child, inner in children.items():
            stem = re.sub(r"[\W_]*\d+", "", child)
            if (stem != child or stem in seats) and not CRITIC_NAME.search(parent + child):
                # Seats of several roles go by several names.
                kind = "" if stem in seats or stem in SEAT_NAMES else stem
                kinds.setdefault((kind, frozenset(inner)), []).append(child)
        for (_, parts), names in kinds.items():
            if not any("." in key or "," in key for key in parts):
                continue
            by_role = {re.sub(r"[\W_]*\d+", "", name): name for name in names}
            if len(names) == len(by_role) > 1 and by_role.keys() == set(seats):
                yield [f"{parent}{by_role[role]}." for role in seats]
            elif len(names) in sizes:
                names.sort(key=lambda name: _seat_order(name, seats))
                yield [f"{parent}{name}." for name in names]


def _children(keys: list[str]) -> dict[str, dict[str, list[str]]]:
    """For each path, the names below it, each with the rest of its keys."""
    found: dict[str, dict[str, list[str]]] = {}
    for key in keys:
        *names, last = key.split(".")
        for depth, name in enumerate(names):
            parent = "".join(f"{each}." for each in names[:depth])
            rest = ".".join([*names[depth + 1 :], last])
            found.setdefault(parent, {}).setdefault(name, []).append(rest)
    return dict(sorted(found.items(), key=lambda item: item[0].count(".")))


def _seat_order(name: str, seats: list[str]) -> tuple[int, list[tuple[str, int]]]:
    stem = re.sub(r"[\W_]*\d+", "", name)
    return seats.index(stem) if stem in seats else len(seats), natural_order(name)


def _adopt_statistics(request: Request, saved: Saved, actor: str) -> None:
    """Of several, those whose path is most like the actor's.

    Those inside a state dict are the model's own business, so they are not taken.
    """

    def likeness(item: tuple[str, object]) -> tuple[bool, int]:
        path, names = item[0], actor.split(".")
        return path.startswith(names[0]), len({*path.split(".")} & {*names})

    paths = []
    request.statistics.clear()
    for path, value in sorted(walk(saved.content), key=likeness, reverse=True):
        named = STATISTIC_NAME.search(path)
        if not named or (saved.format == "state_dict" and path[:-1] in saved.tensors):
            continue
        if (array := saved.array(value)) is not None and array.ndim:
            request.statistics.setdefault(named[1], array)
            paths.append(path[:-1])
    if "mean" not in request.statistics or len(request.statistics) == 1:
        request.statistics.clear()
    elif not request.options.sets_normalisation:
        request.assume(
            f"Observations are normalised as its {' and '.join(paths[:2])} say. "
            "Set normalize=none to ignore them."
        )


def read_msgpack(request: Request, data: bytes) -> Checkpoint:
    """What `flax.serialization.to_bytes` writes: msgpack, with arrays as an extension."""
    # The state of an NNX list has numbers for keys.
    content = msgpack.unpackb(data, ext_hook=_array, strict_map_key=False)
    return read_saved(request, from_tree("msgpack", content))


def _array(code: int, data: bytes) -> Array | None:
    if code not in (ARRAY, SCALAR):
        return None
    shape, kind, buffer = msgpack.unpackb(data)
    if kind == "bfloat16":
        return from_bfloat16(np.frombuffer(buffer, "<u2")).reshape(shape)
    dtype = np.dtype(str(kind))
    return np.frombuffer(buffer, dtype).reshape(shape) if dtype.kind in "biuf" else None
