"""Serves the charts. Pages add a `v` to the address, which changes when the data do."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from arena.api.context import CurrentSite
from arena.api.pages import plots
from arena.api.pages.rendering import LONGEST_PAGE
from arena.errors import NotFound
from arena.reports.entries import MEASURE_NAMES
from arena.services.exploits.reports import list_reports
from arena.services.games import find_game
from arena.services.ladders.history import histories
from arena.services.ladders.read import get_leaderboard

router = APIRouter(prefix="/charts")


def _svg_image(content: bytes) -> Response:
    return Response(content, media_type="image/svg+xml", headers={"Cache-Control": "max-age=600"})


@router.get("/history.svg")
def history(
    site: CurrentSite, game: str, agent: Annotated[list[str], Query(max_length=len(plots.SERIES))]
) -> Response:
    with site.database.reading() as db:
        rules = find_game(db, game)
        board, points = get_leaderboard(db, rules), histories(db, rules, agent)
    names = {entry.agent_id: entry.name for entry in board.entries}
    named = {names.get(key, key): line for key, line in points.items() if line}
    return _svg_image(plots.plot_history(named, MEASURE_NAMES[board.ranked_by]))


@router.get("/exploitability.svg")
def exploitability(site: CurrentSite, game: str) -> Response:
    with site.database.reading() as db:
        board = get_leaderboard(db, find_game(db, game))
    return _svg_image(plots.plot_exploitability(board))


@router.get("/learning.svg")
def learning(site: CurrentSite, agent: str, report: str) -> Response:
    with site.database.reading() as db:
        reports = list_reports(db, agent, LONGEST_PAGE).items
    for found in reports:
        if found.id == report and found.curve:
            return _svg_image(plots.plot_learning(found.curve, found.unit or "points"))
    raise NotFound("That report has no learning curve. Only a finished, learned one has.")


@router.get("/others.svg")
def effect_on_others(site: CurrentSite, game: str, role: str | None = None) -> Response:
    with site.database.reading() as db:
        board = get_leaderboard(db, find_game(db, game)).for_role(role)
    return _svg_image(plots.plot_effect_on_others(board))
