"""What a command's LLMs have spent in all its runs, and the cap that they share."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from arena.agents.hosting import Account
from arena.agents.llm.prices import Price, Tokens
from arena.local.kept.folder import Log


class Purse:
    """A call is logged before it is made, and its usage after."""

    def __init__(
        self, out: Path | None, cap: float | None, prices: Mapping[str, Price | None]
    ) -> None:
        self.prices = prices
        self.cap, self.lock = math.inf if cap is None else cap, threading.RLock()
        self.usage: dict[str, Counter[str]] = defaultdict(Counter)
        self.reserved: dict[str, float] = {}
        self.log = Log(out / "spending.jsonl") if out else None
        for name, change in self.log.read() if self.log else ():
            if "answered" in change and "cost" not in change and prices.get(name):
                # Its price was given only later.
                change["cost"] = self.cost_of(name, change)
            self.usage[name].update(change)
        for usage in self.usage.values():
            # Calls that were in flight when a run was killed may be billed like any others.
            scale = usage["calls"] / usage["answered"] if usage["answered"] else 1
            for name in ("input_tokens", "output_tokens", "cost"):
                usage[name] *= scale  # type: ignore[assignment]

    @property
    def spent(self) -> float:
        with self.lock:
            return sum(usage["cost"] for usage in self.usage.values())

    @property
    def calls(self) -> int:
        with self.lock:
            return sum(usage["calls"] for usage in self.usage.values())

    def cost_of(self, name: str, usage: Mapping[str, float]) -> float:
        """At today's price. A call at a time, since long prompts can have a higher one."""
        if (price := self.prices.get(name)) is None:
            return 0.0
        calls, kinds = usage.get("calls") or 1, ("input_tokens", "output_tokens", "cached_tokens")
        return calls * price.of(Tokens(*(math.ceil(usage.get(kind, 0) / calls) for kind in kinds)))

    def add(self, name: str, change: Mapping[str, float]) -> None:
        if self.log:
            self.log.append([[name, change]])
        self.usage[name].update(change)

    def refusal(self) -> str:
        return f"The study's cap of ${self.cap:g} pays for no more. Raise budget_usd to play on."


class PurseMeter:
    """One agent's own budgets, within the purse."""

    def __init__(self, purse: Purse, name: str, budgets: Account) -> None:
        self._purse, self._name, self._budgets, self._reserved = purse, name, budgets, 0

    def account(self) -> Account:
        with self._purse.lock:
            usage, purse = self._purse.usage[self._name], self._purse
            account = replace(
                self._budgets,
                calls=usage["calls"],
                tokens=round(usage["input_tokens"] + usage["output_tokens"]),
                cost=usage["cost"],
                reserved=self._reserved,
            )
            if (shared := usage["cost"] + purse.cap - purse.spent) < account.budget_usd:
                return replace(account, budget_usd=shared, cap_refusal=purse.refusal())
            return account

    def reserve(self, tokens: int, least: int) -> int | None:
        purse, price = self._purse, self._budgets.token_price
        with purse.lock:
            granted = self.account().grant(tokens, least)
            others = sum(purse.reserved.values())
            if granted is None or (others and others + granted * price > purse.cap - purse.spent):
                return None
            purse.add(self._name, {"calls": 1})
            self._hold(granted)
            return granted

    def settle(self, reserved: int, usage: Mapping[str, float] | None) -> None:
        with self._purse.lock:
            self._hold(-reserved)
            self._purse.add(
                self._name, {"calls": -1} if usage is None else {"answered": 1, **usage}
            )

    def _hold(self, tokens: int) -> None:
        self._reserved += tokens
        self._purse.reserved[self._name] = self._reserved * self._budgets.token_price
