"""Plays what a curve still lacks, and builds it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from arena.games.contract import role_names
from arena.leaderboards.curve import (
    Checkpoint,
    by_run,
    curve_totals,
    elo_curve,
    exam_curve,
    exam_results,
)
from arena.local.curves.store import Store
from arena.local.field import Field, fault_notes
from arena.local.play import Progress
from arena.local.scoring import Exam, exam_for, is_self
from arena.matchmaking.curve import EPISODES, SLOW_EPISODES, next_round
from arena.matchmaking.fixtures import Fixture, Played, match_seed, pairing
from arena.reports.curve import Curve


@dataclass
class Rater:
    agents: Field
    store: Store
    anchor: str
    company: Sequence[str]
    episodes: int | None
    """For each checkpoint."""
    seed: int
    progress: Progress | None
    played: int = 0
    _planned: int = field(default=0, init=False)

    def rate(self, checkpoints: Sequence[Checkpoint], present: Collection[str]) -> Curve:
        game, facts = self.agents.game, [self.store.facts[each.key] for each in checkpoints]
        roles = [role for role in facts[0].roles if all(role in each.roles for each in facts)]
        others = [k for k in self.company or [self.anchor] if not is_self(self.agents.specs[k])]
        slow = any(each.slow for each in facts) or self.agents.is_slow(others)
        episodes = self.episodes or (SLOW_EPISODES if slow else EPISODES)
        playing = [each for each in checkpoints if each.key in present]
        if game.head_to_head and set(roles) >= set(role_names(game)) and not self.company:
            self._play_each_other(playing, episodes)
            anchor = self.anchor, self.agents.specs[self.anchor].name
            curve = elo_curve(game, anchor, checkpoints, self._meetings())
        else:
            exam = exam_for(self.agents, roles, self.company)
            self._sit(exam, {each.key for each in playing}, episodes)
            results = self.store.results
            curve = exam_curve(game, exam.fixtures, exam.description, checkpoints, results)
        curve.episodes = self.played
        curve.notes += fault_notes(
            {each.key: each.name for each in checkpoints}, self.store.results
        )
        return curve

    def _meetings(self) -> list[Played]:
        return [each for each in self.store.results if not each.fixture.scenario]

    def _play_each_other(self, checkpoints: Sequence[Checkpoint], episodes: int) -> None:
        game, keys = self.agents.game, {each.key for each in checkpoints} - {self.anchor}
        had = {key: self.store.rated.get((key, self.anchor), 0) for key in keys}
        fresh, unrated = {k for k in keys if had[k] < episodes}, {k for k in keys if not had[k]}
        left = sum(episodes - had[key] for key in fresh) // game.seats
        # What an interrupted call played counts towards it. What another anchor's did does not.
        if not any(key in unrated for key, _ in self.store.rated):
            left -= sum(p.tally.blocks for p in self._meetings() if unrated & {*p.fixture.agents})
        self._planned = self.played + max(left, 0) * game.seats
        while fresh:
            index, totals = curve_totals(game, self.anchor, checkpoints, self._meetings())
            names = list(index)
            planned = next_round(
                totals,
                [[*dict.fromkeys(index[each.key] for each in run)] for run in by_run(checkpoints)],
                fresh=np.array([key in fresh for key in names]),
                blocks_each=math.ceil(episodes / game.seats),
                blocks_left=left,
            )
            if not planned:
                break
            for first, second, blocks in planned:
                fixture = pairing(game, names[first], names[second])
                self._play(fixture, blocks * game.seats, int(totals.blocks[first, second]), keys)
                left -= blocks
        for key in sorted(fresh):
            self.store.mark_rated(key, self.anchor, episodes)

    def _sit(self, exam: Exam, keys: set[str], episodes: int) -> None:
        each, results = math.ceil(episodes / len(exam.fixtures)), self.store.results
        lacking = [
            (fixture, each - tally.episodes, tally.blocks)
            for key in sorted(keys)
            for fixture, tally, exact in exam_results(key, exam.fixtures, results)
            if tally.episodes < each and not exact
        ]
        self._planned = self.played + sum(count for _, count, _ in lacking)
        for fixture, count, before in lacking:
            self._play(fixture, count, before, {fixture.agents[0]})

    def _play(self, fixture: Fixture, episodes: int, before: int, owners: set[str]) -> None:
        """`before` is the blocks that this lineup has played, whose deals must not come again."""
        named = () if self.agents.game.solo else sorted(fixture.agents)
        seed = match_seed(self.seed, *named, fixture.lineup, before)
        played = self.agents.play(fixture, self.agents.plan(fixture, episodes=episodes, seed=seed))
        self.store.add_match(seed, played, owners)
        self.played += played.tally.episodes
        if self.progress:
            self.progress(self.played, max(self._planned, self.played))
