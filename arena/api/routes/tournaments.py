from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.routes.leaderboards import ExportFormat, board_response
from arena.errors import Conflict
from arena.reports.exports import csv_table
from arena.reports.leaderboard import MEDIA_TYPES, Leaderboard, TableName
from arena.reports.tournament import Place
from arena.services.paging import Page
from arena.services.tournaments import read, start
from arena.services.tournaments.read import (
    Standings,
    TournamentDocument,
    TournamentFilter,
    TournamentSummary,
)
from arena.store.shapes import TournamentRequest

router = APIRouter(tags=["tournaments"])


@router.post("/tournaments", status_code=202)
def create_tournament(
    body: TournamentRequest, site: CurrentSite, viewer: CurrentViewer
) -> TournamentDocument:
    """The entrants are frozen now."""
    with site.database.writing() as db:
        return read.get_tournament(db, start.start_tournament(db, site, body, viewer).id)


@router.get("/tournaments")
def list_tournaments(
    wanted: Annotated[TournamentFilter, Query()], site: CurrentSite
) -> Page[TournamentSummary]:
    with site.database.reading() as db:
        return read.list_tournaments(db, wanted)


@router.get("/tournaments/{tournament_id}")
def get_tournament(tournament_id: str, site: CurrentSite) -> TournamentDocument:
    with site.database.reading() as db:
        return read.get_tournament(db, tournament_id)


@router.get("/tournaments/{tournament_id}/leaderboard", response_model=Leaderboard)
def export_leaderboard(
    tournament_id: str,
    site: CurrentSite,
    format: ExportFormat = "json",
    role: str | None = None,
    table: TableName = "ranking",
) -> Response:
    """With `format`, as a table or a chart to download."""
    board = get_tournament(tournament_id, site).leaderboard
    if board is None:
        raise Conflict("The tournament has not begun, so it has no leaderboard. Try again soon.")
    return board_response(board.for_role(role), format, board.ranked_by, table)


@router.get("/tournaments/{tournament_id}/standings", response_model=Standings)
def export_standings(
    tournament_id: str, site: CurrentSite, format: Literal["json", "csv"] = "json"
) -> Standings | Response:
    """Each entrant's place, points and owner. With `format=csv`, as a file to download."""
    with site.database.reading() as db:
        standings = read.get_standings(db, tournament_id)
    if format == "json":
        return standings
    return Response(
        csv_table([each.model_dump() for each in standings.items], Place.model_fields),
        media_type=MEDIA_TYPES["csv"],
        headers={"Content-Disposition": 'attachment; filename="standings.csv"'},
    )


@router.post("/tournaments/{tournament_id}/cancel")
def cancel_tournament(
    tournament_id: str, site: CurrentSite, viewer: CurrentViewer
) -> TournamentDocument:
    with site.database.writing() as db:
        return read.get_tournament(db, start.cancel_tournament(db, tournament_id, viewer).id)
