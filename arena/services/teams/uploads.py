"""What a competition asks of an upload, and when one can no longer be changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from arena.errors import BadInput, Conflict, Forbidden, TooMany
from arena.games.contract import Game
from arena.games.readiness import require_ready
from arena.games.registry import load_game
from arena.reports.numbers import duration
from arena.services import audit
from arena.services.access import Viewer
from arena.services.entries import open_ladder
from arena.services.games import find_game
from arena.services.quotas import DAY
from arena.services.site import Site
from arena.services.teams.fields import written
from arena.services.teams.members import found_team
from arena.services.teams.roster import Roster, Upload
from arena.store.competitions import Phase, Team
from arena.store.database import Transaction
from arena.store.tables import Agent, Entry

TIME_BANK = "time_bank"


def games_of_upload(
    roster: Roster, viewer: Viewer, *, named: Sequence[str], kind: str, phase: str | None
) -> list[Game]:
    """Refuses what is not taken from this viewer now. With `phase`, it is an opponent there."""
    if phase:
        viewer.require_admin("add an opponent")
        keys, takes_endpoints = roster.phase(phase).games, False
    else:
        _require_open(roster, roster.team_of(viewer.id), viewer)
        keys, takes_endpoints = roster.terms.games, roster.terms.endpoints
    if kind != "file" and not takes_endpoints:
        raise BadInput(
            f"{roster.competition.name} takes only files, since an endpoint can change after the "
            "deadline. Upload your agent."
        )
    games = [require_ready(load_game(key)) for key in keys]
    for name in [] if phase else named:
        if find_game(roster.db, name).key not in keys:
            names = ", ".join(game.name for game in games)
            raise BadInput(f"{roster.competition.name} is played in {names}. Leave out `game`.")
    return games


def imposed_options(roster: Roster, options: Mapping[str, Any], kind: str) -> dict[str, Any]:
    bank = roster.terms.time_bank
    if TIME_BANK in options and options[TIME_BANK] != bank:
        raise BadInput(f"A competition sets the time for all its entries. Leave out {TIME_BANK}.")
    return {**options, TIME_BANK: bank} if bank and kind == "file" else dict(options)


def enter(
    db: Transaction,
    site: Site,
    agent: Agent,
    games: Sequence[Game],
    viewer: Viewer,
    competition_id: str,
    opponent_in: str | None,
) -> None:
    """Stores the agent as a team's upload or a phase's opponent. Neither joins a ladder."""
    roster = Roster(db, competition_id, lock=True)
    phase = roster.phase(opponent_in) if opponent_in else None
    if phase:
        agent.hidden_by = phase.secret
    else:
        # Again, at the very moment that it is dated by.
        _require_open(roster, team := roster.team_of(viewer.id), viewer)
        agent.team_id = (team or found_team(roster, site, viewer)).id
    agent.created_at = roster.moment
    for game in games:
        open_ladder(db, game, hidden_by=agent.hidden_by)
        agent.entries.append(Entry(game=game.key, on_ladder=False, hidden_by=agent.hidden_by))
    db.add(agent)
    db.flush()
    if phase:
        phase.opponents = [*phase.opponents, agent.id]
        audit.record(db, viewer, "added the opponent", agent.name, phase.name, scope=roster.id)


def uploads_left(roster: Roster, phase: Phase, team: Team | None, viewer: Viewer) -> int | None:
    counted = _counted(roster, phase, team, viewer)
    return phase.per_day and max(phase.per_day - len(counted), 0)


def vet_change(
    db: Transaction,
    agent: Agent,
    viewer: Viewer,
    options: Mapping[str, Any],
    *,
    resuming: bool,
    rechecked: bool,
) -> None:
    """`resuming` is a change of nothing but the status, to `active`."""
    if (found := _roster_of(db, agent)) is None:
        return
    roster, team = found
    imposed_options(roster, options, agent.kind)
    for phase in _frozen_in(roster, team, agent):
        # After an outage it may go on; before the freeze, a withdrawn one would displace another.
        if not (resuming and agent.admitted and (agent.stoppage or roster.is_frozen(phase, team))):
            raise Conflict(f"{phase.name} has closed, so {agent.name} is frozen as it is.")
    if rechecked:
        # To have it checked again is to upload it now.
        _require_open(roster, team, viewer, but_for=agent.id)
        agent.created_at = roster.moment


def vet_deletion(db: Transaction, agent: Agent, viewer: Viewer) -> None:
    """A replay needs a frozen entry too, so only an organiser may delete it, after the final."""
    if (found := _roster_of(db, agent)) is None:
        return
    roster, team = found
    for phase in _frozen_in(roster, team, agent):
        if not viewer.admin:
            raise Conflict(
                f"{phase.name} has closed, so {agent.name} is frozen. After the final, an "
                "administrator can delete it."
            )
        if not team.disqualified and (not phase.frozen_at or roster.is_playing_final(phase)):
            raise Conflict(
                f"{agent.name} is frozen for the final of {phase.name}. Wait for its end, or "
                f"disqualify {team.name} first."
            )


def _roster_of(db: Transaction, agent: Agent) -> tuple[Roster, Team] | None:
    if (team := db.get(Team, agent.team_id) if agent.team_id else None) is None:
        return None
    roster = Roster(db, team.competition_id, lock=True)
    return roster, roster.teams[team.id]


def _frozen_in(roster: Roster, team: Team, agent: Agent) -> list[Phase]:
    """Until the freeze, any upload that was in time may yet turn out to be the entry."""

    def at_stake(phase: Phase) -> list[Upload | None]:
        if roster.is_settling(phase, team):
            return [*roster.in_time(phase, team)]
        return [roster.entry(phase, team)] if roster.is_frozen(phase, team) else []

    return [p for p in roster.phases if any(u and u.id == agent.id for u in at_stake(p))]


def _require_open(roster: Roster, team: Team | None, viewer: Viewer, but_for: str = "") -> None:
    name, zone = roster.competition.name, roster.terms.timezone
    if team and team.disqualified:
        raise Forbidden(f"{team.name} was disqualified from {name}: {team.disqualified}")
    if not (phases := roster.open_phases(team)):
        over = [phase for phase in roster.phases if roster.has_closed(phase, team)]
        coming = sorted(set(roster.phases) - set(over), key=lambda phase: phase.opens)
        past = [f"{p.name} closed at {written(roster.deadline(p, team), zone)}." for p in over[-1:]]
        future = [f"{phase.name} opens at {written(phase.opens, zone)}." for phase in coming[:1]]
        remedy = future or ["Ask the organiser for an extension."]
        raise Conflict(" ".join([f"{name} takes no upload now.", *past, *remedy]))
    for phase in phases:
        counted = [each for each in _counted(roster, phase, team, viewer) if each.id != but_for]
        if phase.per_day and len(counted) >= phase.per_day:
            wait = (counted[-phase.per_day].created_at + DAY - roster.moment).total_seconds()
            raise TooMany(
                f"In {phase.name} a team uploads at most {phase.per_day:,} a day, not counting "
                f"rejected ones. Try again in {duration(wait)}.",
                wait,
            )


def _counted(roster: Roster, phase: Phase, team: Team | None, viewer: Viewer) -> list[Upload]:
    """Oldest first. A member's count follows them, so that changing teams gains nothing."""
    since = max(phase.opens, roster.moment - DAY)
    people = {viewer.id, *(roster.members[team.id] if team else ())}
    counted = [
        each
        for uploads in roster.uploads.values()
        for each in uploads
        if each.owner_id in people or (team and each.team_id == team.id)
        if each.created_at >= since and not each.turned_away
    ]
    return sorted(counted, key=lambda each: each.created_at)
