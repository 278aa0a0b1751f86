"""The schema. Every change needs a migration in `migrations/versions`."""

from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from arena.agents.base import Profile
from arena.engine.journal import Move
from arena.engine.plan import MatchPlan
from arena.engine.tally import Tally
from arena.matchmaking.formats import Standing
from arena.reports.comparison import Terms
from arena.reports.exploitability import Exploitability
from arena.reports.leaderboard import Leaderboard
from arena.reports.result import Result
from arena.reports.tournament import Pairing
from arena.store import shapes
from arena.store.columns import Moment, Typed, Words, new_id, now
from arena.store.statuses import AgentStatus, Status

Json = dict[str, Any]
Findings = Exploitability | shapes.Forecast
# What JSON columns are read into. A column is annotated with one of these.
_SHAPES = (
    *(Findings, Leaderboard, MatchPlan, Move, Profile, Result, Tally, Terms),
    *(shapes.AskedOption, shapes.ReportTerms, shapes.Stoppage, shapes.TournamentRequest),
    *(list[Pairing], list[Standing], list[shapes.AgentFile], list[shapes.NameTag], list[str]),
    list[shapes.Guest],
)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Words,
        int: BigInteger,
        float: Double,
        datetime: Moment,
        Json: JSON(none_as_null=True),
        **{shape: Typed(shape) for shape in _SHAPES},
    }


class Identified:
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class Hideable:
    hidden_by: Mapped[str | None] = mapped_column(sort_order=1)
    """The id of a phase that is yet to be published. See `visibility.py`."""


class User(Identified, Table):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    admin: Mapped[bool] = mapped_column(default=False)
    disabled: Mapped[bool] = mapped_column(default=False)
    password_hash: Mapped[str | None]
    deleted: Mapped[bool] = mapped_column(default=False)
    over_quota: Mapped[bool] = mapped_column(default=False)
    """What they have asked for has had its seconds for today."""


class Token(Identified, Table):
    """An API token, a browser's sign-in, or a link that sets a password. Only its hash is kept."""

    __tablename__ = "tokens"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str] = mapped_column(default="")
    origin: Mapped[str | None]
    """For the built-in administrator: a fingerprint of the token that this one was made with."""
    expires_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined")


class Invitation(Identified, Table):
    """Lets some people sign up. Only its hash is kept."""

    __tablename__ = "invitations"

    digest: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str]
    uses_left: Mapped[int]
    expires_at: Mapped[datetime]


class Action(Identified, Table):
    """An entry of the log. It holds names, so that it outlasts whatever it is about."""

    __tablename__ = "actions"

    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
    detail: Mapped[str]
    scope: Mapped[str | None] = mapped_column(index=True)


class Ladder(Hideable, Table):
    """A game that this arena plays, and its newest leaderboard."""

    __tablename__ = "ladders"

    game: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    revision: Mapped[int] = mapped_column(default=0)
    board: Mapped[str | None] = mapped_column(deferred=True)
    published_at: Mapped[datetime | None]


class Agent(Identified, Hideable, Table):
    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("name", "version"),)

    name: Mapped[str]
    version: Mapped[int] = mapped_column(default=1)
    """Negative, and of no meaning, once a rejected upload has given its number to another."""
    description: Mapped[str] = mapped_column(default="")
    group: Mapped[str | None]
    """Among its owner's agents."""
    owner_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"), index=True)
    team_id: Mapped[str | None] = mapped_column(index=True)
    """For an upload to a competition."""
    kind: Mapped[str]
    source: Mapped[str]
    files: Mapped[list[shapes.AgentFile]] = mapped_column(default=list)
    packages: Mapped[list[str]] = mapped_column(default=list)
    """What it may import beyond Arena's own environment. A later list does not change it."""
    options: Mapped[Json] = mapped_column(default=dict)
    sealed_key: Mapped[str | None]
    on_request: Mapped[bool] = mapped_column(default=False)
    """It plays only the matches and tournaments that name it."""
    chosen: Mapped[bool] = mapped_column(default=False)
    """Its owner put it on the boards in place of its name's newer versions."""
    retry_reason: Mapped[str | None]
    retrying_until: Mapped[datetime | None]
    revision: Mapped[int] = mapped_column(default=0)
    """Counts changes of options, so that workers load the agent afresh."""
    status: Mapped[str]
    reason: Mapped[str | None]
    stoppage: Mapped[str | None]
    """`provider` or `budget`, if that paused it and no person did."""
    deleted: Mapped[bool] = mapped_column(default=False)
    """It is retired for good, and its files are gone or going."""
    damaged: Mapped[bool] = mapped_column(default=False)
    cleared_at: Mapped[datetime | None]
    """For an upload that was turned away: when it will be removed."""
    missing_option: Mapped[shapes.AskedOption | None]
    log: Mapped[str] = mapped_column(default="", deferred=True)
    calls: Mapped[int] = mapped_column(default=0)
    input_tokens: Mapped[int] = mapped_column(default=0)
    output_tokens: Mapped[int] = mapped_column(default=0)
    reserved_tokens: Mapped[int] = mapped_column(default=0)
    reserved_until: Mapped[datetime | None]
    seconds: Mapped[float] = mapped_column(default=0.0)
    cost: Mapped[float] = mapped_column(default=0.0)

    owner: Mapped[User | None] = relationship()
    entries: Mapped[list["Entry"]] = relationship(back_populates="agent", order_by="Entry.game")

    @property
    def admitted(self) -> bool:
        return all(entry.profile for entry in self.entries)

    @property
    def plays_unasked(self) -> bool:
        return self.status == AgentStatus.ACTIVE and not (self.on_request or self.damaged)


