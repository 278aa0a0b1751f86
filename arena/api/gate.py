"""What every request passes before its body is read: who sent it, and whether they may."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlencode
from weakref import WeakValueDictionary

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.api import problems
from arena.api.bodies import admit_body
from arena.api.context import address_of, identify_caller
from arena.errors import ArenaError, Unauthorized
from arena.services.access import NOBODY, Viewer
from arena.services.site import Site
from arena.services.throttle import Throttle
from arena.store.visibility import hiding

AS_PUBLIC_HEADER = "Arena-Without-Hidden"
"""With it an administrator too sees nothing of hidden phases, as when making a static site."""
UNCOUNTED = ("/static/", "/api/v1/health")
NEVER_PRIVATE = (
    "/api/v1/ready",
    "/sign-in",
    "/sign-up",
    "/sign-out",
    "/set-password",
    "/api/v1/sign-in",
    "/api/v1/sign-up",
)


class Gate:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.site = app, site
        most = site.settings.max_requests_per_minute
        self._rate = Throttle(
            most,
            60,
            f"That is more than {most:,} requests a minute (ARENA_MAX_REQUESTS_PER_MINUTE).",
        )
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (
            scope["method"] in ("GET", "HEAD") and scope["path"].startswith(UNCOUNTED)
        ):
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        async with AsyncExitStack() as turn:
            try:
                viewer, caller = await self._count(request)
                if self.site.settings.private and scope["path"] not in NEVER_PRIVATE:
                    viewer.require_member("see this private arena")
                if not viewer.admin:
                    await turn.enter_async_context(self._turn_of(caller))
                receive = await admit_body(request, self.site, viewer)
            except ArenaError as error:
                return await _refusal(request, error)(scope, receive, send)
            except ClientDisconnect:
                return None

            async def send_and_make_way(message: Message) -> None:
                # A stream or a download may stay open for long, and holds no thread meanwhile.
                await turn.aclose()
                await send(message)

            with hiding(not viewer.admin or AS_PUBLIC_HEADER in request.headers):
                return await self.app(scope, receive, send_and_make_way)

    async def _count(self, request: Request) -> tuple[Viewer, str]:
        """Members are counted one by one, so a class behind one address shares no allowance."""
        viewer = NOBODY
        try:
            viewer = await identify_caller(request)
        finally:
            caller = viewer.id or await address_of(request)
            if not viewer.admin:
                self._rate.take(caller)
        return viewer, caller

    @asynccontextmanager
    async def _turn_of(self, caller: str) -> AsyncIterator[None]:
        """However slow one caller's requests are, threads remain for everybody else's."""
        turns = asyncio.Semaphore(self.site.settings.max_requests_at_once)
        async with (turns := self._turns.setdefault(caller, turns)):
            yield


def _refusal(request: Request, error: ArenaError) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if isinstance(error, Unauthorized) and browsing and "authorization" not in request.headers:
        onward = urlencode({"next": f"{path}?{query}" if query else path}, errors="replace")
        return RedirectResponse(f"/sign-in?{onward}", 303)
    from_a_page = not path.startswith("/api/") and "authorization" not in request.headers
    if isinstance(error, Unauthorized) and from_a_page and request.method == "POST":
        error = Unauthorized("You are not signed in. Sign in, and then send this again.")
    return problems.explain(request, error)
