"""Counts an LLM's calls, tokens and cost in the database."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from pydantic import SecretStr

from arena.agents.hosting import Account
from arena.agents.llm.options import LlmOptions
from arena.errors import AgentUnavailable
from arena.services.site import Site
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent

RESERVATION_SLACK = timedelta(minutes=1)


def option_of(agent: Agent, name: str) -> float:
    return float(agent.options.get(name, LlmOptions.model_fields[name].default))


def account_of(agent: Agent) -> Account:
    """A reservation lapses once its call must have ended, in case its worker died."""
    held = agent.reserved_until is not None and agent.reserved_until > now()
    return replace(
        _budgets(agent.source, json.dumps(agent.options)),
        calls=agent.calls,
        tokens=agent.input_tokens + agent.output_tokens,
        cost=agent.cost,
        reserved=agent.reserved_tokens if held else 0,
    )


@lru_cache(maxsize=256)
def _budgets(model: str, options: str) -> Account:
    # The key is stored apart, and does not bear on them.
    return LlmOptions(**json.loads(options), api_key=SecretStr("unused")).budgets(model)


class StoredMeter:
    """A budget that holds across every worker. It and the agent's status are read at each call."""

    def __init__(self, site: Site, agent_id: str) -> None:
        self.database, self.agent_id = site.database, agent_id

    def account(self) -> Account:
        return self.database.persist(lambda db: account_of(fetch(db, Agent, self.agent_id)))

    def reserve(self, tokens: int, least: int) -> int | None:
        def count(db: Transaction) -> int | None:
            agent = fetch(db, Agent, self.agent_id, lock=True)
            if agent.status not in (AgentStatus.ACTIVE, AgentStatus.CHECKING):
                raise AgentUnavailable(agent.reason or f"It is {agent.status}.")
            account = account_of(agent)
            if (granted := account.grant(tokens, least)) is not None:
                lasting = timedelta(seconds=option_of(agent, "timeout")) + RESERVATION_SLACK
                agent.calls, agent.reserved_tokens = agent.calls + 1, account.reserved + granted
                agent.reserved_until = now() + lasting
            return granted

        return self.database.persist(count)

    def settle(self, reserved: int, usage: Mapping[str, float] | None) -> None:
        def charge(db: Transaction) -> None:
            agent, used = fetch(db, Agent, self.agent_id, lock=True), usage or {}
            agent.calls -= usage is None
            if usage is not None:
                agent.retry_reason = agent.retrying_until = None
            agent.reserved_tokens = max(agent.reserved_tokens - reserved, 0)
            agent.input_tokens += int(used.get("input_tokens", 0))
            agent.output_tokens += int(used.get("output_tokens", 0))
            agent.seconds += used.get("seconds", 0.0)
            agent.cost += used.get("cost", 0.0)

        # The reply is paid for, and must not be lost because the database is away.
        self.database.persist(charge)

    def note_retry(self, reason: str, pause: float) -> None:
        """For the pages, until a call is answered. It lapses, since the match may be cancelled."""

        def note(db: Transaction) -> None:
            agent = fetch(db, Agent, self.agent_id, lock=True)
            agent.retry_reason = reason
            agent.retrying_until = now() + timedelta(seconds=pause) + RESERVATION_SLACK

        self.database.persist(note)
