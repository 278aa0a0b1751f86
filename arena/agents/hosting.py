"""The terms on which an agent is run: a user's own on their machine, or a stranger's upload."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Protocol

from arena.errors import BudgetSpent


@dataclass(frozen=True)
class Account:
    budget_calls: int
    budget_tokens: int
    budget_usd: float = math.inf
    token_price: float = 0.0
    """Of its dearest kind of token, at which calls are reserved."""
    calls: int = 0
    """With those in flight."""
    tokens: int = 0
    cost: float = 0.0
    reserved: int = 0
    """The tokens that calls in flight may yet spend."""
    cap_refusal: str = ""
    """What to say where the dollars are shared with other agents."""

    def grant(self, tokens: int, least: int) -> int | None:
        """What may be reserved for a call; None if it must wait for those in flight."""
        left = int(min(self.budget_tokens - self.tokens, self._tokens_in_dollars))
        if self.calls >= self.budget_calls or left < max(least, 1):
            raise BudgetSpent(self.refusal("is spent"))
        return min(tokens, left) if self.reserved + min(tokens, left) <= left else None

    def calls_left(self, unseen_call_tokens: int) -> float:
        """If they cost what those so far did."""
        per_call = self.tokens / self.calls if self.tokens and self.calls else unseen_call_tokens
        by_tokens = (self.budget_tokens - self.tokens) / per_call
        by_dollars = self._tokens_in_dollars / per_call
        if self.cost and self.calls:
            by_dollars = (self.budget_usd / self.cost - 1) * self.calls
        return max(min(self.budget_calls - self.calls, by_tokens, by_dollars), 0)

    def refusal(self, trouble: str) -> str:
        if self.calls_left(1) < replace(self, budget_usd=math.inf).calls_left(1):
            own = f"Its budget of ${self.budget_usd:g} {trouble}. Raise budget_usd to play on."
            return self.cap_refusal or own
        return (
            f"Its budget of {self.budget_calls:,} calls or {self.budget_tokens:,} tokens "
            f"{trouble}. Raise budget_calls or budget_tokens to play on."
        )

    @property
    def _tokens_in_dollars(self) -> float:
        return (self.budget_usd - self.cost) / self.token_price if self.token_price else math.inf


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
    gpu: bool = True
    """Its children may use this process's GPU, if it has one."""
    meter: Meter | None = None
    """None counts within this process."""
    on_retry: Callable[[str, float], None] | None = None
    """Told why a provider will be called again, and in how many seconds."""
    may_connect: Callable[[str, IPv4Address | IPv6Address, int], bool] | None = None
    """Asked at each connection with the host, its resolved address and the port."""
    max_reply_bytes: int = 2**30
    """No reply of an endpoint is read past this, whatever the agent's own options say."""
    packages: Sequence[str] = ()
    """What an upload is offered beyond Arena's own environment."""
    packages_folder: Path | None = None
    """Where `build_packages` put those."""
    admitting: bool = False
    """Its requirements.txt must be met. Later, an upgrade of Arena must not put it out."""
    unpack_in: Path | None = None
    """Keeps what a zip holds, in place of a temporary folder."""
