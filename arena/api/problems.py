"""Turns every error into an RFC 9457 problem document, or into a page for a browser."""

import math
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from arena import errors
from arena.api.headers import protect
from arena.api.pages import error_page
from arena.api.statuses import status_of
from arena.services.access import NOBODY

STORE_AWAY = "The database or the file store cannot be used just now. Try again shortly."
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def respond(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail.encode(errors="replace").decode(),
    )
    if request.url.path.startswith("/api/"):
        response: Response = JSONResponse(
            problem.model_dump(), status, media_type="application/problem+json"
        )
    else:
        response = error_page(request, status=status, title=problem.title, detail=problem.detail)
    response.headers.update({**HEADERS.get(status, {}), **(headers or {})})
    return response


def explain(request: Request, error: errors.ArenaError) -> Response:
    detail = str(error)
    if isinstance(error, errors.StoreUnavailable):
        # Its cause can name the database's host or a path.
        trusted = getattr(request.state, "viewer", NOBODY).admin
        detail = detail if trusted or request.url.path.endswith("/ready") else STORE_AWAY
    response = respond(request, status_of(error), detail)
    if isinstance(error, errors.TooMany):
        response.headers["Retry-After"] = str(math.ceil(error.retry_seconds))
        # A connection that stayed open would go on holding one of the server's files.
        response.headers["Connection"] = "close"
    return response


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.ArenaError)
    def explained(request: Request, error: errors.ArenaError) -> Response:
        return explain(request, error)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        # The input is not repeated: it may hold a key.
        faults = [
            f"{'.'.join(map(str, fault['loc'][1:])) or fault['loc'][0]}: {fault['msg']}."
            for fault in error.errors()[:10]
        ]
        return respond(request, 422, " ".join(faults))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        detail = "There is nothing at this address." if error.status_code == 404 else error.detail
        return respond(request, error.status_code, detail, error.headers)

    @app.exception_handler(Exception)
    def unexpected(request: Request, error: Exception) -> Response:
        response = respond(request, 500, "Arena went wrong. The server's log has the details.")
        protect(response.headers, request.scope)  # This answer passes no middleware.
        return response
