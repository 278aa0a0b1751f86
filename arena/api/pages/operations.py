"""For operators: the queues, the processes, and the jobs with their reasons."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.forms import Queried
from arena.api.pages.rendering import redirect, render
from arena.services.operations import intervene, read
from arena.services.operations.read import JobFilter

router = APIRouter()


@router.get("/operations")
def show_operations(
    request: Request, wanted: Queried[JobFilter], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        overview, page = read.get_overview(db, viewer), read.list_jobs(db, wanted, viewer)
    return render(
        request,
        "operations.html",
        overview=overview,
        page=page,
        shown=wanted.status,
        json_url="/api/v1/operations",
    )


@router.post("/operations/jobs/{job_id}/{action}")
def intervene_in_job(
    job_id: str, action: Literal["retry", "cancel"], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        (intervene.retry_job if action == "retry" else intervene.cancel_job)(db, job_id, viewer)
    return redirect("operations")
