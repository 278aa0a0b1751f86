"""What a match came to."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from arena.engine.plan import MatchPlan
from arena.engine.tally import AgentTally, Sums, Tally
from arena.games.contract import Game, Kind
from arena.games.decisions import Fault
from arena.ratings.means import mean_interval


class AgentResult(BaseModel):
    name: str
    mean_return: float | None
    interval: tuple[float, float] | None
    raw_mean_return: float | None
    """Before faults were penalised, in games that play on after one."""
    wins: int | None
    draws: int | None
    losses: int | None
    faults: dict[str, int]
    dropped_blocks: int = 0
    """Void, since its provider refused a prompt in them."""
    first_error: str | None
    usage: dict[str, float]
    metrics: dict[str, float | None]


class Result(BaseModel):
    game: str
    version: int
    seed: int | None
    """Null on a server while more of its deals may yet be played."""
    episodes: int
    distinct_episodes: int
    void_episodes: int
    moves: int
    seconds: float
    exact: bool
    metrics: dict[str, float | None]
    agents: list[AgentResult]
    notes: list[str] = []


def summarise(
    game: Game,
    plan: MatchPlan,
    names: Sequence[str],
    tally: Tally,
    *,
    distinct_episodes: int,
    notes: Sequence[str] = (),
) -> Result:
    return Result(
        game=game.name,
        version=game.version,
        seed=plan.seed,
        episodes=tally.episodes,
        distinct_episodes=distinct_episodes,
        void_episodes=tally.void_episodes,
        moves=tally.moves,
        seconds=tally.seconds,
        exact=plan.exact,
        metrics={name: sums.mean for name, sums in tally.metrics.items()},
        agents=[
            _agent_result(game, name, agent, exact=plan.exact)
            for name, agent in zip(names, tally.agents, strict=True)
        ],
        notes=[
            *notes,
            *_dropped_notes(names, tally),
            *_repetition_notes(game, plan, tally.episodes, distinct_episodes),
        ],
    )


def return_interval(game: Game, returns: Sums, *, exact: bool) -> tuple[float, float] | None:
    if returns.mean is None:
        return None
    if exact:
        return returns.mean, returns.mean
    span = game.max_return - game.min_return
    least, most = (
        (game.min_return, game.max_return)
        if game.bounded
        else (returns.mean - span, returns.mean + span)
    )
    if (game.zero_sum and game.bounded) or not returns.varied:
        return mean_interval(returns.count, returns.total, returns.squares, least, most)
    # Other games' bounds can lie far beyond any play, so they leave no room for the unseen.
    low, high = mean_interval(returns.count, returns.total, returns.squares, -math.inf, math.inf)
    return (max(low, least), min(high, most)) if game.bounded else (low, high)


def _agent_result(game: Game, name: str, tally: AgentTally, *, exact: bool) -> AgentResult:
    # Who outscored whom says nothing good about a dilemma or a team.
    competitive = game.kind is Kind.COMPETITIVE
    return AgentResult(
        name=name,
        mean_return=tally.returns.mean,
        interval=return_interval(game, tally.returns, exact=exact),
        raw_mean_return=None if game.zero_sum else tally.raw_returns.mean,
        wins=tally.wins if competitive else None,
        draws=tally.draws if competitive else None,
        losses=tally.losses if competitive else None,
        faults={fault.label: tally.faults.get(fault.label, 0) for fault in Fault},
        dropped_blocks=tally.dropped_blocks,
        first_error=tally.first_error,
        usage=tally.usage,
        metrics={name: sums.mean for name, sums in tally.metrics.items()},
    )


def _dropped_notes(names: Sequence[str], tally: Tally) -> list[str]:
    return [
        f"{count:,} {'block was' if count == 1 else 'blocks were'} dropped, since the provider of "
        f"{name} refused a prompt."
        for name, agent in zip(names, tally.agents, strict=True)
        if (count := agent.dropped_blocks)
    ]


def _repetition_notes(game: Game, plan: MatchPlan, episodes: int, distinct: int) -> list[str]:
    could_vary = game.opening_length and not plan.opening_length
    if could_vary and distinct <= plan.block_size < episodes:
        return [
            f"The agents repeated the same {distinct} game{'s' * (distinct != 1)}. "
            "Ask for openings to start each block from random moves."
        ]
    if plan.exact:
        return ["Nothing in this match is random, so the result is exact."]
    return []
