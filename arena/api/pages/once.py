"""Carries a secret from a form to the page that shows it, so that a reload repeats nothing."""

import json
from typing import Any

from fastapi import Request, Response

from arena.api.pages.rendering import redirect
from arena.errors import BadInput
from arena.services.access import Viewer
from arena.services.site import Site

COOKIE, SECONDS = "arena_once", 60


def redirect_with(
    request: Request, site: Site, viewer: Viewer, page: str, **shown: object
) -> Response:
    response = redirect(page)
    sealed = site.vault.seal(json.dumps([COOKIE, viewer.id, shown]))
    secure = request.scope["scheme"] == "https"
    response.set_cookie(COOKIE, sealed, SECONDS, path=f"/{page}", secure=secure, httponly=True)
    return response


def carried(request: Request, site: Site, viewer: Viewer) -> dict[str, Any]:
    """Only for the member who sent the form. Call `forget` on the page that shows it."""
    try:
        purpose, owner, shown = json.loads(site.vault.unseal(request.cookies[COOKIE]))
    except (KeyError, BadInput, ValueError, TypeError):
        return {}
    return dict(shown) if (purpose, owner) == (COOKIE, viewer.id) else {}


def forget(request: Request, response: Response) -> Response:
    if COOKIE in request.cookies:
        response.delete_cookie(COOKIE, path=request.url.path)
    return response
