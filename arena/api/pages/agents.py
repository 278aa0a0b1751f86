"""Adding an agent, the list of agents, and each agent's page with the forms on it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field

from arena.agents.llm.options import OPERATIONAL_OPTIONS
from arena.api.context import CurrentSite, CurrentViewer
from arena.api.forms import AgentForm, parse_json_options
from arena.api.pages.boards import ROWS_PER_PAGE, lay_out
from arena.api.pages.filters import game_title, url
from arena.api.pages.forms import Posted, Queried, choices_for, every_game, query_of
from arena.api.pages.option_fields import TypedOptions, changed_options, fields_of
from arena.api.pages.rendering import LONGEST_PAGE, redirect, render
from arena.errors import BadInput, Forbidden, NotFound
from arena.games.registry import load_game
from arena.services import deleting
from arena.services.access import Viewer
from arena.services.agents import read
from arena.services.agents.career import career_of, why_unrated
from arena.services.agents.change import ADDRESS, AgentChange
from arena.services.agents.mend import mend_agent, next_versions_options
from arena.services.agents.options import try_endpoint
from arena.services.agents.read import AgentDocument, AgentFilter, available_agents
from arena.services.curves import CurveRequest, curve_state, request_curve
from arena.services.exploits import reports
from arena.services.exploits.reports import ReportRequest, offered_methods
from arena.services.games import open_games
from arena.services.ladders.history import histories
from arena.services.ladders.read import get_leaderboard
from arena.services.matches.human import playable_by_people
from arena.services.matches.read import MatchFilter, list_matches
from arena.services.site import Site
from arena.services.versions import versions_of

router = APIRouter()

Kind = Literal["file", "llm", "remote"]

RECENT_MATCHES = 8


class SubmissionForm(AgentForm):
    """The API's form, with the commonest options as fields of their own."""

    kind: Kind = "file"
    like: str = ""
    """The id of the version that the form was filled from."""
    no_key: bool = False
    address: str = Field("", max_length=1900)
    mode: str = ""
    api: str = ""
    base_url: str = ""
    api_key: str = Field("", repr=False)
    system: str = ""
    harness_code: str = ""
    answer: str = ""
    view: str = ""
    legal_moves: str = ""
    budget_calls: str = ""
    budget_usd: str = ""
    input_price: str = ""
    output_price: str = ""

    def named_options(self) -> dict[str, Any]:
        own = SubmissionForm.model_fields.keys() - AgentForm.model_fields.keys()
        own -= {"kind", "like", "no_key", "address"}
        given = {name: getattr(self, name).strip() for name in sorted(own)}
        return {name: value for name, value in given.items() if value}

    def all_options(self, site: Site, viewer: Viewer, typed: dict[str, str]) -> dict[str, Any]:
        if not self.like:
            return self.named_options()
        with site.database.reading() as db:
            last = read.get_agent(db, self.like, viewer)
        changes = changed_options(last, typed)
        changes |= _key_change(last, changes, self.address, self.api_key, no_key=self.no_key)
        source = self.endpoint() if self.kind != "file" else ""
        return next_versions_options(site, last.id, source, changes, viewer)

    def endpoint(self) -> str:
        if not self.address.strip():
            raise BadInput("Name the model, or give the remote agent's URL.")
        return f"{self.kind}:{self.address.strip()}"


def _key_change(
    agent: AgentDocument, changes: dict[str, Any], address: str, key: str, *, no_key: bool
) -> dict[str, str | None]:
    """A stored key is dropped only when its owner says so."""
    if key.strip() or no_key:
        return {"api_key": key.strip() or None}
    elsewhere = agent.kind == "remote" and address.strip() not in ("", agent.source)
    if agent.has_key and (elsewhere or changes.keys() & set(ADDRESS)):
        raise BadInput(
            "Its stored key goes only to the address that it was given for. Give the key for the "
            "new address, or tick “It needs no key”."
        )
    return {}


# Before /agents/{agent_id}, which would take "new" for an id.
@router.get("/agents/new")
def submission_form(
    request: Request,
    site: CurrentSite,
    viewer: CurrentViewer,
    kind: Kind = "file",
    game: str = "",
    name: str = "",
    like: str = "",
) -> Response:
    """`like` is the version that a new one starts from."""
    if not like:
        choices = choices_for(site, viewer, game)
        return render(request, "agents/new.html", kind=kind, choices=choices, name=name)
    with site.database.reading() as db:
        last, games = read.get_agent(db, like, viewer), every_game(db)
    if not last.editable:
        raise Forbidden(f"Only its owner can add a version of {last.name}. Sign in as its owner.")
    titles = {game.name: game_title(game) for game in games}
    return render(
        request,
        "agents/new_version.html",
        last=last,
        fields=fields_of(last),
        games={name: game_title(name) for name in last.games} | titles,
    )


