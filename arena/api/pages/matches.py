"""A match with its replays, the list of matches, and the forms that start one."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.filters import url
from arena.api.pages.forms import Posted, Queried, choices_for, query_of
from arena.api.pages.rendering import is_refresh, redirect, render
from arena.games.decisions import Fault
from arena.games.readiness import missing
from arena.services.exploits.demonstrations import report_shown_by, telling_episode
from arena.services.games import open_games
from arena.services.matches import conclude, episodes, read, requests, stoppages
from arena.services.matches.datasets import offered_datasets
from arena.services.matches.episodes import EpisodeListing
from arena.services.matches.human import has_seat
from arena.services.matches.probabilities import askable_agents
from arena.services.matches.read import MatchFilter
from arena.services.matches.replays import episode_seat_names, get_replay, has_begun
from arena.services.matches.requests import ComparisonRequest, MatchRequest
from arena.store.statuses import OPEN, UNDER_WAY

router = APIRouter()

EPISODES_PER_PAGE = 10
FIRST_EPISODE = EpisodeListing(limit=1)


class Showing(EpisodeListing):
    """What a match's page lists, and which move of which episode it replays, for which seat."""

    episode: int | None = None
    move: int | None = None
    seat: int | None = None


@router.get("/matches")
def list_matches(
    request: Request, wanted: Queried[MatchFilter], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        page, games = read.list_matches(db, wanted, viewer), open_games(db)
    return render(
        request,
        "matches/index.html",
        page=page,
        wanted=wanted,
        games=games,
        json_url=url("api/v1/matches", **query_of(wanted)),
    )


@router.get("/matches/new")
def match_form(
    request: Request,
    site: CurrentSite,
    viewer: CurrentViewer,
    game: str = "",
    agent: Annotated[list[str] | None, Query()] = None,
) -> Response:
    choices = choices_for(site, viewer, game)
    return render(request, "matches/new.html", choices=choices, chosen=agent or [])


@router.post("/matches")
def start_match(body: Posted[MatchRequest], site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        match_id = requests.request_match(db, site, body, viewer).id
    return redirect("matches", match_id)


@router.post("/comparisons")
def start_comparison(
    body: Posted[ComparisonRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        match_id = requests.request_comparison(db, site, body, viewer).id
    return redirect("matches", match_id)


@router.post("/matches/{match_id}/cancel")
def cancel_match(match_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        conclude.cancel_match(db, match_id, viewer)
    return redirect("matches", match_id)


@router.post("/matches/{match_id}/resume")
def resume_match(match_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        stoppages.resume_match(db, match_id, viewer)
    return redirect("matches", match_id)


@router.get("/matches/{match_id}")
def show_match(
    request: Request,
    match_id: str,
    showing: Queried[Showing],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    showing.limit = EPISODES_PER_PAGE
    with site.database.reading() as db:
        match = read.get_match(db, match_id, viewer)
        if match.status in OPEN and has_seat(db, match_id, viewer):
            return redirect("play", match_id)
        listing = episodes.list_episodes(db, site, match_id, showing)
        live = match.status in UNDER_WAY and showing.episode is None
        report, number = report_shown_by(db, match_id, viewer), showing.episode
        telling = telling_episode(db, site, match_id) if report else None
        if number is None and not live and not (showing.result or showing.fault or showing.cursor):
            number = telling
        if number is None and not live:
            first = listing.items or episodes.list_episodes(db, site, match_id, FIRST_EPISODE).items
            # A slow match that stopped in its first episode can show that as far as it got.
            number = first[0].episode if first else 0 if has_begun(db, match_id) else None
        replay, game = None, read.game_of(db, match_id)
        if missing(game):
            live, number = False, None
        elif not is_refresh(request) and (number is not None or has_begun(db, match_id)):
            replay = get_replay(db, site, match_id, number or 0, viewer, seat=showing.seat)
        nearby = () if number is None else episodes.neighbours(db, site, match_id, showing, number)
        seat_names = [] if number is None else episode_seat_names(db, site, match_id, number)
        askable = bool(askable_agents(db, match_id, viewer))
        datasets = offered_datasets(db, match_id, game, viewer) if match.episodes_done else []
    return render(
        request,
        "matches/match.html",
        match=match,
        game=game,
        showing=showing,
        listing=listing,
        under_way=match.status in UNDER_WAY,
        live=live,
        number=number,
        replay=replay,
        nearby=nearby,
        seat_names=seat_names,
        report=report,
        telling=telling,
        askable=askable,
        faults=[fault.label for fault in Fault],
        datasets=datasets,
        suffixes=episodes.download_suffixes(game),
        json_url=url("api/v1/matches", match_id),
    )
