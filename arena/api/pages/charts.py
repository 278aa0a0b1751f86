"""The pages' charts, as SVG in mid-tones that read on a light page and on a dark one.

Pages add a `v` to the address, which changes when the data do.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any
from xml.etree import ElementTree

from fastapi import APIRouter, Query, Response

from arena.api.context import CurrentSite
from arena.api.pages.rendering import LONGEST_PAGE
from arena.errors import NotFound
from arena.reports.chart import LONGEST_LABEL, chart_label, chart_style, label_ticks, name_points
from arena.reports.curve import plot_curve
from arena.reports.entries import MEASURE_NAMES
from arena.reports.exploitability import CurvePoint
from arena.reports.leaderboard import Leaderboard
from arena.reports.numbers import whole
from arena.services.curves import get_curve
from arena.services.exploits.reports import list_reports
from arena.services.games import find_game
from arena.services.ladders.history import HistoryPoint, histories
from arena.services.ladders.read import get_leaderboard
from arena.services.tournaments.read import get_tournament

if TYPE_CHECKING:
    from matplotlib.axes import Axes

router = APIRouter(prefix="/charts")

SERIES = ("#3d84dc", "#e0821f", "#27a171", "#d6537f", "#9270dc", "#2aa0b4", "#b3951c", "#7d8ba0")
INK = "#80868f"
LEGEND: dict[str, Any] = {
    "loc": "outside lower center",
    "ncols": 3,
    "frameon": False,
    "labelcolor": INK,
}
INCHES = (5.4, 3.0)
MOST_LABELS = 12
FEW_EPISODES = 40


def _svg_image(content: bytes) -> Response:
    return Response(content, media_type="image/svg+xml", headers={"Cache-Control": "max-age=600"})


@router.get("/history.svg")
def history(
    site: CurrentSite, game: str, agent: Annotated[list[str], Query(max_length=len(SERIES))]
) -> Response:
    with site.database.reading() as db:
        rules = find_game(db, game)
        board, points = get_leaderboard(db, rules), histories(db, rules, agent)
    names = {entry.agent_id: entry.name for entry in board.entries}
    named = {names.get(key, key): line for key, line in points.items() if line}
    return _svg_image(plot_history(named, MEASURE_NAMES[board.ranked_by]))


@router.get("/curve.svg")
def versions(site: CurrentSite, game: str, agent: str) -> Response:
    with site.database.reading() as db:
        curve = get_curve(db, agent, game)
    output = io.BytesIO()
    with _axes(output, curve.step_name, curve.label) as axes:
        plot_curve(axes, curve, SERIES, INK)
    return _svg_image(_without_styles(output.getvalue()))


@router.get("/exploitability.svg")
def exploitability(site: CurrentSite, game: str) -> Response:
    with site.database.reading() as db:
        board = get_leaderboard(db, find_game(db, game))
    return _svg_image(plot_exploitability(board))


@router.get("/learning.svg")
def learning(site: CurrentSite, agent: str, report: str) -> Response:
    with site.database.reading() as db:
        reports = list_reports(db, agent, LONGEST_PAGE).items
    for found in reports:
        if found.id == report and found.curve:
            whose = "Team's" if found.robustness else "Exploiter's"
            return _svg_image(plot_learning(found.curve, found.unit or "points", whose))
    raise NotFound("That report has no learning curve. Only a finished, learned one has.")


@router.get("/others.svg")
def effect_on_others(site: CurrentSite, game: str, role: str | None = None) -> Response:
    with site.database.reading() as db:
        board = get_leaderboard(db, find_game(db, game)).for_role(role)
    return _svg_image(plot_effect_on_others(board))


@router.get("/pareto.svg")
def pareto(
    site: CurrentSite, game: str, role: str | None = None, tournament: str | None = None
) -> Response:
    with site.database.reading() as db:
        if tournament:
            board = get_tournament(db, tournament).leaderboard
        else:
            board = get_leaderboard(db, find_game(db, game))
    front, output = board and board.for_role(role).pareto, io.BytesIO()
    with _axes(output, "", "") as axes:
        if front:
            front.plot(axes, SERIES, INK)
    return _svg_image(_without_styles(output.getvalue()))


def plot_history(histories: Mapping[str, Sequence[HistoryPoint]], measure: str) -> bytes:
    """A line for each name, against episodes: time says little, since a settled ladder rests."""
    output = io.BytesIO()
    with _axes(output, "Episodes played", measure) as axes:
        lines = []
        series = [_settled(points) for points in histories.values()]
        for points, colour in zip(series, SERIES, strict=False):
            played = [point.episodes for point in points]
            lows, highs = ([point.interval[end] for point in points] for end in (0, 1))
            axes.fill_between(
                played, lows, highs, color=colour, alpha=0.16 / len(series) ** 0.6, linewidth=0
            )
            values = [point.value for point in points]
            lines += axes.plot(played, values, color=colour, marker="o", markersize=2.5)
        if every := [point for points in series for point in points]:
            axes.set_ylim(*_value_range(every))
            if max(p.episodes for p in every) > 100 * min(p.episodes for p in every):
                axes.set_xscale("log")
            else:
                axes.locator_params(axis="x", integer=True)
        axes.xaxis.set_major_formatter(lambda count, _: whole(count))
        if len(histories) > 1:
            labels = [chart_label(name, LONGEST_LABEL) for name in histories][: len(lines)]
            axes.figure.legend(lines, labels, **LEGEND)
    return _without_styles(output.getvalue())


def plot_exploitability(board: Leaderboard) -> bytes:
    points = [
        (entry.name, rating, entry.exploitability)
        for entry in board.entries
        if entry.exploitability
        and entry.exploitability.informative
        and (rating := entry.estimate(board.ranked_by)[0]) is not None
    ]
    unit = f" ({points[0][2].unit})" if points else ""
    output = io.BytesIO()
    with _axes(output, MEASURE_NAMES[board.ranked_by], f"Exploitability{unit}") as axes:
        for bound, marker, label in ((False, "o", "exact"), (True, "^", "lower bound")):
            own = [(x, figure.value) for _, x, figure in points if figure.lower_bound == bound]
            if own:
                xs, ys = zip(*own, strict=True)
                axes.scatter(xs, ys, s=34, marker=marker, color=SERIES[bound], label=label)
        for _, x, figure in points:
            if figure.interval and figure.uncertain:
                axes.vlines(x, *figure.interval, color=SERIES[figure.lower_bound], alpha=0.35)
        axes.margins(0.1, 0.15)
        named = [(name, x, figure.value) for name, x, figure in points[:MOST_LABELS]]
        name_points(axes, named, INK)
        if points:
            axes.figure.legend(**LEGEND)
    return _without_styles(output.getvalue())


def plot_effect_on_others(board: Leaderboard) -> bytes:
    points = [
        (entry.name, entry.mean_return, entry.measures["others_return"].value)
        for entry in board.entries
        if entry.mean_return is not None and "others_return" in entry.measures
    ]
    output = io.BytesIO()
    with _axes(output, "Own mean return", "The others' mean return") as axes:
        axes.scatter([x for _, x, _ in points], [y for _, _, y in points], s=34, color=SERIES[0])
        axes.margins(0.1, 0.15)
        name_points(axes, points[: 2 * MOST_LABELS], INK)
    return _without_styles(output.getvalue())


def plot_learning(curve: Sequence[CurvePoint], unit: str, whose: str) -> bytes:
    output = io.BytesIO()
    with _axes(output, "Training steps", f"{whose} return ({unit})") as axes:
        steps, returns = [point.steps for point in curve], [point.mean_return for point in curve]
        axes.plot(steps, returns, color=SERIES[0], marker="o", markersize=2.5)
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter(lambda count, _: whole(count))
    return _without_styles(output.getvalue())


@contextmanager
def _axes(output: io.BytesIO, x_label: str, y_label: str) -> Iterator["Axes"]:
    from matplotlib.figure import Figure

    with chart_style():
        figure = Figure(figsize=INCHES, layout="constrained")
        axes = figure.subplots()
        axes.set_xlabel(x_label, color=INK)
        axes.set_ylabel(y_label, color=INK)
        axes.tick_params(which="both", length=0, labelcolor=INK)
        axes.grid(color=INK, alpha=0.22, linewidth=0.6)
        axes.set_axisbelow(True)
        axes.spines[:].set_visible(False)
        label_ticks(axes.xaxis)
        label_ticks(axes.yaxis)
        yield axes
        axes.tick_params(which="minor", labelbottom=False)
        figure.savefig(output, format="svg", transparent=True, metadata={"Date": None})


def _settled(points: Sequence[HistoryPoint]) -> list[HistoryPoint]:
    """The latest point at each count of episodes, less the earliest counts once there are more."""
    latest = list({point.episodes: point for point in points}.values())
    later = [point for point in latest if point.episodes >= FEW_EPISODES]
    return later if len(later) > 1 else latest


def _value_range(points: Sequence[HistoryPoint]) -> tuple[float, float]:
    """Room for every estimate and a typical interval; the widest bands run off the chart."""
    values = [point.value for point in points]
    margin = median(point.interval[1] - point.interval[0] for point in points)
    margin = max(margin, (max(values) - min(values)) / 10) or 1.0
    return min(values) - margin, max(values) + margin


def _without_styles(image: bytes) -> bytes:
    """Some browsers hold an image to the site's policy, which forbids inline styles."""
    root = ElementTree.fromstring(image)
    root.set("stroke-linejoin", "round")
    for element in list(root.iter()):
        element[:] = [child for child in element if not child.tag.endswith("}style")]
        for rule in element.attrib.pop("style", "").split(";"):
            name, _, value = (part.strip() for part in rule.partition(":"))
            if value:
                element.set(
                    name, "Inter, system-ui, sans-serif" if name == "font-family" else value
                )
    written: bytes = ElementTree.tostring(root, encoding="utf-8")
    return written
