"""What an organiser announces: a competition and its phases."""

from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import Field
from sqlalchemy import delete, select

from arena.agents.house import house_profile
from arena.agents.packages import validate_packages
from arena.agents.time_bank import checked_bank
from arena.errors import BadInput, Conflict
from arena.games.contract import Game
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.matchmaking.planner import check_entrants
from arena.services import audit
from arena.services.access import Viewer
from arena.services.entries import agent_id_of, house_spec, open_ladder
from arena.services.games import game_for
from arena.services.matches.requests import require_episodes
from arena.services.site import Site
from arena.services.teams.fields import Name, Request, Time, in_zone, written
from arena.services.teams.roster import Roster
from arena.store.competitions import (
    Competition,
    CompetitionTerms,
    Membership,
    Phase,
    Slot,
    Team,
    TeamInvitation,
)
from arena.store.database import Transaction, fetch
from arena.store.shapes import Seed
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Job

MOST_PHASES, MOST_GAMES, MOST_GUESTS = 20, 20, 20


PerDay = Annotated[int, Field(ge=1, le=10**6, description="Uploads of one team in any 24 hours.")]


class PhaseRequest(Request):
    name: Name
    opens: Time
    closes: Time
    per_day: PerDay | None = None
    hidden: bool = Field(False, description="Only administrators see it until it is published.")
    practice: bool = Field(True, description="Play the entries while it is open, unless hidden.")
    episodes: int | None = Field(None, ge=1, description="By default, the competition's.")
    games: list[str] = Field(
        [], max_length=MOST_GAMES, description="Variants, played instead of the competition's."
    )
    opponents: list[str] = Field(
        [], max_length=MOST_GUESTS, description="Ids, or house/NAME. Beating them gives points."
    )


class CompetitionRequest(Request):
    name: str = Field(min_length=1, max_length=200)
    game: str | None = None
    games: list[str] = Field([], max_length=MOST_GAMES, description="For more than one.")
    rules: str = Field("", max_length=20_000)
    episodes: int = Field(100, ge=1, description="For each pairing.")
    format: Literal["round_robin", "swiss"] = "round_robin"
    phases: list[PhaseRequest] = Field(min_length=1, max_length=MOST_PHASES)
    marks: list[str] | None = Field(
        None, max_length=MOST_GUESTS, description="House agents to compare with. By default, all."
    )
    team_size: int = Field(4, ge=1, le=100)
    packages: list[str] = Field([], description="The Python packages that entries may import.")
    time_bank: float | None = Field(None, gt=0, description="An entry's seconds for an episode.")
    endpoints: bool = Field(False, description="Also take LLMs and remote agents.")
    timezone: str = Field("UTC", max_length=100)
    seed: Seed | None = None


class CompetitionChange(Request):
    name: str | None = Field(None, min_length=1, max_length=200)
    rules: str | None = Field(None, max_length=20_000)


class PhaseChange(Request):
    opens: Time | None = None
    closes: Time | None = None
    per_day: PerDay | None = None


def create_competition(
    db: Transaction, site: Site, request: CompetitionRequest, viewer: Viewer
) -> Competition:
    viewer.require_admin("hold a competition")
    if request.timezone not in available_timezones():
        raise BadInput(f"There is no time zone {request.timezone!r}. Write it like Europe/Paris.")
    if len({phase.name for phase in request.phases}) < len(request.phases):
        raise BadInput("Two phases have the same name. Give each its own.")
    if request.endpoints and any(phase.hidden for phase in request.phases):
        raise BadInput(
            "An endpoint is sent every position, so its owner would see a hidden phase. "
            "Leave out `endpoints` or `hidden`."
        )
    games = _games(db, [*filter(None, [request.game]), *request.games], viewer)
    if not games:
        raise BadInput("No game was named. Give `game`, or `games` for several.")
    for game in games:
        check_entrants(game, request.format, ["one", "another"])
        open_ladder(db, game)
    checked_bank(request.time_bank, request.name, limited=True)
    request = request.model_copy(update={"packages": validate_packages(request.packages)})
    terms = CompetitionTerms(
        **request.model_dump(include=CompetitionTerms.model_fields.keys() - {"games", "marks"}),
        games=[game.key for game in games],
        marks=request.marks and [_mark(name, games) for name in request.marks],
    )
    db.add(competition := Competition(name=request.name, rules=request.rules, terms=terms))
    db.flush()
    for phase in request.phases:
        require_episodes(site, episodes := phase.episodes or request.episodes)
        db.add(_phase(db, competition, phase, games, episodes, viewer))
        db.flush()
    audit.record(db, viewer, "announced", competition.name, scope=competition.id)
    return competition


def change_competition(
    db: Transaction, competition_id: str, change: CompetitionChange, viewer: Viewer
) -> None:
    viewer.require_admin("change a competition")
    competition = fetch(db, Competition, competition_id, lock=True)
    for field, value in change.model_dump(exclude_none=True).items():
        if value != getattr(competition, field):
            setattr(competition, field, value)
            audit.record(
                db, viewer, f"changed the {field} of", competition.name, scope=competition.id
            )


