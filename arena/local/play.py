"""Plays a whole match here, in this process or in several."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import repeat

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
from arena.local.agents import AgentLike
from arena.local.arguments import checked, seated
from arena.local.distinct import count_distinct
from arena.local.episode_files import check_episodes_path, save_episodes
from arena.local.kept.keeper import keeping
from arena.local.kept.match import KeptMatch
from arena.local.readings import open_agent
from arena.matchmaking.fixtures import Fixture
from arena.reports.result import Result, summarise

SLOW_DEFAULT_EPISODES = 20
CROWD_MOVES, LEAST_CROWD_EPISODES = 100_000, 10
"""By default, a crowded game that Python steps is played for about so many moves."""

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


def default_episodes(game: Game, agents: Iterable[Agent]) -> int:
    return usual_episodes(game, slow=any(agent.profile.slow for agent in agents))


def usual_episodes(game: Game, *, slow: bool) -> int:
    episodes = min(SLOW_DEFAULT_EPISODES, game.usual_episodes) if slow else game.usual_episodes
    affordable = max(CROWD_MOVES // max(game.episode_moves, 1), LEAST_CROWD_EPISODES)
    return min(episodes, affordable) if game.crowded else episodes


@contextmanager
def loaded(specs: Sequence[AgentSpec], game: Game) -> Iterator[list[Agent]]:
    with ExitStack() as stack:
        yield [stack.enter_context(open_agent(spec, game)).agent for spec in specs]


def play(
    game: str | Game,
    *agents: AgentLike,
    episodes: int | None = None,
    seed: int | None = None,
    openings: bool = False,
    rotate: bool | None = None,
    workers: int = 1,
    best_moves: bool = False,
    save: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Play a match. Too few agents are repeated to fill the seats. In a game of one seat, the
    agents share the episodes, and play the same deals.

    `episodes` is 1000 by default, 20 with an LLM, and fewer where a library seats a crowd. It is
    rounded up to whole blocks.
    `openings` starts each block of a board game from a few random moves, and `best_moves`
    reports the share of its moves that were best. `save` is a new file for the episodes: .jsonl,
    with LLM transcripts, or .pgn for chess. Agents change seats within a block, except a
    cooperative team with an agent for each seat; `rotate` says otherwise. `workers` is the number
    of processes, which changes no result; modules and functions play in this one. `progress` is
    called with the episodes done and the episodes planned. `out` is a folder that keeps the work,
    so that the same call goes on after an interruption, and more episodes cost only what is new.
    """
    given = checked("play", episodes=episodes, seed=seed, workers=workers, save=save)
    with seated(game, agents) as (rules, specs):
        if best_moves:
            require_judge(rules)
        if given.save:
            check_episodes_path(rules, given.save)
        if rotate is None:
            rotate = not (rules.kind is Kind.COOPERATIVE and len(specs) == rules.seats)
        names = distinct_names([spec.name for spec in specs])
        with (
            keeping("play", out, dict(zip(names, specs, strict=True)), given.seed) as keeper,
            keeper.opened(rules) as opened,
        ):
            players, specs = [e.agent for e in opened.values()], [e.spec for e in opened.values()]
            plan = plan_match(
                rules,
                [player.profile for player in players],
                episodes=given.episodes or default_episodes(rules, players),
                seed=keeper.seed,
                openings=openings,
                rotate=rotate,
            )
            keep = plan.shards if given.save else int(best_moves)
            workers = min(given.workers, plan.shards)
            # Slow agents only wait, and their limits and budgets are kept by one process.
            slow = any(player.profile.slow for player in players)
            if workers > 1 and not (slow or out or any(map(_in_memory, specs))):
                outcome = _play_in_processes(plan, specs, workers, progress, keep)
            else:
                warm_up(rules, players)
                kept = keeper.match(rules, Fixture(tuple(names), ()), names, plan, players)
                outcome = play_match(rules, plan, players, progress=progress, keep=keep, kept=kept)
            result = _result(rules, plan, names, outcome, rotate=rotate)
            if best_moves:
                _add_best_moves(rules, outcome.records[0], result)
            keeper.finish(result)
    if given.save:
        save_episodes(rules, outcome.records, names, given.save)
    return result


def _result(
    game: Game, plan: MatchPlan, names: Sequence[str], outcome: Outcome, *, rotate: bool
) -> Result:
    notes = [describe_outage(outcome.outage, names)] if outcome.outage else []
    if not (rotate or game.solo) and len(names) > 1:
        seats = (f"{names[n]} as {game.seat_name(seat)}" for seat, n in enumerate(plan.seating[0]))
        notes.append(
            f"The agents kept their seats: {', '.join(seats)}. Ask to rotate them otherwise."
        )
    distinct = outcome.distinct_episodes
    return summarise(game, plan, names, outcome.tally, distinct_episodes=distinct, notes=notes)


def play_match(
    game: Game,
    plan: MatchPlan,
    agents: Sequence[Agent],
    *,
    progress: Progress | None = None,
    observer: Observer | None = None,
    keep: int = 0,
    kept: KeptMatch | None = None,
) -> Outcome:
    """Shard after shard. Once an agent is unavailable, the rest of the match is void."""
    started = time.perf_counter()
    outcome = Outcome(Tally.empty(plan.agent_count))
    play = kept.play_shard if kept else play_shard
    for shard in range(plan.shards):
        observer = _reporter(progress, plan, shard) if progress else observer
        droppable = droppable_blocks(plan, outcome.tally)
        record = play(game, plan, shard, agents, observer=observer, droppable=droppable)
        outcome.add(_outcome(game, record, keep))
        if outcome.outage:
            break
    outcome.tally.void_episodes = plan.episodes - outcome.tally.episodes
    outcome.tally.seconds = time.perf_counter() - started
    return outcome


def describe_outage(outage: Outage, names: Sequence[str]) -> str:
    return (
        f"{names[outage.agent]} could not play on, so the result is of the episodes before the "
        f"first unfinished one: {outage.reason}"
    )


def _in_memory(spec: AgentSpec) -> bool:
    return spec.kind == "object" or any(map(_in_memory, spec.members))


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
