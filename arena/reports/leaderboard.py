"""The leaderboard document, and how its entries are ranked."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict

from arena.errors import NotFound

if TYPE_CHECKING:
    from arena.ratings.nash import TaskAverages

Interval = tuple[float, float]
RankedBy = Literal["elo", "nash", "mean_return", "alpha_rank"]
# Only boards that release 0.1.0 stored have "filled": a Nash average took an unplayed pair as even.
Flag = Literal[
    "unplayed", "undefeated", "winless", "placed", "exact", "anchor", "incomplete", "filled"
]
# Each says that the results set no finite Elo.
PLACED_FLAGS: frozenset[Flag] = frozenset({"undefeated", "winless", "placed"})

_INTERVAL_OF = {"elo": "elo_interval", "nash": "nash_interval", "mean_return": "interval"}


class _Document(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Estimate(_Document):
    value: float
    interval: Interval | None = None


class Exploitability(_Document):
    value: float
    interval: Interval | None
    method: str
    lower_bound: bool
    unit: str

    @property
    def informative(self) -> bool:
        """A lower bound of zero holds for every agent: it says only that the search failed."""
        return not self.lower_bound or self.value > 0


class LeaderboardEntry(_Document):
    """One agent's row. Intervals are 95%; a field that does not apply is null."""

    name: str
    agent_id: str | None = None
    rank: int | None = None
    """Its place in its pool, in the order of the estimates. A provisional agent has none."""
    rank_range: tuple[int, int] | None = None
    """The best and the worst place that the intervals allow."""
    episodes: int | None = None
    mean_return: float | None = None
    interval: Interval | None = None
    elo: float | None = None
    elo_interval: Interval | None = None
    nash: float | None = None
    nash_interval: Interval | None = None
    nash_weight: float | None = None
    alpha_rank: float | None = None
    pool: int | None = None
    fault_rate: float | None = None
    exploitability: Exploitability | None = None
    measures: dict[str, Estimate] = {}
    """With no Elo: `win_rate`, `others_return`, `self_play`, `self_play_gap` and `shapley`."""
    metrics: dict[str, Estimate] = {}
    """The game's own."""
    scenarios: dict[str, Estimate] = {}
    provisional: bool = False
    flags: list[Flag] = []

    def estimate(self, measure: RankedBy) -> tuple[float | None, Interval | None]:
        if measure == "alpha_rank":
            return self.alpha_rank, None
        return getattr(self, measure), getattr(self, _INTERVAL_OF[measure])


class Payoffs(_Document):
    """What the row gets against the column; the columns are `tasks` where those are given."""

    agents: list[str] = []
    matrix: list[list[float | None]] = []
    episodes: list[list[int]] | None = None
    """The episodes behind each cell. A pair that has not met has 0 here, and null in `matrix`."""
    filled: int = 0
    """How many pairs of one pool have not met."""
    tasks: list[str] | None = None


class Cycle(_Document):
    """Each agent beats the next by its margin, and the last beats the first."""

    agents: list[str]
    margins: list[float]
    significant: bool | None = None


class CycleReport(_Document):
    cyclicity: float
    """From 0, where one rating explains every pairing, to 1, where it explains none."""
    strongest: Cycle | None = None


class TaskEntry(_Document):
    name: str
    nash_weight: float
    difficulty: float


