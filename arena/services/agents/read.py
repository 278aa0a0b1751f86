"""Agents as the API, the pages and the forms show them."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from arena.errors import NotFound
from arena.games.contract import Game
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.reports.result import Result
from arena.services.access import Viewer
from arena.services.agents.files import DAMAGED
from arena.services.agents.reasons import reason_for, why_retrying
from arena.services.entries import name_tags, newest_versions, on_ladder, teams_of, turned_away
from arena.services.games import find_game, name_of_ladder
from arena.services.paging import Page, Paging, paginate
from arena.services.site import Site
from arena.services.waiting import why_waiting
from arena.store.competitions import Team
from arena.store.database import Transaction, fetch
from arena.store.shapes import AskedOption, NameTag
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Entry, User

PRIVATE_OPTIONS = ("system", "harness_code", "extra_body", "base_url", "proxy")
PRIVATE_DETAILS = ("endpoint",)


class EntryDocument(BaseModel):
    game: str
    on_ladder: bool
    format: str | None = None
    view: str | None = None
    mode: str | None = None
    read_as: str = ""
    roles: list[str] = []
    assumptions: list[str] = []
    details: dict[str, Any] = {}
    trial: Result | None = None


class StoredFile(BaseModel):
    name: str
    size: int
    sha256: str


class Usage(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    cost: float


class AgentDocument(BaseModel):
    id: str
    name: str
    version: int = Field(
        description="0 for a house agent, and for a rejected upload that was replaced."
    )
    description: str
    owner: str | None
    kind: str
    status: AgentStatus
    reason: str | None
    admitted: bool
    on_request: bool
    chosen: bool = Field(description="Its owner put it in place of its name's newer versions.")
    retrying: str | None = Field(description="Why its provider is being tried again just now.")
    group: str | None
    competition: str | None = Field(description="The id of the one that it was uploaded to.")
    deleted: bool = Field(description="Its files, key and transcripts are gone.")
    cleared_at: datetime | None = Field(description="When a rejected upload will be removed.")
    missing_option: AskedOption | None
    created_at: datetime
    games: list[str]
    assumptions: list[str]
    entries: list[EntryDocument]
    files: list[StoredFile]
    usage: Usage | None
    editable: bool
    """The fields below are whole only where this is true."""
    source: str | None
    options: dict[str, Any]
    has_key: bool
    log: str | None = None


class AgentFilter(Paging):
    game: str | None = None
    name: str | None = None
    owner: str | None = None
    status: AgentStatus | None = None
    house: bool | None = None


def get_agent(db: Transaction, agent_id: str, viewer: Viewer) -> AgentDocument:
    agent = fetch(db, Agent, agent_id)
    document = describe_agent(db, agent, viewer)
    if document.editable:
        document.log = agent.log
    for shown, entry in zip(document.entries, agent.entries, strict=True):
        shown.trial = entry.trial.model_copy(deep=True) if entry.trial else None
        for result in shown.trial.agents if shown.trial and not document.editable else []:
            result.first_error = None
    return document


def list_agents(db: Transaction, wanted: AgentFilter, viewer: Viewer) -> Page[AgentDocument]:
    # A competition's uploads are listed for their own team.
    entered = Agent.team_id.is_not(None) if viewer.admin else Agent.team_id.in_(teams_of(viewer))
    on_a_ladder = Agent.id.in_(select(Entry.agent_id).where(Entry.on_ladder))
    query = select(Agent).where(on_a_ladder | entered)
    query = query.where(~(Agent.deleted & turned_away()))
    query = query.options(selectinload(Agent.entries), selectinload(Agent.owner))
    if wanted.game:
        players = select(Entry.agent_id).filter_by(game=find_game(db, wanted.game).key)
        query = query.where(Agent.id.in_(players))
    if wanted.name:
        query = query.where(Agent.name == wanted.name)
    if wanted.owner:
        query = query.where(Agent.owner.has(User.name == wanted.owner))
    if wanted.status:
        query = query.where(Agent.status == wanted.status)
    if wanted.house is not None:
        query = query.where((Agent.kind == "house") == wanted.house)
    return paginate(db, query, Agent.id, wanted, lambda agent: describe_agent(db, agent, viewer))


def describe_agent(db: Transaction, agent: Agent, viewer: Viewer) -> AgentDocument:
    editable = viewer.manages(agent.owner_id) and agent.owner_id is not None and not agent.deleted
    entries = [
        EntryDocument(
            game=name_of_ladder(db, entry.game),
            on_ladder=entry.on_ladder,
            **dict(entry.profile or {}),
        )
        for entry in agent.entries
    ]
    hidden = () if editable else PRIVATE_OPTIONS
    for entry in [] if editable else entries:
        entry.details = {k: v for k, v in entry.details.items() if k not in PRIVATE_DETAILS}
    reason = reason_for(viewer, agent, agent.reason) or (DAMAGED if agent.damaged else None)
    files = [] if agent.deleted else agent.files
    return AgentDocument(
        id=agent.id,
        name=agent.name,
        version=max(agent.version, 0),
        description=agent.description,
        owner=agent.owner.name if agent.owner else None,
        kind=agent.kind,
        status=AgentStatus(agent.status),
        reason=why_waiting(db, agent.id) if agent.status == AgentStatus.CHECKING else reason,
        admitted=agent.admitted,
        on_request=agent.on_request,
        chosen=agent.chosen,
        retrying=why_retrying(viewer, agent),
        group=agent.group,
        competition=agent.team_id and db.get_one(Team, agent.team_id).competition_id,
        deleted=agent.deleted,
        cleared_at=agent.cleared_at,
        missing_option=agent.missing_option,
        created_at=agent.created_at,
        games=[entry.game for entry in entries],
        assumptions=list(dict.fromkeys(text for entry in entries for text in entry.assumptions)),
        entries=entries,
        files=[StoredFile(name=f.name, size=f.size, sha256=f.blob) for f in files],
        usage=Usage.model_validate(agent, from_attributes=True) if agent.kind == "llm" else None,
        editable=editable,
        source=agent.source if editable or agent.kind != "remote" else None,
        options={name: value for name, value in agent.options.items() if name not in hidden},
        has_key=editable and agent.sealed_key is not None,
    )


def uploaded_file(db: Transaction, site: Site, agent_id: str, name: str, viewer: Viewer) -> Path:
    """The file exactly as it was uploaded."""
    viewer.require_member("download an agent's file")
    agent = fetch(db, Agent, agent_id)
    viewer.require_owner(agent.owner_id, "download an agent's file")
    if agent.deleted:
        raise NotFound(f"{agent.name} was deleted, and its files with it.")
    for file in agent.files:
        if file.name == name:
            return site.blobs.path(file.blob)
    names = ", ".join(file.name for file in agent.files) or "none"
    raise NotFound(f"{agent.name} has no file {name!r}. Its files are: {names}.")


def available_agents(
    db: Transaction, game: Game, viewer: Viewer, *, older_versions: bool = False
) -> list[NameTag]:
    """Those that the viewer may set to play, by the references that requests take."""
    # Plain rows, since a ladder may have hundreds.
    columns = select(Agent.id, Agent.name, Agent.version, Agent.kind, Agent.status, Agent.owner_id)
    columns = columns.add_columns(Agent.chosen)
    rows = db.execute(columns.join(Entry).where(on_ladder(game))).all()
    agents = [
        row
        for row in (rows if older_versions else newest_versions(rows, lambda row: row))
        if row.kind != "house"
        and row.status == AgentStatus.ACTIVE
        and (row.kind != "llm" or viewer.manages(row.owner_id))
    ]
    agents.sort(key=lambda agent: (agent.name.casefold(), -agent.version))
    house = [NameTag(id=HOUSE_PREFIX + name, name=name) for name in game.house_agents()]
    return [*name_tags(agents), *house]
