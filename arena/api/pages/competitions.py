"""Competitions: the list, their pages for members and organisers, and the form for a new one."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.filters import url
from arena.api.pages.forms import Posted, Queried, ready_games
from arena.api.pages.rendering import LONGEST_PAGE, redirect, render
from arena.api.routes.competitions import ONE, PHASE, TEAM
from arena.matchmaking.formats import FORMATS
from arena.services.competitions import organise, read, standings, terms
from arena.services.competitions.organise import Extension, Ruling
from arena.services.competitions.terms import CompetitionChange, CompetitionRequest, PhaseChange
from arena.services.paging import Paging
from arena.services.teams import members
from arena.services.teams.members import EntryChoice, MemberRequest, TeamRequest

router = APIRouter()

PHASES_ON_FORM = 3
PHASE_FIELD = re.compile(r"phase([0-9])_(\w+)")
ONE_TO_A_LINE = ("packages", "opponents", "variants")


async def _announcement(request: Request) -> CompetitionRequest:
    """A phase's fields are named `phase0_opens` and so on. One that is left empty is no phase."""
    form, phases = await request.form(), dict[str, dict[str, Any]]()
    given: dict[str, Any] = {}
    for key, value in form.multi_items():
        numbered = PHASE_FIELD.fullmatch(key)
        name = numbered[2] if numbered else key
        if (
            isinstance(value, str)
            and value
            and (numbered or key in CompetitionRequest.model_fields)
        ):
            lines = [line for line in value.splitlines() if line.strip()]
            own = phases.setdefault(numbered[1], {}) if numbered else given
            own["games" if name == "variants" else name] = lines if name in ONE_TO_A_LINE else value
    given |= {"games": form.getlist("games"), "phases": list(phases.values())}
    try:
        return CompetitionRequest.model_validate(given)
    except ValidationError as error:
        faults = [{**fault, "loc": ("form", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


def _organisers_page(competition_id: str) -> Response:
    return redirect("competitions", competition_id, "organise")


@router.get("/competitions")
def list_competitions(
    request: Request, paging: Queried[Paging], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        page = read.list_competitions(db, paging, viewer)
    return render(request, "competitions/index.html", page=page, json_url="/api/v1/competitions")


# Before /competitions/{competition_id}, which would take "new" for an id.
@router.get("/competitions/new")
def competition_form(request: Request, site: CurrentSite) -> Response:
    with site.database.reading() as db:
        games = ready_games(db)
    return render(request, "competitions/new.html", games=games, phases=PHASES_ON_FORM)


@router.post("/competitions")
def announce(
    body: Annotated[CompetitionRequest, Depends(_announcement)],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    with site.database.writing() as db:
        competition_id = terms.create_competition(db, site, body, viewer).id
    return redirect("competitions", competition_id)


@router.get(ONE)
def show_competition(
    request: Request, competition_id: str, site: CurrentSite, viewer: CurrentViewer, phase: str = ""
) -> Response:
    with site.database.reading() as db:
        competition = read.get_competition(db, competition_id, viewer)
        name = standings.phase_name(db, competition_id, phase, viewer)
        [shown] = (each for each in competition.phases if each.name == name)
        visible = viewer.admin or not shown.hidden
        table = standings.get_standings(db, competition_id, name, viewer) if visible else None
    return render(
        request,
        "competitions/competition.html",
        competition=competition,
        phase=shown,
        standings=table,
        team=next((each for each in competition.teams if each.mine), None),
        format_rules=FORMATS[competition.format].rules,
        json_url=url("api/v1/competitions", competition_id),
    )


@router.get(f"{ONE}/organise")
def show_organisers_page(
    request: Request, competition_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        context = {
            "record": read.get_record(db, competition_id, LONGEST_PAGE, viewer).items,
            "duplicates": read.find_duplicates(db, competition_id, viewer),
            "competition": read.get_competition(db, competition_id, viewer),
        }
    return render(request, "competitions/organise.html", **context)  # type: ignore[arg-type]


@router.post(ONE)
def edit_competition(
    competition_id: str, body: Posted[CompetitionChange], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    body.rules = body.rules or ""
    with site.database.writing() as db:
        terms.change_competition(db, competition_id, body, viewer)
    return redirect("competitions", competition_id)


@router.post(f"{ONE}/delete")
def delete_competition(competition_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        terms.delete_competition(db, competition_id, viewer)
    return redirect("competitions")


@router.post(PHASE)
def edit_phase(
    competition_id: str,
    phase: str,
    body: Posted[PhaseChange],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    # On the form, an empty limit is no limit.
    change = body.model_copy(update={"per_day": body.per_day})
    with site.database.writing() as db:
        terms.change_phase(db, competition_id, phase, change, viewer)
    return _organisers_page(competition_id)


@router.post(f"{PHASE}/close")
def close_phase(
    competition_id: str, phase: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        terms.close_phase(db, competition_id, phase, viewer)
    return _organisers_page(competition_id)


@router.post(f"{PHASE}/extensions")
def extend_deadline(
    competition_id: str,
    phase: str,
    body: Posted[Extension],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    with site.database.writing() as db:
        organise.extend(db, site, competition_id, phase, body, viewer)
    return _organisers_page(competition_id)


@router.post(f"{PHASE}/replay")
def replay_final(
    competition_id: str, phase: str, body: Posted[Ruling], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        organise.replay_final(db, competition_id, phase, body, viewer)
    return _organisers_page(competition_id)


@router.post(f"{PHASE}/publish")
def publish_phase(
    competition_id: str, phase: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        organise.publish_phase(db, competition_id, phase, viewer)
    return redirect("competitions", competition_id, phase=phase)


@router.post(f"{ONE}/teams")
def create_team(
    competition_id: str, body: Posted[TeamRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        members.create_team(db, site, competition_id, body, viewer)
    return redirect("competitions", competition_id)


@router.post(f"{TEAM}/invitations")
def invite(
    competition_id: str,
    team: str,
    body: Posted[MemberRequest],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    with site.database.writing() as db:
        members.invite(db, competition_id, team, body, viewer)
    return redirect("competitions", competition_id)


@router.post(f"{TEAM}/join")
def join_team(competition_id: str, team: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        members.join_team(db, competition_id, team, viewer)
    return redirect("competitions", competition_id)


@router.post(f"{TEAM}/remove")
def remove_member(
    competition_id: str,
    team: str,
    body: Posted[MemberRequest],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    with site.database.writing() as db:
        members.remove_member(db, competition_id, team, body, viewer)
    if viewer.admin and body.member != viewer.name:
        return _organisers_page(competition_id)
    return redirect("competitions", competition_id)


@router.post(f"{TEAM}/entry")
def choose_entry(
    competition_id: str,
    team: str,
    body: Posted[EntryChoice],
    site: CurrentSite,
    viewer: CurrentViewer,
) -> Response:
    with site.database.writing() as db:
        members.choose_entry(db, competition_id, team, body, viewer)
    return redirect("competitions", competition_id)


@router.post(f"{TEAM}/disqualify")
def disqualify(
    competition_id: str, team: str, body: Posted[Ruling], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        organise.disqualify(db, competition_id, team, body, viewer)
    return _organisers_page(competition_id)


@router.post(f"{TEAM}/reinstate")
def reinstate(
    competition_id: str, team: str, body: Posted[Ruling], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        organise.reinstate(db, competition_id, team, body, viewer)
    return _organisers_page(competition_id)
