"""A study's matches: which there are, and how far each has been played."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from arena.agents.base import Agent
from arena.agents.hosting import Hosting
from arena.agents.house import HouseRunner
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.record import Outage, Record
from arena.engine.shard import Observer, droppable_blocks, play_shard
from arena.engine.tally import Tally, tally_record
from arena.errors import BadInput, IncompatibleAgent, NotFound
from arena.games.contract import Game
from arena.local.readings import open_agent
from arena.local.studies.folder import FileJournal, match_folder, write_whole
from arena.local.studies.terms import Terms
from arena.local.tournament import entrant_key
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


@dataclass(eq=False)
class StudyMatch:
    game: Game
    fixture: Fixture
    names: list[str]
    agents: list[Agent]
    plan: MatchPlan
    folder: Path
    outage: Outage | None = None
    tallies: list[Tally] = field(default_factory=list)
    """Of the shards so far. The last may be of fewer blocks than planned."""

    @property
    def slow(self) -> bool:
        return any(agent.profile.slow for agent in self.agents)

    @property
    def tally(self) -> Tally:
        return sum(self.tallies, Tally.empty(len(self.agents)))

    @property
    def blocks_done(self) -> int:
        return sum(tally.blocks + tally.dropped_blocks for tally in self.tallies)

    @property
    def played(self) -> Played:
        return Played(self.fixture, self.tally, self.plan.exact)

    def blocks_for(self, episodes: int) -> int:
        return min(math.ceil(episodes / self.plan.block_size), self.plan.blocks)

    def recall(self) -> None:
        """Takes up what earlier runs played."""
        self.tallies = [tally_record(self.game, record) for record in self.records()]

    def records(self) -> Iterator[Record]:
        for shard in range(self.plan.shards):
            if not (path := self.folder / f"{shard}.npz").exists():
                return
            record, planned = Record.from_bytes(path.read_bytes()), self.plan.episodes_of(shard)
            # A longer one is of a run that asked for more episodes.
            if len(record) > len(planned) or record.plan.shard_blocks != self.plan.shard_blocks:
                return
            yield record
            if len(record) < len(planned) or not record.complete:
                return

    def advance(self, blocks: int, observer: Observer | None = None) -> None:
        """Plays on to this many blocks. Moves that are in a journal are not asked for again."""
        plan = self.plan.model_copy(update={"blocks": blocks})
        self.folder.mkdir(parents=True, exist_ok=True)
        while self.blocks_done < blocks and not self.outage:
            shard = self.blocks_done // plan.shard_blocks
            before = sum(self.tallies[:shard], Tally.empty(len(self.agents)))
            record = play_shard(
                self.game,
                plan,
                shard,
                self.agents,
                observer=observer,
                journal=FileJournal(self.folder / f"{shard}.jsonl") if self.slow else None,
                droppable=droppable_blocks(self.plan, before),
            )
            write_whole(self.folder / f"{shard}.npz", record.to_bytes())
            self.tallies[shard:] = [tally_record(self.game, record)]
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


def enter(
    stack: ExitStack,
    game: Game,
    terms: Terms,
    specs: Mapping[str, AgentSpec],
    hostings: Mapping[str, Hosting],
    out: Path,
) -> Field:
    agents, names, absent = dict[str, Agent](), dict[str, str](), dict[str, str]()
    for name, spec in specs.items():
        load = partial(load_agent, game=game, hosting=hostings.get(name))
        try:
            agent = stack.enter_context(open_agent(spec, game, load)).agent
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
    fixtures = cross_play(game, list(names))
    if not game.head_to_head:
        exams = (f for key in names for f in examination(game, key, agents[key].profile.roles))
        fixtures = list(dict.fromkeys([*exams, *baselines(game), *fixtures]))
    for key in sorted({key for fixture in fixtures for key in fixture.agents} - agents.keys()):
        agents[key] = HouseRunner(AgentSpec("house", key.removeprefix(HOUSE_PREFIX)), game)
    matches = []
    for fixture in fixtures:
        seated = [agents[key] for key in fixture.agents]
        labels = (*fixture.agents, fixture.scenario, fixture.lineup)
        # From nothing but the match itself, so that adding a game or an agent changes no other.
        seed, profiles = match_seed(terms.seed, game.key, *labels), [a.profile for a in seated]
        plan = plan_match(
            game, profiles, episodes=terms.episodes, seed=seed, openings=True, lineup=fixture.lineup
        )
        shown = [names.get(key, key.replace(HOUSE_PREFIX, "house/")) for key in fixture.agents]
        folder = match_folder(out, game.key, labels)
        matches.append(match := StudyMatch(game, fixture, shown, seated, plan, folder))
        match.recall()
    return Field(game, names, matches, absent)
