"""The leaderboard document, and how its entries are ranked."""

from bisect import bisect_right, insort
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict

from arena.errors import NotFound

if TYPE_CHECKING:
    from arena.ratings.nash import TaskAverages

Interval = tuple[float, float]
RankedBy = Literal["elo", "nash", "mean_return"]
Flag = Literal["unplayed", "undefeated", "winless", "placed", "exact", "anchor", "filled"]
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
        return getattr(self, measure), getattr(self, _INTERVAL_OF[measure])


class Payoffs(_Document):
    """What the row gets against the column; the columns are `tasks` where those are given."""

    agents: list[str] = []
    matrix: list[list[float | None]] = []
    episodes: list[list[int]] | None = None
    """The episodes behind each cell. Off the diagonal, 0 marks a cell that was filled in."""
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

    def reranked(self, measure: RankedBy) -> "Leaderboard":
        """The same board, ordered and ranked by another of its measures."""
        entries = rank_entries(self.entries, measure)
        return self.model_copy(update={"ranked_by": measure, "entries": entries})


def rank_entries(entries: Iterable[LeaderboardEntry], measure: RankedBy) -> list[LeaderboardEntry]:
    """Sort pool by pool, best first, with agents that have no estimate last and unranked.

    Rank is 1 plus the number of agents of the same pool whose interval lies wholly above.
    """
    rated: list[tuple[LeaderboardEntry, float, Interval]] = []
    unrated = []
    for entry in sorted(entries, key=lambda entry: (entry.name, entry.agent_id or "")):
        value, interval = entry.estimate(measure)
        if value is None:
            unrated.append(entry.model_copy(update={"rank": None}))
        else:
            rated.append((entry, value, interval or (value, value)))

    # Rounding must neither order nor separate agents that are level.
    rounding = 1e-8 * max((abs(value) for _, value, _ in rated), default=0.0) or 1e-12
    rated.sort(key=lambda row: (row[0].pool or 0, -round(row[1] / rounding), _tie_break(row[0])))
    lows: dict[int | None, list[float]] = {}
    for entry, _, (low, _) in rated:
        insort(lows.setdefault(entry.pool, []), low - rounding)
    ranked = []
    for entry, _, (_, high) in rated:
        above = len(lows[entry.pool]) - bisect_right(lows[entry.pool], high)
        ranked.append(entry.model_copy(update={"rank": 1 + above}))
    return ranked + unrated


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


def task_entries(names: Iterable[str], averages: "TaskAverages") -> list[TaskEntry]:
    tasks = zip(names, averages.task_weights, averages.difficulty, strict=True)
    return [TaskEntry(name=name, nash_weight=w, difficulty=d) for name, w, d in tasks]
