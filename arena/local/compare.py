"""Is the new agent better? A match that is judged after each small shard, and stops early."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import cast

from arena.agents.base import Profile
from arena.agents.expansion import told_apart
from arena.agents.spec import AgentSpec, distinct_names
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.shard import droppable_blocks, play_shard
from arena.engine.tally import Sums, Tally, tally_record
from arena.games.contract import Game
from arena.games.options import parse_options
from arena.local.agents import AgentLike, expand, specs_of
from arena.local.arguments import checked, find_game, keeping_torch_settings
from arena.local.field import Field
from arena.local.kept.keeper import keeping
from arena.local.methods import compare_methods, require_seeds
from arena.local.play import Progress, describe_outage
from arena.local.scoring import Company, Exam, can_meet, company_given, exam_for
from arena.matchmaking.exams import common_roles, company_of, plan_exam_of_two
from arena.matchmaking.fixtures import Fixture
from arena.ratings.means import mean_interval
from arena.ratings.sequential import (
    CHIP_MARGIN,
    ELO_MARGIN,
    judge_counts,
    judge_lead,
    judge_means,
    score_margin,
)
from arena.reports.comparison import Comparison, Terms
from arena.reports.result import adjusted_fields, return_interval
from arena.reports.usage import Spending, totals

BLOCKS_PER_LOOK, SLOW_BLOCKS_PER_LOOK = 128, 4
MOST_EPISODES, SLOW_MOST_EPISODES = 200_000, 200


def plan_comparison(
    game: Game,
    pair: Sequence[Profile],
    *,
    max_episodes: int | None,
    seed: int,
    exam: Sequence[Fixture] = (),
    company: Mapping[str, Profile] | None = None,
) -> MatchPlan:
    """The two meet, unless there is an `exam` for them to sit among its `company`."""
    company = company or {}
    slow = any(profile.slow for profile in [*pair, *company.values()])
    if max_episodes is None:
        max_episodes = SLOW_MOST_EPISODES if slow else MOST_EPISODES
    if exam:
        plan = plan_exam_of_two(game, pair, exam, company, episodes=max_episodes, seed=seed)
    else:
        plan = plan_match(game, pair, episodes=max_episodes, seed=seed, openings=True)
    per_look = SLOW_BLOCKS_PER_LOOK if slow else BLOCKS_PER_LOOK
    return plan.model_copy(update={"shard_blocks": min(per_look, plan.shard_blocks)})


def judge(
    game: Game, names: Sequence[str], tally: Tally, terms: Terms, plan: MatchPlan | None = None
) -> Comparison:
    """The verdict so far, on the first agent of the tally."""
    if plan and plan.lead_weights:
        return _judge_exam(game, names, tally, terms, plan)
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


def _judge_exam(
    game: Game, names: Sequence[str], tally: Tally, terms: Terms, plan: MatchPlan
) -> Comparison:
    lead, span = tally.lead or Sums(), game.max_return - game.min_return
    margin, swing = terms.margin or CHIP_MARGIN * span, span * max(plan.lead_weights)
    sums = (lead.count, lead.total, lead.squares)
    decision, llr, bounds = judge_lead(
        *sums, swing=swing, margin=margin, alpha=terms.alpha, beta=terms.beta
    )
    mean, room = lead.mean, swing if lead.count > 1 else span
    interval = None if mean is None else mean_interval(*sums, mean - room, mean + room)
    if plan.exact and mean is not None:
        ahead, interval = mean > 1e-9 * span, (mean, mean)
        decision, llr = "better" if ahead else "not_better", bounds[ahead]
    return Comparison(
        game=game.name,
        new=names[0],
        old=names[1],
        decision=decision,
        llr=llr,
        llr_bounds=bounds,
        episodes=tally.episodes,
        mean_return=mean,
        interval=interval,
        margin=margin,
        unit=game.unit,
        basis="Each plays the same scenarios, which are equally weighted.",
    )


def compare(
    game: str | Game,
    new: AgentLike | Sequence[AgentLike],
    old: AgentLike | Sequence[AgentLike],
    *,
    margin: float | None = None,
    alpha: float = 0.05,
    beta: float = 0.05,
    max_episodes: int | None = None,
    episodes: int | None = None,
    opponents: Company = None,
    partners: Company = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Test whether `new` is better than `old`. Two agents play until that is known.

    A pattern, a folder or a list is a method, with an agent for each training seed. Methods play
    `episodes` for each pairing or scenario, and are compared with the seed as the unit.

    Outside games for two opponents, each is scored in the game's scenarios. `opponents` or
    `partners` replace those in any game; "self" stands for an agent's own copies.

    `margin` is the least gain worth finding: 10 Elo by default, or 0.25% of the range of returns.
    `alpha` is the risk of a false "better", and `beta` that of missing a gain of the margin.
    `out` is a folder that keeps the work, as for `play`.
    """
    given = checked("compare", max_episodes=max_episodes, episodes=episodes, seed=seed)
    risks = {"margin": margin, "alpha": alpha, "beta": beta}
    terms = parse_options(Terms, risks, subject="compare")
    rules = find_game(game)
    with keeping_torch_settings(), ExitStack() as stack:
        house = rules.house_agents()
        sides = [_seeds_of(each, stack, house) for each in (new, old)]
        others = specs_of(company_given(rules, opponents, partners), house=house)
        company = {f"company/{n}": spec for n, spec in enumerate(stack.enter_context(others))}
        if methods := are_methods(sides):
            require_seeds(sides)
        keys = [[f"{s}/{n}" for n in range(len(side))] for s, side in enumerate(sides)]
        specs = dict(zip([*keys[0], *keys[1]], [*sides[0], *sides[1]], strict=True))
        everyone = [*told_apart([*specs.values()], every=methods), *company.values()]
        named = dict(zip(distinct_names([each.name for each in everyone]), everyone, strict=True))
        keeper = stack.enter_context(keeping("compare", out, named, given.seed))
        field, seed = stack.enter_context(Field(rules, specs | company, keeper)), keeper.seed
        profiles = [field.profile(key) for key in specs]
        meet = can_meet(rules, profiles) and not company
        exam = None if meet else exam_for(field, common_roles(profiles), list(company))
        if methods:
            limits = given.model_dump(include={"episodes", "max_episodes"})
            comparison = compare_methods(
                field, keys, exam, terms, seed=seed, progress=progress, **limits
            )
        else:
            most = given.max_episodes or given.episodes
            comparison = _compare_two(field, list(specs), exam, terms, most, seed, progress)
        if (spent := Spending(**totals(keeper.usage()))).calls:
            comparison.notes.append(f"In all, {spent.total}.")
        comparison.notes.append(f"The seed was {seed}.")
        keeper.finish(comparison)
    return comparison