class Entry(Hideable, Table):
    """An agent in a game."""

    __tablename__ = "entries"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"), primary_key=True)
    game: Mapped[str] = mapped_column(ForeignKey("ladders.game"), primary_key=True, index=True)
    on_ladder: Mapped[bool] = mapped_column(default=True)
    profile: Mapped[Profile | None]
    """Null until it is admitted."""
    trial: Mapped[Result | None] = mapped_column(deferred=True)
    rebuilt: Mapped[str | None]
    """The blob of validated arrays that workers run in place of the upload."""
    rating: Mapped[float | None]
    """What the last board ranks by, though it has no row for an old version. Only where there are
    several."""
    rating_low: Mapped[float | None]
    rating_high: Mapped[float | None]
    settled_at: Mapped[datetime | None]
    """For an LLM: since when the ladder plays it only within its owner's allowance."""

    agent: Mapped[Agent] = relationship(back_populates="entries")

    @property
    def admitted_profile(self) -> Profile:
        assert self.profile is not None
        return self.profile


class RatingPoint(Identified, Table):
    __tablename__ = "rating_points"
    __table_args__ = (Index(None, "game", "agent_id", "id"),)

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))
    game: Mapped[str] = mapped_column(ForeignKey("ladders.game"))
    episodes: Mapped[int]
    value: Mapped[float]
    low: Mapped[float]
    high: Mapped[float]
    anchored: Mapped[bool] = mapped_column(default=True)
    """False for an Elo that 0.1.0 stored before any game linked the agent to the anchor."""


class Schedule(Identified, Table):
    __tablename__ = "schedules"

    terms: Mapped[shapes.TournamentRequest]
    cron: Mapped[str]
    timezone: Mapped[str]
    paused: Mapped[bool] = mapped_column(default=False)
    next_due: Mapped[datetime | None] = mapped_column(index=True)
    reason: Mapped[str | None]
    """Why its last due time started nothing."""


class Tournament(Identified, Hideable, Table):
    __tablename__ = "tournaments"
    __table_args__ = (
        UniqueConstraint("schedule_id", "due_at"),
        Index(None, "phase_id", "round", "game", unique=True),
        Index(None, "hidden_by"),
    )

    name: Mapped[str]
    game: Mapped[str] = mapped_column(ForeignKey("ladders.game"))
    format: Mapped[str]
    episodes: Mapped[int]
    seed: Mapped[int]
    entrants: Mapped[list[shapes.NameTag]]
    """No two have the same name."""
    left_out: Mapped[list[str]] = mapped_column(default=list)
    """The names of the LLMs that a field of everyone went without."""
    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    reason: Mapped[str | None]
    pairings: Mapped[list[Pairing]] = mapped_column(default=list, deferred=True)
    standings: Mapped[list[Standing]] = mapped_column(default=list)
    leaderboard: Mapped[Leaderboard | None] = mapped_column(deferred=True)
    schedule_id: Mapped[str | None] = mapped_column(ForeignKey("schedules.id", ondelete="SET NULL"))
    due_at: Mapped[datetime | None]
    phase_id: Mapped[str | None]
    round: Mapped[int | None]
    """Of that phase."""
    practice: Mapped[bool] = mapped_column(default=False)
    guests: Mapped[list[shapes.Guest]] = mapped_column(default=list)
    ended_at: Mapped[datetime | None]


class Match(Identified, Hideable, Table):
    __tablename__ = "matches"
    __table_args__ = (Index(None, "game", "status"), Index(None, "status", "id"))

    game: Mapped[str] = mapped_column(ForeignKey("ladders.game"))
    origin: Mapped[str]
    rated: Mapped[bool]
    plan: Mapped[MatchPlan]
    agents: Mapped[list[shapes.NameTag]]
    """In the plan's order."""
    slow: Mapped[bool]
    scenario: Mapped[str | None]
    requester_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    tournament_id: Mapped[str | None] = mapped_column(ForeignKey("tournaments.id"), index=True)
    account: Mapped[str] = mapped_column(default="")
    """Whose share of the workers' time it is played in."""
    terms: Mapped[Terms | None]
    """Of a comparison."""
    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    reason: Mapped[str | None]
    outcome: Mapped[str | None]
    failed: Mapped[list[str] | None]
    """The ids of the agents against whom it was a walkover."""
    stoppage: Mapped[shapes.Stoppage | None]
    shards_done: Mapped[int] = mapped_column(default=0)
    tally: Mapped[Tally]
    distinct_episodes: Mapped[int | None]
    last_event: Mapped[int] = mapped_column(default=0)
    shown_episode: Mapped[int] = mapped_column(default=0)
    shown_frames: Mapped[int] = mapped_column(default=0)
    """How far the live stream has got, so that a shard that runs again repeats no frame."""
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)

    @property
    def waits_for(self) -> str | None:
        """The id of the agent that cannot play on."""
        return self.stoppage.agent_id if self.stoppage and self.status == Status.WAITING else None


