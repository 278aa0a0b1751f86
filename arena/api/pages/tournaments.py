"""Tournaments: the list, each one's standings, and the form that starts one."""

from typing import Any

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.boards import heat_map, lay_out
from arena.api.pages.choices import Choices, choices_for
from arena.api.pages.fields import Posted, Queried, query_of
from arena.api.pages.filters import url
from arena.api.pages.pairings import bracket, results_by_entrant
from arena.api.pages.rendering import LONGEST_PAGE, redirect, render
from arena.matchmaking.formats import FORMATS
from arena.services.matches.read import MatchFilter, list_matches
from arena.services.tournaments import read, schedules, start
from arena.services.tournaments.read import TournamentFilter
from arena.store.shapes import TournamentRequest
from arena.store.statuses import Status

router = APIRouter()

UPCOMING = 5


def render_terms_form(request: Request, choices: Choices, **schedule_terms: Any) -> Response:
    """One form serves a tournament and, given `timezones`, a schedule."""
    return render(
        request, "tournaments/terms.html", choices=choices, formats=FORMATS, **schedule_terms
    )


@router.get("/tournaments")
def list_tournaments(
    request: Request, wanted: Queried[TournamentFilter], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        page = read.list_tournaments(db, wanted)
        planned = schedules.list_schedules(db, LONGEST_PAGE, viewer).items
    upcoming = sorted((each for each in planned if each.next_runs), key=lambda s: s.next_runs[0])
    return render(
        request,
        "tournaments/index.html",
        page=page,
        upcoming=upcoming[:UPCOMING],
        wanted=wanted,
        json_url=url("api/v1/tournaments", **query_of(wanted)),
    )


@router.get("/tournaments/new")
def tournament_form(
    request: Request, site: CurrentSite, viewer: CurrentViewer, game: str = ""
) -> Response:
    return render_terms_form(request, choices_for(site, viewer, game))


@router.post("/tournaments")
def start_tournament(
    body: Posted[TournamentRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        tournament_id = start.start_tournament(db, site, body, viewer).id
    return redirect("tournaments", tournament_id)


@router.get("/tournaments/{tournament_id}")
def show_tournament(
    request: Request, tournament_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        tournament = read.get_tournament(db, tournament_id)
        playing, played = (
            list_matches(db, MatchFilter(tournament=tournament_id, status=[each], limit=1), viewer)
            for each in (Status.RUNNING, Status.FINISHED)
        )
    board, format_ = tournament.leaderboard, FORMATS[tournament.format]
    # Where there are standings, their cross-table takes the heat map's place.
    heat = heat_map(board, lay_out(board)) if board and not tournament.standings else None
    return render(
        request,
        "tournaments/tournament.html",
        tournament=tournament,
        ids={tag.name: tag.id for tag in tournament.agents},
        results=results_by_entrant(tournament),
        tie_break=format_.tie_break,
        cross_table=format_.diagram == "cross_table",
        bracket=bracket(tournament) if format_.diagram == "bracket" else None,
        tiles=playing.items or played.items,
        board=board,
        role_tables=[(each, lay_out(each)) for each in board.by_role()] if board else [],
        heat=heat,
        json_url=url("api/v1/tournaments", tournament_id),
    )


@router.post("/tournaments/{tournament_id}/cancel")
def cancel_tournament(tournament_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        start.cancel_tournament(db, tournament_id, viewer)
    return redirect("tournaments", tournament_id)
