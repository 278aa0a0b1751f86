"""Tournaments that start by the clock."""

from datetime import datetime, timedelta

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from arena.errors import ArenaError, BadInput, Conflict, StoreUnavailable
from arena.matchmaking.cron import Cron
from arena.matchmaking.fixtures import match_seed
from arena.matchmaking.formats import FORMATS, FormatName
from arena.reports.leaderboard import name_some
from arena.services import audit
from arena.services.access import ADMINISTRATOR, Viewer
from arena.services.entries import ladder_entries, newest_versions
from arena.services.games import game_for
from arena.services.paging import Page, Paging, paginate
from arena.services.site import Site
from arena.services.tournaments.start import check_terms, start_tournament
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.shapes import Seed, TournamentRequest
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Schedule, Tournament

RUNS_SHOWN = 5


class ScheduleRequest(TournamentRequest):
    cron: str = Field(
        max_length=200,
        description="Such as `daily 03:00`, `2027-03-01 18:00` for once, or `0 3 * * *`.",
    )
    timezone: str = Field("UTC", max_length=100)
    paused: bool = False


class ScheduleChange(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str | None = Field(None, min_length=1, max_length=200)
    game: str | None = None
    format: FormatName | None = None
    agents: list[str] | None = None
    challenger: str | None = None
    episodes: int | None = Field(None, ge=1)
    seed: Seed | None = None
    cron: str | None = Field(None, max_length=200)
    timezone: str | None = Field(None, max_length=100)
    paused: bool | None = None


class ScheduleDocument(ScheduleRequest):
    id: str
    when: str
    next_runs: list[datetime]
    reason: str | None = Field(
        description="Why its last due time started nothing, or left an entrant out."
    )


def create_schedule(
    db: Transaction, site: Site, request: ScheduleRequest, viewer: Viewer
) -> Schedule:
    _check(db, site, request, viewer)
    schedule = Schedule()
    _apply(schedule, request)
    db.add(schedule)
    db.flush()
    return schedule


def change_schedule(
    db: Transaction, site: Site, schedule_id: str, change: ScheduleChange, viewer: Viewer
) -> Schedule:
    viewer.require_admin("change a schedule")
    schedule = fetch(db, Schedule, schedule_id, lock=True)
    changes = change.model_dump(exclude_unset=True)
    if nulls := [
        name
        for name in changes
        if changes[name] is None and name not in ("agents", "challenger", "seed")
    ]:
        raise BadInput(f"A schedule's {nulls[0]} cannot be null. Leave it out to keep it.")
    earlier = _request_of(schedule)
    request = earlier.model_copy(update=changes)
    # A gauntlet of everyone had its challenger filled in; a first list of entrants names its own.
    if changes.get("agents") and not earlier.agents and "challenger" not in changes:
        request.challenger = None
    if changes.keys() & TournamentRequest.model_fields.keys():
        _take_newest_versions(db, request)
        _check(db, site, request, viewer)
    _apply(schedule, request)
    return schedule


def delete_schedule(db: Transaction, schedule_id: str, viewer: Viewer) -> None:
    """Its tournaments stay."""
    viewer.require_admin("delete a schedule")
    db.delete(schedule := fetch(db, Schedule, schedule_id, lock=True))
    audit.record(db, viewer, "deleted the schedule", schedule.terms.name)


def get_schedule(db: Transaction, schedule_id: str, viewer: Viewer) -> ScheduleDocument:
    return describe_schedule(fetch(db, Schedule, schedule_id), viewer)


def list_schedules(db: Transaction, paging: Paging, viewer: Viewer) -> Page[ScheduleDocument]:
    return paginate(
        db, select(Schedule), Schedule.id, paging, lambda row: describe_schedule(row, viewer)
    )


def describe_schedule(schedule: Schedule, viewer: Viewer) -> ScheduleDocument:
    cron, request = Cron(schedule.cron, schedule.timezone), _request_of(schedule)
    return ScheduleDocument(
        **request.model_dump(exclude=set() if viewer.admin else {"seed"}),
        id=schedule.id,
        when=cron.describe(),
        next_runs=[] if schedule.paused else cron.next_runs(now(), RUNS_SHOWN),
        reason=schedule.reason,
    )


def start_due_tournaments(db: Transaction, site: Site, moment: datetime) -> None:
    """One tournament per due schedule, however many due times were missed.

    The tournament and the next due time commit together, under the schedule's lock, so neither
    a restart nor a second scheduler can start one twice.
    """
    due = select(Schedule).where(Schedule.next_due <= moment).with_for_update(skip_locked=True)
    for schedule in db.scalars(due).all():
        cron = Cron(schedule.cron, schedule.timezone)
        due_at = cron.latest_due((schedule.next_due or moment) - timedelta(seconds=1), moment)
        schedule.next_due, schedule.reason = _first(cron.next_runs(moment)), None
        try:
            with db.begin_nested():
                request, schedule.reason = _next_run(db, schedule, due_at)
                tournament = start_tournament(db, site, request, ADMINISTRATOR, scheduled=True)
                tournament.schedule_id, tournament.due_at = schedule.id, due_at
        except StoreUnavailable:
            raise
        except ArenaError as error:
            schedule.reason = f"Its last tournament could not start. {error}"


def _check(db: Transaction, site: Site, request: ScheduleRequest, viewer: Viewer) -> None:
    """Also names the challenger of a gauntlet of everyone, which would otherwise change."""
    _, entries, _ = check_terms(db, site, request, viewer, scheduled=True)
    if not FORMATS[request.format].has_challenger:
        request.challenger = None
    elif not request.agents:
        request.challenger = entries[0].agent_id


def _apply(schedule: Schedule, request: ScheduleRequest) -> None:
    cron = Cron(request.cron, request.timezone)
    timing = (request.cron, request.timezone, request.paused)
    if timing[:2] != (schedule.cron, schedule.timezone) and not cron.next_runs(now()):
        raise BadInput(f"{request.cron} has passed in {request.timezone}. Give a later time.")
    if timing != (schedule.cron, schedule.timezone, schedule.paused):
        schedule.next_due = None if request.paused else _first(cron.next_runs(now()))
    schedule.cron, schedule.timezone, schedule.paused = timing
    schedule.terms = TournamentRequest(**request.model_dump(exclude={"cron", "timezone", "paused"}))


def _request_of(schedule: Schedule) -> ScheduleRequest:
    timing = {"cron": schedule.cron, "timezone": schedule.timezone, "paused": schedule.paused}
    return ScheduleRequest.model_validate(dict(schedule.terms) | timing)


def _next_run(
    db: Transaction, schedule: Schedule, due_at: datetime | None
) -> tuple[ScheduleRequest, str | None]:
    """Its terms, with each entrant's newest version; and a word on any that sit it out."""
    request = _request_of(schedule)
    if request.seed is not None:
        # A finished tournament shows its deals, so no two may share them.
        request.seed = match_seed(request.seed, due_at and due_at.isoformat())
    if FORMATS[request.format].has_challenger:
        request.challenger = request.challenger or next(iter(request.agents or []), None)
        request.challenger = request.challenger or _last_challenger(db, schedule)
    _take_newest_versions(db, request)
    named = filter(None, (db.get(Agent, reference) for reference in request.agents or []))
    absent = {agent.id: agent for agent in named if agent.status != AgentStatus.ACTIVE}
    request.agents = request.agents and [each for each in request.agents if each not in absent]
    names = name_some([f"{agent.name} ({agent.status})" for agent in absent.values()])
    return request, f"Its last tournament went without {names}." if absent else None


def _take_newest_versions(db: Transaction, request: ScheduleRequest) -> None:
    entries = ladder_entries(db, game_for(db, request.game, ADMINISTRATOR))
    newest = {e.agent.name: e.agent_id for e in newest_versions(entries, lambda e: e.agent)}

    def current(reference: str) -> str:
        named = db.get(Agent, reference)
        return newest.get(named.name, reference) if named and named.kind != "house" else reference

    request.challenger = request.challenger and current(request.challenger)
    request.agents = request.agents and list(dict.fromkeys(map(current, request.agents)))


def _last_challenger(db: Transaction, schedule: Schedule) -> str | None:
    latest = select(Tournament).filter_by(schedule_id=schedule.id).order_by(Tournament.id.desc())
    tournament = db.scalar(latest.limit(1))
    challenger = tournament and db.get_one(Agent, tournament.entrants[0].id)
    if challenger and challenger.kind == "llm":
        raise Conflict(
            f"Nobody chose to spend the budget of {challenger.name}, its last challenger. "
            "Name a challenger."
        )
    return challenger.id if challenger else None


def _first(runs: list[datetime]) -> datetime | None:
    return runs[0] if runs else None
