"""The population over time, as stacked shares above the mean return."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from arena.local.evolution.report import Evolution
from arena.reports.chart import ACCENT, GRID, chart_label, chart_style, label_ticks

# Paul Tol's muted scheme, which colour-blind readers can tell apart; hatching extends it.
COLOURS = ("#88ccee", "#cc6677", "#ddcc77", "#117733", "#332288", "#aa4499", "#44aa99", "#999933")
HATCHES = ("", "//", "..", "\\\\", "xx")
LONGEST_NAME = 32


def plot_evolution(report: Evolution, image_format: str) -> bytes:
    """A lone kind of agent has no shares to show, so it gets the returns alone."""
    image = io.BytesIO()
    heights = [2, 1] if len(report.agents) > 1 else [1]
    with chart_style():
        figure = Figure(figsize=(8, 2 + 1.5 * len(heights)), layout="constrained")
        panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        top, bottom = panels[0, 0], panels[-1, 0]
        if top is not bottom:
            _draw_shares(top, report)
            figure.legend(loc="outside right upper", frameon=False, reverse=True)
        _draw_returns(bottom, report)
        runs = f", mean of {report.runs:,} runs" if report.runs > 1 else ""
        top.set_title(f"{report.game}: {report.dynamics.title()} dynamics{runs}", loc="left")
        figure.savefig(image, format=image_format, dpi=160)
    return image.getvalue()


def _draw_shares(panel: Axes, report: Evolution) -> None:
    times = [each.generation for each in report.generations]
    shares = np.array([each.shares for each in report.generations]).T
    # Cultural generations are few and discrete, so nothing lies between two of them.
    discrete, floor = report.dynamics == "cultural", np.zeros(len(times))
    for index, (name, share) in enumerate(zip(report.agents, shares, strict=True)):
        lap, place = divmod(index, len(COLOURS))
        look: dict[str, Any] = {
            "facecolor": COLOURS[place],
            "edgecolor": "white",
            "linewidth": 0.5,
            "hatch": HATCHES[lap % len(HATCHES)],
            # A legend leaves out a label that starts with an underscore.
            "label": f" {chart_label(name, LONGEST_NAME)}",
        }
        if discrete:
            panel.bar(times, share, 1, floor, **look)
        else:
            panel.fill_between(times, floor, floor + share, **look)
        floor = floor + share
    panel.set(ylim=(0, 1), ylabel="Share of the population", xmargin=0)
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.spines[["top", "right"]].set_visible(False)


def _draw_returns(panel: Axes, report: Evolution) -> None:
    times = [each.generation for each in report.generations]
    means = [each.mean_return for each in report.generations]
    if report.runs > 1:
        spans = [each.interval or (each.mean_return,) * 2 for each in report.generations]
        lows, highs = np.transpose(spans)
        panel.fill_between(times, lows, highs, color=ACCENT, alpha=0.2, linewidth=0)
        panel.set_title("Shaded: 95% interval", loc="right", fontsize=8, color="#666666")
    panel.plot(times, means, color=ACCENT, marker="o" if len(times) <= 25 else "", markersize=3.5)
    panel.set(xlabel="Generation", ylabel="Mean return", xmargin=0.02 * (len(report.agents) == 1))
    label_ticks(panel.yaxis)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.grid(color=GRID, linewidth=0.6)
    panel.spines[["top", "right"]].set_visible(False)
