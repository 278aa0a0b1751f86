"""Plays fixtures among many agents that are known by key, such as seeds or checkpoints."""

from collections import OrderedDict
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Self

from arena.agents.base import Agent, Profile
from arena.agents.hosting import Hosting
from arena.agents.layout import files_in
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.tally import Tally
from arena.errors import AgentUnavailable, UnreadableAgent
from arena.games.contract import Game
from arena.local.kept.keeper import Keeper
from arena.local.kept.match import KeptMatch
from arena.local.play import play_match
from arena.local.readings import open_agent
from arena.matchmaking.fixtures import HOUSE_PREFIX, Fixture, Played

MOST_OPEN = 64
"""Each may hold a child process."""

Stamp = tuple[tuple[int, int], ...]
"""The size and the time, in nanoseconds, of each of an agent's files."""


def stamp_of(spec: AgentSpec) -> Stamp:
    stamp = []
    for each in spec.members or [spec]:
        folder = each.kind == "file" and Path(each.source).is_dir()
        endings = [f"/{name}" for name in files_in(Path(each.source))] if folder else ["", ".data"]
        for suffix in endings if each.kind == "file" else ():
            with suppress(OSError):
                status = Path(each.source + suffix).stat()
                stamp.append((status.st_size, status.st_mtime_ns))
    return tuple(stamp)


class Field:
    """Opens each agent when it is first needed. A key that it was not given is a house agent's.

    A `keeper` meters the agents and keeps their matches. It has the same agents in the same order.
    """

    def __init__(
        self, game: Game, specs: Mapping[str, AgentSpec], keeper: Keeper | None = None
    ) -> None:
        self.game, self.specs, self._keeper = game, dict(specs), keeper
        self._kept_names = dict(zip(specs, keeper.specs, strict=True)) if keeper else {}
        self._profiles: dict[str, Profile] = {}
        self._stamps: dict[str, Stamp] = {}
        self._open: OrderedDict[str, tuple[Agent, ExitStack]] = OrderedDict()

    def enter(self, key: str, spec: AgentSpec, stamp: Stamp) -> None:
        """Its files must be as stamped whenever it is opened. A known key keeps any that are."""
        if key not in self._stamps or stamp_of(self.specs[key]) != self._stamps[key]:
            self.specs[key], self._stamps[key] = spec, stamp
            self._profiles.pop(key, None)
            if key in self._open:
                self._open.pop(key)[1].close()

    def profile(self, key: str) -> Profile:
        return self._profiles.get(key) or self.agent(key).profile

    def agent(self, key: str) -> Agent:
        if key not in self._open:
            spec = self.specs.get(key) or AgentSpec("house", key.removeprefix(HOUSE_PREFIX))
            stack = ExitStack()
            meter = self._keeper.meters.get(self._kept_name(key)) if self._keeper else None
            load = partial(load_agent, game=self.game, hosting=Hosting(meter=meter))
            if key in self._profiles:
                agent = stack.enter_context(load(spec))
            else:
                opened = stack.enter_context(open_agent(spec, self.game, load))
                agent, self.specs[key] = opened.agent, opened.spec
            if key in self._stamps and stamp_of(spec) != self._stamps[key]:
                stack.close()
                raise UnreadableAgent(f"{spec.name} changed while it was in use. Run this again.")
            self._open[key], self._profiles[key] = (agent, stack), agent.profile
            # An endpoint keeps its budget only while it is open.
            files = [each for each in self._open if self.specs[each].kind in ("file", "team")]
            if len(files) > MOST_OPEN:
                self._open.pop(files[0])[1].close()
        self._open.move_to_end(key)
        return self._open[key][0]

    def plan(self, fixture: Fixture, *, episodes: int, seed: int) -> MatchPlan:
        profiles = [self.profile(key) for key in fixture.agents]
        return plan_match(
            self.game, profiles, episodes=episodes, seed=seed, lineup=fixture.lineup, openings=True
        )

    def play(self, fixture: Fixture, plan: MatchPlan) -> Played:
        agents = [self.agent(key) for key in fixture.agents]
        outcome = play_match(self.game, plan, agents, kept=self.kept(fixture, plan))
        self.count(fixture, outcome.tally)
        if outage := outcome.outage:
            name = self.specs[fixture.agents[outage.agent]].name
            raise AgentUnavailable(f"{name} could not play on: {outage.reason}")
        return Played(fixture, outcome.tally, plan.exact)

    def kept(self, fixture: Fixture, plan: MatchPlan) -> KeptMatch | None:
        """It is filed by names, since a key may stand for another agent in the next run."""
        if self._keeper is None:
            return None
        agents = [self.agent(key) for key in fixture.agents]
        named = fixture._replace(agents=tuple(map(self._kept_name, fixture.agents)))
        names = [name.removeprefix(HOUSE_PREFIX) for name in named.agents]
        return self._keeper.match(self.game, named, names, plan, agents)

    def count(self, fixture: Fixture, tally: Tally) -> None:
        if self._keeper:
            self._keeper.count([*map(self._kept_name, fixture.agents)], tally)

    def _kept_name(self, key: str) -> str:
        return self._kept_names.get(key, key)

    def is_slow(self, keys: Collection[str]) -> bool:
        return any(self.profile(key).slow for key in keys)

    def close_files(self) -> None:
        for key in [each for each in self._open if self.specs[each].kind in ("file", "team")]:
            self._open.pop(key)[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as stack:
            while self._open:
                stack.push(self._open.popitem()[1][1])


def sat_by(key: str, fixtures: Sequence[Fixture]) -> list[Fixture]:
    """An exam's fixtures with this agent as the one examined."""
    return [each._replace(agents=(key, *each.agents[1:])) for each in fixtures]


def fault_notes(names: Mapping[str, str], results: Sequence[Played]) -> list[str]:
    """`names` is by key."""
    first = {
        key: agent.first_error
        for fixture, tally, _ in reversed(results)
        for key, agent in zip(fixture.agents, tally.agents, strict=True)
        if agent.first_error
    }
    return [f"{name}'s first fault: {first[key]}" for key, name in names.items() if key in first]
