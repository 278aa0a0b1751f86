"""Teams: who is in them, and which of their uploads is their entry."""

from itertools import count

from pydantic import Field
from sqlalchemy import delete, select, update

from arena.errors import BadInput, Conflict, Forbidden, NotFound
from arena.services import audit
from arena.services.access import Viewer
from arena.services.site import Site
from arena.services.teams.fields import Name, Request
from arena.services.teams.roster import Roster
from arena.store.competitions import Membership, Slot, Team, TeamInvitation
from arena.store.database import Transaction
from arena.store.tables import User


class TeamRequest(Request):
    name: Name


class MemberRequest(Request):
    member: str = Field(max_length=200, description="An account's name.")


class EntryChoice(Request):
    agent: str | None = Field(None, description="An upload's id. Null goes back to the newest.")


def create_team(
    db: Transaction, site: Site, competition_id: str, request: TeamRequest, viewer: Viewer
) -> Team:
    viewer.require_member("found a team")
    return found_team(Roster(db, competition_id, lock=True), site, viewer, request.name)


def found_team(roster: Roster, site: Site, viewer: Viewer, name: str | None = None) -> Team:
    """Without a name, it takes its founder's."""
    user_id, db = viewer.require_member("found a team"), roster.db
    _require_free(roster, user_id)
    if sum(map(bool, roster.members.values())) >= site.settings.max_entrants:
        raise Conflict(
            f"A competition has at most {site.settings.max_entrants} teams (ARENA_MAX_ENTRANTS). "
            "Join one, or ask the operator to raise it."
        )
    taken = {team.name.casefold() for team in roster.teams.values()}
    if name is None:
        names = (f"{viewer.name} {n}".removesuffix(" 1") for n in count(1))
        name = next(each for each in names if each.casefold() not in taken)
    if name.casefold() in taken:
        raise Conflict(f"There is a team {name!r} already. Choose another name.")
    db.add(team := Team(competition_id=roster.id, name=name))
    db.flush()
    roster.teams[team.id] = team
    _enrol(roster, team, viewer)
    return team


def team_for(roster: Roster, site: Site, reference: str) -> Team:
    """That team, or that member's. Whoever missed a deadline altogether has none, and gets one."""
    try:
        return roster.team(reference)
    except NotFound:
        if not (user := roster.db.scalar(select(User).filter_by(name=reference, deleted=False))):
            raise
    return roster.team_of(user.id) or found_team(roster, site, Viewer(user.id, user.name))


def invite(
    db: Transaction, competition_id: str, team_id: str, request: MemberRequest, viewer: Viewer
) -> Team:
    roster, team = _own_team(db, competition_id, team_id, viewer, "invite somebody to it")
    user = _user(db, request.member)
    if user.id in roster.members[team.id]:
        raise Conflict(f"{user.name} is in {team.name} already.")
    _require_room(roster, team)
    db.merge(TeamInvitation(team_id=team.id, user_id=user.id))
    return team


def join_team(db: Transaction, competition_id: str, team_id: str, viewer: Viewer) -> Team:
    user_id = viewer.require_member("join a team")
    roster = Roster(db, competition_id, lock=True)
    team = roster.team(team_id)
    if (invitation := db.get(TeamInvitation, (team.id, user_id))) is None:
        raise Forbidden(f"{team.name} has not invited you. Ask one of its members to.")
    _require_free(roster, user_id)
    _require_room(roster, team)
    if settling := [phase.name for phase in roster.phases if roster.is_settling(phase, team)]:
        raise Conflict(f"{settling[0]} has closed for {team.name}. Join once its final has begun.")
    db.delete(invitation)
    _enrol(roster, team, viewer)
    return team


