"""A study's matches: which there are, and how far each has been played."""

import math
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.engine.record import Outage, Record
from arena.engine.shard import Observer, droppable_blocks
from arena.engine.tally import Tally, block_returns, tally_record
from arena.errors import BadInput, IncompatibleAgent, NotFound
from arena.games.arrays import Floats
from arena.games.contract import Game
from arena.leaderboards.boards import build_board
from arena.leaderboards.gaps import Gaps, Noise, Series, widened
from arena.leaderboards.kinds import Entrant
from arena.local.kept.keeper import Keeper
from arena.local.kept.match import KeptMatch, match_folder
from arena.local.studies.terms import Terms
from arena.local.tournament import entrant_key, shown_names
from arena.matchmaking.fixtures import (
    HOUSE_PREFIX,
    Fixture,
    Played,
    baselines,
    cross_play,
    examination,
    match_seed,
)
from arena.matchmaking.planner import check_entrants
from arena.reports.leaderboard import Leaderboard, name_some


@dataclass(eq=False)
class StudyMatch(KeptMatch):
    agents: list[Agent]
    outage: Outage | None = None
    tallies: list[Tally] = field(default_factory=list)
    """Of the shards so far. The last may be of fewer blocks than planned."""
    returns: list[Floats] = field(default_factory=list)
    """Of the first agent in each block, shard by shard."""

    @property
    def tally(self) -> Tally:
        return sum(self.tallies, Tally.empty(len(self.agents)))

    @property
    def blocks_done(self) -> int:
        return sum(tally.blocks + tally.dropped_blocks for tally in self.tallies)

    @property
    def played(self) -> Played:
        return Played(self.fixture, self.tally, self.plan.exact)

    @property
    def series(self) -> Series:
        return Series(self.played, np.concatenate(self.returns), self.plan.seed)

    def blocks_for(self, episodes: int) -> int:
        return min(math.ceil(episodes / self.plan.block_size), self.plan.blocks)

    def aim_at(self, blocks: int) -> None:
        self.plan = self.plan.model_copy(update={"blocks": blocks})

    def take(self, record: Record) -> None:
        self.tallies[record.shard :] = [tally_record(self.game, record)]
        self.returns[record.shard :] = [block_returns(self.game, record)]

    def advance(self, blocks: int, observer: Observer | None = None) -> None:
        plan = self.plan.model_copy(update={"blocks": blocks})
        while self.blocks_done < blocks and not self.outage:
            shard = self.blocks_done // plan.shard_blocks
            before = sum(self.tallies[:shard], Tally.empty(len(self.agents)))
            droppable = droppable_blocks(self.plan, before)
            record = self.play_shard(
                self.game, plan, shard, self.agents, observer=observer, droppable=droppable
            )
            self.take(record)
            self.outage = None if record.complete else record.outage


@dataclass
class Field:
    """The agents that play one game."""

    game: Game
    names: dict[str, str]
    """By key."""
    matches: list[StudyMatch]
    absent: dict[str, str]
    """By name, why the others do not."""
    groups: Mapping[str, str] = field(default_factory=dict)

    @property
    def played(self) -> list[StudyMatch]:
        return [match for match in self.matches if match.tally.episodes]

    @property
    def complete(self) -> bool:
        return all(match.blocks_done == match.plan.blocks for match in self.matches)

    @property
    def fewest_rated_matches(self) -> int:
        """Of any one agent."""
        if self.game.head_to_head:
            return len(self.names) - 1
        exams = Counter(m.fixture.agents[0] for m in self.matches if m.fixture.scenario)
        # Self-play may not count, and an agent may have a rating in each of two roles.
        return max(min(exams[key] for key in self.names) // 2, 1)

    def widening(self) -> dict[str, float]:
        """By name. Only a house agent that is itself rated meets several on the same deals."""
        noise = Noise(self.game, [match.series for match in self.played])
        rated = self.names if self.game.head_to_head and noise.series else {}
        return {name: noise.widening(key) for key, name in rated.items()}

    def board(self, resamples: int = 0) -> Leaderboard:
        entrants = {key: Entrant(n, group=self.groups.get(n)) for key, n in self.names.items()}
        notes = [f"{name_some([*self.absent])} cannot play it."] if self.absent else []
        results = [match.played for match in self.played]
        board = build_board(self.game, entrants, results, resamples=resamples, notes=notes)
        return widened(board, self.widening())

    def gaps(self, board: Leaderboard, series: Sequence[Series] | None = None) -> list[Gaps]:
        """For each role."""
        noise = Noise(self.game, series or [match.series for match in self.played])
        keys = {name: key for key, name in self.names.items()}
        return [Gaps(part, keys, noise) for part in board.by_role()]


def enter(stack: ExitStack, game: Game, terms: Terms, keeper: Keeper) -> Field:
    agents, names, absent = dict[str, Agent](), dict[str, str](), dict[str, str]()
    for name, spec in keeper.specs.items():
        try:
            agent = stack.enter_context(keeper.open(name, game)).agent
        except (IncompatibleAgent, NotFound) as misfit:
            absent[name] = str(misfit)
            continue
        key = entrant_key(spec, name)
        agents[key], names[key] = agent, name
    try:
        check_entrants(game, "round_robin", list(names))
    except BadInput as error:
        reasons = (f"{name} cannot play it: {reason}" for name, reason in absent.items())
        raise BadInput(" ".join([str(error), *reasons])) from None
    # House agents come last, so that each of the others meets them from the same seat.
    house = {key for key, name in names.items() if keeper.specs[name].kind == "house"}
    ordered = sorted(names, key=lambda key: key in house)
    fixtures = cross_play(game, {key: agents[key].profile.roles for key in ordered})
    if not game.head_to_head:
        exams = (f for key in names for f in examination(game, key, agents[key].profile.roles))
        fixtures = list(dict.fromkeys([*exams, *baselines(game), *fixtures]))
    for key in sorted({key for fixture in fixtures for key in fixture.agents} - agents.keys()):
        agents[key] = HouseRunner(AgentSpec("house", key.removeprefix(HOUSE_PREFIX)), game)
    matches = []
    for fixture in fixtures:
        seated = [agents[key] for key in fixture.agents]
        profiles, slow = [a.profile for a in seated], any(a.profile.slow for a in seated)
        plan = plan_match(
            game,
            profiles,
            episodes=terms.most_episodes(slow=slow),
            seed=_seed(terms.seed, game, fixture, house),
            openings=True,
            lineup=fixture.lineup,
        )
        folder = match_folder(keeper.out or Path(os.devnull), fixture, plan)
        match = StudyMatch(game, fixture, shown_names(fixture, names), plan, slow, folder, seated)
        for record in match.records():
            match.take(record)
        matches.append(match)
    return Field(game, names, matches, absent, keeper.groups)


def _seed(seed: int, game: Game, fixture: Fixture, house: Collection[str]) -> int:
    """From nothing but the match itself, so that adding a game or an agent changes no other.

    Among house agents it does not depend on who is examined, so all get the same deals.
    """
    examined, *company = fixture.agents
    shared = fixture.scenario or (examined not in house and all(key in house for key in company))
    labels = (None if shared else examined, *company, fixture.scenario, fixture.lineup)
    return match_seed(seed, game.key, *labels)
