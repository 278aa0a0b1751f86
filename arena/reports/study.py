"""A study's report, and the forecast of what it will cost."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic import Field

from arena.reports.document import Column, Document, Heading, Section, with_interval
from arena.reports.entries import (
    Gap,
    LeaderboardEntry,
    RankedBy,
    measure_digits,
)
from arena.reports.leaderboard import Leaderboard, game_columns
from arena.reports.usage import Spending


class Forecast(Document, Spending):
    """The document that `arena run --estimate --json` prints. It is of what is left to play."""

    notes: list[str]

    def sections(self) -> Iterator[Section]:
        yield self.usage_columns()
        yield from (f"About {self.total} are left.", *self.notes)

    def to_records(self) -> list[dict[str, Any]]:
        return [each.model_dump(exclude={"faults"}) for each in self.agents]


class Study(Document, Spending):
    """The document that `arena run --json` prints. Its totals are of all runs into the folder."""

    complete: bool
    episodes: int
    planned_episodes: int
    seed: int
    overall: Leaderboard
    bradley_terry: Leaderboard | None = Field(description="Over the head-to-head games.")
    games: dict[str, Leaderboard]
    gaps: dict[str, list[Gap]] = Field(description="By game, for every pair of agents.")
    notes: list[str] = Field([])
    troubles: list[str] = Field([], description="Why it is not complete.")

    def sections(self) -> Iterator[Section]:
        yield from (Heading("By game, with 95% intervals"), self.game_columns())
        yield from (Heading("Overall"), self.overall.columns())
        yield from self.overall_notes
        for part in (part for whole in self.games.values() for part in whole.by_role()):
            if part.groups:
                yield from (Heading(f"Groups in {part.title}"), *part.group_sections())
        if board := self.bradley_terry:
            yield from (Heading("Bradley-Terry"), self.pooled_columns(), board.notes[0])
        yield from (Heading("Neighbours, compared in pairs"), self.gap_columns())
        yield from self.notes
        yield from (self.usage_columns(), self.summary)

    @property
    def summary(self) -> str:
        played = f"{self.episodes:,}" + f" of {self.planned_episodes:,}" * (not self.complete)
        return f"{played} episodes, for {self.total}. The seed was {self.seed}."

    @property
    def overall_notes(self) -> list[str]:
        """Without those on the percentiles, which only the JSON has."""
        return [note for note in self.overall.notes if "percentiles" not in note]

    def warnings(self) -> list[str]:
        return [*self.troubles, "The same command goes on from here."] if self.troubles else []

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each agent in each game."""
        return [row for board in self.games.values() for row in board.to_records()]

    def game_columns(self) -> list[Column]:
        return game_columns(self.overall, self.games.values())

    def gap_columns(self) -> list[Column]:
        rows = []
        for name, whole in self.games.items():
            for board in whole.by_role():
                neighbours = set(pairwise(entry.name for entry in board.entries))
                digits = measure_digits(board.entries, board.ranked_by)
                for gap in self.gaps[name]:
                    if gap.role == board.role and (gap.ahead, gap.behind) in neighbours:
                        lead = with_interval(gap.lead.value, gap.lead.interval, digits)
                        rows.append((board.title, gap.ahead, gap.behind, lead))
        headings = ("Game", "Ahead", "Behind", "Lead")
        return [
            Column(heading, [*cells], numeric=heading == "Lead")
            for heading, cells in zip(headings, zip(*rows, strict=True), strict=False)
        ]

    def pooled_columns(self) -> list[Column]:
        shown = (
            "Pool",
            "Rank",
            "Agent",
            "Elo",
            "95% interval",
            "Rank range",
            "Episodes",
            "Remarks",
        )
        columns = self.bradley_terry.columns() if self.bradley_terry else []
        return [column for column in columns if column.heading in shown]

    def strength_by_cost(self) -> tuple[list[tuple[LeaderboardEntry, float]], RankedBy] | None:
        """The rated agents that cost money, with their dollars; and what measures strength."""
        board, costs = self.bradley_terry or self.overall, {a.name: a.cost for a in self.agents}
        rated = (each for each in board.entries if each.estimate(board.ranked_by)[0] is not None)
        points = [(each, cost) for each in rated if (cost := costs.get(each.name))]
        return (points, board.ranked_by) if points else None
