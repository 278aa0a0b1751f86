"""What JSON columns hold, where no lower package defines it. A change needs a migration."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from arena.matchmaking.formats import FormatName
from arena.reports.check import ReadingScore
from arena.reports.exploitability import Method

Seed = Annotated[int, Field(ge=0, le=2**63 - 1)]


class NameTag(BaseModel, frozen=True):
    id: str
    name: str


class Guest(NameTag, frozen=True):
    """An agent that each of a tournament's entrants meets, and that has no place."""

    counts: bool
    """Whether matches against it give points."""
    score: float | None = None


class ZipMember(BaseModel, frozen=True):
    name: str
    size: int
    sha256: str


class AgentFile(BaseModel, frozen=True):
    name: str
    size: int
    blob: str
    members: tuple[ZipMember, ...] = ()
    """Of a zip of code that was admitted: its largest files."""


class AskedOption(BaseModel, frozen=True):
    name: str
    choices: list[str]
    readings: list[ReadingScore] = []
    """Where the question is how to read the file: the ways, best first."""


class Stoppage(BaseModel, frozen=True):
    """Kept with a match from the first time that it stops until it ends."""

    agent_id: str
    cause: str
    revision: int
    """The agent's. Refused prompts do not pause it, so a change to it is the sign to go on."""
    graces: dict[str, tuple[float, datetime]]
    """By the id of each agent that has stopped it: how far that had got, and its deadline."""
    tried_at: datetime
    others: list[str] = []
    """The ids of the agents that failed too when it was last tried."""

    @property
    def down(self) -> list[str]:
        return [self.agent_id, *self.others]

    @property
    def until(self) -> datetime:
        """Each gets its whole grace."""
        return max(self.graces[key][1] for key in self.down)


class TournamentRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=200)
    game: str
    format: FormatName = "round_robin"
    agents: list[str] | None = Field(
        None,
        description="By default, all that the ladder plays; LLMs only if they are the starter's.",
    )
    challenger: str | None = Field(None, description="A gauntlet's; by default the first agent.")
    episodes: int = Field(100, ge=1, description="For each pairing.")
    seed: Seed | None = None


class ReportTerms(BaseModel, frozen=True):
    method: Method
    seconds: float | None = None
    steps: int | None = None
    samples: int | None = None
    seed: int | None = None
    adversarial: bool | None = None
    convolutions: bool | None = None
    memory: bool | None = None


class Forecast(BaseModel, frozen=True, extra="forbid"):
    """What is known of a report before it has findings."""

    calls: int | None = None
