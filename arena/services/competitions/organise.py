"""An organiser's rulings. Each goes on the competition's record."""

from typing import Annotated

from pydantic import Field
from sqlalchemy import select, update

from arena.errors import BadInput, Conflict
from arena.games.registry import load_game
from arena.services import audit
from arena.services.access import Viewer
from arena.services.competitions.rounds import stop_round
from arena.services.entries import open_ladder
from arena.services.site import Site
from arena.services.teams.fields import Request, Time, in_zone, written
from arena.services.teams.members import team_for
from arena.services.teams.roster import Roster
from arena.store.competitions import Phase, Team
from arena.store.database import Transaction
from arena.store.tables import Agent, Entry, Match, Tournament

Reason = Annotated[str, Field(min_length=1, max_length=2000)]


class Ruling(Request):
    reason: Reason


class Extension(Request):
    team: str = Field(description="Its id or name; or a member's name, even one who has no team.")
    closes: Time
    reason: str = Field("", max_length=2000)
    replay: bool = Field(False, description="Needed once the final has begun: it is played again.")


def extend(
    db: Transaction,
    site: Site,
    competition_id: str,
    name: str,
    extension: Extension,
    viewer: Viewer,
) -> Team:
    """The final waits for it."""
    viewer.require_admin("extend a deadline")
    roster = Roster(db, competition_id, lock=True)
    phase, zone = roster.phase(name), roster.terms.timezone
    team = team_for(roster, site, extension.team)
    closes = in_zone(extension.closes, zone)
    if closes <= phase.closes:
        raise BadInput(f"{phase.name} closes at {written(phase.closes, zone)}. Give a later time.")
    if phase.frozen_at and not extension.replay:
        raise Conflict(
            f"The final of {phase.name} has begun, and {team.name} may have seen it. Add `replay` "
            "to play it again after the extension."
        )
    detail = f"{phase.name}, until {written(closes, zone)}. {extension.reason}".strip()
    audit.record(db, viewer, "extended the deadline of", team.name, detail, scope=roster.id)
    if phase.frozen_at:
        _play_again(roster, phase, viewer, "After an extension.")
    slot = roster.slot(phase, team)
    if slot.frozen:
        slot.frozen, slot.agent_id = False, None
    slot.closes = closes
    return team


def replay_final(
    db: Transaction, competition_id: str, name: str, ruling: Ruling, viewer: Viewer
) -> None:
    """With the same entries, and new deals. The earlier tournaments stay, and no longer count."""
    viewer.require_admin("replay a final")
    roster = Roster(db, competition_id, lock=True)
    if not (phase := roster.phase(name)).frozen_at:
        raise Conflict(f"The final of {phase.name} is yet to come, so there is none to replay.")
    _play_again(roster, phase, viewer, ruling.reason)


def publish_phase(db: Transaction, competition_id: str, name: str, viewer: Viewer) -> None:
    viewer.require_admin("publish a phase")
    roster = Roster(db, competition_id, lock=True)
    if not (phase := roster.phase(name)).hidden:
        return
    if not phase.frozen_at or phase.starting:
        raise Conflict(f"The final of {phase.name} has not begun. Publish it after that.")
    phase.hidden = False
    # Tournaments first: their locks wait for any job that is adding a match.
    for table in (Tournament, Agent, Entry):
        db.execute(update(table).filter_by(hidden_by=phase.id).values(hidden_by=None))
    matches = update(Match).filter_by(hidden_by=phase.id)
    db.execute(matches.values(hidden_by=None, updated_at=Match.updated_at))
    # Another hidden phase may have been the first to use a variant.
    for each in db.scalars(select(Tournament).filter_by(phase_id=phase.id)).all():
        ids = [tag.id for tag in (*each.entrants, *each.guests)]
        played = Entry.agent_id.in_(ids) & (Entry.game == each.game)
        db.execute(update(Entry).where(played).values(hidden_by=None))
        db.execute(update(Agent).where(Agent.id.in_(ids)).values(hidden_by=None))
    for key in phase.games:
        open_ladder(db, load_game(key))
    audit.record(db, viewer, "published", phase.name, scope=roster.id)


def disqualify(
    db: Transaction, competition_id: str, team_id: str, ruling: Ruling, viewer: Viewer
) -> None:
    """From every phase, the finished ones too."""
    viewer.require_admin("disqualify a team")
    roster = Roster(db, competition_id, lock=True)
    team = roster.team(team_id)
    team.disqualified = ruling.reason
    audit.record(db, viewer, "disqualified", team.name, ruling.reason, scope=roster.id)


def reinstate(
    db: Transaction, competition_id: str, team_id: str, ruling: Ruling, viewer: Viewer
) -> None:
    viewer.require_admin("reinstate a team")
    roster = Roster(db, competition_id, lock=True)
    if not (team := roster.team(team_id)).disqualified:
        raise Conflict(f"{team.name} is not disqualified.")
    team.disqualified = None
    audit.record(db, viewer, "reinstated", team.name, ruling.reason, scope=roster.id)


def _play_again(roster: Roster, phase: Phase, viewer: Viewer, reason: str) -> None:
    """The scheduler then finds the final due, as it did the first time."""
    stop_round(roster, phase, "The final is to be played again.")
    phase.frozen_at, phase.starting, phase.replays = None, False, phase.replays + 1
    audit.record(roster.db, viewer, "replayed the final of", phase.name, reason, scope=roster.id)
