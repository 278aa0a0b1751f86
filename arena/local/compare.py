"""Is the new agent better? A match that is judged after each small shard, and stops early."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from arena.agents.base import Profile
from arena.agents.spec import AgentSpec, distinct_names
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.shard import droppable_blocks, play_shard
from arena.engine.tally import Tally, tally_record
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.options import Options
from arena.local.play import Progress, describe_outage, fresh_seed, loaded
from arena.ratings.sequential import CHIP_MARGIN, ELO_MARGIN, Decision, judge_counts, judge_means
from arena.reports.result import return_interval

BLOCKS_PER_LOOK, SLOW_BLOCKS_PER_LOOK = 128, 4
MOST_EPISODES, SLOW_MOST_EPISODES = 200_000, 200


class Terms(Options):
    margin: float | None = Field(
        None, gt=0, description="The least gain worth finding: Elo, or chips in games for chips."
    )
    alpha: float = Field(0.05, gt=0, lt=0.5, description="The risk of a false 'better'.")
    beta: float = Field(0.05, gt=0, lt=0.5, description="The risk of missing the margin.")


class Comparison(BaseModel):
    game: str
    new: str
    old: str
    decision: Decision
    elo: float
    elo_interval: tuple[float, float]
    llr: float
    llr_bounds: tuple[float, float]
    episodes: int
    mean_return: float | None
    interval: tuple[float, float] | None
    margin: float
    unit: str
    notes: list[str] = []

    @property
    def sentence(self) -> str:
        margin = f"{self.margin:g} {self.unit}"
        return {
            "better": f"{self.new} is better than {self.old}.",
            "not_better": f"{self.new} is not better than {self.old} by {margin} or more.",
            "undecided": f"It is not yet known whether {self.new} is better than {self.old}.",
        }[self.decision]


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
    returns, span = tally.agents[0].returns, game.max_return - game.min_return
    if game.for_chips or sum(tally.pentanomial) != tally.blocks:
        margin, unit = terms.margin or CHIP_MARGIN * span, game.unit
        scores = returns.scaled(game.min_return, game.max_return)
        sums = (scores.count, scores.total, scores.squares)
        verdict = judge_means(*sums, margin=margin / span, alpha=terms.alpha, beta=terms.beta)
    else:
        margin, unit = terms.margin or ELO_MARGIN, "Elo"
        verdict = judge_counts(tally.pentanomial, elo1=margin, alpha=terms.alpha, beta=terms.beta)
    return Comparison(
        game=game.name,
        new=names[0],
        old=names[1],
        **vars(verdict),
        episodes=tally.episodes,
        mean_return=returns.mean,
        interval=return_interval(game, returns, exact=False),
        margin=margin,
        unit=unit,
    )


def compare(
    game: Game,
    new: AgentSpec,
    old: AgentSpec,
    *,
    terms: Terms,
    max_episodes: int | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    seed = fresh_seed() if seed is None else seed
    names, tally = distinct_names([new.name, old.name]), Tally.empty(2)
    with loaded([new, old], game) as agents:
        profiles = [agent.profile for agent in agents]
        plan = plan_comparison(game, profiles, max_episodes=max_episodes, seed=seed)
        for shard in range(plan.shards):
            record = play_shard(game, plan, shard, agents, droppable=droppable_blocks(plan, tally))
            tally += tally_record(game, record)
            comparison = judge(game, names, tally, terms)
            if progress:
                progress(tally.episodes, plan.episodes)
            if record.outage:
                comparison.notes.append(describe_outage(record.outage, names))
            if record.outage or comparison.decision != "undecided":
                break
    comparison.notes.append(f"The seed was {seed}.")
    return comparison
