"""The functions that play and judge agents in this process, with no server."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.exploitability.agent_files import check_exploiter_path, save_exploiters
from arena.exploitability.report import Method
from arena.games.contract import Game
from arena.games.options import Options, parse_options
from arena.games.registry import load_game
from arena.local import check as checking
from arena.local import compare as comparing
from arena.local import exploit as exploiting
from arena.local import play as playing
from arena.local import tournament as holding
from arena.local.agents import AgentLike, specs_of
from arena.local.readings import open_agent
from arena.local.results import Check, Comparison, Exploitability, Result
from arena.reports.shown_leaderboard import Leaderboard

if TYPE_CHECKING:
    from arena.games.environment import Environment


class _Arguments(Options):
    """What the command line checks as it parses. It also lets 1e4 and NumPy's numbers pass."""

    episodes: int | None = Field(None, ge=1)
    max_episodes: int | None = Field(None, ge=1)
    seed: int | None = Field(None, ge=0, le=2**63 - 1)
    method: Method | None = None
    seconds: float | None = Field(None, gt=0)
    steps: int | None = Field(None, ge=1)
    samples: int | None = Field(None, ge=2)
    after: list[int] = Field([])
    save: Annotated[Path, AfterValidator(Path.expanduser)] | None = None


def play(
    game: str,
    *agents: AgentLike,
    episodes: int | None = None,
    seed: int | None = None,
    openings: bool = False,
    rotate: bool | None = None,
    best_moves: bool = False,
    save: str | os.PathLike[str] | None = None,
) -> Result:
    """Play a match. Too few agents are repeated to fill the seats.

    `episodes` is 1000 by default, or 20 with an LLM, and is rounded up to whole blocks.
    `openings` starts each block of a board game from a few random moves, and `best_moves`
    reports the share of its moves that were best. `save` is a new file for the episodes: .jsonl,
    with LLM transcripts, or .pgn for chess. Agents change seats within a block, except a
    cooperative team with an agent for each seat; `rotate` says otherwise.
    """
    given = _checked("play", episodes=episodes, seed=seed, save=save)
    with _seated(game, agents) as (rules, specs):
        result = playing.play(
            rules,
            specs,
            episodes=given.episodes,
            seed=given.seed,
            openings=openings,
            rotate=rotate,
            best_moves=best_moves,
            save_to=given.save,
        )
    return Result(**dict(result))


def tournament(
    game: str,
    *agents: AgentLike,
    episodes: int | None = None,
    seed: int | None = None,
    held_out: bool = False,
) -> Leaderboard:
    """Play a round robin, with `episodes` for each pairing, and rate the agents.

    `held_out` also plays the game's held-out variants, each with a board of its own.
    """
    given = _checked("tournament", episodes=episodes, seed=seed)
    with _seated(game, agents) as (rules, specs):
        board = holding.tournament(
            rules, specs, episodes=given.episodes, seed=given.seed, held_out=held_out
        )
    return Leaderboard.model_validate(board.model_dump())


def compare(
    game: str,
    new: AgentLike,
    old: AgentLike,
    *,
    margin: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.05,
    max_episodes: int | None = None,
    seed: int | None = None,
) -> Comparison:
    """Test whether `new` is better than `old`, stopping as soon as that is known.

    `margin` is the least gain worth finding: 10 Elo by default, or chips in poker. `alpha` is
    the risk of a false "better", and `beta` that of missing a gain of the margin.
    """
    given = _checked("compare", max_episodes=max_episodes, seed=seed)
    risks = {"margin": margin, "alpha": alpha, "beta": beta}
    terms = parse_options(comparing.Terms, risks, subject="compare")
    with _seated(game, [new, old]) as (rules, specs):
        comparison = comparing.compare(
            rules, *specs, terms=terms, max_episodes=given.max_episodes, seed=given.seed
        )
    return Comparison(**dict(comparison))


def exploit(
    game: str,
    agent: AgentLike,
    *,
    method: Method | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    samples: int | None = None,
    save: str | os.PathLike[str] | None = None,
    seed: int | None = None,
) -> Exploitability:
    """Measure how much an agent loses to an opponent who studies it.

    The default `method` is the first that applies. `seconds` limits sampling and learning,
    `steps` limits learning repeatably, and `samples` is how often each state is asked. `save` is a
    path for the exploiter; its suffix is corrected to suit, and `notes` says where it went.
    """
    given = _checked(
        "exploit", method=method, seconds=seconds, steps=steps, samples=samples, seed=seed
    )
    path = _checked("exploit", save=save).save
    with _seated(game, [agent]) as (rules, [spec]):
        if path:
            check_exploiter_path(path, spec.source)
        with open_agent(spec, rules) as opened:
            found = exploiting.exploit(rules, opened.agent, **given.model_dump(exclude_unset=True))
    if path:
        saved = save_exploiters(found.exploiters, path, spec.source)
        found.report.notes += [f"Saved the exploiter as {each}." for each in saved]
    return Exploitability(**dict(found.report), name=spec.name)


def check(game: str, agent: AgentLike, *, after: Sequence[int] = (), trial: bool = True) -> Check:
    """Explain how an agent is read, and give its probabilities at a position.

    `after` is the action ids that lead there, chance outcomes included. `trial` adds a short
    match against `random`.
    """
    given = _checked("check", after=after)
    with _seated(game, [agent]) as (rules, [spec]), open_agent(spec, rules) as opened:
        report = checking.check(
            rules, opened.agent, spec.name, after=given.after, trial=trial, readings=opened.readings
        )
    return Check.model_validate(report.model_dump())


def environment(
    game: str, *, view: str | None = None, render_mode: Literal["ansi"] | None = None
) -> "Environment":
    """The game as a PettingZoo AEC environment, with its first tensor view or with `view`."""
    from arena.games.environment import Environment

    return Environment(_game(game), view, render_mode)


def _checked(subject: str, **arguments: object) -> _Arguments:
    return parse_options(_Arguments, arguments, subject=subject)


def _game(name: object) -> Game:
    if not isinstance(name, str):
        raise BadInput(
            f"The first argument is a game's name, not a {type(name).__name__}. Give one such as "
            "'connect_four', or 'pettingzoo:ID' for an environment of your own."
        )
    return load_game(name)


@contextmanager
def _seated(game: str, agents: Sequence[AgentLike]) -> Iterator[tuple[Game, list[AgentSpec]]]:
    rules = _game(game)
    if not agents:
        raise BadInput("No agent was given. Name them after the game, as in (game, 'random').")
    with _keeping_torch_settings(), specs_of(agents) as specs:
        yield rules, specs


@contextmanager
def _keeping_torch_settings() -> Iterator[None]:
    """Arena fixes these for its own networks, which would slow the caller's training down."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    threads, backends = torch.get_num_threads(), (torch.backends.cudnn, torch.backends.cuda.matmul)
    precisions = {each: each.allow_tf32 for each in backends if torch.cuda.is_available()}
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        for backend, allowed in precisions.items():
            backend.allow_tf32 = allowed
