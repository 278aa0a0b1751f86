"""What a server answers. Its other fields are kept too, so that a newer server's still read."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from arena.reports.leaderboard import Leaderboard

if TYPE_CHECKING:
    from arena.reports.result import Result


class Part(BaseModel):
    """Keeps the fields that it does not name."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)


class Document(Part):
    route: ClassVar[str]
    id: str

    def __repr_args__(self) -> list[tuple[str | None, object]]:
        brief = ("id", "name", "version", "game", "games", "status", "when", "reason")
        return [(name, value) for name in brief if (value := getattr(self, name, None))]


class Work(Document):
    """Something that can be waited for."""

    status: str
    reason: str | None = None


class AskedOption(Part):
    name: str
    choices: list[str]
    readings: list[dict[str, Any]] = []
    """The ways to read the file, best first. Give one's `options` to `change_agent`."""


class GameEntry(Part):
    game: str
    read_as: str = ""


class Usage(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    cost: float


class Submission(Work):
    """One version of an agent: `checking`, `active`, `rejected`, `paused` or `retired`."""

    route = "/agents"
    name: str
    version: int
    deleted: bool = False
    owner: str | None
    games: list[str]
    admitted: bool
    on_request: bool
    chosen: bool = False
    group: str | None = None
    has_key: bool = False
    assumptions: list[str]
    entries: list[GameEntry] = []
    missing_option: AskedOption | None = None
    usage: Usage | None = None
    """What an LLM has spent in all."""
    notes: list[str] | None = Field(None, exclude_if=lambda notes: notes is None)
    """After a change: what it did besides, such as dropping a key for a new address."""


class Match(Work):
    """`queued`, `running`, `waiting` for an agent, `finished`, `failed` or `cancelled`."""

    route = "/matches"
    game: str
    episodes: int
    episodes_done: int
    result_json: dict[str, object] | None = Field(None, alias="result")

    @property
    def result(self) -> "Result | None":
        """Once it has ended. Reading it imports the engine, which takes a moment."""
        from arena.reports.result import Result

        return None if self.result_json is None else Result.model_validate(self.result_json)


class Tournament(Work):
    """Its statuses are those of a match."""

    route = "/tournaments"
    name: str
    game: str
    format: str
    matches_done: int
    matches_planned: int
    leaderboard: Leaderboard | None = None


class Schedule(Document):
    """A tournament that starts by the clock."""

    route = "/schedules"
    name: str
    game: str
    format: str
    cron: str
    timezone: str
    paused: bool
    when: str
    next_runs: list[datetime]
    reason: str | None = None
    """Why its last due time started nothing."""
