"""Saves a page's changes to an agent. An endpoint is tested before it is trusted to play again."""

from typing import Any

from arena.errors import AgentUnavailable, BadInput, BudgetSpent, Conflict
from arena.local.author_outputs import OPTIONS as AUTHOR_OPTIONS
from arena.services.access import Viewer
from arena.services.agents.change import (
    AgentChange,
    amended_options,
    change_agent,
    is_moved,
    merged_options,
    own_agent,
)
from arena.services.agents.meter import account_of
from arena.services.agents.options import KEY_OPTION, try_endpoint
from arena.services.agents.running import is_trusted
from arena.services.site import Site
from arena.store.database import fetch
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent


def mend_agent(site: Site, agent_id: str, change: AgentChange, viewer: Viewer) -> None:
    options = {name: value for name, value in (change.options or {}).items() if name != "group"}
    with site.database.reading() as db:
        agent = fetch(db, Agent, agent_id)
        viewer.require_owner(agent.owner_id, "change an agent")
        # One that has yet to be admitted needs no test: its admission is one.
        testable = agent.kind in ("llm", "remote") and agent.admitted and not agent.deleted
        # On its owner's terms, whoever asks: those decide which addresses it may reach.
        owner = Viewer(agent.owner_id, admin=is_trusted(agent))
    resuming = change.status == "active"
    if not (testable and (resuming or options.get(KEY_OPTION) or is_moved(agent, options))):
        with site.database.writing() as db:
            change_agent(db, site, agent_id, change, viewer)
        return
    failure: AgentUnavailable | None = None
    try:
        source = f"{agent.kind}:{agent.source}"
        try_endpoint(site, source, amended_options(site, agent, options), owner)
    except AgentUnavailable as error:
        failure = error
    with site.database.writing() as db:
        agent = own_agent(db, agent_id, viewer, "change")
        if (edits := change.model_copy(update={"status": None})).model_dump(exclude_none=True):
            change_agent(db, site, agent_id, edits, viewer)
        failure = failure or (_spent(agent) if resuming and agent.kind == "llm" else None)
        if not failure:
            change_agent(db, site, agent_id, AgentChange(status=change.status), viewer)
            return
        if (status := agent.status) == AgentStatus.ACTIVE:
            raise BadInput(f"Nothing was changed, since the test failed. {failure}")
        if agent.stoppage:
            agent.reason = str(failure)
            agent.stoppage = "budget" if isinstance(failure, BudgetSpent) else "provider"
    raise Conflict(f"That was saved, but it is still {status}. {failure}")


def _spent(agent: Agent) -> BudgetSpent | None:
    try:
        account_of(agent).grant(1, 1)
    except BudgetSpent as spent:
        return spent
    return None


def next_versions_options(
    site: Site, agent_id: str, source: str, changes: dict[str, Any], viewer: Viewer
) -> dict[str, Any]:
    """An earlier version's, with these changes. Its owner keeps its key, for the same address."""
    with site.database.reading() as db:
        agent = fetch(db, Agent, agent_id)
    viewer.require_owner(agent.owner_id, "make a new version of an agent")
    moved = agent.kind == "remote" and source != f"remote:{agent.source}"
    if moved or agent.owner_id != viewer.id or source.partition(":")[0] != agent.kind:
        changes = {KEY_OPTION: None, **changes}
    # Those are one file's outputs.
    return merged_options(site, agent, dict.fromkeys(AUTHOR_OPTIONS) | changes)
