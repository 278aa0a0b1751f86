"""Whether a new agent is better than an old one."""

from typing import Any

from pydantic import Field

from arena.games.options import Options
from arena.ratings.sequential import Decision
from arena.reports.document import Document, Section, interval_cells
from arena.reports.numbers import digits_for, interval, number, signed


class Terms(Options):
    margin: float | None = Field(
        None, gt=0, description="The least gain worth finding: Elo, or chips in games for chips."
    )
    alpha: float = Field(0.05, gt=0, lt=0.5, description="The risk of a false 'better'.")
    beta: float = Field(0.05, gt=0, lt=0.5, description="The risk of missing the margin.")


class Comparison(Document):
    """The document that `arena compare --json` prints. Its `decision` is the verdict."""

    game: str
    new: str
    old: str
    decision: Decision
    elo: float
    elo_interval: tuple[float, float]
    llr: float
    llr_bounds: tuple[float, float]
    episodes: int
    mean_return: float | None
    interval: tuple[float, float] | None
    adjusted_return: float | None = None
    """The mean return with luck taken out. Where there is one, the verdict rests on it."""
    adjusted_interval: tuple[float, float] | None = None
    margin: float
    unit: str
    notes: list[str] = Field([])

    @property
    def sentence(self) -> str:
        margin = f"{self.margin:g} {self.unit}"
        return {
            "better": f"{self.new} is better than {self.old}.",
            "not_better": f"{self.new} is not better than {self.old} by {margin} or more.",
            "undecided": f"It is not yet known whether {self.new} is better than {self.old}.",
        }[self.decision]

    def to_records(self) -> list[dict[str, Any]]:
        """One row."""
        nested = {"elo_interval", "interval", "adjusted_interval", "llr_bounds", "notes"}
        intervals = interval_cells("elo", self.elo_interval) | interval_cells(
            "mean_return", self.interval
        )
        intervals |= interval_cells("adjusted_return", self.adjusted_interval)
        return [self.model_dump(exclude=nested) | intervals]

    def sections(self) -> list[Section]:
        gain = ""
        if self.unit != "Elo" and self.mean_return is not None and self.interval:
            gain = f"Gain: {_figures(self.mean_return, self.interval)} {self.unit} an episode"
            if self.adjusted_return is not None and self.adjusted_interval:
                gain += f"; {_figures(self.adjusted_return, self.adjusted_interval)} without luck"
            gain += "."
        elif self.episodes:
            gain = f"Gain: {signed(self.elo, 0)} Elo ({interval(self.elo_interval, 0)})."
        bounds = " and ".join(number(bound, 2) for bound in self.llr_bounds)
        evidence = f"log-likelihood ratio {number(self.llr, 2)}, bounds {bounds}"
        return [self.sentence, gain, f"{self.episodes:,} episodes; {evidence}."]

    def warnings(self) -> list[str]:
        return self.notes


def _figures(mean: float, ends: tuple[float, float]) -> str:
    digits = digits_for(ends)
    return f"{signed(mean, digits)} ({interval(ends, digits)})"