class Participant(Table):
    """Finds an agent's matches."""

    __tablename__ = "participants"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"), primary_key=True)
    match_id: Mapped[str] = mapped_column(ForeignKey("matches.id"), primary_key=True)


class Shard(Table):
    __tablename__ = "shards"

    match_id: Mapped[str] = mapped_column(ForeignKey("matches.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    blob: Mapped[str | None]
    """Null if it was void before it began."""
    tally: Mapped[Tally]


class JournalMove(Table):
    """A move of a slow shard, kept until the shard's record is."""

    __tablename__ = "journal_moves"

    match_id: Mapped[str] = mapped_column(ForeignKey("matches.id"), primary_key=True)
    shard: Mapped[int] = mapped_column(primary_key=True)
    ticket: Mapped[int] = mapped_column(primary_key=True)
    turn: Mapped[int] = mapped_column(primary_key=True)
    move: Mapped[Move]


class Event(Table):
    __tablename__ = "events"

    match_id: Mapped[str] = mapped_column(ForeignKey("matches.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    data: Mapped[str]


class Report(Identified, Table):
    """A measurement of exploitability."""

    __tablename__ = "reports"
    __table_args__ = (Index(None, "game", "status"),)

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"), index=True)
    game: Mapped[str] = mapped_column(ForeignKey("ladders.game"))
    terms: Mapped[shapes.ReportTerms]
    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    reason: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    findings: Mapped[Findings | None]
    exploiter_id: Mapped[str | None] = mapped_column(ForeignKey("agents.id"))
    match_id: Mapped[str | None] = mapped_column(ForeignKey("matches.id"))


class Job(Identified, Table):
    """Work that is waiting, running or has failed. A finished job is deleted."""

    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("kind", "subject", "part"),
        Index(
            "ix_jobs_by_share",
            *("status", "queue", "priority", "account", "endpoints", "id", "run_at"),
        ),
    )

    kind: Mapped[str]
    subject: Mapped[str]
    """The id of the agent, match, tournament or report; or a game's key."""
    part: Mapped[int]
    queue: Mapped[str]
    priority: Mapped[int]
    account: Mapped[str] = mapped_column(default="")
    endpoints: Mapped[str] = mapped_column(default="")
    """The ids of the agents whose endpoints it waits for, with spaces."""
    status: Mapped[str]
    run_at: Mapped[datetime]
    again: Mapped[bool] = mapped_column(default=False)
    """It was asked for while it ran, so it must run once more."""
    attempt: Mapped[int] = mapped_column(default=0)
    failures: Mapped[int] = mapped_column(default=0)
    setbacks: Mapped[int] = mapped_column(default=0)
    """Attempts that ended because a store was away. They are not failures."""
    reason: Mapped[str | None]
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    seconds: Mapped[float] = mapped_column(default=0.0)
    """How long this attempt has worked."""
    expected_seconds: Mapped[float | None]
    paused: Mapped[bool] = mapped_column(default=False)
    """Its worker keeps it in memory, while another job has its turn."""
    progressed_at: Mapped[datetime | None]
    stranded_at: Mapped[datetime | None]
    """Since when no worker has served its queue."""


class Usage(Table):
    """The workers' time that a share has had, as of `at`."""

    __tablename__ = "usage"

    account: Mapped[str] = mapped_column(primary_key=True)
    priority: Mapped[int] = mapped_column(primary_key=True)
    queue: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    recent_seconds: Mapped[float] = mapped_column(default=0.0)
    day_seconds: Mapped[float] = mapped_column(default=0.0)
    job_seconds: Mapped[float | None]
    """How long its jobs have lately taken."""


class Worker(Table):
    """A running process: a worker, a scheduler or a server."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str] = mapped_column(default="worker")
    machine: Mapped[str] = mapped_column(default="")
    queues: Mapped[str]
    terms: Mapped[Json] = mapped_column(default=dict)
    """What every process must agree on, such as a fingerprint of the administrator's token."""
    started_at: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime] = mapped_column(default=now)


class Identity(Table):
    """The one row by which a machine knows that it has this arena's secret key and blobs."""

    __tablename__ = "identity"

    row: Mapped[int] = mapped_column(primary_key=True, default=1, autoincrement=False)
    arena_id: Mapped[str]
    key_fingerprint: Mapped[str]


class KeyedRequest(Table):
    """The answer to a request with an `Idempotency-Key`, committed with whatever it made."""

    __tablename__ = "keyed_requests"

    user: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    sealed_answer: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
