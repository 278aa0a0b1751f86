"""Plays a whole match here, in this process or in several."""

import multiprocessing
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

import numpy as np

from arena.agents.base import Agent
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec, distinct_names
from arena.engine.judging import judge_moves, require_judge
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.record import Outage, Record
from arena.engine.shard import Observer, droppable_blocks, play_shard
from arena.engine.tally import Tally, tally_record
from arena.engine.warm_up import warm_up
from arena.games.arrays import Keys
from arena.games.contract import Game, Kind
from arena.games.registry import load_game
from arena.local.distinct import count_distinct
from arena.local.episode_files import check_episodes_path, save_episodes
from arena.local.readings import Opened, open_agent
from arena.reports.result import Result, summarise

DEFAULT_EPISODES, SLOW_DEFAULT_EPISODES = 1000, 20

Progress = Callable[[int, int], None]
"""Takes the episodes done and the episodes planned."""


@dataclass
class Outcome:
    """A match, or a part of it, as far as it was played."""

    tally: Tally
    fingerprints: list[Keys] = field(default_factory=list)
    outage: Outage | None = None
    records: list[Record] = field(default_factory=list)
    """Those of the first shards, as many as were asked to be kept."""

    def add(self, other: "Outcome") -> None:
        self.tally += other.tally
        self.fingerprints += other.fingerprints
        self.outage = self.outage or other.outage
        self.records += other.records

    @property
    def distinct_episodes(self) -> int:
        return count_distinct(self.fingerprints)


def fresh_seed() -> int:
    """One of too many to search for the deals, yet small enough for a JavaScript number."""
    return secrets.randbelow(2**53)


def default_episodes(agents: Sequence[Agent]) -> int:
    return (
        SLOW_DEFAULT_EPISODES if any(agent.profile.slow for agent in agents) else DEFAULT_EPISODES
    )


@contextmanager
def loaded(specs: Sequence[AgentSpec], game: Game) -> Iterator[list[Agent]]:
    with _opened(specs, game) as opened:
        yield [each.agent for each in opened]


@contextmanager
def _opened(specs: Sequence[AgentSpec], game: Game) -> Iterator[list[Opened]]:
    with ExitStack() as stack:
        yield [stack.enter_context(open_agent(spec, game)) for spec in specs]


def play(
    game: Game,
    specs: Sequence[AgentSpec],
    *,
    episodes: int | None = None,
    seed: int | None = None,
    openings: bool = False,
    rotate: bool | None = None,
    workers: int = 1,
    best_moves: bool = False,
    save_to: Path | None = None,
    progress: Progress | None = None,
) -> Result:
    """`best_moves` has the moves judged; `save_to` gets the episodes, as its suffix says.

    Unless told otherwise, agents change seats within a block, but a cooperative team with an agent
    for each seat keeps its places.
    """
    if best_moves:
        require_judge(game)
    if save_to:
        check_episodes_path(game, save_to)
    names = distinct_names([spec.name for spec in specs])
    is_team = game.kind is Kind.COOPERATIVE and len(specs) == game.seats
    rotate = not is_team if rotate is None else rotate
    with _opened(specs, game) as opened:
        agents, specs = [each.agent for each in opened], [each.spec for each in opened]
        plan = plan_match(
            game,
            [agent.profile for agent in agents],
            episodes=default_episodes(agents) if episodes is None else episodes,
            seed=fresh_seed() if seed is None else seed,
            openings=openings,
            rotate=rotate,
        )
        keep = plan.shards if save_to else int(best_moves)
        # Slow agents only wait, and their limits and budgets are kept by one process.
        if min(workers, plan.shards) > 1 and not any(agent.profile.slow for agent in agents):
            outcome = _play_in_processes(plan, specs, min(workers, plan.shards), progress, keep)
        else:
            warm_up(game, agents)
            outcome = play_match(game, plan, agents, progress=progress, keep=keep)
    notes = [describe_outage(outcome.outage, names)] if outcome.outage else []
    if not rotate and len(specs) > 1:
        seated = (f"{names[n]} as {game.seat_name(seat)}" for seat, n in enumerate(plan.seating[0]))
        notes.append(
            f"The agents kept their seats: {', '.join(seated)}. Ask to rotate them otherwise."
        )
    distinct = outcome.distinct_episodes
    result = summarise(game, plan, names, outcome.tally, distinct_episodes=distinct, notes=notes)
    if best_moves:
        _add_best_moves(game, outcome.records[0], result)
    if save_to:
        save_episodes(game, outcome.records, names, save_to)
    return result


