"""Rating a file of results that were played elsewhere."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from arena.api.context import CurrentViewer
from arena.api.forms import ResultsForm
from arena.api.pages.boards import heat_map, lay_out
from arena.api.pages.rendering import render

router = APIRouter()

MOST_ROWS = 1000


@router.get("/rate")
def rate_form(request: Request) -> Response:
    return render(request, "leaderboards/rate.html", board=None)


@router.post("/rate")
def rate(request: Request, form: Annotated[ResultsForm, Form()], viewer: CurrentViewer) -> Response:
    board = form.rate(viewer)
    table = lay_out(board, size=MOST_ROWS)
    return render(
        request, "leaderboards/rate.html", board=board, table=table, heat=heat_map(board, table)
    )
