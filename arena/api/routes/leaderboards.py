from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.forms import ResultsForm
from arena.reports.entries import RankedBy
from arena.reports.leaderboard import MEDIA_TYPES, Leaderboard, TableName
from arena.services.games import find_game
from arena.services.ladders.overall import get_overall
from arena.services.ladders.read import get_leaderboard, to_json

router = APIRouter(tags=["leaderboards"])

ExportFormat = Literal["json", "csv", "md", "tex", "svg", "png"]


def board_response(
    board: Leaderboard,
    format: ExportFormat,
    by: RankedBy | None = None,
    table: TableName = "ranking",
) -> Response:
    # A table is ranked as the page is, even if an earlier release stored the board.
    board = board.reranked(by) if by or format != "json" else board
    if format == "json" and table == "ranking":
        return Response(to_json(board), media_type="application/json")
    name = "leaderboard" if table == "ranking" else table
    disposition = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return Response(
        board.export(format, table), media_type=MEDIA_TYPES[format], headers=disposition
    )


@router.get("/leaderboards/{game:path}", response_model=Leaderboard)
def leaderboard(
    game: str,
    site: CurrentSite,
    format: ExportFormat = "json",
    by: RankedBy | None = None,
    role: str | None = None,
    table: TableName = "ranking",
) -> Response:
    """The game's ladder; with `format`, as a table or a chart to download."""
    with site.database.reading() as db:
        board = get_leaderboard(db, find_game(db, game))
    return board_response(board.for_role(role), format, by, table)


@router.get("/overall", response_model=Leaderboard)
def overall(
    site: CurrentSite,
    game: Annotated[list[str], Query(max_length=100, default_factory=list)],
    format: ExportFormat = "json",
) -> Response:
    """Across the games named; by default, those that the most agents have in common."""
    with site.database.reading() as db:
        return board_response(get_overall(db, game)[1], format)


@router.post("/ratings", response_model=Leaderboard)
def rate_results(
    form: Annotated[ResultsForm, Form(media_type="multipart/form-data")],
    site: CurrentSite,
    viewer: CurrentViewer,
    format: ExportFormat = "json",
) -> Response:
    """Rate results that were played elsewhere, as `arena rate` does. Nothing is stored."""
    return board_response(form.rate(site, viewer), format)