def remove_member(
    db: Transaction, competition_id: str, team_id: str, request: MemberRequest, viewer: Viewer
) -> None:
    """Leaves a team, or declines or withdraws an invitation. An organiser may remove anyone."""
    viewer.require_member("leave a team")
    roster = Roster(db, competition_id, lock=True)
    team = roster.team(team_id)
    if request.member != viewer.name and not roster.speaks_for(viewer, team):
        raise Forbidden(f"Only its members may change {team.name}. Ask one of them.")
    user = _user(db, request.member)
    if invitation := db.get(TeamInvitation, (team.id, user.id)):
        db.delete(invitation)
        return
    if user.id not in roster.members[team.id]:
        raise NotFound(f"{user.name} is neither in {team.name} nor invited to it.")
    if user.id != viewer.id:
        viewer.require_admin("take somebody else out of a team")
    took_part = (roster.has_closed(p, team) and roster.entry(p, team) for p in roster.phases)
    if team.disqualified or any(took_part):
        viewer.require_admin("change a team that has played a phase or was disqualified")
    if viewer.admin:
        audit.record(db, viewer, "removed", user.name, "From their team", scope=roster.id)
    db.execute(delete(Membership).filter_by(team_id=team.id, user_id=user.id))
    if len(roster.members[team.id]) == 1:
        db.execute(delete(TeamInvitation).filter_by(team_id=team.id))
        if not roster.uploads[team.id]:
            db.execute(delete(Slot).filter_by(team_id=team.id))
            db.delete(team)


def choose_entry(
    db: Transaction, competition_id: str, team_id: str, choice: EntryChoice, viewer: Viewer
) -> Team:
    """For the phases that are open to the team."""
    roster, team = _own_team(db, competition_id, team_id, viewer, "choose its entry")
    if not (phases := roster.open_phases(team)):
        raise Conflict(f"No phase is open to {team.name}, so its entry cannot be changed now.")
    usable = [each.id for each in roster.in_time(phases[0], team) if each.can_play]
    if choice.agent and choice.agent not in usable:
        raise BadInput(f"That is no active upload of {team.name}. Give the id of one.")
    for phase in phases:
        # Left empty, a phase without uploads of its own would inherit an earlier choice.
        inherits = not any(each.created_at >= phase.opens for each in roster.uploads[team.id])
        newest = usable[-1] if usable and inherits else None
        roster.slot(phase, team).agent_id = choice.agent or newest
    return team


def forget_member(db: Transaction, user: User, new_name: str) -> None:
    """For a deleted account. A team that was named after it is renamed too."""
    named = select(Team).where(Team.name.startswith(user.name, autoescape=True))
    for team in db.scalars(named).all():
        suffix = team.name.removeprefix(user.name)
        if not suffix or (suffix.startswith(" ") and suffix[1:].isdigit()):
            db.execute(update(Team).filter_by(id=team.id).values(name=new_name + suffix))
    for table in (Membership, TeamInvitation):
        db.execute(delete(table).filter_by(user_id=user.id))


def _own_team(
    db: Transaction, competition_id: str, team_id: str, viewer: Viewer, action: str
) -> tuple[Roster, Team]:
    viewer.require_member("act for a team")
    roster = Roster(db, competition_id, lock=True)
    if not roster.speaks_for(viewer, team := roster.team(team_id)):
        raise Forbidden(f"Only a member of {team.name} may {action}. Ask one of them.")
    return roster, team


def _user(db: Transaction, name: str) -> User:
    if (user := db.scalar(select(User).filter_by(name=name, deleted=False))) is None:
        raise NotFound(f"Nobody here is named {name[:80]!r}. Check it, or have them sign up.")
    return user


def _require_free(roster: Roster, user_id: str) -> None:
    if team := roster.team_of(user_id):
        raise Conflict(f"You are in the team {team.name}, and a member has one. Leave it first.")


def _require_room(roster: Roster, team: Team) -> None:
    if len(roster.members[team.id]) >= roster.terms.team_size:
        raise Conflict(f"{team.name} is full: a team has at most {roster.terms.team_size}.")


def _enrol(roster: Roster, team: Team, viewer: Viewer) -> None:
    roster.db.add(Membership(competition_id=roster.id, user_id=viewer.id, team_id=team.id))
    roster.db.flush()
