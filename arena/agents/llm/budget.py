"""Keeps an agent within the calls, tokens and dollars that it may spend.

The most that a call can cost is reserved before it is made, so calls in flight cannot pass the
budget together. Where less than that is left, the reply is limited to it.
"""

import math
import threading
from collections.abc import Mapping
from dataclasses import replace

from arena.agents.base import Allowance
from arena.agents.hosting import Account, Meter
from arena.agents.llm.options import LlmOptions
from arena.errors import BudgetSpent

LONGEST_REPLY_TOKENS = 64_000
"""Reserved for a reply without `max_tokens`, until a longer one has been seen."""
UNSEEN_CALL_TOKENS = 2_000
"""What a call is taken to cost while none has been seen."""
HEADROOM = 1.5
"""A call is made only if this many times the longest reply so far is left."""


class LocalMeter:
    """Counts for as long as the agent is loaded."""

    def __init__(self, budgets: Account) -> None:
        self._lock, self._account = threading.Lock(), budgets

    def account(self) -> Account:
        return self._account

    def reserve(self, tokens: int, least: int) -> int | None:
        with self._lock:
            account = self._account
            if (granted := account.grant(tokens, least)) is not None:
                self._account = replace(
                    account, calls=account.calls + 1, reserved=account.reserved + granted
                )
            return granted

    def settle(self, reserved: int, usage: Mapping[str, float] | None) -> None:
        with self._lock:
            account = self._account
            self._account = replace(
                account,
                calls=account.calls - (usage is None),
                tokens=account.tokens + _total(usage or {}),
                cost=account.cost + (usage or {}).get("cost", 0.0),
                reserved=account.reserved - reserved,
            )


class Budget:
    """Learns what this agent's calls cost, so as to make none that the budget would cut short."""

    def __init__(self, options: LlmOptions, meter: Meter) -> None:
        self._meter = meter
        self._ceiling = options.max_tokens or LONGEST_REPLY_TOKENS
        self._lock = threading.Lock()
        self._longest: int | None = None
        """The most tokens that a call has cost beyond the estimate of its prompt."""
        self._undercount = 0
        """The most by which a prompt has passed its estimate."""
        self._calls = self._decisions = 0

    def reserve(self, prompt_tokens: int) -> int | None:
        """The tokens reserved for one call; None if it must wait for those in flight."""
        least = prompt_tokens + math.ceil(HEADROOM * (self._longest or 0)) + 1
        most = prompt_tokens + self._undercount + self._ceiling
        return self._meter.reserve(max(least, most), least)

    def reply_limit(self, prompt_tokens: int, reserved: int) -> int | None:
        """What the reservation leaves for the reply, if that is less than it may usually take."""
        room = reserved - prompt_tokens - self._undercount
        return max(room, 1) if room < self._ceiling else None

    def settle(self, reserved: int, usage: Mapping[str, float] | None) -> None:
        """None for a call that no provider bills."""
        with self._lock:
            self._calls += usage is not None
        self._meter.settle(reserved, usage)

    def learn(self, prompt_tokens: int, usage: Mapping[str, float]) -> None:
        """From whole replies only: one that was broken off would make the next look cheap."""
        with self._lock:
            self._longest = max(self._longest or 0, _total(usage) - prompt_tokens)
            self._undercount = max(self._undercount, int(usage["input_tokens"]) - prompt_tokens)

    def likely_reply(self) -> int:
        """In tokens, for a call that was abandoned."""
        return min(UNSEEN_CALL_TOKENS, self._ceiling) if self._longest is None else self._longest

    def decided(self) -> None:
        with self._lock:
            self._decisions += 1

    def spent(self) -> BudgetSpent:
        return BudgetSpent(self._meter.account().refusal("ran out during a reply"))

    def allowance(self) -> Allowance:
        account = self._meter.account()
        calls = account.calls_left(UNSEEN_CALL_TOKENS)
        per_decision = max(self._calls / self._decisions, 1) if self._decisions else 1
        return Allowance(calls / per_decision, account.refusal("cannot pay for more episodes"))


def _total(usage: Mapping[str, float]) -> int:
    return int(usage.get("input_tokens", 0) + usage.get("output_tokens", 0))
