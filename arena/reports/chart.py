"""A leaderboard's chart: each agent's estimate as a dot on its interval, one panel to a pool."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

from arena.reports.document import printable
from arena.reports.entries import MEASURE_NAMES, PLACED_FLAGS, LeaderboardEntry, RankedBy
from arena.reports.numbers import dollars, exact_digits, number, typeset

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

ACCENT, GRID = "#1b66b1", "#e6e6e6"
SERIES = (ACCENT, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666")
"""After the accent, Okabe and Ito's colours, which colour-blind readers can tell apart."""
Box = tuple[float, float, float, float]
"""A centre, then half the width and half the height."""
LONGEST_LABEL = 22
# For placing labels, as shares of the axes.
POINT_HALF_SIZE = (0.008, 0.012)
LETTER_HALF_WIDTH, LABEL_HALF_HEIGHT = 0.008, 0.03
LABEL_OFFSET = 0.06
_INCHES_PER_ROW = 0.24
_LONGEST_NAME = 40
_MOST_PANELS = 8
_DPI, _MOST_PIXELS_HIGH = 160, 30_000
_STYLE: dict[Any, object] = {
    "text.parse_math": False,  # Or a name with two dollar signs is typeset, or fails to be.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "arena",  # The same board gives the same bytes.
    "pdf.fonttype": 42,  # Conferences refuse the default, Type 3.
    "font.size": 9,
}
# Matplotlib's settings are global, and a server draws from several threads.
_drawing = threading.Lock()


@contextmanager
def chart_style() -> Iterator[None]:
    """Make and save every figure inside this."""
    import matplotlib

    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def saved_figure(figure: "Figure", image_format: str) -> bytes:
    """For print, and with no date, so that the same figure gives the same bytes."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format)
    figure.savefig(image := io.BytesIO(), format=image_format, dpi=300, metadata=undated)
    return image.getvalue()


def chart_label(name: str, longest: int) -> str:
    return printable(name if len(name) <= longest else name[: longest - 1] + "…")


def label_ticks(axis: "Axis") -> None:
    """Matplotlib's own labels would move a common factor or offset to the end of the axis."""
    axis.set_major_formatter(
        lambda value, _: typeset(number(value, exact_digits(axis.get_majorticklocs())))
    )


