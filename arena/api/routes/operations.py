from typing import Annotated

from fastapi import APIRouter, Query

from arena.api.context import CurrentSite, CurrentViewer
from arena.services import audit
from arena.services.operations import intervene, read
from arena.services.operations.read import JobDocument, JobFilter, Overview
from arena.services.paging import Page, Paging

router = APIRouter(tags=["operations"])


@router.get("/operations")
def get_overview(site: CurrentSite, viewer: CurrentViewer) -> Overview:
    """The queues, the running processes, and whatever is amiss with them."""
    with site.database.reading() as db:
        return read.get_overview(db, viewer)


@router.get("/log")
def list_actions(
    paging: Annotated[Paging, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[audit.ActionDocument]:
    """What administrators did that lasts, newest first."""
    with site.database.reading() as db:
        return audit.list_actions(db, paging, viewer)


@router.get("/jobs")
def list_jobs(
    wanted: Annotated[JobFilter, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[JobDocument]:
    """Those that have failed or run, then those that wait, in the order in which they will run."""
    with site.database.reading() as db:
        return read.list_jobs(db, wanted, viewer)


@router.get("/jobs/{job_id}")
def get_job(job_id: str, site: CurrentSite, viewer: CurrentViewer) -> JobDocument:
    with site.database.reading() as db:
        return read.get_job(db, job_id, viewer)


@router.post("/jobs/{job_id}/retry")
def retry_job(job_id: str, site: CurrentSite, viewer: CurrentViewer) -> JobDocument:
    """Run a failed job again, and reopen the agent, match, tournament or report that it failed."""
    with site.database.writing() as db:
        return intervene.retry_job(db, job_id, viewer)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, site: CurrentSite, viewer: CurrentViewer) -> JobDocument:
    """Cancel an open job and what it is for; or take a failed job off the list."""
    with site.database.writing() as db:
        return intervene.cancel_job(db, job_id, viewer)
