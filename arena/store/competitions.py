"""The tables of competitions. Their results are those of tournaments, which name their phase."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from arena.store.columns import Typed
from arena.store.tables import Identified, Table


class CompetitionTerms(BaseModel, frozen=True):
    """What never changes once a competition is announced."""

    games: list[str]
    """Their keys."""
    format: str
    marks: list[str] | None
    """House agents' ids. None stands for all that a game has."""
    team_size: int
    packages: list[str]
    time_bank: float | None
    endpoints: bool
    timezone: str
    seed: int | None


class Competition(Identified, Table):
    """Whoever changes its phases, teams or entries locks this row first."""

    __tablename__ = "competitions"

    name: Mapped[str]
    rules: Mapped[str]
    terms: Mapped[CompetitionTerms] = mapped_column(Typed(CompetitionTerms))


class Phase(Identified, Table):
    """It is played in rounds, each a tournament in every game: for practice, and then the final."""

    __tablename__ = "phases"
    __table_args__ = (UniqueConstraint("competition_id", "name"),)

    competition_id: Mapped[str] = mapped_column(ForeignKey("competitions.id"))
    name: Mapped[str]
    opens: Mapped[datetime]
    closes: Mapped[datetime]
    per_day: Mapped[int | None]
    hidden: Mapped[bool]
    """Until it is published."""
    practice: Mapped[bool]
    episodes: Mapped[int]
    games: Mapped[list[str]]
    opponents: Mapped[list[str]]
    """Agents' ids."""
    lineup: Mapped[list[str]] = mapped_column(default=list)
    """The ids of the entries in the round that was last asked for."""
    rounds: Mapped[int] = mapped_column(default=0)
    frozen_at: Mapped[datetime | None]
    """Null again while a replay is due."""
    starting: Mapped[bool] = mapped_column(default=False)
    """Its entries are frozen, and a job is to start the final."""
    final: Mapped[int | None]
    """The round whose results count."""
    replays: Mapped[int] = mapped_column(default=0)
    reason: Mapped[str | None]
    """For the organiser: what holds its final up, or who had to sit a game out."""

    @property
    def secret(self) -> str | None:
        """The `hidden_by` of whatever is made for it."""
        return self.id if self.hidden else None


class Team(Identified, Table):
    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("competition_id", "name"),)

    competition_id: Mapped[str] = mapped_column(ForeignKey("competitions.id"))
    name: Mapped[str]
    disqualified: Mapped[str | None]
    """The reason."""


class Membership(Table):
    """Its key is what keeps a member to one team."""

    __tablename__ = "memberships"

    competition_id: Mapped[str] = mapped_column(ForeignKey("competitions.id"), primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"))


class TeamInvitation(Table):
    __tablename__ = "team_invitations"

    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)


class Slot(Table):
    """A team in a phase."""

    __tablename__ = "slots"

    phase_id: Mapped[str] = mapped_column(ForeignKey("phases.id"), primary_key=True)
    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    closes: Mapped[datetime | None]
    """Its extension."""
    agent_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    """The entry that it chose; once frozen, the one that it has."""
    frozen: Mapped[bool] = mapped_column(default=False)
    members: Mapped[list[str]] = mapped_column(default=list)
    """Their ids when it froze."""
