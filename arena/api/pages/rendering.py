"""Fills a template from `web/templates`."""

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from arena import __version__
from arena.api.context import CSRF_FIELD, csrf_token
from arena.api.pages import boards, filters
from arena.api.pages.filters import drawing_files
from arena.games.readiness import missing
from arena.games.registry import load_game
from arena.reports.entries import MEASURE_NAMES, estimate_digits, side_measure_name
from arena.services.access import NOBODY
from arena.services.paging import Paging
from arena.settings import bundled

THEME_COOKIE = "arena_theme"
REFRESH_HEADER = "X-Refresh"
LONGEST_PAGE = Paging(limit=500)
"""For a list that is shown without a pager."""

templates = Environment(
    loader=FileSystemLoader(bundled("web") / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# A game's frame may give its parts in an order that matters, as the API keeps it.
templates.policies["json.dumps_kwargs"] = {}
templates.filters.update(filters.FILTERS)
templates.globals.update(
    version=__version__,
    csrf_field=CSRF_FIELD,
    url=filters.url,
    amended=filters.amended,
    sign_in_url=filters.sign_in_url,
    load_game=load_game,
    not_installed=missing,
    parties=filters.parties,
    drawing_files=drawing_files,
    place_bar=boards.place_bar,
    shade=boards.shade,
    measure_labels=MEASURE_NAMES,
    side_measure_name=side_measure_name,
    estimate_digits=estimate_digits,
)


def render(
    request: Request, template: str, /, *, status: int = 200, **context: object
) -> HTMLResponse:
    """Every template also gets `request`, `viewer`, `csrf_token` and `theme`."""
    theme = request.cookies.get(THEME_COOKIE)
    common = {
        "request": request,
        "viewer": getattr(request.state, "viewer", NOBODY),
        "csrf_token": csrf_token(request),
        "theme": theme if theme in ("light", "dark") else "auto",
    }
    page = templates.get_template(template).render({**common, **context})
    return HTMLResponse(page.encode(errors="replace"), status, {"Cache-Control": "no-cache"})


def redirect(*parts: object, **query: object) -> RedirectResponse:
    return RedirectResponse(filters.url(*parts, **query), 303)


def is_refresh(request: Request) -> bool:
    """Whether a page is fetching itself, and will use only its `data-live` regions."""
    return REFRESH_HEADER in request.headers


def error_page(request: Request, *, status: int, title: str, detail: str) -> HTMLResponse:
    return render(request, "error.html", status=status, code=status, title=title, detail=detail)
