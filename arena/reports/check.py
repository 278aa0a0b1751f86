"""How an agent was read, and what it does at one position."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from arena.agents.base import Mode
from arena.reports.document import Column, Document, Heading, Section, Verbatim
from arena.reports.numbers import digits_for, interval, number
from arena.reports.result import Result

MOST_LISTED = 24
"""Of the readings that were tried."""


class ReadingScore(BaseModel):
    options: dict[str, str]
    mean_return: float
    interval: tuple[float, float]
    episodes: int
    read_as: str


class Check(Document):
    """The document that `arena check --json` prints."""

    name: str
    game: str
    format: str
    view: str | None
    mode: Mode | None
    read_as: str = ""
    assumptions: list[str]
    details: dict[str, Any]
    after: list[int]
    """The action ids and chance outcomes that lead to the position."""
    position: str
    seat: int
    seat_name: str
    moves: dict[int, str]
    probabilities: list[float] | None
    """Null for an agent that only gives moves."""
    action: int | list[float] | str | None
    """The move of such an agent at the position."""
    trial: Result | None
    baseline: str = "random"
    """Whom it met in the trial."""
    readings: list[ReadingScore] = Field([])
    """The ways to read it that were tried, best first. Empty if only one fits."""

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each legal move; the probability is None if the agent only gives moves."""
        weights = self.probabilities
        return [
            {"action": action, "move": move, "probability": weights[action] if weights else None}
            for action, move in self.moves.items()
        ]

    def sections(self) -> Iterator[Section]:
        yield Heading(f"{self.name} in {self.game}")
        facts = {"format": self.format, "view": self.view, "mode": self.mode, **self.details}
        for name, value in (facts | {"read_as": self.read_as or None}).items():
            if value is not None:
                yield f"  {name.replace('_', ' ')}: {value}"
        if self.assumptions:
            yield from (Heading("Assumptions"), *(f"  - {each}" for each in self.assumptions))
        if self.readings:
            yield Heading("Readings that were tried")
            yield reading_columns(self.readings[:MOST_LISTED])
        yield from (Verbatim(self.position), Heading(f"{self.seat_name} is to move."))
        yield self._answer()
        if self.trial:
            title = f"Trial {'beside' if self.trial.apart else 'against'} {self.baseline}"
            title = title if self.trial.agents[1:] else "Trial"
            yield from (Heading(title), *self.trial.sections()[1:])

    def warnings(self) -> list[str]:
        return self.trial.warnings() if self.trial else []

    def _answer(self) -> Section:
        if (weights := self.probabilities) is not None:
            actions = [each for each, weight in enumerate(weights) if weight or each in self.moves]
            return [
                Column("Action", [str(each) for each in actions], numeric=False),
                Column("Move", [self.moves.get(a, "(illegal)") for a in actions], numeric=False),
                Column("Probability", [number(weights[each], 4) for each in actions]),
            ]
        if self.action is None:
            return "It gave no legal move, or its provider refused the prompt."
        move = self.moves.get(self.action) if isinstance(self.action, int) else None
        return f"It gives moves, not probabilities, and chose {move or self.action}."


def option_text(options: Mapping[str, str]) -> str:
    return ",".join(f"{name}={value}" for name, value in options.items())


def reading_columns(readings: Sequence[ReadingScore]) -> list[Column]:
    digits = digits_for(each.mean_return for each in readings)
    return [
        Column("Options", [option_text(each.options) for each in readings], numeric=False),
        Column("Mean return", [number(each.mean_return, digits) for each in readings]),
        Column("95% interval", [interval(each.interval, digits) for each in readings]),
    ]
