"""Whether a new agent is better than an old one, or a new method than an old one."""

from typing import Any

from pydantic import Field

from arena.errors import BadInput
from arena.games.options import Options
from arena.ratings.sequential import Decision
from arena.reports.document import Column, Section, interval_cells
from arena.reports.methods import Method, draw_methods, method_columns
from arena.reports.numbers import brief, digits_for, interval, number, signed
from arena.reports.saving import Exportable

ONLY_METHODS_ARE_DRAWN = (
    "Two single agents have no figure. Export a table, or give each method's seeds as a pattern."
)


class Terms(Options):
    margin: float | None = Field(
        None, gt=0, description="The least gain worth finding: Elo, or else in the game's unit."
    )
    alpha: float = Field(0.05, gt=0, lt=0.5, description="The risk of a false 'better'.")
    beta: float = Field(0.05, gt=0, lt=0.5, description="The risk of missing the margin.")


class Comparison(Exportable):
    """The document that `arena compare --json` prints. Its `decision` is the verdict."""

    game: str
    new: str
    old: str
    decision: Decision
    elo: float | None = None
    """Null where the two do not meet."""
    elo_interval: tuple[float, float] | None = None
    llr: float | None = None
    """The evidence of the sequential test. Null for methods."""
    llr_bounds: tuple[float, float] | None = None
    episodes: int
    mean_return: float | None
    """The new one's against the old one; where they do not meet, its lead in mean return."""
    interval: tuple[float, float] | None
    adjusted_return: float | None = None
    """The mean return with luck taken out. Where there is one, the verdict rests on it."""
    adjusted_interval: tuple[float, float] | None = None
    margin: float
    unit: str
    basis: str | None = None
    """What was scored, unless it was only their games against each other."""
    seeds: tuple[int, int] = (1, 1)
    probability_of_improvement: float | None = None
    """That a seed of the new method outscores one of the old. This and the rest are for methods."""
    probability_interval: tuple[float, float] | None = None
    iqm_gain: float | None = None
    iqm_gain_interval: tuple[float, float] | None = None
    p_value: float | None = None
    too_few_seeds: bool = False
    too_few_episodes: bool = False
    measure: str | None = None
    methods: list[Method] = Field([])
    notes: list[str] = Field([])

    @property
    def sentence(self) -> str:
        margin, both = f"{self.margin:g} {self.unit}", "{} and {}".format(*self.seeds)
        lacking = f"seeds ({both})" + " or episodes" * self.too_few_episodes
        unknown = f"whether {self.new} is better than {self.old}."
        return {
            "better": f"{self.new} is better than {self.old}.",
            "not_better": f"{self.new} is not better than {self.old} by {margin} or more.",
            "undecided": f"There are too few {lacking} to tell {unknown}"
            if self.methods
            else f"It is not yet known {unknown}",
        }[self.decision]

    @property
    def gain(self) -> str:
        """With its interval and unit; empty before there is one."""
        if self.unit != "Elo" and self.mean_return is not None and self.interval:
            gain = f"{_figures(self.mean_return, self.interval)} {self.unit} an episode"
            if self.adjusted_return is not None and self.adjusted_interval:
                gain += f"; {_figures(self.adjusted_return, self.adjusted_interval)} without luck"
            return gain
        if self.episodes and self.elo is not None and self.elo_interval:
            return f"{signed(self.elo, 0)} Elo ({interval(self.elo_interval, 0)})"
        return ""

    def to_records(self) -> list[dict[str, Any]]:
        """One row; for methods, one for each."""
        if self.methods:
            chance, (low, high) = self._chance
            chances = [(chance, (low, high)), (1 - chance, (1 - high, 1 - low))]
            return [
                {"game": self.game, "method": method.name, "seeds": len(method.scores)}
                | {"iqm": method.iqm, **interval_cells("iqm", method.iqm_interval)}
                | {"mean": method.mean, **interval_cells("mean", method.mean_interval)}
                | {"probability_of_improvement": value, **interval_cells("probability", ends)}
                for method, (value, ends) in zip(self.methods, chances, strict=True)
            ]
        plain = {"game", "new", "old", "decision", "elo", "llr", "episodes", "mean_return"}
        intervals = interval_cells("elo", self.elo_interval) | interval_cells(
            "mean_return", self.interval
        )
        intervals |= interval_cells("adjusted_return", self.adjusted_interval)
        return [self.model_dump(include={*plain, "adjusted_return", "margin", "unit"}) | intervals]

    def table(self) -> tuple[list[Column], list[str]]:
        notes = [line for line in self.sections() if line and isinstance(line, str)]
        if self.methods:
            return method_columns(self.methods, *self._chance), notes
        cells = {"New": self.new, "Old": self.old, "Gain (95% interval)": self.gain}
        return [Column(heading, [cell], numeric=False) for heading, cell in cells.items()], notes

    def draw(self, image_format: str) -> bytes:
        if not self.methods:
            raise BadInput(ONLY_METHODS_ARE_DRAWN)
        return draw_methods(self.methods, self.measure or "", *self._chance, image_format)

    def sections(self) -> list[Section]:
        gain = self.gain and f"Gain: {self.gain}."
        if not self.methods:
            bounds = " and ".join(number(bound, 2) for bound in self.llr_bounds or ())
            evidence = f"log-likelihood ratio {number(self.llr, 2)}, bounds {bounds}"
            played = f"{self.episodes:,} episodes; {evidence}."
            return [self.sentence, gain, self.basis or "", played]
        if self.iqm_gain is not None and self.iqm_gain_interval:
            gain = f"Gain in IQM: {_figures(self.iqm_gain, self.iqm_gain_interval)}. "
            gain += f"Mean gain: {self.gain}."
        return [
            self.sentence,
            method_columns(self.methods, *self._chance),
            gain,
            self.basis or "",
            f"{self.episodes:,} episodes. One-sided rank test: p = {brief(self.p_value or 1)}.",
        ]

    @property
    def _chance(self) -> tuple[float, tuple[float, float]]:
        return self.probability_of_improvement or 0.0, self.probability_interval or (0.0, 1.0)

    def warnings(self) -> list[str]:
        return self.notes


def _figures(mean: float, ends: tuple[float, float]) -> str:
    digits = digits_for(ends)
    return f"{signed(mean, digits)} ({interval(ends, digits)})"
