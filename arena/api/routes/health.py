from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, Field

from arena import __version__
from arena.api.context import CurrentSite
from arena.errors import ArenaError, StoreUnavailable

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: str = "ok"
    version: str = __version__


class Readiness(BaseModel):
    status: Literal["ready", "degraded"] = Field(description="Degraded: jobs wait for the broker.")
    broker: bool | None


@router.get("/health")
async def health() -> Health:
    """The server is running."""
    return Health()


@router.get("/ready", responses={503: {"description": "A store cannot be used."}})
def ready(request: Request, site: CurrentSite) -> Readiness:
    """The server can take requests: its database and its blob store answer, and have room."""
    # Anyone may ask, so the causes, which name hosts, are left to `arena doctor`.
    if not site.database.answers():
        raise StoreUnavailable("The database does not answer. `arena doctor` says why.")
    if not _passes(site.require_blobs):
        raise StoreUnavailable("The blob store cannot be used. `arena doctor` says why.")
    if not _passes(site.require_room):
        raise StoreUnavailable("A disk is full. `arena doctor` says which.")
    broker = request.app.state.hub.broker
    answers = _passes(broker.check) if broker else None
    return Readiness(status="degraded" if answers is False else "ready", broker=answers)


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """In Prometheus's text format. It holds counts only, and no names."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _passes(check: Callable[[], object]) -> bool:
    try:
        check()
    except ArenaError:
        return False
    return True
