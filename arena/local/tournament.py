"""Holds a tournament here, with no server."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec, distinct_names
from arena.engine.plan import MatchPlan
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.registry import held_out_games
from arena.leaderboards.kinds import Entrant
from arena.leaderboards.tournaments import tournament_board
from arena.local.agents import AgentLike, specs_of
from arena.local.arguments import checked, seated
from arena.local.kept.keeper import Keeper, keeping
from arena.local.play import Progress, default_episodes, play_match
from arena.local.scoring import Company, company_given, is_self
from arena.matchmaking.company import COMPANY_PREFIX, with_company
from arena.matchmaking.fixtures import HOUSE_PREFIX, Fixture, Played
from arena.matchmaking.formats import FormatName
from arena.matchmaking.planner import (
    Contestant,
    Planned,
    Planner,
    check_entrants,
    places,
    scored,
    walked_over,
)
from arena.reports.leaderboard import Leaderboard
from arena.reports.tournament import Pairing, TournamentBoard
from arena.reports.usage import totals


def tournament(
    game: str | Game,
    *agents: AgentLike,
    format: FormatName = "round_robin",
    episodes: int | None = None,
    seed: int | None = None,
    held_out: bool = False,
    opponents: Company = None,
    partners: Company = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> TournamentBoard:
    """Play a tournament, with `episodes` for each pairing, and rate the agents.

    The leaderboard also has the `standings` and `pairings`. A gauntlet's challenger is the first
    agent. `held_out` also plays the game's held-out variants, each with a board of its own.
    In a game with no Elo, `opponents` or `partners` take the place of the house scenarios.
    `out` is a folder that keeps the work, as for `play`.
    """
    given = checked("tournament", episodes=episodes, seed=seed)
    with seated(game, agents) as (rules, specs), _company(rules, opponents, partners) as company:
        games = [rules, *(held_out_games(rules) if held_out else [])]
        if held_out and len(games) == 1:
            raise BadInput(f"{rules.name} has no held-out variants. Leave that option out.")
        with keeping("tournament", out, by_name(specs) | company, given.seed) as keeper:
            board, *others = (
                hold(each, keeper, format, given.episodes, progress, company) for each in games
            )
            board = board.model_copy(update={"held_out": others, **totals(keeper.usage())})
            keeper.finish(board)
    return board


@contextmanager
def _company(game: Game, opponents: Company, partners: Company) -> Iterator[dict[str, AgentSpec]]:
    given = company_given(game, opponents, partners)
    if given and game.head_to_head:
        raise BadInput(
            f"{game.name} is ranked by who beats whom, and has no scenarios to replace. Enter the "
            "opponents with the others."
        )
    with specs_of(given, house=game.house_agents()) as specs:
        # Every board has self-play already, where it means something.
        named = by_name([spec for spec in specs if not is_self(spec)])
        yield {COMPANY_PREFIX + name: spec for name, spec in named.items()}


def hold(
    game: Game,
    keeper: Keeper,
    format: FormatName,
    episodes: int | None,
    progress: Progress | None,
    company: Collection[str] = (),
) -> TournamentBoard:
    """Among the keeper's agents, except those of its `company`, who fill the scenarios."""
    keys = {n: entrant_key(spec, n) for n, spec in keeper.specs.items() if n not in company}
    check_entrants(game, format, list(keys))
    with keeper.opened(game) as entered:
        agents = {keys.get(name, name): opened.agent for name, opened in entered.items()}
        entrants = {name: Contestant(key, agents[key].profile.roles) for name, key in keys.items()}
        if company:
            roles = {key.removeprefix(COMPANY_PREFIX): agents[key].profile.roles for key in company}
            game = with_company(game, roles)
        seed = keeper.seed
        run = _Run(Planner(game, format, entrants, seed), keeper, agents, episodes, progress)
        while planned := run.planner.next_round(run.pairings):
            run.play_round(planned)
    notes = [f"The seed was {seed}."] + [
        f"{name} could not play on, so its other matches were left out: {run.unavailable[key]}"
        for name, key in keys.items()
        if key in run.unavailable
    ]
    rated = {key: Entrant(name, group=keeper.groups.get(name)) for name, key in keys.items()}
    ratings = tournament_board(game, rated, run.results, final=True, notes=notes)
    return TournamentBoard(
        **ratings.model_dump(),
        format=format,
        seed=seed,
        standings=places(run.planner.standings(run.pairings), run.pairings, ratings),
        pairings=run.pairings,
    )


