"""A leaderboard's table of agents against each other, as text, records and a heat map."""

import io
from typing import Any

from pydantic import Field

from arena.reports.chart import chart_label, chart_style, label_ticks
from arena.reports.document import Column, interval_cells, printable, with_interval
from arena.reports.entries import Finite
from arena.reports.numbers import Interval, digits_for, number, typeset

MOST_DRAWN, MOST_LABELLED = 60, 14
_LONGEST_NAME = 24


class Payoffs(Finite):
    """What the row gets against the column. The columns are `tasks` or `opponents`, if given."""

    agents: list[str] = Field([])
    matrix: list[list[float | None]] = Field([])
    intervals: list[list[Interval | None]] | None = None
    """Of each cell, in games with no Elo."""
    episodes: list[list[int]] | None = None
    """The episodes behind each cell. A pair that has not met has 0 here, and null in `matrix`."""
    filled: int = 0
    """How many pairs of one pool have not met."""
    tasks: list[str] | None = None
    opponents: list[str] | None = None
    """The agents of the other side, where a game's two sides differ."""

    @property
    def across(self) -> list[str]:
        return next(
            (each for each in (self.tasks, self.opponents) if each is not None), self.agents
        )

    @property
    def played(self) -> bool:
        return any(value is not None for line in self.matrix for value in line)

    def interval(self, row: int, column: int) -> Interval | None:
        return self.intervals[row][column] if self.intervals else None

    def columns(self) -> list[Column]:
        digits, lines = self._digits(), list(enumerate(self.matrix))
        return [
            Column("Agent", self.agents, numeric=False),
            *(
                Column(
                    name, [with_interval(v[n], self.interval(row, n), digits) for row, v in lines]
                )
                for n, name in enumerate(self.across)
            ),
        ]

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each cell that was played."""
        return [
            {"agent": agent, "with": other, "value": value}
            | interval_cells("value", self.interval(row, column))
            for row, (agent, line) in enumerate(zip(self.agents, self.matrix, strict=True))
            for column, (other, value) in enumerate(zip(self.across, line, strict=True))
            if value is not None
        ]

    def draw(self, title: str, image_format: str) -> bytes:
        """Its best agents. A small table has each figure, with half of its interval's width."""
        import numpy as np
        from matplotlib.figure import Figure

        rows, columns = (
            [chart_label(name, _LONGEST_NAME) for name in names[:MOST_DRAWN]]
            for names in (self.agents, self.across)
        )
        labelled = max(len(rows), len(columns)) <= MOST_LABELLED
        wide, high = (0.62, 0.42) if labelled else (0.17, 0.17)
        with chart_style():
            size = (2.8 + wide * max(len(columns), 2), 1.5 + high * max(len(rows), 2))
            figure = Figure(figsize=size, layout="constrained")
            axes = figure.subplots()
            if self.played:
                values = np.array(self.matrix, np.float64)[:MOST_DRAWN, :MOST_DRAWN]
                mesh = axes.pcolormesh(values, cmap="Blues", edgecolors="white", linewidth=0.5)
                bar = figure.colorbar(mesh, label="The row's payoff", aspect=14)
                label_ticks(bar.ax.yaxis)
                dark = np.nanmin(values) + 0.6 * (np.nanmax(values) - np.nanmin(values))
                for row, column in np.argwhere(~np.isnan(values)).tolist() if labelled else ():
                    colour = "white" if values[row, column] > dark else "black"
                    text, style = self._label(row, column), {"ha": "center", "va": "center"}
                    axes.text(column + 0.5, row + 0.5, text, style, color=colour, size=8)
                words = ["The other side."] * (self.opponents is not None)
                words += ["± is half of the 95% interval."] * (labelled and bool(self.intervals))
                axes.set_xlabel(" ".join(words), size=8)
            axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=40, ha="right")
            axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
            axes.invert_yaxis()
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
            figure.suptitle(printable(title), x=0.02, ha="left", fontweight="bold", size=10)
            metadata = {"Date": None} if image_format == "svg" else None
            figure.savefig(image := io.BytesIO(), format=image_format, dpi=160, metadata=metadata)
        return image.getvalue()

    def _digits(self) -> int:
        return digits_for(value for line in self.matrix for value in line)

    def _label(self, row: int, column: int) -> str:
        digits, ends = self._digits(), self.interval(row, column)
        reach = (ends[1] - ends[0]) / 2 if ends else 0
        margin = f"\n±{number(max(reach, 10**-digits), digits)}" if reach else ""
        return typeset(number(self.matrix[row][column], digits)) + margin
