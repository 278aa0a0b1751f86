"""The counts, sums and squared sums of a record: all that results and ratings need.

Sums are over whole blocks, of each block's mean. Tallies of one match add up.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping
from typing import Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from arena.engine.luck import without_luck
from arena.engine.plan import MatchPlan
from arena.engine.record import Record, outcomes_of, ranked_returns
from arena.games.arrays import Floats, Ints
from arena.games.contract import Game
from arena.games.decisions import Fault

Number = TypeVar("Number", int, float)
MOST_PAIRED_BLOCKS = 10_000
"""Of one match, so that its tally stays small."""


class Sums(BaseModel):
    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Floats) -> Self:
        known = values[~np.isnan(values)]
        return cls(count=len(known), total=known.sum(), squares=np.square(known).sum())

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else None

    @property
    def varied(self) -> bool:
        return self.count > 1 and not math.isclose(self.squares * self.count, self.total**2)

    @property
    def deviation(self) -> float:
        """The sample's standard deviation, for two values or more."""
        return math.sqrt(max(self.squares - self.total**2 / self.count, 0.0) / (self.count - 1))

    def scaled(self, low: float, high: float) -> "Sums":
        """Of the same values with `low` moved to 0 and `high` to 1."""
        total, squares = self.scaled_sums(low, high)
        return Sums(count=self.count, total=total, squares=squares)

    def scaled_sums(self, low: float, high: float) -> tuple[float, float]:
        """The `total` and `squares` of `scaled`, without the cost of making a model."""
        squares = self.squares - 2 * low * self.total + self.count * low**2
        return (self.total - self.count * low) / (high - low), squares / (high - low) ** 2

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            count=self.count + other.count,
            total=self.total + other.total,
            squares=self.squares + other.squares,
        )


class AgentTally(BaseModel):
    returns: Sums = Sums()
    """Per seat held, as ranked: an episode with a fault counts as the game's minimum."""
    raw_returns: Sums = Sums()
    adjusted_returns: Sums | None = None
    """`returns` less their luck, over the same blocks; None if it was measured in none."""
    wins: int = 0
    draws: int = 0
    losses: int = 0
    faulted_seats: int = 0
    dropped_blocks: int = 0
    """Those in which its provider refused a prompt."""
    faults: dict[str, int] = {}
    first_error: str | None = None
    usage: dict[str, float] = {}
    metrics: dict[str, Sums] = {}
    by_deal: dict[int, float] = Field({}, exclude_if=lambda returns: not returns)
    """In a game of one seat, its `returns` by a label of the deal, to pair with other agents'."""

    @property
    def seats_held(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def rated_returns(self) -> Sums:
        """Adjusted where they can be. Both kinds of block have one mean, so these always add up."""
        return self.adjusted_returns or self.returns

    def __add__(self, other: "AgentTally") -> "AgentTally":
        adjusted = self.adjusted_returns or other.adjusted_returns
        return AgentTally(
            adjusted_returns=self.rated_returns + other.rated_returns if adjusted else None,
            returns=self.returns + other.returns,
            raw_returns=self.raw_returns + other.raw_returns,
            wins=self.wins + other.wins,
            draws=self.draws + other.draws,
            losses=self.losses + other.losses,
            faulted_seats=self.faulted_seats + other.faulted_seats,
            dropped_blocks=self.dropped_blocks + other.dropped_blocks,
            faults=_add_counts(self.faults, other.faults),
            first_error=self.first_error or other.first_error,
            usage=_add_counts(self.usage, other.usage),
            metrics=_add_sums(self.metrics, other.metrics),
            by_deal=self.by_deal | other.by_deal,
        )


class Tally(BaseModel):
    agents: list[AgentTally]
    blocks: int = 0
    episodes: int = 0
    void_episodes: int = 0
    moves: int = 0
    seconds: float = 0.0
    metrics: dict[str, Sums] = {}
    pentanomial: list[int] = [0] * 5
    """Blocks by the first agent's wins less losses, from -2 to 2, where a block is a pair."""
    lead: Sums | None = Field(None, exclude_if=lambda lead: lead is None)
    """Of the first agent over the second, where the plan has `lead_weights`."""

    @property
    def dropped_blocks(self) -> int:
        return sum(agent.dropped_blocks for agent in self.agents)

    @classmethod
    def empty(cls, agents: int) -> Self:
        return cls(agents=[AgentTally() for _ in range(agents)])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            agents=[mine + theirs for mine, theirs in zip(self.agents, other.agents, strict=True)],
            blocks=self.blocks + other.blocks,
            episodes=self.episodes + other.episodes,
            void_episodes=self.void_episodes + other.void_episodes,
            moves=self.moves + other.moves,
            seconds=self.seconds + other.seconds,
            metrics=_add_sums(self.metrics, other.metrics),
            pentanomial=np.add(self.pentanomial, other.pentanomial).tolist(),
            lead=self.lead + other.lead if self.lead and other.lead else self.lead or other.lead,
        )