def all_void(board: Leaderboard) -> bool:
    """Whether no agent is rated in any role."""
    return not any(entry.episodes for part in board.by_role() for entry in part.entries)


def by_name(specs: Sequence[AgentSpec]) -> dict[str, AgentSpec]:
    """Seeds come from names, and a server sorts the options in a house agent's."""
    names = [replace(spec, options=_naming_options(spec)).name for spec in specs]
    return dict(zip(distinct_names(names), specs, strict=True))


def _naming_options(spec: AgentSpec) -> dict[str, object]:
    return {name: spec.options[name] for name in sorted(spec.options) if name != "group"}


def shown_names(fixture: Fixture, names: Mapping[str, str]) -> list[str]:
    """`names` is of the entrants, by key."""
    return [names.get(key, key.replace(HOUSE_PREFIX, "house/")) for key in fixture.agents]


def entrant_key(spec: AgentSpec, name: str) -> str:
    """A plain house agent is the very one that scenarios name; nothing else can pass for it."""
    plain = spec.kind == "house" and not spec.options and name == spec.source
    return (HOUSE_PREFIX if plain else "entrant/") + name


@dataclass
class _Run:
    """Plays the planner's matches one after another."""

    planner: Planner
    keeper: Keeper
    agents: dict[str, Agent]
    episodes: int | None
    progress: Progress | None
    pairings: list[Pairing] = field(default_factory=list)
    results: list[tuple[Pairing, Played]] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)
    """By key, the reason for each agent that could not play on."""
    episodes_done: int = 0
    episodes_planned: int = 0

    def play_round(self, planned: Sequence[Planned]) -> None:
        plans = {fixture: self._plan(pairing, fixture) for pairing, fixture in planned if fixture}
        self.episodes_planned += sum(plan.episodes for plan in plans.values())
        for pairing, fixture in planned:
            self.pairings.append(
                self._play(pairing, fixture, plans[fixture]) if fixture else pairing
            )

    def _plan(self, pairing: Pairing, fixture: Fixture) -> MatchPlan:
        for key in set(fixture.agents) - self.agents.keys():
            company = AgentSpec("house", key.removeprefix(HOUSE_PREFIX))
            self.agents[key] = HouseRunner(company, self.planner.game)
        playing = [self.agents[key] for key in fixture.agents]
        episodes = self.episodes or default_episodes(self.planner.game, playing)
        return self.planner.plan(pairing, fixture, [each.profile for each in playing], episodes)

    def _play(self, pairing: Pairing, fixture: Fixture, plan: MatchPlan) -> Pairing:
        game, keys, outcome = self.planner.game, fixture.agents, None
        if self.unavailable.keys().isdisjoint(keys):
            report = self._report if self.progress else None
            agents = [self.agents[key] for key in keys]
            names = shown_names(fixture, {e.key: n for n, e in self.planner.entrants.items()})
            kept = self.keeper.match(game, fixture, names, plan, agents)
            outcome = play_match(game, plan, agents, progress=report, kept=kept)
            self.keeper.count(names, outcome.tally)
            if outcome.outage:
                self.unavailable |= {keys[each.agent]: each.reason for each in outcome.outage.each}
        self.episodes_done += plan.episodes
        if outcome and not outcome.outage:
            pairing = scored(game, pairing, outcome.tally)
        else:
            pairing = walked_over(pairing, [key in self.unavailable for key in keys])
        if outcome:
            self.results.append((pairing, Played(fixture, outcome.tally, plan.exact)))
        return pairing

    def _report(self, done: int, _: int) -> None:
        """The total grows with each round, since later pairings are not known."""
        if self.progress:
            self.progress(self.episodes_done + done, self.episodes_planned)
