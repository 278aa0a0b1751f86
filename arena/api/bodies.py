"""Limits on what a request may carry. A declared size is judged before any of it is read."""

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive

from arena.agents.limits import current_limits, parse_json
from arena.api.context import FORM_TYPES, READING_METHODS
from arena.errors import BadInput, TooLarge, UnreadableAgent
from arena.games import files
from arena.services.access import Viewer
from arena.services.quotas import require_upload_allowance
from arena.services.site import Site

AGENT_UPLOADS = ("/api/v1/agents", "/agents/new")
GAME_UPLOADS = ("/api/v1/game-files", "/game-files")
FORM_BYTES = 4096
"""What a form adds to the file in it."""
UPLOADS = (*AGENT_UPLOADS, *GAME_UPLOADS, "/api/v1/ratings", "/rate")
LARGEST_VISITORS_BODY = 16 * 1024


async def admit_body(request: Request, site: Site, viewer: Viewer) -> Receive:
    """The application reads the body through what this returns."""
    if request.method in READING_METHODS and not _has_body(request):
        return request.receive
    path, kind = request.scope["path"], request.headers.get("content-type", "")
    if request.method == "POST" and path in UPLOADS:
        if path in GAME_UPLOADS:
            viewer.require_admin("add a game")
        viewer.require_member("submit an agent" if path in AGENT_UPLOADS else "rate results")
        if kind.startswith("multipart/form-data"):
            return await _admit_upload(request, site, viewer)
    most = site.settings.max_body_bytes

    def check(size: int) -> None:
        if size > LARGEST_VISITORS_BODY:
            viewer.require_member("send so much")
        if size > most:
            raise TooLarge(
                f"A request that is no upload has at most {most:,} bytes (ARENA_MAX_BODY_BYTES). "
                "Send less."
            )

    check(_declared_size(request))
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        check(len(body))
    if body and not kind.startswith(FORM_TYPES):
        await run_in_threadpool(_require_shallow, bytes(body))
    return _replaying(bytes(body), request.receive)


async def _admit_upload(request: Request, site: Site, viewer: Viewer) -> Receive:
    is_agent, received = request.scope["path"] in AGENT_UPLOADS, 0
    most = site.settings.max_upload_bytes if is_agent else site.settings.max_results_bytes
    refusal = (
        f"An upload has at most {most:,} bytes (ARENA_MAX_UPLOAD_BYTES). Leave out what playing "
        "does not need, such as the optimizer's state, or ask the operator to raise it."
        if is_agent
        else f"A file of results has at most {most:,} bytes here (ARENA_MAX_RESULTS_BYTES). "
        "Use `arena rate` for a larger one."
    )
    if request.scope["path"] in GAME_UPLOADS:
        most, refusal = files.MOST_BYTES + FORM_BYTES, files.TOO_LARGE
    if _declared_size(request) > most:
        raise TooLarge(refusal)

    def require_allowance() -> None:
        with site.database.reading() as db:
            require_upload_allowance(db, site, viewer, size=_declared_size(request))

    if is_agent:
        await run_in_threadpool(require_allowance)

    async def receive_counted() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > most:
            # FastAPI would report any other exception as a body that it could not parse.
            raise HTTPException(413, refusal)
        return message

    return receive_counted


def _require_shallow(body: bytes) -> None:
    try:
        parse_json(body)
    except UnreadableAgent:
        limit = current_limits().cite("max_json_depth")
        raise BadInput(f"The JSON is nested deeper than the limit, {limit}. Flatten it.") from None
    except ValueError:
        return  # The route says what is wrong with it.


def _replaying(body: bytes, afterwards: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive() -> Message:
        return waiting.pop() if waiting else await afterwards()

    return receive


def _declared_size(request: Request) -> int:
    declared = request.headers.get("content-length", "")
    return int(declared[:20]) if declared.isascii() and declared.isdigit() else 0


def _has_body(request: Request) -> bool:
    return _declared_size(request) > 0 or "transfer-encoding" in request.headers
