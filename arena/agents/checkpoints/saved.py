"""What a file of plain weights holds, whichever container it came in."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arena.agents.checkpoints.bundle import Archive
from arena.agents.checkpoints.pickles import Inert, TorchFile, as_array
from arena.games.arrays import Array

DEEPEST_NESTING = 12
MOST_MODULES = 4096
WEIGHT_NAME = re.compile(r"(^|\.)(weight|mu_W)($|[._])")
WRAPPER_PREFIX = re.compile(r"(?<![^.])(?:module|_orig_mod)\.")
STEP_KEYS = (
    *("num_timesteps", "global_step", "global_steps", "env_step", "env_steps", "t_env"),
    *("timesteps", "timestep", "training_steps", "training_step", "steps", "step", "frames"),
    *("iteration", "iter", "update", "epoch", "episode"),
)
"""Best first. `total_timesteps` and the like are left out: they are usually the plan."""


def plain_array(value: Any) -> Array | None:
    return value if isinstance(value, np.ndarray) else as_array(value)


@dataclass(frozen=True)
class Saved:
    format: str
    tensors: Mapping[str, Array]
    """The weights, each under the keys that lead to it, joined by dots."""
    content: Any = None
    """Everything, as it was nested. Objects and pickled arrays are `Inert`."""
    array: Callable[[Any], Array | None] = plain_array
    """The numbers of a value in `content`; None if it is no array."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    in_order: bool = True
    """The keys come as the layers were defined. Safetensors sorts them."""
    scope: str = ""
    """For one member of a team: the path that was taken off the front of its tensors' keys."""
    modules: Mapping[str, Inert] = field(default_factory=dict)
    """Where it holds whole modules and no state dict: each, by its path with a final dot."""


def open_torch_file(data: bytes, name: str) -> Saved:
    """Of its tensors only state dicts are taken, and not an optimiser's moments, say."""
    file = TorchFile(data, name)
    tensors = {
        path + key: array
        for path, value in walk(file.content)
        for key, array in _state_dict(file, value).items()
    }
    modules = {} if tensors else _modules(file.content)
    for path, module in modules.items():
        own = {**module.fields.get("_parameters", {}), **module.fields.get("_buffers", {})}
        tensors |= {path + key: array for key, array in file.tensors(own).items()}
    return Saved("state_dict", unwrapped(tensors), file.content, file.tensor, modules=modules)


def _modules(content: Any) -> dict[str, Inert]:
    """One that is used in several places, as an activation often is, is listed in each."""
    waiting = [(path, value) for path, value in walk(content) if is_module(value)][::-1]
    found = {}
    while waiting:
        path, module = waiting.pop()
        found[path] = module
        if len(found) + len(waiting) > MOST_MODULES or path.count(".") > 2 * DEEPEST_NESTING:
            raise ValueError("its modules are too many, or nested too deeply")
        inner = reversed(module.fields["_modules"].items())
        waiting += [(f"{path}{name}.", each) for name, each in inner if is_module(each)]
    return found


def open_npz(data: bytes, name: str) -> Saved:
    archive = Archive(data, name)
    content = {
        each.removesuffix(".npy"): np.load(io.BytesIO(archive.read(each) or b""))
        for each in archive.names
    }
    return from_tree("npz", content)


def from_tree(format: str, content: Any) -> Saved:
    arrays = {
        f"{path}{key}": plain_array(member)
        for path, value in walk(content)
        for key, member in members(value).items()
    }
    tensors = {key: array for key, array in arrays.items() if array is not None}
    return Saved(format, unwrapped(tensors), content)


def unwrapped(tensors: Mapping[str, Array]) -> dict[str, Array]:
    """Without the prefixes of DataParallel and torch.compile. A bare nn.Linear gets a name."""
    return {
        WRAPPER_PREFIX.sub("", f"linear.{key}" if key in ("weight", "bias") else key): array
        for key, array in tensors.items()
    }


def within(tensors: Mapping[str, Array], scope: str) -> dict[str, Array]:
    """Those under a path that ends in a dot, which is taken off their keys."""
    return {k.removeprefix(scope): array for k, array in tensors.items() if k.startswith(scope)}


def is_module(value: Any) -> bool:
    return isinstance(value, Inert) and "_modules" in value.fields


def members(value: Any) -> dict[Any, Any]:
    """The items of a container, or the attributes of an object that is no module."""
    if isinstance(value, Inert):
        return {} if is_module(value) else value.fields
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def walk(value: Any, path: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    """Each container and object in a training checkpoint, with its path, which ends in a dot."""
    seen = set() if seen is None else seen
    if not isinstance(value, Inert | dict | list | tuple):
        return
    if id(value) in seen or path.count(".") > DEEPEST_NESTING:
        return
    seen.add(id(value))
    yield path, value
    for key, member in members(value).items():
        yield from walk(member, f"{path}{key}.", seen)


def training_step(saved: Saved) -> int | None:
    """From the top level alone: deeper down are an optimiser's counters, and settings."""
    top = {**saved.metadata, **(saved.content if isinstance(saved.content, dict) else {})}
    for value in (top[key] for key in STEP_KEYS if key in top):
        with suppress(Exception):  # It may be anything, and the weights are good without it.
            number = saved.array(value)
            step = float(value if number is None else number.item())
            if step.is_integer() and 0 <= step < 2**63:
                return int(step)
    return None


def _state_dict(file: TorchFile, value: Any) -> dict[str, Array]:
    """Its tensors; none if it is something else, such as settings with a `weight_decay`."""
    if not any(WEIGHT_NAME.search(str(key)) for key in members(value)):
        return {}
    tensors = file.tensors(members(value))
    has_weights = any(WEIGHT_NAME.search(key) and array.ndim for key, array in tensors.items())
    return tensors if has_weights else {}
