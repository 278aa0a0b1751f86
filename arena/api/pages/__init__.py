"""The pages: rendered on the server, from the same services as the API."""

import mimetypes

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from arena.api.context import viewer_of
from arena.api.pages import (
    accounts,
    agents,
    charts,
    competitions,
    games,
    home,
    leaderboards,
    matches,
    operations,
    play,
    rating,
    reference,
    schedules,
    sign_in,
    tournaments,
)
from arena.api.pages.rendering import error_page
from arena.settings import bundled

__all__ = ["error_page", "install"]

MODULES = [
    home,
    leaderboards,
    rating,
    charts,
    agents,
    matches,
    play,
    games,
    tournaments,
    schedules,
    competitions,
    reference,
    sign_in,
    accounts,
    operations,
]


def install(app: FastAPI) -> None:
    for module in MODULES:
        app.include_router(
            module.router, include_in_schema=False, dependencies=[Depends(viewer_of)]
        )
    # Windows takes these from its registry, and browsers refuse a module of the wrong type.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css"}.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/static", StaticFiles(directory=bundled("web") / "static"))
