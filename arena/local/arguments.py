"""Checks what a command or a Python caller gives to the functions that play in this process."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.options import Options, parse_options
from arena.games.readiness import require_ready
from arena.games.registry import load_game
from arena.local.agents import AgentLike, specs_of
from arena.reports.exploitability import Method


class _Arguments(Options):
    """What the command line checks as it parses. It also lets 1e4 and NumPy's numbers pass."""

    episodes: int | None = Field(None, ge=1)
    max_episodes: int | None = Field(None, ge=1)
    workers: int = Field(1, ge=1)
    seed: int | None = Field(None, ge=0, le=2**63 - 1)
    method: Method | None = None
    seconds: float | None = None
    steps: int | None = Field(None, ge=1)
    samples: int | None = Field(None, ge=2)
    after: list[int] = Field([])
    save: Annotated[Path, AfterValidator(Path.expanduser)] | None = None


def checked(subject: str, **arguments: object) -> _Arguments:
    return parse_options(_Arguments, arguments, subject=subject)


def find_game(name: object) -> Game:
    if isinstance(name, Game):
        return require_ready(name)
    if not isinstance(name, str):
        raise BadInput(
            f"The first argument is a game's name, not a {type(name).__name__}. Give one such as "
            "'connect_four', or 'pettingzoo:ID' for an environment of your own."
        )
    return require_ready(load_game(name))


@contextmanager
def seated(game: str | Game, agents: Sequence[AgentLike]) -> Iterator[tuple[Game, list[AgentSpec]]]:
    rules = find_game(game)
    if not agents:
        raise BadInput("No agent was given. Name them after the game, as in (game, 'random').")
    with keeping_torch_settings(), specs_of(agents, house=rules.house_agents()) as specs:
        yield rules, specs


@contextmanager
def keeping_torch_settings() -> Iterator[None]:
    """Arena runs its networks on one thread, which would slow the caller's training down."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    threads = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_num_threads(threads)
