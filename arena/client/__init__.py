"""A client of a running arena. It imports neither torch nor the games."""

from arena.client.client import Client
from arena.client.competitions import Competition
from arena.client.documents import Match, Schedule, Submission, Tournament

__all__ = ["Client", "Competition", "Match", "Schedule", "Submission", "Tournament"]
