"""The web application: the REST API and the pages."""

from fastapi import APIRouter, Depends, FastAPI

from arena import __version__
from arena.api import pages, problems
from arena.api.context import viewer_of
from arena.api.gate import Gate
from arena.api.headers import ProtectiveHeaders
from arena.api.idempotency import honouring_keys
from arena.api.metrics import Measured, Metrics
from arena.api.routes import (
    accounts,
    agents,
    competitions,
    games,
    health,
    leaderboards,
    matches,
    operations,
    schedules,
    tournaments,
)
from arena.api.streams import EventHub
from arena.services.accounts.authenticator import Authenticator
from arena.services.agents.addresses import address_policy
from arena.services.site import Site

API_PREFIX = "/api/v1"


def create_app(site: Site) -> FastAPI:
    return attach_site(routes_for(site.settings.max_entrants), site)


def attach_site(app: FastAPI, site: Site) -> FastAPI:
    app.state.site, app.state.hub = site, EventHub(site)
    app.state.metrics = Metrics(site)
    app.state.authenticator = Authenticator(site)
    address_policy(site.settings.allowed_endpoints)  # A mistake in it shows at the start.
    app.add_middleware(Gate, site=site)
    app.add_middleware(ProtectiveHeaders)
    app.add_middleware(Measured, metrics=app.state.metrics, api_prefix=API_PREFIX)
    return app


def routes_for(max_entrants: int) -> FastAPI:
    app = FastAPI(
        title="Arena",
        version=__version__,
        openapi_url=f"{API_PREFIX}/openapi.json",
        # The stock documentation pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        # A form's fields, unlike its files, are held in memory.
        form_limits={
            "max_files": 32,
            "max_fields": max(max_entrants, 100) + 32,
            "max_part_size": 512 * 1024,
        },
    )
    problem = {"model": problems.Problem, "description": "An RFC 9457 problem document."}
    api = APIRouter(prefix=API_PREFIX, responses={"4XX": problem})
    api.include_router(health.router)
    # Without keys: replaying an answer would test a password, and not count the attempt.
    api.include_router(accounts.entrance)
    subjects = (games, agents, matches, leaderboards, tournaments, schedules, accounts, operations)
    for routes in (*subjects, competitions):
        api.include_router(honouring_keys(routes.router), dependencies=[Depends(viewer_of)])
    app.include_router(api)
    pages.install(app)
    problems.install(app)
    return app
