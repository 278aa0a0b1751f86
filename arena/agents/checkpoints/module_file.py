"""Builds the class that `module=` names, and gives it a file's weights. Only a child does this."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy
from torch.optim.optimizer import register_optimizer_step_pre_hook

from arena.agents.checkpoints.chaining import CRITIC_NAME
from arena.agents.checkpoints.code import import_named
from arena.agents.checkpoints.devices import CPU, Redirect, load_onto_cpu, use_one_thread
from arena.agents.checkpoints.formats import detect
from arena.agents.checkpoints.graphs.probing import probe_module
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.graphs.relocating import copy_module
from arena.agents.checkpoints.graphs.torch_graph import Placed
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.pickles import Inert, TorchFile
from arena.agents.checkpoints.rebuilt import read_safetensors
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import WRAPPER_PREFIX, Saved, is_module, members, walk, within
from arena.agents.checkpoints.weights import read_saved
from arena.agents.sandbox.serving import report
from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.arrays import Array

Q_NETWORK = re.compile(r"DQN|DRQN|Dqn|(?<![A-Z])Q_?[Nn]et|DeepQ")
TARGET_COPY = re.compile(r"(^|\.)(model_old|(q_?)?(net_)?target(_?(q|net|network|model))*)[._]")
ACTOR_CRITIC = re.compile(r"actor|critic")
OWN_OPTIONS = ("module", "module_args", "layers")
EXAMPLE = 'module_args={"hidden": 64, "game": {"action_size": 7}}'
OLD_COPY = re.compile(r"(^|[._])old($|[._])")
COUNTER = "num_batches_tracked"
"""Older batch norms lack it, and it has no effect in eval mode."""
MOST_LISTED = 6

Tensors = Mapping[str, Array]


class Settings(dict[str, Any]):
    """An object in `module_args`, which stands in for a dict, a namespace or a game."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"an object in module_args lacks {name!r}", name=name, obj=self)
        return self[name]

    __setattr__ = dict.__setitem__


def read_module(request: Request, data: bytes) -> Checkpoint:
    use_one_thread()
    load_onto_cpu()
    with Redirect(CPU):
        module = _build(request, _import(request))
    saved = open_weights(request.name, data, module)
    return read_saved(request, saved, partial(_read, module, saved))


def _read(module: torch.nn.Module, whole: Saved, request: Request, saved: Saved) -> Checkpoint:
    load_weights(request, module, saved)
    options = request.options.model_copy(update=dict.fromkeys(OWN_OPTIONS))
    request = replace(request, options=options)
    placed = Placed(module.eval(), reopen=partial(copy_module, module), redirected=True)
    graph = probe_module(request, placed, "module")
    if not (options.output or request.continuous) and (sign := _sign_of_q_values(module, whole)):
        graph.first_output = "q_values"
        request.assume(f"Its first output is named 'q_values' if it has no name, since {sign}.")
    return read_graph(request, graph)


def _sign_of_q_values(module: torch.nn.Module, saved: Saved) -> str | None:
    if Q_NETWORK.search(kind := type(module).__name__):
        return f"its class is {kind}"
    keys = [key.lower() for key in saved.tensors]
    if any(map(TARGET_COPY.search, keys)) and not any(map(ACTOR_CRITIC.search, keys)):
        return "its file holds a target network and no critic"
    return None


def _import(request: Request) -> Any:
    """Training is stopped at its first step, before it can take long or save over the weights."""

    def stop(*_: object) -> None:
        raise RuntimeError(
            "its top level trains a network. Put that under `if __name__ == '__main__':`, or "
            "give the class a file of its own"
        )

    with register_optimizer_step_pre_hook(stop):
        return import_named(request.bundle, "module", request.options.module or "")[1]


def _build(request: Request, named: Any) -> torch.nn.Module:
    name = request.options.module
    if callable(named) and not isinstance(named, torch.nn.Module):
        arguments = _arguments(request, named)
        try:
            named = named(**arguments)
        except (Exception, SystemExit) as error:
            if isinstance(error, AttributeError) and isinstance(error.obj, Settings):
                path = next((p for p, each in _objects(arguments) if each is error.obj), "")
                raise _missing(request, [f"{path}{error.name}"]) from None
            raise UnreadableAgent(
                f"{name} could not be built. {report(error)} Check module_args=, or name a "
                "function that builds it."
            ) from None
    elif request.options.module_args:
        raise BadInput(f"module={name} names no class or function. Leave out module_args.")
    if not isinstance(named, torch.nn.Module):
        raise BadInput(
            f"module={name} gives a {type(named).__name__}, not a torch.nn.Module. Name the "
            "network's class, or a function that returns the network."
        )
    return named


def _arguments(request: Request, build: Callable[..., Any]) -> dict[str, Any]:
    options = request.options
    parameters = inspect.signature(build).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    known = {"device": CPU, "member": options.member or 0}
    given = {name: known[name] for name in known if name in named}
    given |= _settings(options.module_args or {})
    unknown = [name for name in given if name not in named]
    if unknown and not any(each.kind == each.VAR_KEYWORD for each in parameters):
        raise BadInput(
            f"module_args has {', '.join(unknown)}, but {options.module} takes "
            f"{', '.join(named) or 'no arguments'}. Leave out the others."
        )
    if absent := [n for n, each in named.items() if each.default is each.empty and n not in given]:
        raise _missing(request, absent)
    return given


def _missing(request: Request, names: list[str]) -> MissingOption:
    return MissingOption(
        f"{request.options.module} needs {', '.join(names)}. Give what it was built with as a "
        f"JSON object, as in {EXAMPLE}. For what JSON cannot hold, name a function that builds "
        "the network.",
        "module_args",
    )


def _settings(value: Any) -> Any:
    if isinstance(value, dict):
        return Settings({key: _settings(each) for key, each in value.items()})
    return [_settings(each) for each in value] if isinstance(value, list) else value


def _objects(settings: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    yield path, settings
    for key, value in dict(settings).items():
        if isinstance(value, Settings):
            yield from _objects(value, f"{path}{key}.")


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
