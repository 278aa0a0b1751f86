"""The terms on which an agent is run: a user's own on their machine, or a stranger's upload."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from typing import Protocol

from arena.errors import BudgetSpent


@dataclass(frozen=True)
class Account:
    budget_calls: int
    budget_tokens: int
    calls: int = 0
    """With those in flight."""
    tokens: int = 0
    reserved: int = 0
    """The tokens that calls in flight may yet spend."""

    def grant(self, tokens: int, least: int) -> int | None:
        """What may be reserved for a call; None if it must wait for those in flight."""
        left = self.budget_tokens - self.tokens
        if self.calls >= self.budget_calls or left < max(least, 1):
            raise BudgetSpent(self.refusal("is spent"))
        return min(tokens, left) if self.reserved + min(tokens, left) <= left else None

    def refusal(self, trouble: str) -> str:
        return (
            f"Its budget of {self.budget_calls:,} calls or {self.budget_tokens:,} tokens "
            f"{trouble}. Raise budget_calls or budget_tokens to play on."
        )


class Meter(Protocol):
    """Counts what an agent has spent, across every thread and worker that runs it."""

    def account(self) -> Account: ...

    def reserve(self, tokens: int, least: int) -> int | None:
        """Count one call as `Account.grant` allows it. Raises `AgentUnavailable` if none may."""

    def settle(self, reserved: int, usage: Mapping[str, float] | None) -> None:
        """Add its tokens, seconds and cost. Without a usage, the call was not billed."""


@dataclass(frozen=True)
class Hosting:
    isolated: bool = False
    """The agent is an upload: its file is parsed only in a child process, and its options may
    name neither this machine's files nor its environment."""
    trusted_owner: bool = True
    """Formats that can run code are taken even where children cannot be confined."""
    meter: Meter | None = None
    """None counts within this process."""
    may_connect: Callable[[str, IPv4Address | IPv6Address, int], bool] | None = None
    """Asked at each connection with the host, its resolved address and the port."""
    max_reply_bytes: int = 2**30
    """No reply of an endpoint is read past this, whatever the agent's own options say."""