class Leaderboard(_Document):
    game: str | None
    ranked_by: RankedBy
    notes: list[str] = []
    entries: list[LeaderboardEntry] = []
    payoffs: Payoffs = Payoffs()
    cycles: CycleReport | None = None
    tasks: list[TaskEntry] | None = None
    role: str | None = None
    """Set where the game's roles differ. The first role's board carries the others."""
    other_roles: list["Leaderboard"] = []
    held_out: list["Leaderboard"] = []
    """The boards of the game's held-out variants, which test generalisation."""

    def by_role(self) -> list["Leaderboard"]:
        return [self, *self.other_roles]

    def for_agent(self, agent_id: str) -> "Leaderboard":
        """The board of the first role that this agent plays."""
        own = (b for b in self.by_role() if any(e.agent_id == agent_id for e in b.entries))
        return next(own, self)

    def for_role(self, role: str | None) -> "Leaderboard":
        for board in self.by_role():
            if role in (None, board.role):
                return board
        roles = name_some([board.role for board in self.by_role() if board.role])
        remedy = f"Choose from {roles}." if roles else "It has one board: leave the role out."
        raise NotFound(f"{self.game} has no role {role!r}. {remedy}")

    def reranked(self, measure: RankedBy | None = None) -> "Leaderboard":
        """The same board, ordered and ranked by one of its measures; by default, by its own."""
        measure = measure or self.ranked_by
        return self.model_copy(
            update={
                "ranked_by": measure,
                "entries": rank_entries(self.entries, measure),
                "other_roles": [board.reranked(measure) for board in self.other_roles],
                "held_out": [board.reranked(measure) for board in self.held_out],
            }
        )


def rank_entries(entries: Iterable[LeaderboardEntry], measure: RankedBy) -> list[LeaderboardEntry]:
    """Sort pool by pool, best first, with agents that have no estimate last.

    A provisional agent keeps its place in that order, but has no rank and moves nobody's.
    """
    ordered = sorted(entries, key=lambda entry: (entry.name, entry.agent_id or ""))
    ordered = [entry.model_copy(update={"rank": None, "rank_range": None}) for entry in ordered]
    rated = [entry for entry in ordered if entry.estimate(measure)[0] is not None]
    # Rounding must neither order nor separate agents that are level. Most Alpha-Ranks are all
    # but zero, so those are level if they read the same.
    largest = max((abs(entry.estimate(measure)[0] or 0.0) for entry in rated), default=0.0)
    rounding = 1e-3 if measure == "alpha_rank" else 1e-8 * largest or 1e-12

    def steps(entry: LeaderboardEntry) -> list[int]:
        value, interval = entry.estimate(measure)
        return [round((each or 0.0) / rounding) for each in (value, *(interval or (value, value)))]

    rated.sort(key=lambda entry: (entry.pool or 0, -steps(entry)[0], _tie_break(entry)))
    for _, pool in groupby(rated, key=lambda entry: entry.pool or 0):
        established = [entry for entry in pool if not entry.provisional]
        rows = [steps(entry) for entry in established]
        values, lows, highs = (sorted(row[column] for row in rows) for column in range(3))
        for entry, (value, low, high) in zip(established, rows, strict=True):
            entry.rank = 1 + len(rows) - bisect_right(values, value)
            if entry.estimate(measure)[1]:
                surely_above = len(rows) - bisect_right(lows, high)
                perhaps_above = len(rows) - bisect_right(highs, low) - (high > low)
                entry.rank_range = (1 + surely_above, 1 + perhaps_above)
    return rated + [entry for entry in ordered if entry.estimate(measure)[0] is None]


def _tie_break(entry: LeaderboardEntry) -> float:
    """All agents in an equilibrium share a Nash average, so their weight orders them."""
    return -round(entry.nash_weight or 0.0, 6)


def name_some(names: Sequence[str], limit: int = 5) -> str:
    """A list for a sentence: "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= limit else [*names[:limit], f"{len(names) - limit} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)


def unplayed_notes(entries: Iterable[LeaderboardEntry]) -> list[str]:
    names = [entry.name for entry in entries if "unplayed" in entry.flags]
    return [f"No rated games yet for {name_some(names)}."] if names else []


def incomplete_notes(entries: Iterable[LeaderboardEntry]) -> list[str]:
    names = [entry.name for entry in entries if "incomplete" in entry.flags]
    note = (
        f"There is no Nash average or Alpha-Rank for {name_some(names)}, since it would rest on "
        "a pair that has not met. The other agents' are worked out among themselves."
    )
    return [note] if names else []


def task_entries(names: Iterable[str], averages: "TaskAverages") -> list[TaskEntry]:
    tasks = zip(names, averages.task_weights, averages.difficulty, strict=True)
    return [TaskEntry(name=name, nash_weight=w, difficulty=d) for name, w, d in tasks]
