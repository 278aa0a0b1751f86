"""Schedules, which start tournaments by the clock."""

from collections.abc import Sequence
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.filters import url
from arena.api.pages.forms import Posted, Queried, choices_for
from arena.api.pages.rendering import redirect, render
from arena.api.pages.tournaments import render_terms_form
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.matchmaking.formats import FORMATS
from arena.services.access import Viewer
from arena.services.agents.read import get_agent
from arena.services.entries import agent_id_of
from arena.services.games import find_game
from arena.services.paging import Paging
from arena.services.tournaments import schedules
from arena.services.tournaments.schedules import ScheduleChange, ScheduleRequest
from arena.store.database import Transaction
from arena.store.shapes import NameTag

router = APIRouter()


@router.get("/schedules")
def list_schedules(
    request: Request, paging: Queried[Paging], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        page = schedules.list_schedules(db, paging, viewer)
    return render(request, "tournaments/schedules.html", page=page, json_url="/api/v1/schedules")


@router.get("/schedules/new")
def schedule_form(
    request: Request, site: CurrentSite, viewer: CurrentViewer, game: str = ""
) -> Response:
    choices = choices_for(site, viewer, game)
    return render_terms_form(request, choices, timezones=sorted(available_timezones()))


@router.post("/schedules")
def create_schedule(
    body: Posted[ScheduleRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        schedules.create_schedule(db, site, body, viewer)
    return redirect("schedules")


@router.post("/schedules/{schedule_id}")
def change_schedule(
    schedule_id: str, body: Posted[ScheduleChange], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        schedules.change_schedule(db, site, schedule_id, body, viewer)
    return redirect("schedules")


@router.get("/schedules/{schedule_id}/edit")
def edit_form(
    request: Request, schedule_id: str, site: CurrentSite, viewer: CurrentViewer, game: str = ""
) -> Response:
    with site.database.reading() as db:
        schedule = schedules.get_schedule(db, schedule_id, viewer)
        if game and game != find_game(db, schedule.game).name:
            schedule.game, schedule.agents, schedule.challenger = game, None, None
        entrants = _entrants(db, schedule.agents or [], viewer)
        challengers = _entrants(db, [schedule.challenger] if schedule.challenger else [], viewer)
    return render_terms_form(
        request,
        choices_for(site, viewer, schedule.game),
        schedule=schedule,
        entrants=entrants,
        challengers=challengers,
        timezones=sorted(available_timezones()),
        json_url=url("api/v1/schedules", schedule_id),
    )


@router.post("/schedules/{schedule_id}/edit")
def edit_schedule(
    schedule_id: str, body: Posted[ScheduleRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    """The form holds every term, so an empty seed or field of entrants clears the old one."""
    with site.database.writing() as db:
        old = schedules.get_schedule(db, schedule_id, viewer)
        old.agents = old.agents and list(map(agent_id_of, old.agents))
        # The form always names one, which a list of entrants need not have done.
        if FORMATS[old.format].has_challenger:
            old.challenger = agent_id_of(old.challenger or next(iter(old.agents or []), "")) or None
        if not FORMATS[body.format].has_challenger:
            body.challenger = None
        # Unchanged terms are not checked again: a paused entrant must not block a new time.
        changes = {
            name: new for name, new in body if name != "paused" and new != getattr(old, name)
        }
        if "agents" in changes:
            changes["challenger"] = body.challenger
        schedules.change_schedule(db, site, schedule_id, ScheduleChange(**changes), viewer)
    return redirect("schedules")


@router.post("/schedules/{schedule_id}/delete")
def delete_schedule(schedule_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        schedules.delete_schedule(db, schedule_id, viewer)
    return redirect("schedules")


def _entrants(db: Transaction, references: Sequence[str], viewer: Viewer) -> list[NameTag]:
    """They may have been paused, retired or superseded since the schedule was made."""
    tags = []
    for reference in map(agent_id_of, references):
        name = reference.removeprefix(HOUSE_PREFIX)
        if name == reference:
            agent = get_agent(db, reference, viewer)
            absence = "" if agent.status == "active" else f" ({agent.status})"
            name = f"{agent.name} v{agent.version}{absence}"
        tags.append(NameTag(id=reference, name=name))
    return tags