def name_points(axes: "Axes", points: Sequence[tuple[str, float, float]], ink: str) -> None:
    """A name goes above its point or else below, and is left out where it would cover anything."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    spots = [((x - left) / (right - left), (y - bottom) / (top - bottom)) for _, x, y in points]
    boxes = [(*spot, *POINT_HALF_SIZE) for spot in spots]
    for (name, x, y), (across, up) in zip(points, spots, strict=True):
        label = chart_label(name, LONGEST_LABEL)
        for side in (1, -1):
            level = up + LABEL_OFFSET * side
            box = (across, level, LETTER_HALF_WIDTH * len(label), LABEL_HALF_HEIGHT)
            if not any(_overlap(box, other) for other in boxes):
                boxes.append(box)
                offset: dict[str, Any] = {"xytext": (0, 9 * side), "textcoords": "offset points"}
                axes.annotate(label, (x, y), ha="center", va="center", color=ink, **offset)
                break


def _overlap(first: Box, second: Box) -> bool:
    return all(abs(first[i] - second[i]) <= first[i + 2] + second[i + 2] for i in (0, 1))


def draw_chart(
    title: str,
    entries: Sequence[LeaderboardEntry],
    measure: RankedBy,
    image_format: Literal["svg", "png"],
) -> bytes:
    from matplotlib.figure import Figure

    rated = [entry for entry in entries if entry.estimate(measure)[0] is not None]
    every_pool = [list(pool) for _, pool in groupby(rated, key=lambda entry: entry.pool)]
    pools = every_pool[:_MOST_PANELS] or [[]]
    rows = [max(len(pool), 2) for pool in pools]
    caption = MEASURE_NAMES[measure]
    if any(entry.estimate(measure)[1] for entry in rated):
        caption += ", with 95% intervals"
    if any(map(_tentative, rated)):
        caption += "\nHollow: provisional, or placed by a penalty"
    if len(every_pool) > len(pools):
        caption += f"\n{len(every_pool) - len(pools)} smaller pools are not shown"

    output = io.BytesIO()
    with chart_style():
        height = 0.7 + 0.6 * len(pools) + _INCHES_PER_ROW * sum(rows)
        figure = Figure(figsize=(7.5, height), layout="constrained")
        panels = figure.subplots(len(pools), squeeze=False, height_ratios=rows)[:, 0]
        for panel, pool in zip(panels, pools, strict=True):
            _draw_pool(panel, pool, measure)
            if len(pools) > 1:
                panel.set_title(f"Pool {pool[0].pool}", loc="right")
        panels[0].set_title(printable(title), loc="left", fontweight="bold")
        panels[-1].set_xlabel(caption if rated else "No rated games yet")
        metadata = {"Date": None} if image_format == "svg" else None
        figure.savefig(
            output,
            format=image_format,
            dpi=min(_DPI, _MOST_PIXELS_HIGH / height),
            metadata=metadata,
        )
    return output.getvalue()


def _tentative(entry: LeaderboardEntry) -> bool:
    return entry.provisional or not PLACED_FLAGS.isdisjoint(entry.flags)


def _draw_pool(panel: "Axes", entries: list[LeaderboardEntry], measure: RankedBy) -> None:
    estimates = [entry.estimate(measure) for entry in entries]
    bars = [(row, *interval) for row, (_, interval) in enumerate(estimates) if interval]
    if bars:
        rows, lows, highs = zip(*bars, strict=True)
        panel.hlines(rows, lows, highs, color=ACCENT, alpha=0.45, linewidth=3)
    if entries:
        fills = ["white" if _tentative(entry) else ACCENT for entry in entries]
        values = [value or 0.0 for value, _ in estimates]
        panel.scatter(values, range(len(entries)), s=22, c=fills, edgecolors=ACCENT, zorder=3)
    labels = [chart_label(entry.name, _LONGEST_NAME) for entry in entries]
    panel.set_yticks(range(len(entries)), labels)
    label_ticks(panel.xaxis)
    panel.set_ylim(len(entries) - 0.4, -0.6)
    panel.tick_params(length=0, labeltop=len(entries) > 30)
    panel.grid(color=GRID, linewidth=0.6)
    panel.set_axisbelow(True)
    panel.spines[:].set_visible(False)


def draw_costs(points: Sequence[tuple[LeaderboardEntry, float]], measure: RankedBy) -> bytes:
    """Each agent's estimate against its dollars, as SVG."""
    from matplotlib.figure import Figure

    with chart_style():
        figure = Figure(figsize=(7, 3.6), layout="constrained")
        axes = figure.subplots()
        for entry, cost in points:
            value, ends = entry.estimate(measure)
            assert value is not None
            if ends:
                axes.vlines(cost, *ends, color=ACCENT, alpha=0.4, linewidth=3)
            axes.plot(cost, value, "o", color=ACCENT)
            name = chart_label(entry.name, _LONGEST_NAME)
            axes.annotate(
                name, (cost, value), xytext=(7, 0), textcoords="offset points", va="center"
            )
        costs = [cost for _, cost in points]
        if max(costs) > 10 * min(costs):
            axes.set(xscale="log", xlim=(min(costs) / 2, 4 * max(costs)))
        else:
            axes.set_xlim(0, 1.25 * max(costs))
        axes.xaxis.set_major_formatter(lambda cost, _: dollars(cost))
        label_ticks(axes.yaxis)
        axes.set(xlabel="Cost of the study", ylabel=f"{MEASURE_NAMES[measure]}, with 95% intervals")
        axes.grid(color=GRID)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return image.getvalue()
