"""A tournament's pairings and standings."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from arena.reports.document import Column, Heading, Section
from arena.reports.leaderboard import Leaderboard, game_columns
from arena.reports.numbers import digits_for, number, percent, whole
from arena.reports.usage import Spending


class Pairing(BaseModel):
    round: int
    first: str
    second: str | None = Field(description="Null for a bye or a scenario.")
    scenario: str | None = None
    match_id: str | None = None
    decided: bool = False
    score: float | None = Field(None, description="The first's mean score, from 0 to 1.")
    mean_return: float | None = None
    failed: list[str] = Field([], description="In a walkover, who failed to play.")


class Place(BaseModel):
    place: int | None = Field(description="Null for an entrant that missed a scenario.")
    name: str
    owner: str | None = None
    points: float | None = Field(description="Where there are no matches to win, the mean return.")
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    byes: int | None = None
    mean_score: float | None = None
    withdrawn: bool = False
    role: str | None = None
    agent_id: str | None = None


class TournamentBoard(Leaderboard, Spending):
    """What `arena tournament` gives. Its ratings need not be in the order of its standings."""

    format: str
    seed: int
    standings: list[Place]
    pairings: list[Pairing]
    held_out: list["TournamentBoard"] = Field([])  # type: ignore[assignment]

    def sections(self) -> Iterator[Section]:
        yield Heading("Standings")
        yield standing_columns(self.standings)
        yield from super().sections()
        yield from self.spending_sections()


class OverallBoard(Leaderboard, Spending):
    """What `arena overall` gives: the ranking across games, with each game's tournament."""

    seed: int
    games: dict[str, TournamentBoard]

    def sections(self) -> Iterator[Section]:
        yield from (Heading("By game, with 95% intervals"), game_columns(self, self.games.values()))
        yield from (Heading("Overall"), *filter(None, super().sections()))
        yield from self.spending_sections()


def standing_columns(rows: list[Place]) -> list[Column]:
    digits = digits_for(row.points for row in rows)
    columns = [
        Column("Place", [whole(row.place) for row in rows]),
        Column("Agent", [r.name + " (withdrew)" * r.withdrawn for r in rows], numeric=False),
        Column("Role", [row.role or "" for row in rows], numeric=False),
        Column("Points", [number(row.points, digits) for row in rows]),
        Column("Wins", [whole(row.wins) for row in rows]),
        Column("Draws", [whole(row.draws) for row in rows]),
        Column("Losses", [whole(row.losses) for row in rows]),
        Column("Byes", [whole(row.byes or None) for row in rows]),
        Column("Mean score", [percent(row.mean_score, 1) for row in rows]),
    ]
    return [column for column in columns if any(column.cells)]