@router.post("/agents/new")
def submit(
    form: Annotated[SubmissionForm, Form()],
    typed: TypedOptions,
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    if form.kind != "file":
        form.source = form.endpoint()
    elif not any(file.filename for file in form.file):
        raise BadInput("No file was chosen. Drop a checkpoint on the form, or browse for one.")
    return redirect("agents", form.submit(site, viewer, form.all_options(site, viewer, typed)).id)


@router.post("/agents/connection-test")
def test_connection(
    request: Request,
    form: Annotated[SubmissionForm, Form()],
    typed: TypedOptions,
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    options = parse_json_options(form.options) | form.all_options(site, viewer, typed)
    message = try_endpoint(site, form.endpoint(), options, viewer)
    return render(request, "message.html", title="It works", detail=message)


class ChangeForm(BaseModel):
    status: Literal["active", "paused", "retired"] | None = None
    description: str | None = None
    group: str | None = None
    clear_description: bool = False
    """The form has the description and the group, so an empty one clears the old."""
    on_request: bool | None = None
    option: str | None = None
    value: str | None = None
    options: str = ""
    position: str = ""
    outputs: str = ""
    chosen: bool = False
    address: str = Field("", max_length=1900)
    api_key: str = Field("", repr=False)
    no_key: bool = False

    def change(self, agent: AgentDocument, typed: dict[str, str]) -> AgentChange:
        options = parse_json_options(self.options) | changed_options(agent, typed)
        options |= _key_change(agent, options, self.address, self.api_key, no_key=self.no_key)
        if self.group or self.clear_description:
            options["group"] = self.group
        if self.outputs:
            options |= {"position": self.position, "outputs": self.outputs}
        if self.option:
            if self.value is None:
                raise BadInput(f"Give a value for {self.option}.")
            options[self.option] = self.value
        description = self.description or ("" if self.clear_description else None)
        return AgentChange(
            status=self.status,
            options=options or None,
            description=description,
            on_request=self.on_request,
            chosen=self.chosen or None,
            source=f"{agent.kind}:{self.address.strip()}" if self.address else None,
        )


@router.get("/agents")
def list_agents(
    request: Request, wanted: Queried[AgentFilter], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    wanted.house = bool(wanted.house)
    with site.database.reading() as db:
        page, games = read.list_agents(db, wanted, viewer), open_games(db)
    json_url = url("api/v1/agents", **query_of(wanted))
    return render(
        request, "agents/index.html", page=page, wanted=wanted, games=games, json_url=json_url
    )


@router.get("/agents/{agent_id}")
def show_agent(
    request: Request, agent_id: str, site: CurrentSite, viewer: CurrentViewer, game: str = ""
) -> Response:
    with site.database.reading() as db:
        agent = read.get_agent(db, agent_id, viewer)
        entry = next((each for each in agent.entries if game in ("", each.game)), None)
        if entry is None:
            raise NotFound(f"{agent.name} does not play {game}. See /agents/{agent_id}.")
        rules = load_game(entry.game)
        table = lay_out(get_leaderboard(db, rules).for_agent(agent_id), only=agent_id)
        namesakes = AgentFilter(name=agent.name, limit=LONGEST_PAGE.limit)
        versions = [e for e in read.list_agents(db, namesakes, viewer).items if e.version]
        recent = MatchFilter(game=entry.game, agent=[agent_id], limit=RECENT_MATCHES)
        every_report = reports.list_reports(db, agent_id, LONGEST_PAGE, viewer).items
        context: dict[str, Any] = {
            "career": career_of(db, agent_id, rules),
            "curve_state": curve_state(db, agent_id, rules) if len(versions) > 1 else None,
            "history": histories(db, rules, [agent_id]),
            "versions": versions_of(db, agent, versions, rules, viewer) if versions[1:] else None,
            "matches": list_matches(db, recent, viewer).items,
            "reports": [report for report in every_report if report.game == entry.game],
            "methods": offered_methods(db, agent_id, rules),
            "rivals": available_agents(db, rules, viewer, older_versions=True),
        }
        rated = any(row.value is not None for row in table.rows)
        expected = table.rows or not context["career"].matches
        if agent.status == "active" and expected and not (rated or agent.on_request):
            context["unrated"] = why_unrated(db, site, agent_id, rules)
    return render(
        request,
        "agents/agent.html",
        agent=agent,
        entry=entry,
        game=rules,
        table=table,
        row=next(iter(table.rows), None),
        board_is_paged=table.found > ROWS_PER_PAGE,
        last_version=next((each.id for each in versions if each.version < agent.version), None),
        fields=fields_of(agent) if agent.editable else {},
        operational=OPERATIONAL_OPTIONS,
        playable=playable_by_people(rules),
        longest_report=site.settings.max_exploit_seconds,
        json_url=url("api/v1/agents", agent_id),
        **context,
    )


@router.post("/agents/{agent_id}")
def edit_agent(
    agent_id: str,
    form: Posted[ChangeForm],
    typed: TypedOptions,
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    viewer.require_member("change an agent")
    with site.database.reading() as db:
        agent = read.get_agent(db, agent_id, viewer)
    mend_agent(site, agent_id, form.change(agent, typed), viewer)
    return redirect("agents", agent_id)


@router.post("/agents/{agent_id}/delete")
def delete_agent(agent_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        deleting.delete_agent(db, agent_id, viewer)
    return redirect("agents", agent_id)


@router.post("/agents/{agent_id}/curve")
def ask_for_curve(
    agent_id: str, body: Posted[CurveRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        request_curve(db, site, agent_id, body, viewer)
    return redirect("agents", agent_id, game=body.game)


@router.post("/agents/{agent_id}/reports")
def ask_for_report(
    agent_id: str, body: Posted[ReportRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        reports.request_report(db, site, agent_id, body, viewer)
    return redirect("agents", agent_id, game=body.game)


@router.post("/agents/{agent_id}/reports/{report_id}/cancel")
def cancel_report(
    agent_id: str, report_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        report = reports.describe_report(reports.cancel_report(db, agent_id, report_id, viewer))
    return redirect("agents", agent_id, game=report.game)
