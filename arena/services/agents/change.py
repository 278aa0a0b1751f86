"""Pauses, resumes, retires and amends agents."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from arena.agents.endpoints.options import parse_url, public_url
from arena.agents.llm.options import OPERATIONAL_OPTIONS, PUBLIC_URLS
from arena.errors import BadInput, Conflict
from arena.games.registry import load_game
from arena.services.access import Viewer
from arena.services.agents.names import LONGEST_NAME, rename
from arena.services.agents.options import KEY_OPTION, endpoint_spec, set_options
from arena.services.agents.read import AgentDocument, describe_agent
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

ADDRESS = ("base_url", "api", "proxy")
ON_REQUEST = "It plays only the matches and tournaments that name it, and none of the ladder's."


class AgentChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: Literal["active", "paused", "retired"] | None = None
    options: dict[str, Any] | None = Field(None, description="Merged in; null removes one.")
    description: str | None = None
    on_request: bool | None = Field(None, description=ON_REQUEST)
    chosen: Literal[True] | None = Field(
        None, description="It stands for its name on the boards, until a new version is admitted."
    )
    source: str | None = Field(
        None, max_length=2000, description="llm:MODEL or remote:URL. Only before admission."
    )


class ChangedAgent(AgentDocument):
    notes: list[str] = Field(description="What the change did besides what was asked.")


def own_agent(db: Transaction, agent_id: str, viewer: Viewer, verb: str) -> Agent:
    """Locked, for a viewer who may do this to it."""
    viewer.require_member(f"{verb} an agent")
    agent = fetch(db, Agent, agent_id, lock=True)
    viewer.require_owner(agent.owner_id, f"{verb} an agent")
    if agent.kind in ("house", "human"):
        raise Conflict(f"{agent.name} is part of the arena and cannot be {verb}d.")
    return agent


def change_and_describe(
    db: Transaction, site: Site, agent_id: str, change: AgentChange, viewer: Viewer
) -> ChangedAgent:
    had_key = own_agent(db, agent_id, viewer, "change").sealed_key is not None
    agent = change_agent(db, site, agent_id, change, viewer)
    dropped = had_key and agent.sealed_key is None and KEY_OPTION not in (change.options or {})
    note = (
        f"{agent.name} now has no API key: a key goes only to the address that it was given for. "
        f"If the new address needs one, give it as the option {KEY_OPTION}, or with key_env= in "
        "a command."
    )
    return ChangedAgent(**dict(describe_agent(db, agent, viewer)), notes=[note] * dropped)


def change_agent(
    db: Transaction, site: Site, agent_id: str, change: AgentChange, viewer: Viewer
) -> Agent:
    agent = own_agent(db, agent_id, viewer, "change")
    if agent.deleted:
        raise Conflict(f"{agent.name} was deleted, so it cannot be changed. Submit it again.")
    resuming = change.model_dump(exclude_none=True) == {"status": "active"}
    rechecked = not agent.admitted and bool(
        change.status == "active" or change.options or change.source
    )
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
    if change.source is not None and _correct_source(db, agent, change.source):
        # A remote agent's key is for the address that it had.
        options = {KEY_OPTION: None, **options} if agent.kind == "remote" else options
    amended = bool(options) or change.source is not None
    if amended:
        set_options(site, agent, amended_options(site, agent, options), trusted=is_trusted(agent))
        if agent.kind == "llm" and agent.admitted and "base_url" in options:
            _note_address(agent)
        _republish(db, agent)
    if change.chosen:
        _choose(db, agent)
    if change.status == "paused" and not agent.admitted:
        raise Conflict(f"{agent.name} is {agent.status}; only an admitted agent can be paused.")
    if change.status in ("paused", "retired"):
        jobs.withdraw(db, [JobKind.ADMIT], agent.id)
        set_status(
            db, agent, AgentStatus(change.status), f"{change.status.title()} by {viewer.name}."
        )
    elif not agent.admitted and (change.status or amended):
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
    agent.retry_reason = agent.retrying_until = None
    _republish(db, agent)


def _republish(db: Transaction, agent: Agent) -> None:
    for entry in agent.entries:
        request_publication(db, entry.game)


def _note_address(agent: Agent) -> None:
    """Its page names the endpoint from what admission found."""
    address = agent.options.get("base_url") or PUBLIC_URLS[agent.options.get("api", "openai")]
    shown = public_url(parse_url(address, example=PUBLIC_URLS["openai"]))
    for entry in agent.entries:
        details = {**entry.admitted_profile.details, "endpoint": shown}
        entry.profile = entry.admitted_profile.model_copy(update={"details": details})


def _choose(db: Transaction, agent: Agent) -> None:
    if agent.team_id:
        raise Conflict(f"{agent.name} is a competition's entry. Upload the one that should count.")
    if not agent.admitted:
        raise Conflict(f"{agent.name} is {agent.status}. Choose a version that was admitted.")
    for version in db.scalars(select(Agent).filter_by(name=agent.name).order_by(Agent.id)):
        if version.chosen and version is not agent:
            version.chosen = False
            _republish(db, version)
    agent.chosen = True
    if agent.status == AgentStatus.RETIRED:
        agent.revision += 1
        set_status(db, agent, AgentStatus.ACTIVE, None)
    _republish(db, agent)


def _correct_source(db: Transaction, agent: Agent, source: str) -> bool:
    """Whether it differs. An agent that was named after its model takes the new model's name."""
    spec = endpoint_spec(source, {})
    if (spec.kind, spec.source) == (agent.kind, agent.source):
        return False
    if agent.admitted or spec.kind != agent.kind:
        raise BadInput(
            f"Another source would make {agent.name} another agent. Submit it again under the "
            "same name, as a new version."
        )
    if agent.kind == "llm" and agent.name == agent.source and spec.name.isprintable():
        house = {name for entry in agent.entries for name in load_game(entry.game).house_agents()}
        if spec.name not in house and len(spec.name) <= LONGEST_NAME:
            rename(db, agent, spec.name)
    agent.source = spec.source
    return True


def is_moved(agent: Agent, changes: Mapping[str, Any]) -> bool:
    """A key is for one endpoint: whoever can change the URL must not be able to redirect it."""
    return any(changes.get(n, agent.options.get(n)) != agent.options.get(n) for n in ADDRESS)


def amended_options(site: Site, agent: Agent, changes: Mapping[str, Any]) -> dict[str, Any]:
    """All that it would then have, with its key if that is kept."""
    free = OPERATIONAL_OPTIONS if agent.kind != "file" else ()
    fixed = [name for name in changes if name not in free]
    if agent.admitted and fixed:
        raise BadInput(
            f"{agent.name} has been admitted, and changing {fixed[0]!r} would make it another "
            "agent. Submit it again under the same name, as a new version."
        )
    return merged_options(site, agent, changes)


def merged_options(site: Site, agent: Agent, changes: Mapping[str, Any]) -> dict[str, Any]:
    keyless = is_moved(agent, changes) or KEY_OPTION in changes
    merged = {**(agent.options if keyless else options_with_key(site, agent)), **changes}
    return {name: value for name, value in merged.items() if value is not None}
