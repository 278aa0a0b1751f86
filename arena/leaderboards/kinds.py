"""What a kind of leaderboard declares. `boards.KINDS` lists the kinds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from arena.games.contract import Game
from arena.matchmaking.fixtures import Fixture, Played
from arena.ratings.nash import CancelCheck
from arena.ratings.pairs import Floats, Ints
from arena.reports.entries import LeaderboardEntry
from arena.reports.leaderboard import Leaderboard


@dataclass(frozen=True)
class Entrant:
    """An agent that is not `listed` (retired, or an old version) informs Elo but has no row."""

    name: str
    agent_id: str | None = None
    fault_rate: float | None = None
    listed: bool = True
    slow: bool = False
    """It gets few games, so its uncertainty must not widen everybody's intervals."""
    group: str | None = None

    def unplayed_entry(self) -> LeaderboardEntry:
        return LeaderboardEntry(
            name=self.name, agent_id=self.agent_id, episodes=0, provisional=True, flags=["unplayed"]
        )


@dataclass(frozen=True)
class BoardRequest:
    """What a game's board is built from."""

    game: Game
    entrants: Mapping[str, Entrant]
    """By the keys with which the fixtures name them."""
    results: Sequence[Played]
    anchor: tuple[str, float] | None
    resamples: int
    check: CancelCheck | None
    notes: Sequence[str]


Influence = Callable[[Game, Mapping[str, LeaderboardEntry], Sequence[Fixture], Ints], Floats]
"""Takes the rated agents by key, and matches with their blocks. Gives agents by matches: how far
each rating moves with the mean return of each match's first agent."""


@dataclass(frozen=True, kw_only=True)
class BoardKind:
    name: str
    """The `kind` of its boards, which is stored."""
    payoffs_title: str
    payoffs_caption: str
    """`{unit}` stands for the game's unit."""
    nash_caveat: str
    margins: bool = False
    """Whether its payoffs are gains and losses around zero, as against plain returns."""
    by_task: bool = False
    """Whether the columns of its payoffs are tasks, as against agents."""

    # The rest is for kinds that rate a game's matches.
    suits: Callable[[Game], bool] = lambda game: False
    build: Callable[[BoardRequest], Leaderboard] | None = None
    clear_wins: Callable[[Leaderboard], Collection[tuple[str, str]]] = lambda board: ()
    """For the board across games: the pairs, by `entry_key`, that their own games tell apart."""
    normalised_scores: Callable[[Game, Leaderboard], Mapping[str, float]] = lambda game, board: {}
    """For that board's percentiles, by `entry_key`: an agent's return with its worst co-player,
    over the most that a mixture can guarantee (Open Ended Learning Team, 2021). Returns are
    counted from the game's minimum."""
    influence: Influence | None = None


def entry_key(entry: LeaderboardEntry) -> str:
    return entry.agent_id or entry.name


def rated(board: Leaderboard) -> dict[str, LeaderboardEntry]:
    """The agents of its main pool, provisional ones too: other pools are on other scales."""
    main_pool = (entry for entry in board.entries if not entry.pool)
    return {entry_key(e): e for e in main_pool if e.estimate(board.ranked_by)[0] is not None}
