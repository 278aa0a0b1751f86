"""The entrants' Pareto front, in a game of several objectives: as text, records and a chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from arena.reports.chart import (
    GRID,
    LONGEST_LABEL,
    SERIES,
    chart_label,
    chart_style,
    label_ticks,
    name_points,
    saved_figure,
)
from arena.reports.document import Column, interval_cells, printable, with_interval
from arena.reports.entries import Estimate, Finite, side_measure_name
from arena.reports.numbers import digits_for, number, typeset

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 16
BEHIND = "#9aa0a8"


class ParetoPoint(Finite):
    name: str
    values: list[Estimate]
    """Its mean in each objective."""
    dominated_by: list[str]
    """Those on the front that are behind it in no objective, and ahead in one."""
    surely_dominated: bool
    """Whether the intervals, too, put one of those ahead or level in every objective."""

    @property
    def verdict(self) -> str:
        if not self.dominated_by:
            return "On the front"
        more = f" and {len(self.dominated_by) - 3} more" * (len(self.dominated_by) > 3)
        doubt = "" if self.surely_dominated else ", within the margin of error"
        return f"Dominated by {', '.join(self.dominated_by[:3])}{more}{doubt}"


class Pareto(Finite):
    """More of each objective is better. The points are in the order of the board."""

    objectives: list[str]
    front: list[str]
    points: list[ParetoPoint]

    def columns(self, *, with_values: bool = False) -> list[Column]:
        values = []
        for place, name in enumerate(self.objectives if with_values else ()):
            cells = [point.values[place] for point in self.points]
            digits = digits_for(cell.value for cell in cells)
            shown = [with_interval(cell.value, cell.interval, digits) for cell in cells]
            values.append(Column(side_measure_name(name), shown))
        return [
            Column("Agent", [point.name for point in self.points], numeric=False),
            *values,
            Column("Pareto front", [point.verdict for point in self.points], numeric=False),
        ]

    def to_records(self) -> list[dict[str, Any]]:
        rows = []
        for point in self.points:
            row: dict[str, Any] = {"agent": point.name, "on_front": not point.dominated_by}
            for name, each in zip(self.objectives, point.values, strict=True):
                stem = f"objective:{name}"
                row |= {stem: each.value, **interval_cells(stem, each.interval)}
            rows.append(row)
        return rows

    def draw(self, title: str, image_format: str) -> bytes:
        from matplotlib.figure import Figure

        with chart_style():
            figure = Figure(figsize=(6.5, 4), layout="constrained")
            axes = figure.subplots()
            axes.set_title(printable(title), loc="left", fontweight="bold")
            axes.grid(color=GRID, linewidth=0.6)
            axes.set_axisbelow(True)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
            self.plot(axes, SERIES, "#333333")
            return saved_figure(figure, image_format)

    def plot(self, axes: "Axes", colours: Sequence[str], ink: str) -> None:
        if len(self.objectives) == 2:
            self._scatter(axes, colours[0], ink)
        else:
            self._parallel_axes(axes, colours, ink)

    def _scatter(self, axes: "Axes", colour: str, ink: str) -> None:
        best = sorted((p.values[0].value, p.values[1].value) for p in self._front_first(only=True))
        axes.step(
            [x for x, _ in best], [y for _, y in best], where="pre", color=colour, ls="dotted"
        )
        for point in self.points:
            (x, y), own = point.values, BEHIND if point.dominated_by else colour
            axes.hlines(y.value, *(x.interval or (x.value, x.value)), color=own, alpha=0.5)
            axes.vlines(x.value, *(y.interval or (y.value, y.value)), color=own, alpha=0.5)
            fill = "none" if point.dominated_by else own
            axes.scatter(x.value, y.value, s=34, facecolors=fill, edgecolors=own, zorder=3)
        across, up = map(side_measure_name, self.objectives)
        axes.set_xlabel(f"{across}\nFilled: on the front. Bars are 95% intervals.", color=ink)
        axes.set_ylabel(up, color=ink)
        label_ticks(axes.xaxis)
        label_ticks(axes.yaxis)
        axes.margins(0.12, 0.15)
        named = self._front_first()[:MOST_NAMED]
        name_points(axes, [(p.name, p.values[0].value, p.values[1].value) for p in named], ink)

    def _parallel_axes(self, axes: "Axes", colours: Sequence[str], ink: str) -> None:
        """A line for each agent. Each objective runs from its worst mean up to its best."""
        import numpy as np

        means = np.array([[each.value for each in point.values] for point in self._front_first()])
        lows, highs, places = means.min(axis=0), means.max(axis=0), range(len(self.objectives))
        shares = np.divide(means - lows, highs - lows, np.full_like(means, 0.5), where=highs > lows)
        lines, labels = list[Any](), list[str]()
        for order, (point, row) in enumerate(zip(self._front_first(), shares, strict=True)):
            if point.dominated_by:
                behind = axes.plot(row, color=BEHIND, linewidth=1, linestyle="dashed", zorder=1)
                own, label = behind, "dominated"
            else:
                colour = colours[min(order, len(colours) - 1)]
                own = axes.plot(row, color=colour, marker="o", markersize=3.5)
                spare = order >= len(colours) - 1 and len(self.front) > len(colours)
                label = "others on the front" if spare else chart_label(point.name, LONGEST_LABEL)
            if label not in labels:
                lines, labels = [*lines, *own], [*labels, label]
        for place, low, high in zip(places, lows, highs, strict=True):
            digits = digits_for([low, high])
            for level, value in ((-0.09, low), (1.09, high)):
                text = typeset(number(value, digits))
                axes.text(place, level, text, color=ink, ha="center", va="center", size=8)
        names = [side_measure_name(name) for name in self.objectives]
        axes.set_xticks(places, names, rotation=30 * (len(names) > 6))
        axes.set(yticks=[], ylim=(-0.17, 1.17), xlim=(-0.4, len(names) - 0.6))
        legend: dict[str, Any] = {"loc": "outside lower center", "ncols": 3, "frameon": False}
        axes.figure.legend(lines, labels, labelcolor=ink, **legend)

    def _front_first(self, *, only: bool = False) -> list[ParetoPoint]:
        ordered = sorted(self.points, key=lambda point: bool(point.dominated_by))
        return ordered[: len(self.front)] if only else ordered
