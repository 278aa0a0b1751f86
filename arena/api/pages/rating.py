"""The page that rates an uploaded file of results."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.forms import ResultsForm
from arena.api.pages.boards import heat_map, lay_out
from arena.api.pages.rendering import render
from arena.api.routes.leaderboards import ExportFormat, board_response
from arena.errors import BadInput

router = APIRouter()

MOST_ROWS = 1000
LABELS = {
    "first": "First player",
    "second": "Second player",
    "winner": "Winner",
    "first-score": "First player's score",
    "second-score": "Second player's score",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "draw": "More labels for a draw",
    "skip": "Labels of rows to leave out",
    "win-labels": "Labels for a win by each player",
    "payoffs": "A square table of payoffs",
    "tasks": "Agents by tasks",
}
"""Of the form's fields, by the option of `arena rate` that each stands for."""
_VALUE = r"""'[^']*'|"[^"]*"|[^\s;]*[^\s;.,]|[.,]"""
_WITH_VALUE = re.compile(rf"(add |with |as |or )?--(draw|skip|win-labels|decimal) ({_VALUE})")
_JOINING = {"and", "or", "needs"}


def in_the_forms_words(text: str) -> str:
    """Files are read by the command's code, whose advice names its options."""

    def filled(found: re.Match[str]) -> str:
        lead, label, value = found[1] or "", LABELS[found[2]], found[3]
        if value in _JOINING:
            return found[0]
        return f"{'enter ' if lead == 'add ' else lead}{value} under “{label}”"

    text = _WITH_VALUE.sub(filled, text).replace("--resamples", "`arena rate` with --resamples")
    text = re.sub(r"(add|use) (?=--(payoffs|tasks))", "choose ", text)
    return re.sub(
        r"--([a-z][a-z-]*)", lambda m: f"“{LABELS[m[1]]}”" if m[1] in LABELS else m[0], text
    )


@router.get("/rate")
def rate_form(request: Request) -> Response:
    return render(request, "leaderboards/rate.html", board=None, labels=LABELS)


@router.post("/rate")
def rate(
    request: Request,
    form: Annotated[ResultsForm, Form()],
    site: CurrentSite,
    viewer: CurrentViewer,
    format: ExportFormat | None = None,
) -> Response:
    try:
        board = form.rate(site, viewer)
    except BadInput as error:
        raise type(error)(in_the_forms_words(str(error))) from None
    board.notes = [in_the_forms_words(note) for note in board.notes]
    if format:
        return board_response(board, format)
    table = lay_out(board, size=MOST_ROWS, whole_bars=True)
    heat = heat_map(board, table)
    return render(
        request, "leaderboards/rate.html", board=board, table=table, heat=heat, labels=LABELS
    )
