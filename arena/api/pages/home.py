"""The home page, and the matches that are on now."""

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.leaderboards import leaders
from arena.api.pages.rendering import render
from arena.services.matches.live import Programme, whats_on
from arena.services.matches.read import MatchDocument
from arena.services.tournaments.read import TournamentFilter, list_tournaments

router = APIRouter()

# A browser opens six connections to a host, and each live board holds one.
MOST_STREAMS = 3
HOME_BOARDS, HOME_TOURNAMENTS = 6, 3
HOME_TILES, LIVE_TILES = 4, 8


def _featured(programme: Programme, tiles: int) -> list[MatchDocument]:
    """Live matches first, and then replays, of other games where there are any."""
    playing = programme.playing[:MOST_STREAMS]
    on_show = {match.game for match in playing}
    return [*playing, *sorted(programme.recent, key=lambda match: match.game in on_show)][:tiles]


@router.get("/")
def home(request: Request, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.reading() as db:
        programme, tops = whats_on(db, viewer, recent=HOME_TILES), leaders(db)
        tournaments = list_tournaments(db, TournamentFilter(limit=HOME_TOURNAMENTS)).items
    return render(
        request,
        "home.html",
        programme=programme,
        tiles=_featured(programme, HOME_TILES),
        tops=tops[:HOME_BOARDS],
        tournaments=tournaments,
        json_url="/api/v1/live",
    )


@router.get("/live")
def live(request: Request, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.reading() as db:
        programme = whats_on(db, viewer, recent=LIVE_TILES)
    tiles = _featured(programme, LIVE_TILES)
    return render(request, "live.html", programme=programme, tiles=tiles, json_url="/api/v1/live")
