"""Each member's share of what a team gains, from playing every coalition of it."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from pydantic import BaseModel

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec, distinct_names
from arena.engine.plan import MatchPlan, fresh_seed, plan_match
from arena.engine.shard import play_shard
from arena.engine.tally import Sums
from arena.errors import AgentUnavailable, BadInput
from arena.games.arrays import Floats
from arena.games.contract import Game, require_company
from arena.leaderboards.estimates import of_metric
from arena.local.play import Progress, default_episodes, loaded
from arena.matchmaking.coalitions import MOST_MEMBERS, coalition_weight, stand_in
from arena.matchmaking.fixtures import match_seed
from arena.reports.entries import Estimate


class Share(Estimate):
    name: str


class Contributions(BaseModel):
    """A team's return is the mean over its seats. The members' values add up to its gain."""

    game: str
    absent: str
    seed: int
    episodes: int
    """For each coalition."""
    team_return: Estimate
    empty_return: Estimate
    gain: Estimate
    members: list[Share]


def shapley(
    game: Game,
    specs: Sequence[AgentSpec],
    *,
    absent: str | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Contributions:
    """Too few agents are repeated to fill the seats; `absent` names the house agent that stands in.

    Unless a member could remember them, every coalition plays the same deals, so that one who
    acts as the stand-in does gets exactly 0.
    """
    require_company(game, "A Shapley value")
    if game.zero_sum or game.seats > MOST_MEMBERS or len(specs) > game.seats:
        raise BadInput(
            f"Shapley values need a game that is not zero-sum, with at most {MOST_MEMBERS} seats "
            f"and an agent at most for each. {game.name} has {game.seats} seats. Try kitchen."
        )
    specs = [specs[seat % len(specs)] for seat in range(game.seats)]
    seed = fresh_seed() if seed is None else seed
    absent = absent or stand_in(game)
    substitute = HouseRunner(AgentSpec("house", absent), game)
    coalitions = list(product((False, True), repeat=game.seats))
    values: dict[tuple[bool, ...], Floats] = {}
    with loaded(specs, game) as members:
        episodes = default_episodes(game, members) if episodes is None else episodes
        profiles = [member.profile for member in members]
        plan = plan_match(game, profiles, episodes=episodes, seed=seed, lineup=range(game.seats))
        for present in coalitions:
            team = [
                member if here else substitute
                for member, here in zip(members, present, strict=True)
            ]
            own_seed = seed if plan.shared_deals else match_seed(seed, present)
            values[present] = _block_returns(game, plan.model_copy(update={"seed": own_seed}), team)
            if progress:
                progress(len(values) * plan.episodes, len(coalitions) * plan.episodes)

    def estimate(by_block: Floats) -> Estimate:
        return of_metric(Sums.of(by_block), exact=plan.exact and substitute.profile.deterministic)

    def share(member: int) -> Floats:
        terms = [
            coalition_weight(sum(others), game.seats)
            * (values[(*others[:member], True, *others[member + 1 :])] - values[others])
            for others in coalitions
            if not others[member]
        ]
        return np.asarray(np.sum(terms, axis=0))

    names = distinct_names([spec.name for spec in specs])
    whole, empty = values[coalitions[-1]], values[coalitions[0]]
    return Contributions(
        game=game.name,
        absent=absent,
        seed=seed,
        episodes=plan.episodes,
        team_return=estimate(whole),
        empty_return=estimate(empty),
        gain=estimate(whole - empty),
        members=[Share(name=name, **dict(estimate(share(i)))) for i, name in enumerate(names)],
    )


def _block_returns(game: Game, plan: MatchPlan, team: Sequence[Agent]) -> Floats:
    talkers = [agent for agent in plan.talkers if not isinstance(team[agent], HouseRunner)]
    plan = plan.model_copy(update={"talkers": talkers})
    returns = []
    for shard in range(plan.shards):
        record = play_shard(game, plan, shard, team)
        if record.outage:
            raise AgentUnavailable(record.outage.reason)
        # The whole team gets the minimum, or a member would be credited with its default moves.
        faulted = record.offending.any(axis=1, keepdims=True)
        ranked = np.where(faulted, np.minimum(record.returns, game.min_return), record.returns)
        returns.append(ranked.reshape(-1, plan.block_size * game.seats).mean(axis=1))
    return np.concatenate(returns)
