"""Counts an LLM's calls, tokens and cost in the database."""

from collections.abc import Mapping

from sqlalchemy import update

from arena.services.site import Site
from arena.store.tables import Agent


class StoredMeter:
    """A budget that holds across every worker."""

    def __init__(self, site: Site, agent_id: str) -> None:
        self.database, self.agent_id = site.database, agent_id

    def reserve_call(self, *, max_calls: int, max_tokens: int) -> bool:
        within = (Agent.calls < max_calls) & (Agent.input_tokens + Agent.output_tokens < max_tokens)
        reservation = update(Agent).where(Agent.id == self.agent_id, within)
        counted = reservation.values(calls=Agent.calls + 1).returning(Agent.id)
        return bool(self.database.persist(lambda db: db.scalar(counted)))

    def charge(self, usage: Mapping[str, float]) -> None:
        amounts = {
            "input_tokens": Agent.input_tokens + int(usage.get("input_tokens", 0)),
            "output_tokens": Agent.output_tokens + int(usage.get("output_tokens", 0)),
            "seconds": Agent.seconds + usage.get("seconds", 0.0),
            "cost": Agent.cost + usage.get("cost", 0.0),
        }
        # The reply is paid for, and must not be lost because the database is away.
        charge = update(Agent).where(Agent.id == self.agent_id).values(amounts)
        self.database.persist(lambda db: db.execute(charge))
