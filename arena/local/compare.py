"""Is the new agent better? A match that is judged after each small shard, and stops early."""

from collections.abc import Sequence
from functools import partial

from arena.agents.base import Profile
from arena.agents.spec import distinct_names
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.shard import droppable_blocks, play_shard
from arena.engine.tally import Tally, tally_record
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.options import parse_options
from arena.local.agents import AgentLike
from arena.local.arguments import checked, seated
from arena.local.play import Progress, describe_outage, fresh_seed, loaded
from arena.ratings.sequential import (
    CHIP_MARGIN,
    ELO_MARGIN,
    judge_counts,
    judge_means,
    score_margin,
)
from arena.reports.comparison import Comparison, Terms
from arena.reports.result import adjusted_fields, return_interval

BLOCKS_PER_LOOK, SLOW_BLOCKS_PER_LOOK = 128, 4
MOST_EPISODES, SLOW_MOST_EPISODES = 200_000, 200


def plan_comparison(
    game: Game, profiles: Sequence[Profile], *, max_episodes: int | None, seed: int
) -> MatchPlan:
    if not game.head_to_head:
        raise BadInput(
            f"{game.name} is not a contest between two seats, so outscoring the other agent "
            "does not make one better. Hold a tournament of the two and read their intervals."
        )
    slow = any(profile.slow for profile in profiles)
    if max_episodes is None:
        max_episodes = SLOW_MOST_EPISODES if slow else MOST_EPISODES
    plan = plan_match(game, profiles, episodes=max_episodes, seed=seed, openings=True)
    per_look = SLOW_BLOCKS_PER_LOOK if slow else BLOCKS_PER_LOOK
    return plan.model_copy(update={"shard_blocks": min(per_look, plan.shard_blocks)})


def judge(game: Game, names: Sequence[str], tally: Tally, terms: Terms) -> Comparison:
    """The verdict so far, on the first agent of the tally."""
    own, span = tally.agents[0], game.max_return - game.min_return
    returns, scores = own.returns, own.rated_returns.scaled(game.min_return, game.max_return)
    risks = {"alpha": terms.alpha, "beta": terms.beta}
    by_means = partial(judge_means, scores.count, scores.total, scores.squares, **risks)
    if game.for_chips or sum(tally.pentanomial) != tally.blocks:
        margin, unit = terms.margin or CHIP_MARGIN * span, game.unit
        verdict = by_means(margin=margin / span)
    else:
        margin, unit = terms.margin or ELO_MARGIN, "Elo"
        verdict = (
            by_means(margin=score_margin(margin))
            if own.adjusted_returns
            else judge_counts(tally.pentanomial, margin=margin, **risks)
        )
    return Comparison(
        game=game.name,
        new=names[0],
        old=names[1],
        **vars(verdict),
        episodes=tally.episodes,
        mean_return=returns.mean,
        interval=return_interval(game, returns, exact=False),
        **adjusted_fields(game, own),
        margin=margin,
        unit=unit,
    )


def compare(
    game: str | Game,
    new: AgentLike,
    old: AgentLike,
    *,
    margin: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.05,
    max_episodes: int | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Test whether `new` is better than `old`, stopping as soon as that is known.

    `margin` is the least gain worth finding: 10 Elo by default, or chips in poker. `alpha` is
    the risk of a false "better", and `beta` that of missing a gain of the margin.
    """
    given = checked("compare", max_episodes=max_episodes, seed=seed)
    risks = {"margin": margin, "alpha": alpha, "beta": beta}
    terms = parse_options(Terms, risks, subject="compare")
    seed = fresh_seed() if given.seed is None else given.seed
    with seated(game, [new, old]) as (rules, specs), loaded(specs, rules) as agents:
        names, tally = distinct_names([spec.name for spec in specs]), Tally.empty(2)
        profiles = [agent.profile for agent in agents]
        plan = plan_comparison(rules, profiles, max_episodes=given.max_episodes, seed=seed)
        for shard in range(plan.shards):
            record = play_shard(rules, plan, shard, agents, droppable=droppable_blocks(plan, tally))
            tally += tally_record(rules, record)
            comparison = judge(rules, names, tally, terms)
            if progress:
                progress(tally.episodes, plan.episodes)
            if record.outage:
                comparison.notes.append(describe_outage(record.outage, names))
            if record.outage or comparison.decision != "undecided":
                break
    comparison.notes.append(f"The seed was {seed}.")
    return comparison
