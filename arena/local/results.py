"""What playing and judging give Python callers: the commands' JSON documents, able to show."""

from collections.abc import Iterator
from typing import Any

from arena.exploitability import report
from arena.local import check, compare
from arena.local.result_display import (
    check_answer,
    check_facts,
    comparison_lines,
    exploit_lines,
    result_columns,
    result_summary,
    result_warnings,
    weakness_columns,
)
from arena.reports import result
from arena.reports.rows import interval_cells
from arena.reports.showing import Section, Shown


class Result(Shown, result.Result):
    """The document that `arena play --json` prints, with `agents` in the order given."""

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each agent."""
        return [
            {
                **self.model_dump(include={"game", "seed", "episodes"}),
                **agent.model_dump(exclude={"interval", "faults", "usage", "metrics"}),
                **interval_cells("mean_return", agent.interval),
                **{f"faults:{name}": count for name, count in agent.faults.items()},
                **{f"usage:{name}": amount for name, amount in agent.usage.items()},
                **{f"metric:{name}": v for name, v in (self.metrics | agent.metrics).items()},
            }
            for agent in self.agents
        ]

    def _sections(self) -> list[Section]:
        return [self.game, result_columns(self), *result_summary(self), *result_warnings(self)]


class Comparison(Shown, compare.Comparison):
    """The document that `arena compare --json` prints. Its `decision` is the verdict."""

    def to_records(self) -> list[dict[str, Any]]:
        """One row."""
        nested = {"elo_interval", "interval", "llr_bounds", "notes"}
        intervals = interval_cells("elo", self.elo_interval) | interval_cells(
            "mean_return", self.interval
        )
        return [self.model_dump(exclude=nested) | intervals]

    def _sections(self) -> list[Section]:
        return [*comparison_lines(self), *self.notes]


class Exploitability(Shown, report.Report):
    """The document that `arena exploit --json` prints, with the agent's name."""

    name: str

    def to_records(self) -> list[dict[str, Any]]:
        """One row."""
        fields = ("game", "name", "method", "exploitability", "nash_conv", "lower_bound", "unit")
        record = {name: getattr(self, name) for name in (*fields, "exploiter_return", "seed")}
        return [record | interval_cells("exploitability", self.interval)]

    def _sections(self) -> Iterator[Section]:
        yield f"{self.name} in {self.game}, by the {self.method} method"
        yield from exploit_lines(self)
        yield weakness_columns(self)
        yield from self.notes


class Check(Shown, check.Check):
    """The document that `arena check --json` prints."""

    trial: Result | None

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each legal move; the probability is None if the agent only gives moves."""
        weights = self.probabilities
        return [
            {"action": action, "move": move, "probability": weights[action] if weights else None}
            for action, move in self.moves.items()
        ]

    def _sections(self) -> Iterator[Section]:
        facts = ", ".join(f"{name} {value}" for name, value in check_facts(self).items())
        yield f"{self.name} in {self.game}: {facts}"
        yield from filter(None, [self.read_as, *self.assumptions])
        yield check_answer(self)
        if self.trial:
            yield from ("Trial against random", *self.trial._sections()[1:])
