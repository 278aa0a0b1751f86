"""Holds a round robin here, with no server."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec, distinct_names, parse_spec
from arena.engine.plan import MatchPlan, plan_match
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.optional import HasHeldOut
from arena.games.registry import held_out_games
from arena.leaderboards.boards import build_board
from arena.leaderboards.pairwise import RESAMPLES, Entrant
from arena.local.play import Progress, default_episodes, fresh_seed, loaded, play_match
from arena.matchmaking.fixtures import (
    HOUSE_PREFIX,
    Fixture,
    Played,
    baselines,
    cross_play,
    examination,
    match_seed,
)
from arena.reports.leaderboard import Leaderboard


def tournament(
    game: Game,
    specs: Sequence[AgentSpec],
    *,
    episodes: int | None = None,
    seed: int | None = None,
    held_out: bool = False,
    progress: Progress | None = None,
) -> Leaderboard:
    """Every pair plays `episodes`; in a game with no Elo, so does each agent in each scenario."""
    if game.head_to_head and len(specs) < 2:
        raise BadInput(f"A tournament of {game.name} needs two agents or more. Name another.")
    if held_out and not isinstance(game, HasHeldOut):
        raise BadInput(f"{game.name} has no held-out variants. Leave that option out.")
    seed = fresh_seed() if seed is None else seed
    names = distinct_names([spec.name for spec in specs])
    with loaded(specs, game) as entered:
        keys = [_key(spec, name) for spec, name in zip(specs, names, strict=True)]
        agents = dict(zip(keys, entered, strict=True))
        # Sorted, so that the order of the arguments changes nothing.
        entrants = {key: Entrant(name) for key, name in sorted(zip(keys, names, strict=True))}
        fixtures = _fixtures(game, {key: agents[key] for key in entrants})
        for key in {key for fixture in fixtures for key in fixture.agents} - set(agents):
            agents[key] = HouseRunner(parse_spec(key), game)
        plans = {fixture: _plan(game, fixture, agents, episodes, seed) for fixture in fixtures}
        results, unavailable = _play_all(game, plans, agents, progress)
    notes = [f"The seed was {seed}."] + [
        f"{entrants[key].name} could not play on, so its other games are void: {reason}"
        for key, reason in unavailable.items()
    ]
    board = build_board(game, entrants, results, resamples=RESAMPLES, notes=notes)
    for variant in held_out_games(game) if held_out else []:
        board.held_out.append(
            tournament(variant, specs, episodes=episodes, seed=seed, progress=progress)
        )
    return board


def all_void(board: Leaderboard) -> bool:
    """Whether no agent is rated in any role."""
    return not any(entry.episodes for part in board.by_role() for entry in part.entries)


def _key(spec: AgentSpec, name: str) -> str:
    """A plain house agent is the very one that scenarios name; nothing else can pass for it."""
    plain = spec.kind == "house" and not spec.options and name == spec.source
    return (HOUSE_PREFIX if plain else "entrant/") + name


def _fixtures(game: Game, entrants: Mapping[str, Agent]) -> list[Fixture]:
    fixtures = cross_play(game, list(entrants))
    if game.head_to_head:
        return fixtures
    for key, agent in entrants.items():
        fixtures += examination(game, key, agent.profile.roles)
    return list(dict.fromkeys([*fixtures, *baselines(game)]))


def _plan(
    game: Game, fixture: Fixture, agents: Mapping[str, Agent], episodes: int | None, seed: int
) -> MatchPlan:
    playing = [agents[key] for key in fixture.agents]
    return plan_match(
        game,
        [agent.profile for agent in playing],
        episodes=default_episodes(playing) if episodes is None else episodes,
        seed=match_seed(seed, fixture.agents, fixture.scenario),
        openings=True,
        lineup=fixture.lineup,
    )


def _play_all(
    game: Game,
    plans: Mapping[Fixture, MatchPlan],
    agents: Mapping[str, Agent],
    progress: Progress | None,
) -> tuple[list[Played], dict[str, str]]:
    """The results, and the reason for each agent that could not play on."""
    results: list[Played] = []
    unavailable: dict[str, str] = {}
    *starts, total = accumulate((plan.episodes for plan in plans.values()), initial=0)
    for (fixture, plan), start in zip(plans.items(), starts, strict=True):
        if unavailable.keys() & fixture.agents:
            continue
        report = _offset(progress, start, total) if progress else None
        outcome = play_match(game, plan, [agents[key] for key in fixture.agents], progress=report)
        results.append(Played(fixture, outcome.tally, plan.exact))
        if outcome.outage:
            unavailable[fixture.agents[outcome.outage.agent]] = outcome.outage.reason
    return results, unavailable


def _offset(progress: Progress, before: int, total: int) -> Progress:
    return lambda done, _: progress(before + done, total)
