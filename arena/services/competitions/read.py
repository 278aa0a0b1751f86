"""Competitions, their phases and their teams as the API and the pages show them."""

from collections import defaultdict
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import select

from arena.errors import ArenaError, NotFound
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.local.starter_kit.kit import kit_files
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.services import audit
from arena.services.access import Viewer
from arena.services.agents.options import offered_packages
from arena.services.audit import ActionDocument
from arena.services.competitions.rounds import why_held_up
from arena.services.entries import name_tags
from arena.services.games import find_game
from arena.services.paging import Page, Paging, paginate
from arena.services.site import Site
from arena.services.teams.roster import Roster
from arena.services.teams.uploads import imposed_options, uploads_left
from arena.store.competitions import Competition, Phase, Team, TeamInvitation
from arena.store.database import Transaction, fetch
from arena.store.shapes import NameTag
from arena.store.statuses import OPEN, AgentStatus, Status
from arena.store.tables import Agent, User

PhaseStatus = Literal["upcoming", "open", "closed", "playing", "finished", "stopped"]
UNLESS_HIDDEN = "Null while the phase is hidden from you."


class PhaseDocument(BaseModel):
    name: str
    opens: datetime
    closes: datetime
    per_day: int | None
    hidden: bool
    status: PhaseStatus = Field(description="A hidden phase stays `closed` until it is published.")
    episodes: int | None = Field(None, description=UNLESS_HIDDEN)
    games: list[str] | None = Field(None, description=UNLESS_HIDDEN)
    opponents: list[NameTag] | None = Field(None, description=UNLESS_HIDDEN)
    replays: int | None = Field(None, description=UNLESS_HIDDEN)
    frozen: bool | None = Field(None, description=UNLESS_HIDDEN)
    reason: str | None = Field(None, description="For administrators.")


class UploadDocument(BaseModel):
    id: str
    name: str
    version: int
    status: AgentStatus
    created_at: datetime
    eligible: bool = Field(description="It can be chosen as the entry.")


class TeamPhase(BaseModel):
    phase: str
    closes: datetime = Field(description="With any extension.")
    open: bool
    entry: str | None = Field(description="An upload's id.")
    chosen: bool = Field(description="It stays the entry when a newer upload is admitted.")
    uploads_left: int | None


class TeamDocument(BaseModel):
    id: str
    name: str
    members: list[str]
    disqualified: bool
    mine: bool
    invites_me: bool
    reason: str | None = Field(None, description="From here on, for it and administrators.")
    invited: list[str] = []
    phases: list[TeamPhase] = []
    uploads: list[UploadDocument] = Field([], description="Newest first.")


class CompetitionSummary(BaseModel):
    id: str
    name: str
    games: list[str]
    timezone: str
    created_at: datetime
    phases: list[PhaseDocument]


class CompetitionDocument(CompetitionSummary):
    rules: str
    format: str
    marks: list[str] | None
    team_size: int
    packages: list[str]
    time_bank: float | None
    endpoints: bool
    teams: list[TeamDocument]


class Copy(BaseModel):
    team: str
    agent_id: str
    name: str
    version: int
    file: str
    created_at: datetime


class Duplicate(BaseModel):
    """A file that several teams have uploaded, under whatever name."""

    sha256: str
    size: int
    teams: list[str]
    copies: list[Copy] = Field(description="Each team's first, oldest first.")


def list_competitions(db: Transaction, paging: Paging, viewer: Viewer) -> Page[CompetitionSummary]:
    query = select(Competition)
    return paginate(db, query, Competition.id, paging, lambda c: _summary(Roster(db, c.id), viewer))


def get_competition(db: Transaction, competition_id: str, viewer: Viewer) -> CompetitionDocument:
    roster = Roster(db, competition_id)
    terms, invited = roster.terms, _invited(roster)
    teams = [t for t in roster.teams.values() if roster.members[t.id]]
    teams.sort(key=lambda team: team.name.casefold())
    return CompetitionDocument(
        **dict(_summary(roster, viewer)),
        **terms.model_dump(include={"format", "team_size", "packages", "time_bank", "endpoints"}),
        rules=roster.competition.rules,
        marks=terms.marks and [each.removeprefix(HOUSE_PREFIX) for each in terms.marks],
        teams=[_team(roster, team, invited[team.id], viewer) for team in teams],
    )


def get_team(db: Transaction, competition_id: str, team_id: str, viewer: Viewer) -> TeamDocument:
    roster = Roster(db, competition_id)
    team = roster.team(team_id)
    return _team(roster, team, _invited(roster)[team.id], viewer)


def starter_kit(
    db: Transaction, site: Site, competition_id: str, game_name: str | None
) -> tuple[Game, dict[str, str]]:
    """Its check has the competition's packages and time. By default, for its first game."""
    roster = Roster(db, competition_id)
    game = find_game(db, game_name) if game_name else load_game(roster.terms.games[0])
    if game.key not in roster.terms.games:
        raise NotFound(f"{game.name} is not among the games of {roster.competition.name}.")
    packages = offered_packages(site, roster.terms.packages)
    options = imposed_options(roster, {}, "file")
    return game, kit_files(game, packages=packages, options=options, competition_id=roster.id)