def change_phase(
    db: Transaction, competition_id: str, name: str, change: PhaseChange, viewer: Viewer
) -> None:
    """For every team. A null `per_day` lifts the limit."""
    viewer.require_admin("change a phase")
    roster = Roster(db, competition_id, lock=True)
    phase, zone = roster.phase(name), roster.terms.timezone
    if phase.frozen_at or phase.final:
        raise Conflict(
            f"The entries of {phase.name} are frozen, so its terms stay. To let a team in late, "
            "give it an extension with `replay`."
        )
    opens = in_zone(change.opens or phase.opens, zone)
    # Opened in the past, it would claim earlier uploads, and so override the teams' choices.
    phase.opens = max(opens, roster.moment) if phase.opens > roster.moment else opens
    phase.closes = in_zone(change.closes or phase.closes, zone)
    if "per_day" in change.model_fields_set:
        phase.per_day = change.per_day
    _require_in_order(phase)
    limit = f"{phase.per_day} a day" if phase.per_day else "no daily limit"
    detail = f"From {written(phase.opens, zone)} to {written(phase.closes, zone)}, with {limit}"
    audit.record(db, viewer, "changed the phase", phase.name, detail, scope=roster.id)


def close_phase(db: Transaction, competition_id: str, name: str, viewer: Viewer) -> None:
    """Now, by the server's clock. Extensions stand."""
    viewer.require_admin("close a phase")
    roster = Roster(db, competition_id, lock=True)
    if (phase := roster.phase(name)) not in roster.open_phases(None):
        raise Conflict(f"{phase.name} is not open, so it cannot be closed.")
    phase.closes = roster.moment
    audit.record(db, viewer, "closed the phase", phase.name, scope=roster.id)


def delete_competition(db: Transaction, competition_id: str, viewer: Viewer) -> None:
    """For one that was announced by mistake. Results are kept for ever."""
    viewer.require_admin("delete a competition")
    roster = Roster(db, competition_id, lock=True)
    phases, teams = [phase.id for phase in roster.phases], list(roster.teams)
    private = select(Agent.id).where(Agent.hidden_by.in_(phases), ~Agent.deleted)
    if any(roster.uploads.values()) or db.scalar(private.limit(1)):
        raise Conflict(
            f"{roster.competition.name} has uploads, so it stays on record. Close its phases."
        )
    db.execute(delete(Job).where(Job.subject.in_(phases)))
    for table in (Slot, TeamInvitation, Membership):
        db.execute(delete(table).where(table.team_id.in_(teams)))
    for owned in (Team, Phase):
        db.execute(delete(owned).filter_by(competition_id=roster.id))
    db.delete(roster.competition)
    audit.record(db, viewer, "deleted the competition", roster.competition.name, scope=roster.id)


def _games(db: Transaction, names: list[str], viewer: Viewer) -> list[Game]:
    return list({game.key: game for game in (game_for(db, n, viewer) for n in names)}.values())


def _phase(
    db: Transaction,
    competition: Competition,
    request: PhaseRequest,
    announced: list[Game],
    episodes: int,
    viewer: Viewer,
) -> Phase:
    games, terms = _games(db, request.games, viewer) or announced, competition.terms
    for game in games:
        if game.id not in {each.id for each in announced}:
            raise BadInput(
                f"{game.name} is no variant of the competition's games, so no entry could play it. "
                "Add its game to `games`."
            )
        check_entrants(game, terms.format, ["one", "another"])
    phase = Phase(
        **request.model_dump(include={"name", "per_day", "hidden", "practice"}),
        competition_id=competition.id,
        opens=in_zone(request.opens, terms.timezone),
        closes=in_zone(request.closes, terms.timezone),
        episodes=episodes,
        games=[game.key for game in games],
        opponents=list(dict.fromkeys(_opponent(db, each, games) for each in request.opponents)),
    )
    _require_in_order(phase)
    return phase


def _require_in_order(phase: Phase) -> None:
    if phase.closes <= phase.opens:
        raise BadInput(f"{phase.name} closes before it opens. Give a later `closes`.")


def _mark(name: str, games: list[Game]) -> str:
    """A game that has no such house agent goes without it."""
    spec = house_spec(HOUSE_PREFIX + agent_id_of(name).removeprefix(HOUSE_PREFIX))
    having = [game for game in games if spec.source in game.house_agents()]
    for game in having or games:
        house_profile(spec, game)
    return HOUSE_PREFIX + spec.name


def _opponent(db: Transaction, reference: str, games: list[Game]) -> str:
    if agent_id_of(reference).startswith(HOUSE_PREFIX):
        return _mark(reference, games)
    agent = fetch(db, Agent, reference)
    if (
        agent.kind != "file"
        or agent.status != AgentStatus.ACTIVE
        or agent.hidden_by
        or agent.team_id
    ):
        raise BadInput(
            f"{agent.name} cannot be an opponent. Name a house agent or a file on a ladder; "
            "or upload one with `opponent_in`, once the competition exists."
        )
    return agent.id
