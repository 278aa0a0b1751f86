"""A study's report, and the forecast of what it will cost."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from pydantic import BaseModel, Field

from arena.reports import numbers
from arena.reports.document import Column, Document, Heading, Section
from arena.reports.entries import MEASURE_NAMES, LeaderboardEntry, RankedBy, measure_digits
from arena.reports.leaderboard import Leaderboard


class Usage(BaseModel):
    name: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None = Field(description="In dollars; null if its price is not known.")
    faults: dict[str, int] = {}


class _Spending(Document):
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None = Field(description="In dollars; null if a price is not known.")
    agents: list[Usage]

    @classmethod
    def of(cls, agents: Sequence[Usage], **rest: Any) -> Self:
        costs = [each.cost for each in agents if each.calls]
        return cls(
            calls=sum(each.calls for each in agents),
            input_tokens=sum(each.input_tokens for each in agents),
            output_tokens=sum(each.output_tokens for each in agents),
            cost=None if None in costs else round(sum(filter(None, costs)), 10),
            agents=list(agents),
            **rest,
        )

    @property
    def total(self) -> str:
        cost = "" if self.cost is None else f" and {numbers.dollars(self.cost)}"
        return f"{self.calls:,} calls{cost}"

    def usage_columns(self) -> list[Column]:
        rows = [each for each in self.agents if each.calls or each.faults]
        kinds = sorted({kind for each in rows for kind in each.faults})
        columns = [
            Column("Agent", [each.name for each in rows], numeric=False),
            Column("Calls", [numbers.whole(each.calls) for each in rows]),
            Column("Tokens in", [numbers.whole(each.input_tokens) for each in rows], spare=1),
            Column("Tokens out", [numbers.whole(each.output_tokens) for each in rows], spare=1),
            Column("Cost", [numbers.dollars(each.cost) for each in rows]),
            *(
                Column(
                    f"Faults: {kind}", [numbers.whole(each.faults.get(kind, 0)) for each in rows]
                )
                for kind in kinds
            ),
        ]
        return [column for column in columns if any(column.cells)]


class Forecast(_Spending):
    """The document that `arena run --estimate --json` prints. It is of what is left to play."""

    notes: list[str]

    def sections(self) -> Iterator[Section]:
        yield self.usage_columns()
        yield from (f"About {self.total} are left.", *self.notes)

    def to_records(self) -> list[dict[str, Any]]:
        return [each.model_dump(exclude={"faults"}) for each in self.agents]


class Study(_Spending):
    """The document that `arena run --json` prints. Its totals are of all runs into the folder."""

    complete: bool
    episodes: int
    planned_episodes: int
    seed: int
    overall: Leaderboard
    bradley_terry: Leaderboard | None = Field(description="Over the head-to-head games.")
    games: dict[str, Leaderboard]
    troubles: list[str] = Field([], description="Why it is not complete.")

    def sections(self) -> Iterator[Section]:
        yield from (Heading("By game, with 95% intervals"), self.game_columns())
        yield from (Heading("Overall"), self.overall.columns())
        yield from self.overall.notes[:1]
        if board := self.bradley_terry:
            yield from (Heading("Bradley-Terry"), self.pooled_columns(), board.notes[0])
        yield from (self.usage_columns(), self.summary)

    @property
    def summary(self) -> str:
        played = f"{self.episodes:,}" + f" of {self.planned_episodes:,}" * (not self.complete)
        return f"{played} episodes, for {self.total}. The seed was {self.seed}."

    def warnings(self) -> list[str]:
        return [*self.troubles, "The same command goes on from here."] if self.troubles else []

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each agent in each game."""
        return [row for board in self.games.values() for row in board.to_records()]

    def game_columns(self) -> list[Column]:
        ranked = [entry.name for entry in self.overall.entries]
        others = (e.name for game in self.games.values() for b in game.by_role() for e in b.entries)
        names = list(dict.fromkeys([*ranked, *others]))
        columns = [Column("Agent", names, numeric=False)]
        for board in (part for whole in self.games.values() for part in whole.by_role()):
            digits, cells = measure_digits(board.entries, board.ranked_by), {}
            for entry in board.entries:
                value, ends = entry.estimate(board.ranked_by)
                around = f" ({numbers.interval(ends, digits)})" if ends else ""
                cells[entry.name] = numbers.number(value, digits) + around
            heading = f"{board.title}: {MEASURE_NAMES[board.ranked_by]}"
            columns.append(Column(heading, [cells.get(name, "") for name in names]))
        return columns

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