def are_methods(sides: Sequence[Sequence[AgentSpec]]) -> bool:
    """A pattern is a method even if it matches one file."""
    return any(len(side) != 1 or side[0].named_by_path for side in sides)


def _seeds_of(
    given: AgentLike | Sequence[AgentLike], stack: ExitStack, house: Collection[str]
) -> list[AgentSpec]:
    agents = given if isinstance(given, list | tuple) else [cast(AgentLike, given)]
    return [spec for agent in agents for spec in expand(agent, stack, house=house)]


def _compare_two(
    field: Field,
    pair: list[str],
    exam: Exam | None,
    terms: Terms,
    max_episodes: int | None,
    seed: int,
    progress: Progress | None,
) -> Comparison:
    game, fixtures = field.game, exam.fixtures if exam else []
    company = {key: field.profile(key) for key in company_of(fixtures)}
    profiles = [field.profile(key) for key in pair]
    plan = plan_comparison(
        game, profiles, max_episodes=max_episodes, seed=seed, exam=fixtures, company=company
    )
    specs = [
        *told_apart([field.specs[key] for key in pair]),
        *map(field.specs.__getitem__, company),
    ]
    names, tally = distinct_names([spec.name for spec in specs]), Tally.empty(len(specs))
    everyone = Fixture((*pair, *company), ())
    agents, kept = [field.agent(key) for key in everyone.agents], field.kept(everyone, plan)
    play = kept.play_shard if kept else play_shard
    for shard in range(plan.shards):
        record = play(game, plan, shard, agents, droppable=droppable_blocks(plan, tally))
        tally += tally_record(game, record)
        comparison = judge(game, names, tally, terms, plan)
        if progress:
            progress(tally.episodes, plan.episodes)
        if record.outage:
            comparison.notes.append(describe_outage(record.outage, names))
        if record.outage or comparison.decision != "undecided":
            break
    field.count(everyone, tally)
    if exam:
        comparison.basis = f"Each is scored by its {exam.description}."
    return comparison
