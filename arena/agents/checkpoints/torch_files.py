"""Finds the state dicts, and any statistics of observations, in what `torch.save` was given."""

import re
from collections.abc import Iterator
from typing import Any

from arena.agents.checkpoints import advice
from arena.agents.checkpoints.fitting import Request
from arena.agents.checkpoints.pickles import Inert, TorchFile
from arena.agents.checkpoints.reading import Checkpoint
from arena.agents.checkpoints.state_dicts import read_state_dict
from arena.games.arrays import Array

DEEPEST_NESTING = 6
WEIGHT_NAME = re.compile(r"(^|\.)weight($|[._])")
STATISTIC_NAME = re.compile(
    r"(?:\b|_)(?:obs|observations?|state_preprocessor)[._](?:\w+[._])?(mean|var|variance|std)\.$"
)
"""As in `obs_mean`, `obs_rms.var`, or skrl's `state_preprocessor.running_variance`."""


def read_torch_file(request: Request, data: bytes) -> Checkpoint:
    saved = TorchFile(data, request.name)
    contents = dict(_walk(saved.content, "", set()))
    tensors = {
        path + key: array
        for path, value in contents.items()
        for key, array in _state_dict(saved, value).items()
    }
    if not tensors and (module := next(filter(_is_module, contents.values()), None)):
        raise advice.export_advice(
            request,
            f"is a pickled whole module ({module.origin}), which only its own code can load",
            advice.WHOLE_MODULE,
        )
    _adopt_statistics(request, saved, contents, tensors)
    return read_state_dict(request, tensors, "state_dict", in_order=True)


def _is_module(value: Any) -> bool:
    return isinstance(value, Inert) and "_modules" in value.fields


def _members(value: Any) -> dict[Any, Any]:
    """The items of a container, or the attributes of an object that is no module."""
    if isinstance(value, Inert):
        return {} if _is_module(value) else value.fields
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _walk(value: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Each container and object in a training checkpoint, with its path, which ends in a dot."""
    if not isinstance(value, Inert | dict | list | tuple):
        return
    if id(value) in seen or path.count(".") > DEEPEST_NESTING:
        return
    seen.add(id(value))
    yield path, value
    for key, member in _members(value).items():
        yield from _walk(member, f"{path}{key}.", seen)


def _state_dict(saved: TorchFile, value: Any) -> dict[str, Array]:
    """Its tensors; none if it is something else, such as settings with a `weight_decay`."""
    members = _members(value)
    if not any(WEIGHT_NAME.search(str(key)) for key in members):
        return {}
    tensors = saved.tensors(members)
    has_weights = any(WEIGHT_NAME.search(key) and array.ndim for key, array in tensors.items())
    return tensors if has_weights else {}


def _adopt_statistics(
    request: Request, saved: TorchFile, contents: dict[str, Any], tensors: dict[str, Array]
) -> None:
    """Those inside a state dict are the model's own business, so they are not taken."""
    paths = []
    for path, value in contents.items():
        named = STATISTIC_NAME.search(path)
        if not named or path[:-1] in tensors:
            continue
        if (array := saved.tensor(value)) is not None and array.ndim:
            request.statistics.setdefault(named[1], array)
            paths.append(path[:-1])
    options = request.options
    if "mean" not in request.statistics or len(request.statistics) == 1:
        request.statistics.clear()
    elif options.normalize is None and options.obs_mean is None:
        request.assume(
            f"Observations are normalised as its {' and '.join(paths[:2])} say. "
            "Set normalize=none to ignore them."
        )