def get_record(
    db: Transaction, competition_id: str, paging: Paging, viewer: Viewer
) -> Page[ActionDocument]:
    """Its reasons can be personal, and it names what a hidden phase holds."""
    viewer.require_admin("read a competition's record")
    return audit.entries(db, paging, scope=fetch(db, Competition, competition_id).id)


def find_duplicates(db: Transaction, competition_id: str, viewer: Viewer) -> list[Duplicate]:
    """What the fewest teams share comes first: a file that all have is the starter kit's."""
    viewer.require_admin("look for identical files")
    roster = Roster(db, competition_id)
    query = select(Agent).where(Agent.team_id.in_(roster.teams)).order_by(Agent.created_at)
    copies: dict[tuple[str, int], dict[str, Copy]] = defaultdict(dict)
    for agent in db.scalars(query):
        team = roster.team(agent.team_id or "").name
        told = {"agent_id": agent.id, "name": agent.name, "version": max(agent.version, 0)}
        files = [(each.name, each.blob, each.size) for each in agent.files]
        files += [(m.name, m.sha256, m.size) for each in agent.files for m in each.members]
        for name, digest, size in files:
            copy = {**told, "team": team, "file": name, "created_at": agent.created_at}
            if size:
                copies[digest, size].setdefault(team, Copy.model_validate(copy))
    found = [
        Duplicate(sha256=digest, size=size, teams=list(own), copies=list(own.values()))
        for (digest, size), own in copies.items()
        if len(own) > 1
    ]
    return sorted(found, key=lambda each: (len(each.teams), -each.size))


def _game_name(key: str) -> str:
    """A game's package may have been removed since."""
    try:
        return load_game(key).name
    except ArenaError:
        return key


def _summary(roster: Roster, viewer: Viewer) -> CompetitionSummary:
    return CompetitionSummary(
        id=roster.id,
        name=roster.competition.name,
        games=[_game_name(key) for key in roster.terms.games],
        timezone=roster.terms.timezone,
        created_at=roster.competition.created_at,
        phases=[_phase(roster, phase, viewer) for phase in roster.phases],
    )


def _phase(roster: Roster, phase: Phase, viewer: Viewer) -> PhaseDocument:
    begun, closed = phase.opens <= roster.moment, roster.has_closed(phase, None)
    shown = PhaseDocument(
        **{name: getattr(phase, name) for name in ("name", "opens", "closes", "per_day", "hidden")},
        status="closed" if closed else "open" if begun else "upcoming",
    )
    if phase.hidden and not viewer.admin:
        return shown
    shown.episodes, shown.replays, shown.frozen = (
        phase.episodes,
        phase.replays,
        bool(phase.frozen_at),
    )
    shown.games = [_game_name(key) for key in phase.games]
    house = [key for key in phase.opponents if key.startswith(HOUSE_PREFIX)]
    in_play = Agent.status.not_in([AgentStatus.REJECTED, AgentStatus.RETIRED])
    uploaded = select(Agent).where(Agent.id.in_(set(phase.opponents) - set(house)), in_play)
    shown.opponents = [NameTag(id=key, name=key.removeprefix(HOUSE_PREFIX)) for key in house]
    shown.opponents += name_tags(roster.db.scalars(uploaded.order_by(Agent.id)).all())
    if phase.frozen_at:
        statuses = {each.status for each in roster.tournaments(phase, phase.final)}
        ended = "finished" if statuses <= {Status.FINISHED} else "stopped"
        playing = phase.starting or statuses & set(OPEN)
        shown = shown.model_copy(update={"status": "playing" if playing else ended})
    if viewer.admin:
        shown.reason = why_held_up(roster, phase) or phase.reason
    return shown


def _invited(roster: Roster) -> dict[str, dict[str, str]]:
    """By team: their names, by id."""
    query = select(TeamInvitation.team_id, User.id, User.name).join(User).order_by(User.name)
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for team, key, name in roster.db.execute(query.where(TeamInvitation.team_id.in_(roster.teams))):
        found[team][key] = name
    return found


def _team(roster: Roster, team: Team, invited: dict[str, str], viewer: Viewer) -> TeamDocument:
    members = roster.members[team.id]
    shown = TeamDocument(
        id=team.id,
        name=team.name,
        members=list(members.values()),
        disqualified=team.disqualified is not None,
        mine=viewer.id in members,
        invites_me=viewer.id in invited,
    )
    if not roster.speaks_for(viewer, team):
        return shown
    shown.reason, shown.invited = team.disqualified, list(invited.values())
    for phase in roster.phases:
        entry, slot = roster.entry(phase, team), roster.slots.get((phase.id, team.id))
        own = TeamPhase(
            phase=phase.name,
            closes=roster.deadline(phase, team),
            open=phase in roster.open_phases(team),
            entry=entry.id if entry else None,
            chosen=bool(entry and slot and slot.agent_id == entry.id and not slot.frozen),
            uploads_left=None,
        )
        if own.open and shown.mine:
            own.uploads_left = uploads_left(roster, phase, team, viewer)
        shown.phases.append(own)
    shown.uploads = [
        UploadDocument.model_validate(
            each._asdict()
            | {"version": max(each.version, 0)}
            | {"eligible": each.can_play and each.owner_id in members}
        )
        for each in reversed(roster.uploads[team.id])
    ]
    return shown
