"""Playing an agent yourself."""

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.filters import url
from arena.api.pages.forms import Posted, choices_for
from arena.api.pages.rendering import redirect, render
from arena.services.matches import human, read
from arena.services.matches.human import MoveRequest, SeatRequest

router = APIRouter()


@router.get("/play")
def seat_form(
    request: Request, site: CurrentSite, viewer: CurrentViewer, game: str = "", agent: str = ""
) -> Response:
    choices = choices_for(site, viewer, game, human.playable_by_people)
    with site.database.reading() as db:
        unfinished = human.unfinished_games(db, viewer)
    return render(request, "play/new.html", choices=choices, chosen=agent, unfinished=unfinished)


@router.post("/play")
def take_seat(body: Posted[SeatRequest], site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        match_id = human.take_seat(db, site, body, viewer).id
    return redirect("play", match_id)


@router.get("/play/{match_id}")
def show_seat(
    request: Request, match_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        if not human.has_seat(db, match_id, viewer):
            return redirect("matches", match_id)
        view = human.view_seat(db, site, match_id, viewer)
        match, game = read.get_match(db, match_id, viewer), read.game_of(db, match_id)
    seat_url = url("api/v1/matches", match_id, "seat")
    return render(request, "play/seat.html", view=view, match=match, game=game, json_url=seat_url)


@router.post("/play/{match_id}")
def play_move(
    match_id: str, body: Posted[MoveRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        human.play_move(db, match_id, body, viewer)
    return redirect("play", match_id)
