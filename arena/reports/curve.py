"""Rating against training step."""

import os
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from arena.reports.chart import GRID, SERIES, chart_label, chart_style, label_ticks, saved_figure
from arena.reports.document import Column, Heading, Section, interval_cells, printable
from arena.reports.numbers import Interval, digits_for, interval, number, percent, whole
from arena.reports.saving import Exportable
from arena.reports.tensorboard import write_scalars

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
_MOST_LINKS = 8


class Point(BaseModel):
    name: str
    step: int | None
    run: str | None = Field(None, description="Where there are several runs.")
    agent_id: str | None = None
    episodes: int
    elo: float | None = None
    elo_interval: Interval | None = None
    smoothed_elo: float | None = Field(None, description="Its neighbours inform this one too.")
    mean_return: float | None = Field(None, description="Where there is no Elo.")
    interval: Interval | None = None

    @property
    def estimate(self) -> tuple[float | None, Interval | None]:
        return (
            (self.mean_return, self.interval) if self.elo is None else (self.elo, self.elo_interval)
        )


class Regression(BaseModel):
    """A checkpoint that is worse than an earlier one of its run, beyond chance."""

    later: str
    earlier: str
    score: float | None = Field(None, description="Its mean score, if their own games show it.")
    gap: float | None = Field(None, description="Otherwise, the difference of their ratings.")


class Curve(Exportable):
    """The document that `arena curve --json` prints. Its `points` are in order of step."""

    game: str
    measure: Literal["elo", "mean_return"]
    label: str
    step_name: str = "Training step"
    basis: str
    episodes: int = Field(0, description="Those played by this call.")
    total_episodes: int = Field(description="Those that the curve rests on.")
    pairings: int
    points: list[Point]
    regressions: list[Regression]
    playing: bool = Field(False, description="On a server: more matches are under way.")
    notes: list[str] = Field([])

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each point, as `wandb.log` takes it."""
        worse = {each.later: each.earlier for each in self.regressions}
        several = any(point.run for point in self.points)
        return [
            point.model_dump(include={"name", "step", "episodes", *["run"] * several})
            | {self.measure: point.estimate[0], **interval_cells(self.measure, point.estimate[1])}
            | ({"smoothed_elo": point.smoothed_elo} if self.measure == "elo" else {})
            | {"worse_than": worse.get(point.name)}
            for point in self.points
        ]

    def table(self) -> tuple[list[Column], list[str]]:
        values, ends = zip(*(point.estimate for point in self.points), strict=True)
        digits = 0 if self.measure == "elo" else digits_for(values)
        columns = [
            Column("Checkpoint", [point.name for point in self.points], numeric=False),
            Column("Step", [whole(point.step) for point in self.points]),
            Column(self.label.partition(" (")[0], [number(value, digits) for value in values]),
            Column("95% interval", [interval(each, digits) for each in ends]),
        ]
        if worse := {each.later: _describe(each, digits) for each in self.regressions}:
            cells = [worse.get(point.name, "") for point in self.points]
            columns.append(Column("Worse than", cells, numeric=False))
        return columns, [self.basis, *self.notes]

    def sections(self) -> list[Section]:
        now = f"; {self.episodes:,} of them were played now" * (not self.points[0].agent_id)
        return [
            Heading(self.game),
            self.table()[0],
            self.basis,
            "" if self.regressions else "None is worse than an earlier one, beyond chance.",
            f"{self.total_episodes:,} episodes in {self.pairings:,} lineups{now}.",
        ]

    def warnings(self) -> list[str]:
        return self.notes

    def runs(self) -> dict[str, list[Point]]:
        """The points that can be drawn."""
        runs = defaultdict(list)
        for point in self.points:
            if point.step is not None and point.estimate[0] is not None:
                runs[point.run or ""].append(point)
        return dict(runs)

    def save_tensorboard(self, folder: str | os.PathLike[str]) -> None:
        """Write the scalars `arena/elo`, `arena/elo_low` and `arena/elo_high`, or mean returns."""
        for run, points in self.runs().items():
            scalars = [
                (f"arena/{self.measure}{end}", point.step or 0, value or 0.0)
                for point in points
                for end, value in zip(
                    ("", "_low", "_high"),
                    (point.estimate[0], *(point.estimate[1] or ())),
                    strict=False,
                )
            ]
            parts = [part for part in run.replace("\\", "/").split("/") if part.strip(".")]
            write_scalars(Path(folder).expanduser().joinpath(*parts), scalars)

    def draw(self, image_format: str) -> bytes:
        from matplotlib.figure import Figure

        with chart_style():
            figure = Figure(figsize=(5.5, 3.1), layout="constrained")
            axes = figure.subplots()
            axes.grid(color=GRID, linewidth=0.6)
            axes.set_axisbelow(True)
            axes.spines[["top", "right"]].set_visible(False)
            axes.set(xlabel=self.step_name, ylabel=f"{printable(self.label)}, 95% band")
            label_ticks(axes.yaxis)
            plot_curve(axes, self)
            return saved_figure(figure, image_format)


def _describe(regression: Regression, digits: int) -> str:
    if regression.score is not None:
        return f"{regression.earlier} (scores {percent(regression.score, 1)} against it)"
    return f"{regression.earlier} (by {number(-(regression.gap or 0), digits)})"


def plot_curve(
    axes: "Axes", curve: Curve, colours: tuple[str, ...] = SERIES, ink: str = "black"
) -> None:
    """A line for each run. Runs in one folder, as a method's seeds are, share a colour."""
    from matplotlib.ticker import EngFormatter, MaxNLocator

    runs, legend = curve.runs(), {}
    groups = list(dict.fromkeys(run.partition("/")[0] for run in runs))
    for run, points in runs.items():
        group = groups.index(name := run.partition("/")[0])
        colour, dashes = colours[group % len(colours)], _DASHES[group % len(_DASHES)]
        steps = [point.step or 0 for point in points]
        values = [point.estimate[0] or 0.0 for point in points]
        low, high = zip(*(point.estimate[1] or (0, 0) for point in points), strict=True)
        axes.fill_between(steps, low, high, color=colour, alpha=0.22 / len(runs) ** 0.3, lw=0)
        trend = [point.smoothed_elo or value for point, value in zip(points, values, strict=True)]
        axes.plot(steps, values, "o", color=colour, markersize=2.5)
        [line] = axes.plot(steps, trend, color=colour, linestyle=dashes, linewidth=1.2)
        if name:
            legend[chart_label(name, 24)] = line
    spots = {p.name: (p.step or 0, p.estimate[0] or 0.0) for own in runs.values() for p in own}
    for each in curve.regressions:
        if len(curve.regressions) <= _MOST_LINKS:
            link = zip(spots[each.later], spots[each.earlier], strict=True)
            axes.plot(*link, color=ink, linewidth=0.6, linestyle=":")
        [legend["Worse than an earlier one"]] = axes.plot(
            *spots[each.later], "v", color=ink, markerfacecolor="none", markersize=6.5
        )
    axes.xaxis.set_major_locator(MaxNLocator(nbins=7, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if legend:
        # Framed, or its triangle would pass for a point.
        box = axes.legend(legend.values(), legend.keys(), labelcolor=ink, framealpha=None)
        box.get_frame().set(facecolor="none", linewidth=0.5, edgecolor="grey")
    if not runs:
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "Nothing is rated yet", color=ink, ha="center")
