"""What a match came to."""

import math
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from arena.engine.plan import MatchPlan
from arena.engine.tally import AgentTally, Sums, Tally
from arena.games.contract import Game, Kind
from arena.games.decisions import Fault
from arena.ratings.means import mean_interval, unseen_share
from arena.reports.document import Column, Document, Heading, Section, interval_cells, turned
from arena.reports.entries import MOST_METRIC_COLUMNS, side_measure_name
from arena.reports.numbers import digits_for, interval, number, whole

NESTED = {"interval", "adjusted_interval", "faults", "usage", "metrics"}


class AgentResult(BaseModel):
    name: str
    mean_return: float | None
    interval: tuple[float, float] | None
    adjusted_return: float | None = None
    """The mean return with luck taken out, in games that measure it."""
    adjusted_interval: tuple[float, float] | None = None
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


class Result(Document):
    """The document that `arena play --json` prints, with `agents` in the order given."""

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
    notes: list[str] = Field([])
    apart: bool = Field(False, exclude_if=lambda apart: not apart)
    """The game has one seat, so the agents played the same deals, each alone."""

    @property
    def own_episodes(self) -> int:
        """Those in which any one agent played."""
        return self.episodes // len(self.agents) if self.apart else self.episodes

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each agent."""
        return [
            {
                **self.model_dump(include={"game", "seed", "episodes"}),
                **agent.model_dump(exclude=NESTED),
                **interval_cells("mean_return", agent.interval),
                **interval_cells("adjusted_return", agent.adjusted_interval),
                **{f"faults:{name}": count for name, count in agent.faults.items()},
                **{f"usage:{name}": amount for name, amount in agent.usage.items()},
                **{f"metric:{name}": v for name, v in (self.metrics | agent.metrics).items()},
            }
            for agent in self.agents
        ]

    def sections(self) -> list[Section]:
        digits = digits_for(agent.mean_return for agent in self.agents)
        rows = [_cells(agent, digits) for agent in self.agents]
        columns = [
            Column(heading, [row.get(heading, "") for row in rows], numeric=heading != "Agent")
            for heading in dict.fromkeys(heading for row in rows for heading in row)
        ]
        own = {side_measure_name(name) for agent in self.agents for name in agent.metrics}
        tables = [columns]
        if len(apart := [each for each in columns if each.heading in own]) > MOST_METRIC_COLUMNS:
            tables = [[each for each in columns if each not in apart], turned(columns[0], apart)]
        metrics = {name: value for name, value in self.metrics.items() if value is not None}
        seed = "" if self.seed is None else f" Seed {self.seed}."
        void = f", {self.void_episodes:,} more not counted" if self.void_episodes else ""
        return [
            Heading(self.game),
            *tables,
            f"{self.episodes:,} episodes ({self.distinct_episodes:,} distinct{void}), "
            f"{self.moves:,} moves in {number(self.seconds, 2)} s.{seed}",
            *[f"Each agent played the same {self.own_episodes:,} deals, alone."] * self.apart,
            *(f"{side_measure_name(name)}: {number(value)}" for name, value in metrics.items()),
        ]

    def warnings(self) -> list[str]:
        faulty = [agent for agent in self.agents if agent.first_error]
        return [*(f"{each.name}'s first fault: {each.first_error}" for each in faulty), *self.notes]


def _cells(agent: AgentResult, digits: int) -> dict[str, str]:
    cells = {"Agent": agent.name}
    if agent.mean_return is not None and agent.interval:
        cells["Mean return"] = number(agent.mean_return, digits)
        cells["95% interval"] = interval(agent.interval, digits)
    if agent.adjusted_return is not None and agent.adjusted_interval:
        cells["Without luck"] = number(agent.adjusted_return, digits)
        cells["Its interval"] = interval(agent.adjusted_interval, digits)
    if agent.raw_mean_return not in (None, agent.mean_return):
        cells["Before penalties"] = number(agent.raw_mean_return, digits)
    if agent.wins is not None:
        cells["Won-drawn-lost"] = f"{agent.wins}-{agent.draws}-{agent.losses}"
    faults = [f"{count:,} {kind}" for kind, count in agent.faults.items() if count]
    cells["Faults"] = ", ".join(faults) or "none"
    for name, value in agent.metrics.items():
        if value is not None:
            cells[side_measure_name(name)] = (whole if isinstance(value, int) else number)(value)
    if calls := agent.usage.get("calls"):
        tokens = agent.usage.get("input_tokens", 0) + agent.usage.get("output_tokens", 0)
        cells["Calls"], cells["Tokens"] = whole(calls), whole(tokens)
        cells["Seconds a call"] = number(agent.usage.get("seconds", 0) / calls, 2)
    if "cost" in agent.usage:
        cells["Cost"] = number(agent.usage["cost"])
    return cells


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
        apart=game.solo and len(names) > 1,
        metrics={name: sums.mean for name, sums in tally.metrics.items()},
        agents=[
            _agent_result(game, name, agent, tally.episodes, exact=plan.exact)
            for name, agent in zip(names, tally.agents, strict=True)
        ],
        notes=[
            *notes,
            *_dropped_notes(names, tally, plan.block_size),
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


def adjusted_fields(game: Game, tally: AgentTally) -> dict[str, Any]:
    """`adjusted_return` and `adjusted_interval`, or nothing where luck was not measured."""
    adjusted = tally.adjusted_returns
    if adjusted is None or adjusted.mean is None:
        return {}
    interval = adjusted_interval(game, tally.returns, adjusted)
    return {"adjusted_return": adjusted.mean, "adjusted_interval": interval}


def adjusted_interval(game: Game, raw: Sums, adjusted: Sums) -> tuple[float, float]:
    """Student's, with room for an outcome not yet seen that is as large as the raw spread.

    Room as far as the game's bounds would hide the gain for hundreds of blocks. The estimate is
    unbiased, so it can lie beyond those bounds, and so can its interval.
    """
    mean, span = adjusted.total / adjusted.count, game.max_return - game.min_return
    if raw.count < 2:
        return min(game.min_return, mean), max(game.max_return, mean)
    room = raw.deviation if raw.varied else span / 2
    low, high = mean_interval(adjusted.count, adjusted.total, adjusted.squares, -math.inf, math.inf)
    unseen = unseen_share(adjusted.count) * room
    low, high = min(low, mean - unseen), max(high, mean + unseen)
    return max(low, min(game.min_return, mean)), min(high, max(game.max_return, mean))


def _agent_result(
    game: Game, name: str, tally: AgentTally, episodes: int, *, exact: bool
) -> AgentResult:
    # Who outscored whom says nothing good about a dilemma or a team.
    competitive = game.kind is Kind.COMPETITIVE
    # A crowd's side wins once, and not once for each of its seats.
    share = episodes / max(tally.seats_held, 1) if game.crowded else 1
    return AgentResult(
        name=name,
        mean_return=tally.returns.mean,
        interval=return_interval(game, tally.returns, exact=exact),
        **adjusted_fields(game, tally),
        raw_mean_return=None if game.zero_sum else tally.raw_returns.mean,
        wins=round(share * tally.wins) if competitive else None,
        draws=round(share * tally.draws) if competitive else None,
        losses=round(share * tally.losses) if competitive else None,
        faults={fault.label: tally.faults.get(fault.label, 0) for fault in Fault},
        dropped_blocks=tally.dropped_blocks,
        first_error=tally.first_error,
        usage=tally.usage,
        metrics={name: sums.mean for name, sums in tally.metrics.items()},
    )


def _dropped_notes(names: Sequence[str], tally: Tally, size: int) -> list[str]:
    return [
        f"{count * size:,} {'episode is' if count * size == 1 else 'episodes are'} not counted, "
        f"since the provider of {name} refused a prompt. Its transcripts show which."
        for name, agent in zip(names, tally.agents, strict=True)
        if (count := agent.dropped_blocks)
    ]


def _repetition_notes(game: Game, plan: MatchPlan, episodes: int, distinct: int) -> list[str]:
    could_vary = game.opening_length and not plan.opening_length
    if could_vary and distinct <= plan.block_size < episodes:
        return [
            f"The agents repeated the same {distinct} game{'s' * (distinct != 1)}. "
            "Ask for openings to start the games from random moves."
        ]
    if plan.exact:
        return ["Nothing in this match is random, so the result is exact."]
    return []
