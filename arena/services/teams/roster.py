"""A competition's teams and uploads, and what follows from them: deadlines and entries."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import select

from arena.errors import NotFound
from arena.services.access import Viewer
from arena.services.entries import turned_away
from arena.store.columns import now
from arena.store.competitions import Competition, Membership, Phase, Slot, Team
from arena.store.database import Transaction, fetch
from arena.store.statuses import OPEN, AgentStatus
from arena.store.tables import Agent, Tournament, User


class Upload(NamedTuple):
    id: str
    name: str
    version: int
    team_id: str
    owner_id: str
    created_at: datetime
    status: str
    stoppage: str | None
    turned_away: bool

    @property
    def can_play(self) -> bool:
        """An outage that paused it is no withdrawal."""
        paused_by_outage = self.status == AgentStatus.PAUSED and self.stoppage is not None
        return self.status == AgentStatus.ACTIVE or paused_by_outage


class Roster:
    """As of `moment`. With `lock`, nobody else changes the competition until the commit."""

    def __init__(self, db: Transaction, competition_id: str, *, lock: bool = False) -> None:
        self.db, self.competition = db, fetch(db, Competition, competition_id, lock=lock)
        self.id, self.terms = self.competition.id, self.competition.terms
        # After the lock: an upload that was in time is then always seen by the freeze.
        self.moment = now()
        self._afresh = {"populate_existing": lock}

    @cached_property
    def phases(self) -> list[Phase]:
        query = select(Phase).filter_by(competition_id=self.id).order_by(Phase.closes, Phase.id)
        return list(self.db.scalars(query, execution_options=self._afresh))

    @cached_property
    def teams(self) -> dict[str, Team]:
        """By id, with those that everybody has left."""
        query = select(Team).filter_by(competition_id=self.id).order_by(Team.id)
        return {team.id: team for team in self.db.scalars(query, execution_options=self._afresh)}

    @cached_property
    def members(self) -> dict[str, dict[str, str]]:
        """By team: their names, by id."""
        query = select(Membership.team_id, User.id, User.name).join(User).order_by(User.name)
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for team_id, key, name in self.db.execute(
            query.where(Membership.competition_id == self.id)
        ):
            found[team_id][key] = name
        return found

    @cached_property
    def slots(self) -> dict[tuple[str, str], Slot]:
        query = select(Slot).join(Phase).where(Phase.competition_id == self.id)
        rows = self.db.scalars(query, execution_options=self._afresh)
        return {(slot.phase_id, slot.team_id): slot for slot in rows}

    @cached_property
    def uploads(self) -> dict[str, list[Upload]]:
        """By team, oldest first."""
        columns = (getattr(Agent, name) for name in Upload._fields[:-1])
        teams = select(Team.id).filter_by(competition_id=self.id)
        query = select(*columns, turned_away()).where(Agent.team_id.in_(teams))
        found: dict[str, list[Upload]] = defaultdict(list)
        for row in self.db.execute(query.order_by(Agent.created_at, Agent.id)):
            found[row.team_id].append(Upload._make(row))
        return found

    def phase(self, name: str) -> Phase:
        for phase in self.phases:
            if name in (phase.name, phase.id):
                return phase
        names = ", ".join(phase.name for phase in self.phases)
        raise NotFound(f"{self.competition.name} has no phase {name[:80]!r}. Choose from {names}.")

    def team(self, reference: str) -> Team:
        """By its id or its name."""
        named = (team for team in self.teams.values() if team.name == reference)
        if (team := self.teams.get(reference) or next(named, None)) is None:
            raise NotFound(
                f"{self.competition.name} has no team {reference[:80]!r}. Its page lists them."
            )
        return team

    def team_of(self, user_id: str | None) -> Team | None:
        return next((self.teams[key] for key, own in self.members.items() if user_id in own), None)

    def speaks_for(self, viewer: Viewer, team: Team) -> bool:
        return viewer.admin or viewer.id in self.members[team.id]

    def slot(self, phase: Phase, team: Team) -> Slot:
        """To write to: it is made if need be."""
        if (key := (phase.id, team.id)) not in self.slots:
            self.slots[key] = Slot(phase_id=phase.id, team_id=team.id, frozen=False)
            self.db.add(self.slots[key])
        return self.slots[key]

    def deadline(self, phase: Phase, team: Team | None) -> datetime:
        slot = self._slot(phase, team)
        return max(phase.closes, slot.closes) if slot and slot.closes else phase.closes

    def last_deadline(self, phase: Phase) -> datetime:
        """A team that was disqualified keeps nobody waiting."""
        teams = (team for team in self.teams.values() if not team.disqualified)
        return max((self.deadline(phase, team) for team in teams), default=phase.closes)

    def is_frozen(self, phase: Phase, team: Team | None) -> bool:
        slot = self._slot(phase, team)
        return slot.frozen if slot else phase.frozen_at is not None

    def has_closed(self, phase: Phase, team: Team | None) -> bool:
        return self.is_frozen(phase, team) or self.moment >= self.deadline(phase, team)

    def is_settling(self, phase: Phase, team: Team) -> bool:
        """Its deadline has passed, and the freeze waits for an admission or an extension."""
        return self.has_closed(phase, team) and not self.is_frozen(phase, team)

    def open_phases(self, team: Team | None) -> list[Phase]:
        begun = (phase for phase in self.phases if phase.opens <= self.moment)
        return [phase for phase in begun if not self.has_closed(phase, team)]

    def in_time(self, phase: Phase, team: Team) -> list[Upload]:
        """Whoever leaves a team takes their uploads out of it, so nobody has two entries."""
        deadline, members = self.deadline(phase, team), self.members[team.id]
        uploads = self.uploads[team.id]
        return [each for each in uploads if each.created_at < deadline and each.owner_id in members]

    def entry(self, phase: Phase, team: Team) -> Upload | None:
        """The one chosen, or else the phase's newest, or else that of the phase before."""
        if self.is_frozen(phase, team):
            slot = self._slot(phase, team)
            return next((u for u in self.uploads[team.id] if slot and u.id == slot.agent_id), None)
        usable = {each.id: each for each in self.in_time(phase, team) if each.can_play}
        for each in reversed(self.phases[: self.phases.index(phase) + 1]):
            slot, deadline = self._slot(each, team), self.deadline(each, team)
            if slot and slot.agent_id in usable:
                return usable[slot.agent_id]
            if own := [u for u in usable.values() if each.opens <= u.created_at < deadline]:
                return own[-1]
        # The organiser has moved a phase's opening past them.
        return next(reversed(usable.values()), None)

    def lineup(self, phase: Phase) -> list[str]:
        teams = (team for team in self.teams.values() if not team.disqualified)
        return [entry.id for team in teams if (entry := self.entry(phase, team))]

    def tournaments(self, phase: Phase, round_: int | None) -> list[Tournament]:
        query = select(Tournament).filter_by(phase_id=phase.id, round=round_)
        return list(self.db.scalars(query.order_by(Tournament.id)))

    def is_playing_final(self, phase: Phase) -> bool:
        under_way = (each.status in OPEN for each in self.tournaments(phase, phase.final))
        return phase.starting or any(under_way)

    def _slot(self, phase: Phase, team: Team | None) -> Slot | None:
        return self.slots.get((phase.id, team.id)) if team else None
