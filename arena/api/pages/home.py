"""The home page, and the matches that are on now."""

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.leaderboards import leaders
from arena.api.pages.rendering import render
from arena.services.matches.read import LiveMatches, MatchDocument, live_matches
from arena.services.tournaments.read import TournamentFilter, list_tournaments

router = APIRouter()

# A browser opens six connections to a host, and each live board holds one.
MOST_STREAMS = 3
HOME_BOARDS, HOME_TOURNAMENTS = 6, 3
HOME_TILES, LIVE_TILES = 4, 8


def _featured(live: LiveMatches, tiles: int) -> list[MatchDocument]:
    """Live matches first, and then replays, of other games where there are any."""
    playing = live.playing[:MOST_STREAMS]
    on_show = {match.game for match in playing}
    return [*playing, *sorted(live.recent, key=lambda match: match.game in on_show)][:tiles]


@router.get("/")
def home(request: Request, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.reading() as db:
        live, tops = live_matches(db, viewer, recent=HOME_TILES), leaders(db)
        tournaments = list_tournaments(db, TournamentFilter(limit=HOME_TOURNAMENTS)).items
    return render(
        request,
        "home.html",
        live=live,
        tiles=_featured(live, HOME_TILES),
        tops=tops[:HOME_BOARDS],
        tournaments=tournaments,
        json_url="/api/v1/live",
    )


@router.get("/live")
def live(request: Request, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.reading() as db:
        live = live_matches(db, viewer, recent=LIVE_TILES)
    tiles = _featured(live, LIVE_TILES)
    return render(request, "live.html", live=live, tiles=tiles, json_url="/api/v1/live")
