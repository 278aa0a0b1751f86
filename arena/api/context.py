"""What routes and pages depend on: the site, and who is asking."""

import hmac
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from arena.errors import Forbidden, Unauthorized
from arena.services.access import NOBODY, Viewer
from arena.services.accounts.authenticator import Authenticator
from arena.services.accounts.tokens import TokenKind, identify
from arena.services.site import Site

SIGN_IN_COOKIE = "arena_sign_in"
CSRF_HEADER, CSRF_FIELD = "X-CSRF-Token", "csrf_token"
FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
READING_METHODS = ("GET", "HEAD", "OPTIONS")

_bearer = HTTPBearer(auto_error=False, description="An API token.")


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def authenticator_of(request: Request) -> Authenticator:
    authenticator: Authenticator = request.app.state.authenticator
    return authenticator


async def address_of(request: Request) -> str:
    """What limits count a visitor by. With IPv6, one machine has a whole /64 to choose from."""
    host = request.client.host if request.client else ""
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host


CurrentSite = Annotated[Site, Depends(site_of)]
CurrentAuthenticator = Annotated[Authenticator, Depends(authenticator_of)]
CurrentAddress = Annotated[str, Depends(address_of)]


async def identify_caller(request: Request) -> Viewer:
    """From the headers alone, and once for each request. A stale cookie is a visitor's."""
    if not hasattr(request.state, "viewer"):
        site, bearer = await site_of(request), await _bearer(request)
        viewer = None
        if bearer:
            viewer = await run_in_threadpool(_look_up, site, bearer.credentials, "api")
            if viewer is None:
                raise Unauthorized("That token is not known here, or was revoked. Use another.")
        elif cookie := request.cookies.get(SIGN_IN_COOKIE):
            viewer = await run_in_threadpool(_look_up, site, cookie, "browser")
        request.state.viewer = viewer or NOBODY
    recognised: Viewer = request.state.viewer
    return recognised


def _look_up(site: Site, secret: str, kind: TokenKind) -> Viewer | None:
    with site.database.reading() as db:
        return identify(db, site, secret, kind=kind)


def csrf_token(request: Request, cookie: str | None = None) -> str:
    """Another site can make a browser send the cookie, but cannot work this out from it."""
    site: Site = request.app.state.site
    return site.vault.sign("csrf", cookie or request.cookies.get(SIGN_IN_COOKIE, ""))


async def require_csrf_token(request: Request) -> None:
    """Another port or subdomain can plant a cookie, so the browser's own word counts too."""
    offered = request.headers.get(CSRF_HEADER, "")
    if not offered and request.headers.get("content-type", "").startswith(FORM_TYPES):
        offered = str((await request.form()).get(CSRF_FIELD, ""))
    if not (
        request.cookies.get(SIGN_IN_COOKIE)
        and request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        and hmac.compare_digest(offered.encode(errors="replace"), csrf_token(request).encode())
    ):
        raise Forbidden(
            "This form is out of date, or from another site. Allow cookies, and reload the page."
        )


async def viewer_of(request: Request, bearer: Annotated[object, Depends(_bearer)]) -> Viewer:
    viewer = await identify_caller(request)
    if viewer.id and not bearer and request.method not in READING_METHODS:
        await require_csrf_token(request)
    return viewer


CurrentViewer = Annotated[Viewer, Depends(viewer_of)]