def play_match(
    game: Game,
    plan: MatchPlan,
    agents: Sequence[Agent],
    *,
    progress: Progress | None = None,
    keep: int = 0,
) -> Outcome:
    """Shard after shard. Once an agent is unavailable, the rest of the match is void."""
    started = time.perf_counter()
    outcome = Outcome(Tally.empty(plan.agent_count))
    for shard in range(plan.shards):
        observer = _reporter(progress, plan, shard) if progress else None
        droppable = droppable_blocks(plan, outcome.tally)
        record = play_shard(game, plan, shard, agents, observer=observer, droppable=droppable)
        outcome.add(_outcome(game, record, keep))
        if outcome.outage:
            break
    outcome.tally.void_episodes = plan.episodes - outcome.tally.episodes
    outcome.tally.seconds = time.perf_counter() - started
    return outcome


def describe_outage(outage: Outage, names: Sequence[str]) -> str:
    return (
        f"{names[outage.agent]} could not play on, so only the blocks before the first unfinished "
        f"one count: {outage.reason}"
    )


def _add_best_moves(game: Game, record: Record, result: Result) -> None:
    for agent, verdict in zip(result.agents, judge_moves(game, record), strict=True):
        agent.metrics |= {"best_move_share": verdict.share, "moves_judged": verdict.judged}
    result.notes.append(
        f"Moves were judged by {require_judge(game).description}. Positions in which all moves "
        "are equally good do not count."
    )


def _reporter(progress: Progress, plan: MatchPlan, shard: int) -> Observer:
    before = plan.episodes_of(shard).start
    return lambda table: progress(before + int(np.count_nonzero(table.finished)), plan.episodes)


def _outcome(game: Game, record: Record, keep: int) -> Outcome:
    kept = [record] if record.shard < keep else []
    return Outcome(tally_record(game, record), [record.fingerprints()], record.outage, kept)


def _play_in_processes(
    plan: MatchPlan, specs: Sequence[AgentSpec], workers: int, progress: Progress | None, keep: int
) -> Outcome:
    outcome = Outcome(Tally.empty(plan.agent_count))
    # CUDA and thread pools do not survive a fork.
    context = multiprocessing.get_context("spawn")
    started, ended = [], []
    with ProcessPoolExecutor(workers, context, _seat_agents, (plan.game, specs)) as pool:
        try:
            parts = pool.map(_play_seated, repeat(plan), range(plan.shards), repeat(keep))
            for part, start, end in parts:
                outcome.add(part)
                started.append(start)
                ended.append(end)
                if progress:
                    progress(outcome.tally.episodes, plan.episodes)
                if outcome.outage:
                    outcome.tally.void_episodes = plan.episodes - outcome.tally.episodes
                    break
        finally:
            pool.shutdown(cancel_futures=True)
    outcome.tally.seconds = max(ended) - min(started)
    return outcome


_seated: list[Agent] = []
"""In a worker process, the agents of the match it serves."""


def _seat_agents(game_key: str, specs: Sequence[AgentSpec]) -> None:
    game = load_game(game_key)
    _seated.extend(load_agent(spec, game) for spec in specs)
    warm_up(game, _seated)


def _play_seated(plan: MatchPlan, shard: int, keep: int) -> tuple[Outcome, float, float]:
    game, started = load_game(plan.game), time.time()
    return _outcome(game, play_shard(game, plan, shard, _seated), keep), started, time.time()
