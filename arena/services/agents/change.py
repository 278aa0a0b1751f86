"""Pauses, resumes, retires and amends agents."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from arena.agents.llm.options import OPERATIONAL_OPTIONS
from arena.errors import BadInput, Conflict
from arena.services.access import Viewer
from arena.services.agents.options import KEY_OPTION, set_options
from arena.services.agents.running import is_trusted, options_with_key
from arena.services.agents.submit import checked_description, checked_group, request_admission
from arena.services.entries import request_publication
from arena.services.site import Site
from arena.services.teams.uploads import vet_change
from arena.store import jobs
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent

ON_REQUEST = "It plays only the matches and tournaments that name it, and none of the ladder's."


class AgentChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: Literal["active", "paused", "retired"] | None = None
    options: dict[str, Any] | None = Field(None, description="Merged in; null removes one.")
    description: str | None = None
    on_request: bool | None = Field(None, description=ON_REQUEST)


def own_agent(db: Transaction, agent_id: str, viewer: Viewer, verb: str) -> Agent:
    """Locked, for a viewer who may do this to it."""
    viewer.require_member(f"{verb} an agent")
    agent = fetch(db, Agent, agent_id, lock=True)
    viewer.require_owner(agent.owner_id, f"{verb} an agent")
    if agent.kind in ("house", "human"):
        raise Conflict(f"{agent.name} is part of the arena and cannot be {verb}d.")
    return agent


def change_agent(
    db: Transaction, site: Site, agent_id: str, change: AgentChange, viewer: Viewer
) -> Agent:
    agent = own_agent(db, agent_id, viewer, "change")
    if agent.deleted:
        raise Conflict(f"{agent.name} was deleted, so it cannot be changed. Submit it again.")
    resuming = change.model_dump(exclude_none=True) == {"status": "active"}
    rechecked = not agent.admitted and bool(change.status == "active" or change.options)
    vet_change(db, agent, viewer, change.options or {}, resuming=resuming, rechecked=rechecked)
    if change.description is not None:
        agent.description = checked_description(change.description)
    if change.on_request is not None:
        agent.on_request = change.on_request
        _republish(db, agent)
    options = dict(change.options or {})
    if "group" in options:
        agent.group = checked_group(options.pop("group"))
        _republish(db, agent)
    if options:
        _amend(site, agent, options)
        _republish(db, agent)
    if change.status == "paused" and not agent.admitted:
        raise Conflict(f"{agent.name} is {agent.status}; only an admitted agent can be paused.")
    if change.status in ("paused", "retired"):
        jobs.withdraw(db, [JobKind.ADMIT], agent.id)
        set_status(
            db, agent, AgentStatus(change.status), f"{change.status.title()} by {viewer.name}."
        )
    elif not agent.admitted and (change.status or options):
        request_admission(db, agent)
    elif change.status:
        # So that a shard which met the pause goes on, as does a match that waits for a change.
        agent.revision += 1
        set_status(db, agent, AgentStatus.ACTIVE, None)
    return agent


def set_status(
    db: Transaction,
    agent: Agent,
    status: AgentStatus,
    reason: str | None,
    *,
    stoppage: str | None = None,
) -> None:
    agent.status, agent.reason, agent.stoppage = status, reason, stoppage
    _republish(db, agent)


def _republish(db: Transaction, agent: Agent) -> None:
    for entry in agent.entries:
        request_publication(db, entry.game)


def _amend(site: Site, agent: Agent, changes: dict[str, Any]) -> None:
    free = OPERATIONAL_OPTIONS if agent.kind != "file" else ()
    fixed = [name for name in changes if name not in free]
    if agent.admitted and fixed:
        raise BadInput(
            f"{agent.name} has been admitted, and changing {fixed[0]!r} would make it another "
            "agent. Submit it again under the same name, as a new version."
        )
    # A key is for one endpoint: whoever can change the URL must not be able to redirect it.
    address = ("base_url", "api", "proxy")
    moved = any(changes.get(n, agent.options.get(n)) != agent.options.get(n) for n in address)
    kept = agent.options if moved or KEY_OPTION in changes else options_with_key(site, agent)
    merged = {**kept, **changes}
    options = {name: value for name, value in merged.items() if value is not None}
    set_options(site, agent, options, trusted=is_trusted(agent))
