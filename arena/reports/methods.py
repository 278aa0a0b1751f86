"""A method as its seeds show it, and the table and the figure of two methods."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel

from arena.reports.chart import GRID, SERIES, chart_label, chart_style, label_ticks, saved_figure
from arena.reports.document import Column, printable
from arena.reports.numbers import Interval, digits_for, interval, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_NAME = 24
_DASHES = ("solid", (0, (4, 1.5)))


class SeedScore(BaseModel):
    name: str
    score: float


class ProfilePoint(BaseModel):
    threshold: float
    share: float
    """Of the seeds, those that score above the threshold."""
    interval: Interval


class Method(BaseModel):
    name: str
    iqm: float
    iqm_interval: Interval | None
    mean: float
    mean_interval: Interval | None
    scores: list[SeedScore]
    profile: list[ProfilePoint]


def method_columns(methods: Sequence[Method], chance: float, ends: Interval) -> list[Column]:
    """`chance` is the first's probability of improvement over the second."""
    digits = digits_for(each.score for method in methods for each in method.scores)
    chances = [(chance, ends), (1 - chance, (1 - ends[1], 1 - ends[0]))]
    return [
        Column("Method", [each.name for each in methods], numeric=False),
        Column("Seeds", [str(len(each.scores)) for each in methods]),
        Column("IQM", [number(each.iqm, digits) for each in methods]),
        Column("95% interval", [interval(each.iqm_interval, digits) for each in methods]),
        Column("Mean", [number(each.mean, digits) for each in methods], spare=1),
        Column("P(improvement)", [number(value, 2) for value, _ in chances]),
        Column("95% interval", [interval(each, 2) for _, each in chances]),
    ]


def draw_methods(
    methods: Sequence[Method], measure: str, chance: float, ends: Interval, image_format: str
) -> bytes:
    """As wide as a page's text. Methods differ in dashes too, for print without colour."""
    from matplotlib.figure import Figure

    with chart_style():
        figure = Figure(figsize=(6.75, 2.7), layout="constrained")
        panels = figure.subplot_mosaic(
            [["iqm", "profile"], ["chance", "profile"]],
            height_ratios=[3, 1],
            gridspec_kw={"wspace": 0.06},
        )
        _draw_estimates(panels["iqm"], methods, printable(measure))
        _draw_chance(panels["chance"], methods, chance, ends)
        _draw_profiles(panels["profile"], methods, printable(measure))
        for panel in panels.values():
            panel.grid(color=GRID, linewidth=0.6, axis="both" if panel.get_ylabel() else "x")
            panel.set_axisbelow(True)
            panel.spines[["top", "right", "left"]].set_visible(False)
            panel.tick_params(axis="y", length=0)
            panel.locator_params(axis="x", nbins=5)
            label_ticks(panel.xaxis)
        return saved_figure(figure, image_format)


def _draw_estimates(panel: "Axes", methods: Sequence[Method], measure: str) -> None:
    for row, (method, colour) in enumerate(zip(methods, SERIES, strict=False)):
        if method.iqm_interval:
            panel.hlines(row, *method.iqm_interval, color=colour, alpha=0.35, linewidth=13)
        panel.plot(method.iqm, row, "|", color="black", markersize=13, markeredgewidth=1.4)
        scores = [each.score for each in method.scores]
        panel.plot(scores, [row] * len(scores), "o", color=colour, markersize=3.2)
    panel.set_yticks(range(len(methods)), [chart_label(m.name, _LONGEST_NAME) for m in methods])
    panel.set(ylim=(len(methods) - 0.45, -0.55), xlabel=measure)
    panel.set_title("IQM, 95% interval and seeds", loc="left", fontsize=9)


def _draw_chance(panel: "Axes", methods: Sequence[Method], chance: float, ends: Interval) -> None:
    new, old = (chart_label(each.name, _LONGEST_NAME) for each in methods)
    panel.axvline(0.5, color="grey", linewidth=0.8, linestyle=":")
    panel.hlines(0, *ends, color=SERIES[0], alpha=0.35, linewidth=13)
    panel.plot(chance, 0, "|", color="black", markersize=13, markeredgewidth=1.4)
    panel.set(xlim=(-0.02, 1.02), yticks=[], xlabel=f"P({new} > {old})")


def _draw_profiles(panel: "Axes", methods: Sequence[Method], measure: str) -> None:
    lines = []
    for method, colour, dashes in zip(methods, SERIES, _DASHES, strict=False):
        along = [point.threshold for point in method.profile]
        low, high = zip(*(point.interval for point in method.profile), strict=True)
        if len(method.scores) > 1:
            panel.fill_between(along, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
        shares = [point.share for point in method.profile]
        lines += panel.step(along, shares, where="post", color=colour, linestyle=dashes)
    names = [chart_label(each.name, _LONGEST_NAME) for each in methods]
    panel.legend(lines, names, loc="best", framealpha=0.9, edgecolor="none")
    panel.margins(x=0)
    panel.set(ylim=(-0.03, 1.03), xlabel=f"{measure}, τ", ylabel="Share of seeds above τ")
    panel.set_title("Performance profiles", loc="left", fontsize=9)
