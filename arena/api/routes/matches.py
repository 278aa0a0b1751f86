from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse

from arena.api.context import CurrentAddress, CurrentSite, CurrentViewer
from arena.api.streams import EventHub, EventStream
from arena.services.matches import (
    conclude,
    datasets,
    episodes,
    human,
    probabilities,
    read,
    replays,
    requests,
    stoppages,
)
from arena.services.matches.datasets import DatasetFilter
from arena.services.matches.episodes import Download, EpisodeFilter, EpisodeListing, EpisodeSummary
from arena.services.matches.human import MoveRequest, SeatRequest, SeatView
from arena.services.matches.probabilities import MoveProbabilities
from arena.services.matches.read import LiveMatches, MatchDocument, MatchFilter
from arena.services.matches.replays import Replay
from arena.services.matches.requests import ComparisonRequest, MatchRequest
from arena.services.paging import Page

router = APIRouter(tags=["matches"])


@router.post("/matches", status_code=202)
def create_match(body: MatchRequest, site: CurrentSite, viewer: CurrentViewer) -> MatchDocument:
    """Too few agents are repeated to fill the seats."""
    with site.database.writing() as db:
        return read.describe_match(db, requests.request_match(db, site, body, viewer), viewer)


@router.post("/comparisons", status_code=202)
def create_comparison(
    body: ComparisonRequest, site: CurrentSite, viewer: CurrentViewer
) -> MatchDocument:
    """A match that stops once it knows whether `new` is better. See its `comparison`."""
    with site.database.writing() as db:
        return read.describe_match(db, requests.request_comparison(db, site, body, viewer), viewer)


@router.get("/matches")
def list_matches(
    wanted: Annotated[MatchFilter, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[MatchDocument]:
    with site.database.reading() as db:
        return read.list_matches(db, wanted, viewer)


@router.get("/live")
def list_live_matches(site: CurrentSite, viewer: CurrentViewer) -> LiveMatches:
    """The matches being played now, and some that have just finished."""
    with site.database.reading() as db:
        return read.live_matches(db, viewer)


@router.get("/matches/{match_id}")
def get_match(match_id: str, site: CurrentSite, viewer: CurrentViewer) -> MatchDocument:
    with site.database.reading() as db:
        return read.get_match(db, match_id, viewer)


@router.post("/matches/{match_id}/cancel")
def cancel_match(match_id: str, site: CurrentSite, viewer: CurrentViewer) -> MatchDocument:
    with site.database.writing() as db:
        return read.describe_match(db, conclude.cancel_match(db, match_id, viewer), viewer)


@router.post("/matches/{match_id}/resume")
def resume_match(match_id: str, site: CurrentSite, viewer: CurrentViewer) -> MatchDocument:
    """Go on with a tournament's match that Arena failed to play, or that was cancelled."""
    with site.database.writing() as db:
        return read.describe_match(db, stoppages.resume_match(db, match_id, viewer), viewer)


@router.get("/matches/{match_id}/episodes")
def list_episodes(
    match_id: str, wanted: Annotated[EpisodeListing, Query()], site: CurrentSite
) -> Page[EpisodeSummary]:
    """Finished episodes, in order. A short page may still have a `next`."""
    with site.database.reading() as db:
        return episodes.list_episodes(db, site, match_id, wanted)


@router.get("/matches/{match_id}/episodes.{suffix}", response_class=StreamingResponse)
def download_episodes(
    match_id: str,
    suffix: str,
    wanted: Annotated[EpisodeFilter, Query()],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> StreamingResponse:
    """Finished episodes as `jsonl`, or in the game's own notation, such as `pgn`."""
    return _attachment(episodes.download_episodes(site, match_id, wanted, viewer, suffix=suffix))


@router.get("/matches/{match_id}/dataset.{suffix}", response_class=StreamingResponse)
def download_dataset(
    match_id: str,
    suffix: str,
    wanted: Annotated[DatasetFilter, Query()],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> StreamingResponse:
    """For training: every move as `parquet`, or your own LLMs' messages as `jsonl`.

    It is empty if there are no such moves.
    """
    return _attachment(datasets.download_dataset(site, match_id, wanted, viewer, suffix=suffix))


def _attachment(download: Download) -> StreamingResponse:
    disposition = {"Content-Disposition": f'attachment; filename="{download.filename}"'}
    return StreamingResponse(download.chunks, media_type=download.media_type, headers=disposition)


@router.get("/matches/{match_id}/episodes/{number}/probabilities")
def get_probabilities(
    match_id: str, number: int, site: CurrentSite, viewer: CurrentViewer
) -> Page[MoveProbabilities]:
    """What house agents, and your own checkpoints, gave each move of a finished episode."""
    return Page(items=probabilities.episode_probabilities(site, match_id, number, viewer))


@router.get("/matches/{match_id}/episodes/{number}")
def get_replay(
    match_id: str, number: int, site: CurrentSite, viewer: CurrentViewer, seat: int | None = None
) -> Replay:
    """An episode, counted from 0; with `seat`, only what that seat saw."""
    with site.database.reading() as db:
        return replays.get_replay(db, site, match_id, number, viewer, seat=seat)


async def _stream_place(request: Request, address: CurrentAddress) -> AsyncIterator[None]:
    with request.app.state.hub.place_for(address):
        yield


@router.get(
    "/matches/{match_id}/events", response_class=EventStream, dependencies=[Depends(_stream_place)]
)
def stream_events(
    match_id: str,
    request: Request,
    site: CurrentSite,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> EventStream:
    """`frame`, `progress` and `end` events, from the start or after `Last-Event-ID`."""
    with site.database.reading() as db:
        read.require_match(db, match_id)  # Once the stream is open, it is too late for a 404.
    hub: EventHub = request.app.state.hub
    unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventStream(hub.follow(match_id, last_event_id), headers=unbuffered)


@router.post("/seats", status_code=202)
def take_seat(body: SeatRequest, site: CurrentSite, viewer: CurrentViewer) -> MatchDocument:
    """Play one unrated episode yourself."""
    with site.database.writing() as db:
        return read.describe_match(db, human.take_seat(db, site, body, viewer), viewer)


@router.get("/matches/{match_id}/seat")
def view_seat(match_id: str, site: CurrentSite, viewer: CurrentViewer) -> SeatView:
    """What your seat sees, and your moves when it is your turn."""
    with site.database.reading() as db:
        return human.view_seat(db, site, match_id, viewer)


@router.post("/matches/{match_id}/moves", status_code=202)
def play_move(
    match_id: str, body: MoveRequest, site: CurrentSite, viewer: CurrentViewer
) -> SeatView:
    with site.database.writing() as db:
        human.play_move(db, match_id, body, viewer)
    return view_seat(match_id, site, viewer)
