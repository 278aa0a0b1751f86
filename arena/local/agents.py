"""From whatever a Python caller gives as an agent to a spec."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from arena.agents.spec import AgentSpec, parse_spec, team_spec
from arena.errors import BadInput

SB3_PACKAGES = ("stable_baselines3", "sb3_contrib")


class Sb3Model(Protocol):
    def save(self, path: Any) -> None: ...


Source: TypeAlias = str | os.PathLike[str] | Callable[..., Any] | Sb3Model


class Agent:
    """An agent with a name or options: `Agent(network, name="new", mode="greedy")`.

    The source is a spec as on the command line, a path, a torch module, a function or a
    Stable-Baselines3 model; or a list of these, which is a team with a member for each seat.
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
def specs_of(agents: Sequence[AgentLike]) -> Iterator[list[AgentSpec]]:
    """A Stable-Baselines3 model is saved to a file that lasts as long as this context."""
    with ExitStack() as stack:
        yield [_spec(agent, stack) for agent in agents]


def _spec(agent: object, stack: ExitStack) -> AgentSpec:
    if isinstance(agent, AgentSpec):
        return agent
    if isinstance(agent, Agent):
        given = {name: _plain(value) for name, value in agent._options.items()}
        if isinstance(agent._source, str):
            # The options of an `hf:` source may name files to download with it.
            spec, given = parse_spec(agent._source, given), {}
        elif isinstance(agent._source, list | tuple):
            spec = team_spec([_spec(member, stack) for member in agent._source], {})
        else:
            spec = _spec(agent._source, stack)
        label = spec.label if agent._name is None else str(agent._name)
        return replace(spec, options={**spec.options, **given}, label=label)
    if isinstance(agent, str):
        return parse_spec(agent)
    if isinstance(agent, os.PathLike):
        return _file_spec(Path(agent).expanduser())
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


def _file_spec(path: Path) -> AgentSpec:
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Give its files, as in *sorted(folder.glob('*.zip')).")
    if not path.is_file():
        raise BadInput(f"{path} does not exist. Check the path.")
    return AgentSpec("file", str(path))


def _saved_spec(model: Any, folder: Path) -> AgentSpec:
    path, options = folder / f"{type(model).__name__}.zip", {}
    model.save(path)
    normaliser = model.get_vec_normalize_env()
    if normaliser is not None:
        options["normalize"] = str(folder / "vecnormalize.pkl")
        normaliser.save(options["normalize"])
    return AgentSpec("file", str(path), options)
