"""Plays all of a study's matches at once. Under a cap, it takes them forward together."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

from arena.engine.shard_state import ShardState
from arena.local.kept.spending import Purse
from arena.local.studies.matches import StudyMatch
from arena.preemption import Control

MOST_AT_ONCE = 256
"""Of the matches that wait for endpoints. Each endpoint's `concurrency` limits the calls."""
MOST_GROWTH = 8
ROUND_SHARE = 0.5
"""A round is planned to spend this much of what is left, since its cost is only estimated."""
REPORT_SECONDS = 0.25


class _Stopped(BaseException):
    pass


class _Run(Control):
    def check(self) -> None:
        if self.stop.is_set():
            raise _Stopped


def play_all(matches: Sequence[StudyMatch], purse: Purse, report: Callable[[int], None]) -> None:
    """`report` is told the episodes done."""
    priced = {name for name, price in purse.prices.items() if price and price.dearest_token}
    capped = [m for m in matches if priced & set(m.names) and purse.cap < math.inf]
    live: dict[StudyMatch, int] = {}
    run = _Run()

    def observe(match: StudyMatch, state: ShardState) -> None:
        live[match] = state.plan.episodes_of(state.shard).start + int(state.finished.sum())

    def play(match: StudyMatch, blocks: int) -> None:
        with run.in_charge():
            run.check()
            match.advance(blocks, partial(observe, match))

    def play_rounds() -> None:
        for targets in _rounds(capped, purse):
            for each in [waiting.submit(play, *target) for target in targets.items()]:
                each.result()

    with (
        ThreadPoolExecutor(MOST_AT_ONCE) as waiting,
        ThreadPoolExecutor(1) as computing,
        ThreadPoolExecutor(1) as planning,
    ):
        try:
            free = [match for match in matches if match not in capped]
            pending = {
                (waiting if m.slow else computing).submit(play, m, m.plan.blocks) for m in free
            }
            pending.add(planning.submit(play_rounds))
            while pending:
                done, pending = wait(pending, REPORT_SECONDS, FIRST_EXCEPTION)
                for each in done:
                    each.result()
                report(sum(max(m.blocks_done * m.plan.block_size, live.get(m, 0)) for m in matches))
        finally:
            run.stop.set()


def _rounds(matches: Sequence[StudyMatch], purse: Purse) -> Iterator[Mapping[StudyMatch, int]]:
    """Each brings every match to the same number of episodes, so the cap leaves none behind.

    Their sizes follow from what blocks have cost, and never from who won. A match whose
    agent is away keeps its part of the money for a later run.
    """
    while going := [m for m in matches if m.blocks_done < m.plan.blocks and not m.outage]:
        level, left = min(m.blocks_done * m.plan.block_size for m in going), purse.cap - purse.spent
        costs = _block_costs(matches, purse)

        def cost(episodes: int, costs: Mapping[StudyMatch, float] = costs) -> float:
            return sum(max(m.blocks_for(episodes) - m.blocks_done, 0) * c for m, c in costs.items())

        if cost(level + 1) > left:
            return
        larger = range(level + 2, min(MOST_GROWTH * level, max(m.plan.episodes for m in going)) + 1)
        episodes = level + 1 + bisect_right(larger, ROUND_SHARE * left, key=cost)
        yield {match: match.blocks_for(episodes) for match in going}


def _block_costs(matches: Sequence[StudyMatch], purse: Purse) -> dict[StudyMatch, float]:
    """One that stopped before its first block is taken to be as dear as any in its game."""
    costs = {
        match: sum(map(purse.cost_of, match.names, (own.usage for own in match.tally.agents)))
        / match.blocks_done
        for match in matches
        if match.blocks_done
    }
    for match in (each for each in matches if each.outage and each not in costs):
        alike = [cost for other, cost in costs.items() if other.game is match.game]
        costs[match] = max(alike or costs.values(), default=0.0)
    return costs
