"""What agents spent, and their faults."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from arena.reports import numbers
from arena.reports.document import Column, Section


class Usage(BaseModel):
    name: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None = Field(description="In dollars; null if its price is not known.")
    faults: dict[str, int] = {}


def totals(agents: Sequence[Usage]) -> dict[str, Any]:
    """The fields of a `Spending`."""
    costs = [each.cost for each in agents if each.calls]
    return {
        "calls": sum(each.calls for each in agents),
        "input_tokens": sum(each.input_tokens for each in agents),
        "output_tokens": sum(each.output_tokens for each in agents),
        "cost": None if None in costs else round(sum(filter(None, costs)), 10),
        "agents": list(agents),
    }


class Spending(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = Field(0.0, description="In dollars; null if a price is not known.")
    agents: list[Usage] = Field([])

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

    def spending_sections(self) -> list[Section]:
        return [self.usage_columns(), f"In all, {self.total}."] if self.calls else []
