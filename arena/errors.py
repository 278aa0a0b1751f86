"""The errors that users are shown. Each message names the cause and the remedy.

One handler per interface turns them into a terminal line, a problem document or a page.
"""

from typing import Any


class ArenaError(Exception):
    """Anything that is explained to the user instead of raised as a traceback."""


class BadInput(ArenaError):
    """A request, option or file that cannot be used as it is."""


class MissingExtra(BadInput):
    """An optional library is not installed."""


class NoMatch(BadInput):
    """A pattern or a folder names no agent, or none yet."""


class NotFound(ArenaError):
    """Something was named that does not exist."""


class Conflict(ArenaError):
    """The request is sound, but not in the state that its subject is in."""


class Unauthorized(ArenaError):
    """The caller has not shown who they are."""


class UnknownGame(NotFound):
    """No game has this name or version."""


class UnsupportedGame(BadInput):
    """A library's or a user's game exists, but Arena cannot play it."""


class UnreadableAgent(BadInput):
    """The file or source is not an agent that Arena can read."""


class IncompatibleAgent(BadInput):
    """The agent was read, but does not fit the game."""


class MissingOption(BadInput):
    """The agent cannot be read without an option that must not be guessed."""

    def __init__(
        self,
        message: str,
        option: str,
        choices: tuple[str, ...] = (),
        readings: tuple[dict[str, Any], ...] = (),
    ) -> None:
        """`readings` are the ways to read a file, best first, each with its `options`."""
        super().__init__(message)
        self.option, self.choices, self.readings = option, choices, readings

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.option, self.choices, self.readings)


class AgentUnavailable(ArenaError):
    """The agent cannot play on, through no fault of its own: an outage, or a spent budget."""


class BudgetSpent(AgentUnavailable):
    """Its owner has to raise the budget."""


class PromptRefused(AgentUnavailable):
    """The provider will not answer one decision, such as for a filter, though it answers others."""

    def __init__(self, message: str, ticket: int = 0, note: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.ticket, self.note = ticket, note or {}


class GameFailed(ArenaError):
    """The process that runs a game's rules failed, which is never an agent's fault."""


class ServerUnavailable(ArenaError):
    """A client could not get an answer from the server, or not in time."""


class Forbidden(ArenaError):
    """The caller is known, but may not do this."""


class TooLarge(BadInput):
    """A request is past one of the limits on size."""


class TooMany(ArenaError):
    """The caller has used up an allowance, which comes back with time."""

    def __init__(self, message: str, retry_seconds: float = 60) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class StoreUnavailable(ArenaError):
    """The database or the blobs cannot be used just now. Trying again later may work."""
