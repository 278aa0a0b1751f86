"""A leaderboard's agents taken together, such as the seeds of one method."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import Field

from arena.reports.document import Column, interval_cells, with_interval
from arena.reports.entries import Estimate, Finite
from arena.reports.numbers import digits_for, whole

FIGURES = {
    "iqm": "IQM",
    "own_partners": "With its own seed",
    "other_seeds": "With other seeds",
    "cross_play_gap": "Cross-play gap",
}


class GroupContrast(Finite):
    """Against a group that is placed lower."""

    other: str
    decision: Literal["better", "not_better", "undecided"]
    too_few_seeds: bool
    iqm_gain: Estimate
    probability_of_improvement: Estimate


class Group(Finite):
    """Its intervals take the member as the unit."""

    name: str
    members: list[str]
    iqm: Estimate = Field(description="The interquartile mean of its members' ratings.")
    own_partners: Estimate | None = None
    other_seeds: Estimate | None = None
    cross_play_gap: Estimate | None = None
    against: list[GroupContrast] = Field([])

    def to_record(self) -> dict[str, Any]:
        row: dict[str, Any] = {"group": self.name, "members": len(self.members)}
        for field in FIGURES:
            if figure := getattr(self, field):
                row |= {field: figure.value, **interval_cells(field, figure.interval)}
        return row


def group_columns(groups: Sequence[Group], measure: str) -> list[Column]:
    """Empty if there are no groups. `measure` names what their members are rated by."""
    columns = [
        Column("Group", [group.name for group in groups], numeric=False),
        Column("Members", [whole(len(group.members)) for group in groups]),
    ]
    for field, heading in (FIGURES | {"iqm": f"{measure}, IQM"}).items():
        figures: list[Estimate | None] = [getattr(group, field) for group in groups]
        ends = (end for each in figures if each for end in (each.value, *(each.interval or ())))
        digits = 0 if field == "iqm" and measure == "Elo" else digits_for(ends)
        cells = [with_interval(e.value, e.interval, digits) if e else "" for e in figures]
        columns.append(Column(heading, cells))
    return [column for column in columns if any(column.cells)]


def verdicts(groups: Iterable[Group]) -> list[str]:
    """Of each group against the next."""
    sentences = []
    for group in (each for each in groups if each.against):
        found, chance = group.against[0], group.against[0].probability_of_improvement
        verdict = f"{group.name} and {found.other} cannot be told apart"
        if found.decision == "better":
            verdict = f"{group.name} is better than {found.other}"
        elif found.too_few_seeds:
            verdict = f"There are too few members to tell {group.name} from {found.other}"
        odds = with_interval(chance.value, chance.interval, 2)
        sentences.append(f"{verdict}; the probability of improvement is {odds}.")
    return sentences
