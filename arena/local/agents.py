"""From whatever a Python caller gives as an agent to a spec."""

import atexit
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

from arena.agents.expansion import (
    file_specs,
    labelled,
    parse_specs,
    require_files,
    teams_of,
    told_apart,
)
from arena.agents.patterns import files_of
from arena.agents.spec import AgentSpec
from arena.errors import BadInput

SB3_PACKAGES = ("stable_baselines3", "sb3_contrib")

_until_exit = ExitStack()
atexit.register(_until_exit.close)


class Sb3Model(Protocol):
    def save(self, path: Any) -> None: ...


Source: TypeAlias = str | os.PathLike[str] | Callable[..., Any] | Sb3Model


class Agent:
    """An agent with a name or options: `Agent(network, name="new", mode="greedy")`.

    The source is a spec as on the command line, a path, a torch module, a function or a
    Stable-Baselines3 model; or a list of these, which is a team with a member for each seat.
    A pattern or a folder is several agents, and each gets the options.
    Where no name or option is needed, pass the source alone.
    """

    def __init__(
        self,
        source: "AgentLike | Sequence[AgentLike]",
        /,
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        self._source, self._name, self._options = source, name, options

    def __repr__(self) -> str:
        # Neither the options nor a spec's text, which may hold a key.
        return f"<Agent {self._name or type(self._source).__name__}>"


AgentLike: TypeAlias = Agent | AgentSpec | Source


@contextmanager
def specs_of(
    agents: Sequence[AgentLike], *, house: Collection[str] = ()
) -> Iterator[list[AgentSpec]]:
    """With patterns and folders expanded, and files of one name told apart by their paths.

    A Stable-Baselines3 model is saved to a file that lasts as long as this context.
    """
    with ExitStack() as stack:
        yield told_apart([spec for agent in agents for spec in expand(agent, stack, house=house)])


def expand(
    agent: AgentLike, stack: ExitStack | None = None, *, house: Collection[str] = ()
) -> list[AgentSpec]:
    """The agents that one argument names, in natural order. `house` names win over folders.

    A Stable-Baselines3 model is saved to a file that lasts as long as `stack`, or this process.
    """
    if isinstance(agent, Agent):
        given = {name: _plain(value) for name, value in agent._options.items()}
        if isinstance(agent._source, str):
            # The options of an `hf:` source may name files to download with it.
            specs, given = parse_specs(agent._source, given, house=house), {}
        elif isinstance(agent._source, list | tuple):
            specs = teams_of([expand(each, stack, house=house) for each in agent._source], {})
        else:
            specs = expand(cast(AgentLike, agent._source), stack, house=house)
        specs = [replace(spec, options={**spec.options, **given}) for spec in specs]
        return labelled(specs, None if agent._name is None else str(agent._name))
    if isinstance(agent, str):
        return parse_specs(agent, house=house)
    if isinstance(agent, os.PathLike):
        return _path_specs(Path(agent).expanduser())
    return [agent if isinstance(agent, AgentSpec) else _object_spec(agent, stack or _until_exit)]


def only_one(specs: Sequence[AgentSpec], remedy: str) -> AgentSpec:
    if len(specs) > 1:
        names = ", ".join(spec.name for spec in specs[:3]) + ", …" * (len(specs) > 3)
        raise BadInput(f"That names {len(specs)} agents ({names}), but one is wanted. {remedy}")
    return specs[0]


def _object_spec(agent: object, stack: ExitStack) -> AgentSpec:
    kind = type(agent).__name__
    if any(base.__module__.startswith(SB3_PACKAGES) for base in type(agent).__mro__):
        if hasattr(agent, "learn"):
            return _saved_spec(agent, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if hasattr(agent, "predict"):
            raise BadInput(f"A {kind} is only part of a Stable-Baselines3 model. Give the model.")
    if isinstance(agent, type):
        raise BadInput(f"{agent.__name__} is a class. Give an instance of it.")
    if callable(agent):
        name = getattr(agent, "__name__", kind).strip("<>")
        return AgentSpec("object", name, target=agent)
    remedy = "Give a spec, a path, a torch module, a function or a Stable-Baselines3 model."
    if isinstance(agent, list | tuple | Iterator):
        remedy = (
            "Give each agent as an argument of its own, as in tournament(game, *agents); or, for "
            "a team with a member for each seat, Agent([a, b, c])."
        )
    elif isinstance(agent, Mapping):
        remedy = "For a state dict, give its module; to name an agent, use Agent(source, name=...)."
    raise BadInput(f"A {kind} is not an agent. {remedy}")


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _path_specs(path: Path) -> list[AgentSpec]:
    if path.is_file():
        return [AgentSpec("file", str(path))]
    if not (files := files_of(str(path))):
        require_files(str(path))
        raise BadInput(f"{path} does not exist. Check the path.")
    return file_specs(files, {})


def _saved_spec(model: Any, folder: Path) -> AgentSpec:
    path, options = folder / f"{type(model).__name__}.zip", {}
    model.save(path)
    normaliser = model.get_vec_normalize_env()
    if normaliser is not None:
        options["normalize"] = str(folder / "vecnormalize.pkl")
        normaliser.save(options["normalize"])
    return AgentSpec("file", str(path), options)
