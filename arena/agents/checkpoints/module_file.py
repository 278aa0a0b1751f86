"""Builds the class that `module=` names, and gives it a file's weights. Only a child does this."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from arena.agents.checkpoints.code import import_named
from arena.agents.checkpoints.devices import torch_device
from arena.agents.checkpoints.graphs.probing import probe_module
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.module_weights import load_weights, open_weights
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved
from arena.agents.checkpoints.weights import read_saved
from arena.agents.sandbox.serving import report
from arena.errors import BadInput, MissingOption, UnreadableAgent

Q_NETWORK = re.compile(r"DQN|DRQN|Dqn|(?<![A-Z])Q_?[Nn]et|DeepQ")
TARGET_COPY = re.compile(r"(^|\.)(model_old|(q_?)?(net_)?target(_?(q|net|network|model))*)[._]")
ACTOR_CRITIC = re.compile(r"actor|critic")
OWN_OPTIONS = ("module", "module_args", "layers")
EXAMPLE = 'module_args={"hidden": 64, "game": {"action_size": 7}}'


class Settings(dict[str, Any]):
    """An object in `module_args`, which stands in for a dict, a namespace or a game."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"an object in module_args lacks {name!r}", name=name, obj=self)
        return self[name]

    __setattr__ = dict.__setitem__


def read_module(request: Request, data: bytes) -> Checkpoint:
    device = torch_device(request.options.device)
    module = _build(request, _import(request), device)
    saved = open_weights(request.name, data, module)
    return read_saved(request, saved, partial(_read, module, device, saved))


def _read(
    module: torch.nn.Module, device: torch.device, whole: Saved, request: Request, saved: Saved
) -> Checkpoint:
    load_weights(request, module, saved)
    options = request.options.model_copy(update=dict.fromkeys(OWN_OPTIONS))
    request = replace(request, options=options)
    graph = probe_module(request, module.to(device).eval(), "module", device)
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


def _build(request: Request, named: Any, device: torch.device) -> torch.nn.Module:
    name = request.options.module
    if callable(named) and not isinstance(named, torch.nn.Module):
        arguments = _arguments(request, named, device)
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


def _arguments(request: Request, build: Callable[..., Any], device: torch.device) -> dict[str, Any]:
    options = request.options
    parameters = inspect.signature(build).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    known = {"device": device, "member": options.member or 0}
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
