from typing import Annotated, Any

from fastapi import APIRouter, Form, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.forms import AgentForm
from arena.reports.curve import Curve
from arena.services import curves, deleting
from arena.services.agents import read
from arena.services.agents.change import AgentChange, ChangedAgent, change_and_describe
from arena.services.agents.options import try_endpoint
from arena.services.agents.read import AgentDocument, AgentFilter
from arena.services.curves import CurveRequest
from arena.services.exploits import reports
from arena.services.exploits.reports import ReportDocument, ReportRequest
from arena.services.ladders.history import HistoryPoint, rating_history
from arena.services.paging import Page, Paging

router = APIRouter(tags=["agents"])


class ConnectionTest(BaseModel):
    source: str
    options: dict[str, Any] = {}


class ConnectionResult(BaseModel):
    message: str


@router.post("/agents", status_code=202)
def submit_agent(
    form: Annotated[AgentForm, Form(media_type="multipart/form-data")],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> AgentDocument:
    """Upload a checkpoint or register an endpoint. It is `checking` until admission decides."""
    return form.submit(site, viewer)


@router.post("/connection-tests")
def test_connection(
    body: ConnectionTest, site: CurrentSite, viewer: CurrentViewer
) -> ConnectionResult:
    """Make one tiny call to an endpoint, and store nothing."""
    return ConnectionResult(message=try_endpoint(site, body.source, body.options, viewer))


@router.get("/agents")
def list_agents(
    wanted: Annotated[AgentFilter, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[AgentDocument]:
    with site.database.reading() as db:
        return read.list_agents(db, wanted, viewer)


@router.get("/agents/{agent_id}")
def get_agent(agent_id: str, site: CurrentSite, viewer: CurrentViewer) -> AgentDocument:
    with site.database.reading() as db:
        return read.get_agent(db, agent_id, viewer)


@router.patch("/agents/{agent_id}")
def patch_agent(
    agent_id: str, body: AgentChange, site: CurrentSite, viewer: CurrentViewer
) -> ChangedAgent:
    """Pause, resume or retire it; supply what admission asked for; change a key or a budget."""
    with site.database.writing() as db:
        return change_and_describe(db, site, agent_id, body, viewer)


@router.delete("/agents/{agent_id}", status_code=204)
def delete_agent(agent_id: str, site: CurrentSite, viewer: CurrentViewer) -> None:
    """Remove its files, key and transcripts for good. Its results stay."""
    with site.database.writing() as db:
        deleting.delete_agent(db, agent_id, viewer)


@router.get("/agents/{agent_id}/files/{name:path}", response_class=FileResponse)
def download_file(
    agent_id: str, name: str, site: CurrentSite, viewer: CurrentViewer
) -> FileResponse:
    """The file as it was uploaded."""
    with site.database.reading() as db:
        path = read.uploaded_file(db, site, agent_id, name, viewer)
    return FileResponse(path, media_type="application/octet-stream", filename=name)


@router.get("/agents/{agent_id}/history")
def get_history(agent_id: str, site: CurrentSite) -> Page[HistoryPoint]:
    """Its rating over time, oldest first."""
    with site.database.reading() as db:
        return Page(items=rating_history(db, agent_id))


@router.get("/agents/{agent_id}/curve")
def get_curve(agent_id: str, site: CurrentSite, game: str | None = None) -> Curve:
    """The rating of every version of its name, against training step."""
    with site.database.reading() as db:
        return curves.get_curve(db, agent_id, game)


@router.post("/agents/{agent_id}/curve", status_code=202)
def request_curve(
    agent_id: str, site: CurrentSite, viewer: CurrentViewer, body: CurveRequest | None = None
) -> Curve:
    """Play the unrated matches that its curve lacks. It is `playing` until they are done."""
    with site.database.writing() as db:
        curves.request_curve(db, site, agent_id, body or CurveRequest(), viewer)
        return curves.get_curve(db, agent_id, body.game if body else None)


@router.get("/agents/{agent_id}/exploitability")
def list_reports(
    agent_id: str, paging: Annotated[Paging, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[ReportDocument]:
    with site.database.reading() as db:
        return reports.list_reports(db, agent_id, paging, viewer)


@router.post("/agents/{agent_id}/exploitability", status_code=202)
def request_report(
    agent_id: str, site: CurrentSite, viewer: CurrentViewer, body: ReportRequest | None = None
) -> ReportDocument:
    """Measure how much it loses to an opponent who studies it."""
    with site.database.writing() as db:
        report = reports.request_report(db, site, agent_id, body or ReportRequest(), viewer)
        return reports.describe_report(report)


@router.post("/agents/{agent_id}/exploitability/{report_id}/cancel")
def cancel_report(
    agent_id: str, report_id: str, site: CurrentSite, viewer: CurrentViewer
) -> ReportDocument:
    with site.database.writing() as db:
        return reports.describe_report(reports.cancel_report(db, agent_id, report_id, viewer))