def tally_record(game: Game, record: Record) -> Tally:
    plan, counted = record.plan, record.counted
    occupants = plan.occupants(record.shard)
    ranked = ranked_returns(game, record)
    margins = outcomes_of(game, ranked)
    adjusted = None if record.luck is None else without_luck(ranked, record.luck)
    episodes = np.flatnonzero(counted)
    blocks = len(episodes) // plan.block_size

    def over_blocks(values: Floats, places: Ints) -> Sums:
        """Of the block means of the values at these flat indices."""
        if not blocks:
            return Sums()
        rows = values.take(places).reshape(blocks, -1)
        known = ~np.isnan(rows)
        ones = np.ones(rows.shape[1])
        with np.errstate(invalid="ignore"):
            return Sums.of((np.where(known, rows, 0) @ ones) / (known @ ones))

    metrics = record.metrics
    if game.solo:  # Whatever happens is the doing of the one who plays.
        metrics = {name: values.reshape(-1, 1) for name, values in metrics.items()}
    tally = Tally(
        agents=[],
        blocks=blocks,
        episodes=blocks * plan.block_size,
        void_episodes=len(record) - blocks * plan.block_size,
        moves=record.moves,
        seconds=record.seconds,
        metrics={n: over_blocks(v, episodes) for n, v in metrics.items() if v.ndim == 1},
    )
    by_seat = {name: values for name, values in metrics.items() if values.ndim == 2}
    for agent in range(plan.agent_count):
        held = (occupants == agent) & counted[:, None]
        seats = np.flatnonzero(held)
        outcomes = margins.take(seats).astype(np.int64)
        losses, draws, wins = np.bincount(outcomes + 1, minlength=3).tolist()
        kinds = record.faults[held[record.faults[:, 0], record.faults[:, 2]], 3]
        notes = [record.notes[at] for at in sorted(record.notes) if occupants[at[::2]] == agent]
        usage: Counter[str] = Counter()
        for note in notes:
            usage.update(note.get("usage", {}))
        returns = over_blocks(ranked, seats)
        tally.agents.append(
            AgentTally(
                returns=returns,
                raw_returns=returns if game.zero_sum else over_blocks(record.returns, seats),
                adjusted_returns=None if adjusted is None else over_blocks(adjusted, seats),
                wins=wins,
                draws=draws,
                losses=losses,
                faulted_seats=int((record.offending & held).sum()),
                dropped_blocks=list(record.dropped.values()).count(agent),
                faults={
                    Fault(kind).label: count for kind, count in Counter(kinds.tolist()).items()
                },
                first_error=next((note["error"] for note in notes if "error" in note), None),
                usage=dict(usage),
                metrics={n: over_blocks(v, seats) for n, v in by_seat.items()},
                by_deal=_by_deal(game, record) if game.solo and plan.block_size == 1 else {},
            )
        )
        if agent == 0 and len(outcomes) == 2 * blocks:
            margins_by_pair = outcomes[::2] + outcomes[1::2]
            tally.pentanomial = np.bincount(margins_by_pair + 2, minlength=5).tolist()
    if plan.lead_weights:
        plain, raw, rated = (
            _exam_scores(plan, occupants[episodes], values[episodes])
            for values in (ranked, record.returns, ranked if adjusted is None else adjusted)
        )
        tally.lead = Sums.of(rated[0] - rated[1])
        for agent, own in enumerate(tally.agents[:2]):
            own.returns = Sums.of(plain[agent])
            own.raw_returns = own.returns if game.zero_sum else Sums.of(raw[agent])
            own.adjusted_returns = None if adjusted is None else Sums.of(rated[agent])
    return tally


def _by_deal(game: Game, record: Record) -> dict[int, float]:
    """The labels tell nothing of the seed, which may be a secret."""
    first = int.from_bytes(hashlib.sha256(str(record.plan.seed).encode()).digest()[:6])
    returns = zip(record.plan.blocks_of(record.shard), block_returns(game, record), strict=False)
    return {
        first + block: float(value)
        for block, value in returns
        if block < MOST_PAIRED_BLOCKS and not np.isnan(value)
    }


def _exam_scores(plan: MatchPlan, occupants: Ints, returns: Floats) -> Floats:
    """The first two agents by blocks. Each scenario counts alike, however many seats they hold."""
    examined, weights = occupants < 2, np.array(plan.lead_weights)
    means = (returns * examined).sum(axis=1) / examined.sum(axis=1)
    return np.asarray(np.maximum([weights, -weights], 0) @ means.reshape(-1, plan.block_size).T)


def block_returns(game: Game, record: Record, agent: int = 0) -> Floats:
    """Its mean rated return in each block up to the first open one; NaN in a dropped one."""
    returns = ranked_returns(game, record)
    returns = returns if record.luck is None else without_luck(returns, record.luck)
    counted = record.counted[:: record.plan.block_size]
    means = returns[record.plan.occupants(record.shard) == agent].reshape(len(counted), -1).mean(1)
    return np.where(counted, means, np.nan)[: counted.sum() + len(record.dropped)]


def _add_counts(mine: Mapping[str, Number], theirs: Mapping[str, Number]) -> dict[str, Number]:
    return {name: mine.get(name, 0) + theirs.get(name, 0) for name in {**mine, **theirs}}


def _add_sums(mine: Mapping[str, Sums], theirs: Mapping[str, Sums]) -> dict[str, Sums]:
    return {name: mine.get(name, Sums()) + theirs.get(name, Sums()) for name in {**mine, **theirs}}
