"""The words that rows hold for where things stand, and how they came about."""

from enum import StrEnum


class AgentStatus(StrEnum):
    CHECKING = "checking"
    ACTIVE = "active"
    REJECTED = "rejected"
    PAUSED = "paused"
    RETIRED = "retired"


class Status(StrEnum):
    """Of a match, a tournament, a report or a job."""

    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    """A match for its agent; a tournament for a match that has to be resumed."""
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNDER_WAY = (Status.QUEUED, Status.RUNNING)
OPEN = (*UNDER_WAY, Status.WAITING)


class Outcome(StrEnum):
    """How a match ended."""

    PLAYED = "played"
    WALKOVER = "walkover"
    ERROR = "error"
    """Arena's own failure."""
    CANCELLED = "cancelled"


class Origin(StrEnum):
    REQUEST = "request"
    LADDER = "ladder"
    TOURNAMENT = "tournament"
    COMPARISON = "comparison"
    CURVE = "curve"
    EXPLOIT = "exploit"
    HUMAN = "human"
