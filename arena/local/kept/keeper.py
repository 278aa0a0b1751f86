"""One command's agents, what they spend, and the folder that keeps their matches, if it has one."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from arena.agents.base import Agent
from arena.agents.hosting import Account, Hosting
from arena.agents.llm.prices import Price
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import MatchPlan, fresh_seed
from arena.engine.tally import AgentTally, Tally
from arena.errors import BadInput
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.local.episode_files import episode_json
from arena.local.kept import folder
from arena.local.kept.match import KeptMatch, match_folder
from arena.local.kept.spending import Purse, PurseMeter
from arena.local.readings import Opened, open_agent
from arena.matchmaking.fixtures import Fixture
from arena.reports.document import Document
from arena.reports.usage import Usage


@dataclass
class Keeper:
    out: Path | None
    specs: Mapping[str, AgentSpec]
    seed: int
    purse: Purse
    meters: Mapping[str, PurseMeter]
    """One for each LLM, so that its budgets hold over all games."""
    groups: Mapping[str, str]
    """By name, of the agents that have the option `group`."""
    matches: list[KeptMatch] = field(default_factory=list)
    tallies: dict[str, AgentTally] = field(default_factory=lambda: defaultdict(AgentTally))

    def open(self, name: str, game: Game) -> AbstractContextManager[Opened]:
        load = partial(load_agent, game=game, hosting=Hosting(meter=self.meters.get(name)))
        return open_agent(self.specs[name], game, load)

    @contextmanager
    def opened(self, game: Game) -> Iterator[dict[str, Opened]]:
        with ExitStack() as stack:
            yield {name: stack.enter_context(self.open(name, game)) for name in self.specs}

    def match(
        self,
        game: Game,
        fixture: Fixture,
        names: Sequence[str],
        plan: MatchPlan,
        agents: Sequence[Agent],
    ) -> KeptMatch | None:
        if self.out is None:
            return None
        slow, place = any(a.profile.slow for a in agents), match_folder(self.out, fixture, plan)
        self.matches.append(KeptMatch(game, fixture, names, plan, slow, place))
        return self.matches[-1]

    def count(self, names: Sequence[str], tally: Tally) -> None:
        for name, own in zip(names, tally.agents, strict=True):
            self.tallies[name] += own

    def usage(self) -> list[Usage]:
        """What an agent spent still counts once it has left the command."""
        purse, rows = self.purse, []
        for name in sorted({*self.specs, *(n for n, used in purse.usage.items() if used["calls"])}):
            tally = self.tallies[name]
            # A team's LLMs have meters of their own, so their calls are taken from its moves.
            used = purse.usage.get(name) or Counter(tally.usage)
            known = purse.prices.get(name, not used["calls"] or used["cost"])
            rows.append(
                Usage(
                    name=name,
                    **{key: round(used[key]) for key in ("calls", "input_tokens", "output_tokens")},
                    cost=round(used["cost"], 10) if known else None,
                    faults=dict(sorted(tally.faults.items())),
                )
            )
        return rows

    def finish(self, report: Document) -> None:
        if self.out is None:
            return
        with (self.out / folder.EPISODES).open("w", encoding="utf-8") as file:
            for match in self.matches:
                agents = [{"name": name} for name in match.names]
                about = {"match": match.folder.name, "scenario": match.fixture.scenario}
                for number, episode in match.episodes():
                    line = episode_json(match.game, number, episode, agents) | about
                    file.write(json.dumps(line) + "\n")
        folder.write_whole(self.out / folder.REPORT, report.model_dump_json(indent=2).encode())


@contextmanager
def keeping(
    command: str,
    out: str | os.PathLike[str] | None,
    specs: Mapping[str, AgentSpec],
    seed: int | None,
    *,
    cap: float | None = None,
    settings: Json | None = None,
    reading: bool = False,
) -> Iterator[Keeper]:
    """Without a seed, it takes the folder's or a new one. While `reading`, nothing is written."""
    path = None if out is None else Path(out).expanduser().resolve()
    groups = {n: str(spec.options["group"]) for n, spec in specs.items() if "group" in spec.options}
    specs = {
        name: replace(spec, options={k: v for k, v in spec.options.items() if k != "group"})
        for name, spec in specs.items()
    }
    prices, budgets = _terms_of_llms(specs, capped=cap is not None)
    with ExitStack() as stack:
        if path and not reading:
            stack.enter_context(folder.holding(path))
        earlier, purse = path and folder.read_manifest(path, command), Purse(path, cap, prices)
        if seed is None:
            seed = earlier["seed"] if earlier else fresh_seed()
        if path:
            # Like the LLMs' options, it is too slow to import for every command.
            from arena.local.kept.identity import identity

            agents = {name: identity(spec) for name, spec in specs.items()}
            if earlier:
                unheard = {name for name in prices if not purse.usage[name]["answered"]}
                folder.check_unchanged(path, earlier, seed, agents, unheard)
                agents = earlier["agents"] | agents
            if not reading:
                manifest = {"command": command, **(settings or {}), "seed": seed, "agents": agents}
                folder.write_manifest(path, manifest)
        meters = {name: PurseMeter(purse, name, each) for name, each in budgets.items()}
        yield Keeper(path, specs, seed, purse, meters, groups)


def _terms_of_llms(
    specs: Mapping[str, AgentSpec], *, capped: bool
) -> tuple[dict[str, Price | None], dict[str, Account]]:
    """Their prices, and their own budgets."""
    prices, budgets = dict[str, Price | None](), {}
    for name, spec in specs.items():
        if capped and any(member.kind == "llm" for member in spec.members):
            raise BadInput(f"A cap cannot hold the LLMs of the team {name}. Enter each alone.")
        if spec.kind == "llm":
            from arena.agents.llm.options import validate_llm

            options = validate_llm(spec, Hosting())
            prices[name] = (options.required_price if capped else options.price)(spec.source)
            budgets[name] = options.budgets(spec.source)
    return prices, budgets
