"""Scoring agents where there is no Elo: the same fixtures for each, equally weighted."""

from collections.abc import Collection, Mapping, Sequence

from arena.agents.base import Profile
from arena.engine.plan import MatchPlan, may_repeat_deals, plan_match
from arena.errors import IncompatibleAgent
from arena.games.contract import Game, Kind
from arena.matchmaking.fixtures import Fixture, examination
from arena.reports.leaderboard import name_some

EXAMINED = "examined"
"""The key of the first agent of an exam's fixtures, whoever that is."""


def house_exam(game: Game, roles: Collection[str]) -> list[Fixture]:
    """The scenarios that a leaderboard ranks by, of those that these roles fit."""
    ranked = {scenario.name for scenario in game.scenarios()}
    fixtures = [each for each in examination(game, EXAMINED, roles) if each.scenario in ranked]
    if game.kind is Kind.COOPERATIVE:
        fixtures = [each for each in fixtures if len(each.agents) > 1] or fixtures
    if not fixtures:
        raise IncompatibleAgent(
            f"No scenario of {game.name} suits all these agents, so they have no common score. "
            "Compare agents of one role."
        )
    return fixtures


def describe_exam(fixtures: Sequence[Fixture]) -> str:
    if all(len(each.lineup) == 1 for each in fixtures):
        return "mean return on the same seeds"
    names = name_some([str(each.scenario) for each in fixtures], limit=16)
    return f"mean return over equally weighted scenarios: {names}"


def common_roles(profiles: Sequence[Profile]) -> list[str]:
    return [role for role in profiles[0].roles if all(role in each.roles for each in profiles)]


def company_of(fixtures: Sequence[Fixture]) -> list[str]:
    return list(dict.fromkeys(key for fixture in fixtures for key in fixture.agents[1:]))


def plan_exam_of_two(
    game: Game,
    pair: Sequence[Profile],
    fixtures: Sequence[Fixture],
    company: Mapping[str, Profile],
    *,
    episodes: int,
    seed: int,
) -> MatchPlan:
    """One match whose block puts each of the two through every fixture, on one deal if it may.

    Its agents are the two, and then the company in order.
    """
    places = {key: 2 + place for place, key in enumerate(company)}
    seating, weights, plans = [], [], []
    for fixture in fixtures:
        for examined, sign in ((0, 1), (1, -1)):
            profiles = [pair[examined], *(company[key] for key in fixture.agents[1:])]
            agents = [examined, *(places[key] for key in fixture.agents[1:])]
            own = plan_match(
                game, profiles, episodes=1, seed=seed, lineup=fixture.lineup, openings=True
            )
            seating += [[agents[each] for each in order] for order in own.seating]
            weights += [sign / (len(fixtures) * own.block_size)] * own.block_size
            plans.append((own, agents))
    shard_episodes = min(plan.shard_blocks * plan.block_size for plan, _ in plans)
    exact = all(plan.exact for plan, _ in plans)
    return plans[0][0].model_copy(
        update={
            "seating": seating,
            "lead_weights": weights,
            "blocks": 1 if exact else max(episodes // len(seating), 1),
            "shard_blocks": max(shard_episodes // len(seating), 1),
            "shared_deals": may_repeat_deals(game, [*pair, *company.values()]),
            "exact": exact,
            "talkers": sorted({agents[each] for plan, agents in plans for each in plan.talkers}),
        }
    )
