"""Finds the state dict in a file that is a given module's, and loads it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy

from arena.agents.checkpoints.chaining import CRITIC_NAME
from arena.agents.checkpoints.detection import detect
from arena.agents.checkpoints.pickles import Inert, TorchFile
from arena.agents.checkpoints.rebuilt import read_safetensors
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import WRAPPER_PREFIX, Saved, is_module, members, walk, within
from arena.errors import BadInput, IncompatibleAgent, MissingOption
from arena.games.arrays import Array

OLD_COPY = re.compile(r"(^|[._])old($|[._])")
COUNTER = "num_batches_tracked"
"""Older batch norms lack it, and it has no effect in eval mode."""
MOST_LISTED = 6

Tensors = Mapping[str, Array]


def open_weights(name: str, data: bytes, module: torch.nn.Module) -> Saved:
    """What is named as the module's tensors are, and so not an optimiser's moments, say."""
    if detect(name, data) == "safetensors":
        return Saved("safetensors", read_safetensors(data)[0], in_order=False)
    file = TorchFile(data, name)
    tensors: dict[str, Array] = {}
    endings = {"weight", *(key.rpartition(".")[2] for key in module.state_dict())}
    for path, value in walk(file.content):
        found = dict(_pickled_state(value)) if is_module(value) else members(value)
        if any(isinstance(key, str) and key.rpartition(".")[2] in endings for key in found):
            tensors |= {path + key: array for key, array in file.tensors(found).items()}
    return Saved("state_dict", tensors, file.content, file.tensor)


def _pickled_state(module: Inert, path: str = "") -> Iterator[tuple[str, Any]]:
    """What `state_dict` would give of a pickled module."""
    fields = module.fields
    passing = fields.get("_non_persistent_buffers_set", ())
    # The second protocol spells a set as a call with a list.
    passing = passing.arguments[0] if isinstance(passing, Inert) else passing
    for name, tensor in (fields["_parameters"] | fields["_buffers"]).items():
        if name not in passing:
            yield path + name, tensor
    for name, part in fields["_modules"].items():
        if is_module(part):
            yield from _pickled_state(part, f"{path}{name}.")


def load_weights(request: Request, module: torch.nn.Module, saved: Saved) -> None:
    own = module.state_dict()
    wanted = _bare(own)
    if not wanted:
        raise IncompatibleAgent(
            f"{request.options.module} has no weights, so {request.name} is not its state dict. "
            "Name the network's own class."
        )
    found = _state_dict(request, wanted, _bare(saved.tensors))
    for key, tensor in own.items():
        if not key.endswith(COUNTER):
            own[key] = torch.tensor(found[WRAPPER_PREFIX.sub("", key)], dtype=tensor.dtype)
    module.load_state_dict(own, strict=True)


def _bare(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {WRAPPER_PREFIX.sub("", k): v for k, v in tensors.items() if not k.endswith(COUNTER)}


def _state_dict(request: Request, wanted: Mapping[str, torch.Tensor], tensors: Tensors) -> Tensors:
    parts = {scope: within(tensors, scope) for scope in _scopes(request, wanted, tensors)}
    differences = {scope: _differences(wanted, part) for scope, part in parts.items()}
    matching = [scope for scope in parts if not differences[scope]]
    if not matching:
        scope = min(parts, key=lambda scope: sum(map(len, differences[scope].values())))
        listed = [f"{words}: {_listed(keys)}." for words, keys in differences[scope].items()]
        raise IncompatibleAgent(
            f"{request.name}{f', under {scope[:-1]},' * bool(scope)} is not a state dict of "
            f"{request.options.module}. {' '.join(listed)} Give the class and the module_args= "
            "with which it was trained."
        )
    acting = [s for s in matching if not (CRITIC_NAME.search(s) or OLD_COPY.search(s))] or matching
    first = parts[acting[0]]
    if any(not np.array_equal(first[key], parts[s][key]) for s in acting[1:] for key in first):
        names = tuple(scope[:-1] for scope in acting)
        raise MissingOption(
            f"{request.name} holds several state dicts of {request.options.module}: "
            f"{', '.join(names[:20])}. Say which one plays with layers=.",
            "layers",
            names,
        )
    if len(acting) < len(matching):
        request.assume(f"Its weights are those under {acting[0][:-1]}. Set layers= otherwise.")
    return first


def _scopes(request: Request, wanted: Mapping[str, Any], tensors: Tensors) -> list[str]:
    """The paths under which the most of the wanted keys are, or the one that the options name."""
    if named := request.options.layers:
        if len(named) > 1 or not any(key.startswith(f"{named[0]}.") for key in tensors):
            raise BadInput(
                f"Beside module=, layers= names one state dict in {request.name}, by the start of "
                f"its keys. These are: {_listed(list(tensors))}."
            )
        return [f"{named[0]}."]
    counts = Counter(
        key[: start.end()]
        for key in tensors
        for start in re.finditer(r"^|\.", key)
        if key[start.end() :] in wanted
    )
    most = max(counts.values(), default=0)
    return [scope for scope, count in counts.items() if count == most] or [""]


def _differences(wanted: Mapping[str, torch.Tensor], found: Tensors) -> dict[str, list[str]]:
    shapes = {key: None if is_lazy(each) else tuple(each.shape) for key, each in wanted.items()}
    differences = {
        "Other shapes": [
            f"{key} is {found[key].shape} in the file and {shape} in the module"
            for key, shape in shapes.items()
            if key in found and shape not in (None, found[key].shape)
        ],
        "Only in the module": [f"{key} {shapes[key]}" for key in wanted if key not in found],
        "Only in the file": [f"{key} {found[key].shape}" for key in found if key not in wanted],
    }
    return {words: keys for words, keys in differences.items() if keys}


def _listed(items: list[str]) -> str:
    more = len(items) - MOST_LISTED
    return "; ".join(items[:MOST_LISTED]) + f"; and {more} more" * (more > 0)
