"""Agents in games: finds those that a request or a ladder means, and enters the house agents."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Row, Select, select, update
from sqlalchemy.orm import joinedload

from arena.agents.house import house_profile
from arena.agents.spec import OPTION_BOUNDARY, AgentSpec, distinct_names
from arena.errors import Conflict, IncompatibleAgent
from arena.games.contract import Game
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.services.access import Viewer
from arena.store import jobs
from arena.store.competitions import Membership
from arena.store.database import Transaction, fetch, upsert
from arena.store.jobs import JobKind
from arena.store.shapes import NameTag
from arena.store.shares import Priority
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Entry, Ladder, User
from arena.store.visibility import hiding

Item = TypeVar("Item")
AgentRow = Agent | Row[*tuple[Any, ...]]


def agent_id_of(reference: str) -> str:
    """A request may write a house agent's id as `house/NAME`."""
    return re.sub("^house/", HOUSE_PREFIX, reference)


def house_spec(agent_id: str) -> AgentSpec:
    name, *pairs = OPTION_BOUNDARY.split(agent_id.removeprefix(HOUSE_PREFIX))
    return AgentSpec("house", name, dict(sorted(pair.partition("=")[::2] for pair in pairs)))


def find_entry(db: Transaction, game: Game, reference: str, viewer: Viewer) -> Entry:
    """An agent that can play this game now, and that the viewer may set to work."""
    agent_id = agent_id_of(reference)
    if agent_id.startswith(HOUSE_PREFIX):
        if (spec := house_spec(agent_id)).options:
            viewer.require_admin("give options to a house agent")
        return enter_house_agent(db, game, spec)
    agent = fetch(db, Agent, agent_id)
    entry = db.get(Entry, (agent_id, game.key))
    if entry is None:
        games = ", ".join(entry.game for entry in agent.entries)
        raise IncompatibleAgent(
            f"{agent.name} was entered in {games}, not in {game.key}. Play it there, or submit "
            "it for this game."
        )
    if agent.status != AgentStatus.ACTIVE:
        remedy = {
            AgentStatus.CHECKING: "Wait a moment for its admission.",
            AgentStatus.PAUSED: "Its owner can resume it.",
        }.get(AgentStatus(agent.status), "Choose another agent.")
        raise Conflict(f"{agent.name} is {agent.status}, so it cannot play. {remedy}")
    if entry.hidden_by:
        raise Conflict(
            f"A match of {agent.name} in {game.name} would give a hidden phase away. Publish that "
            "phase first."
        )
    if agent.team_id and not db.scalar(teams_of(viewer).filter_by(team_id=agent.team_id)):
        # A rival could train against it, or copy its moves.
        viewer.require_owner(agent.owner_id, f"play {agent.name} outside its competition")
    if agent.kind == "llm":
        viewer.require_owner(agent.owner_id, f"spend the budget of {agent.name}")
    return entry


def teams_of(viewer: Viewer) -> Select[str]:
    return select(Membership.team_id).where(Membership.user_id == (viewer.id or ""))


def entry_with_owner(db: Transaction, agent_id: str, game_key: str) -> Entry:
    """With all that loading its agent needs, for use after the transaction."""
    query = select(Entry).filter_by(agent_id=agent_id, game=game_key)
    return db.scalars(query.options(joinedload(Entry.agent).joinedload(Agent.owner))).one()


def on_ladder(game: Game) -> ColumnElement[bool]:
    return (Entry.game == game.key) & Entry.on_ladder & Entry.profile.is_not(None)


def turned_away() -> ColumnElement[bool]:
    """It was never admitted, and is not waiting to be."""
    over = Agent.status.in_([AgentStatus.REJECTED, AgentStatus.RETIRED])
    return over & Agent.entries.any(Entry.profile.is_(None))


def ladder_entries(db: Transaction, game: Game, *, name: str | None = None) -> list[Entry]:
    """All that were ever admitted, since even a retired agent's results inform the ratings."""
    query = select(Entry).where(on_ladder(game)).options(joinedload(Entry.agent))
    if name is not None:
        query = query.where(Entry.agent.has(Agent.name == name))
    return list(db.scalars(query.order_by(Entry.agent_id)))


def listed(entries: Sequence[Entry]) -> list[Entry]:
    """The version that stands for each name, unless that is retired."""
    newest = newest_versions(entries, lambda entry: entry.agent)
    return [entry for entry in newest if entry.agent.status != AgentStatus.RETIRED]


def newest_versions(items: Sequence[Item], agent_of: Callable[[Item], AgentRow]) -> list[Item]:
    """Of each name; or the one that its owner chose in place of that."""
    by_version = sorted(items, key=lambda item: (agent_of(item).chosen, agent_of(item).version))
    return list({agent_of(item).name: item for item in by_version}.values())


def name_tags(agents: Sequence[AgentRow]) -> list[NameTag]:
    """Ids with names that tell them apart: by version where two versions meet, else by `#2`."""
    newest = dict(sorted((agent.name, agent.version) for agent in agents))
    names = [a.name if a.version == newest[a.name] else f"{a.name} v{a.version}" for a in agents]
    return [NameTag(id=a.id, name=n) for a, n in zip(agents, distinct_names(names), strict=True)]


def open_ladder(db: Transaction, game: Game, *, hidden_by: str | None = None) -> None:
    """One that is opened for a hidden phase stays idle, until it is opened for anything else."""
    with hiding(False):
        ladder = db.get(Ladder, game.key)
        if ladder and (hidden_by or not ladder.hidden_by):
            return
        values = {"game": game.key, "name": game.name, "hidden_by": hidden_by}
        db.execute(upsert(db, Ladder).values(**values).on_conflict_do_nothing())
        if hidden_by:
            return
        if ladder:
            ladder.hidden_by = None
            house = update(Entry).filter_by(game=game.key, on_ladder=True)
            db.execute(house.values(hidden_by=None))
        for name in game.house_agents():
            enter_house_agent(db, game, AgentSpec("house", name))
        request_publication(db, game.key)


def enter_house_agent(
    db: Transaction, game: Game, spec: AgentSpec, *, hidden_by: str | None = None
) -> Entry:
    """With options it can play matches and tournaments, but stays off the ladder.

    `hidden_by` is the phase that it is wanted for, whose secret its options then are.
    """
    agent_id = HOUSE_PREFIX + spec.name
    hidden_by = hidden_by if spec.options else None
    if (entry := db.get(Entry, (agent_id, game.key))) is None:
        profile, ladder = house_profile(spec, game), db.get(Ladder, game.key)
        agent = {"id": agent_id, "name": spec.name, "version": 0, "status": AgentStatus.ACTIVE}
        source = {"kind": "house", "source": spec.source, "options": dict(spec.options)}
        insert = upsert(db, Agent).values(**agent, **source, hidden_by=hidden_by)
        db.execute(insert.on_conflict_do_nothing())
        values = {
            "agent_id": agent_id,
            "game": game.key,
            "profile": profile,
            "on_ladder": not spec.options,
            "hidden_by": hidden_by or (ladder and ladder.hidden_by),
        }
        db.execute(upsert(db, Entry).values(**values).on_conflict_do_nothing())
        entry = db.get_one(Entry, (agent_id, game.key))
    if spec.options and not hidden_by:
        entry.hidden_by = entry.agent.hidden_by = None
    return entry


def request_publication(
    db: Transaction, game_key: str, priority: Priority = Priority.BOOKKEEPING, *, delay: float = 0.0
) -> None:
    jobs.enqueue(db, JobKind.PUBLISH, game_key, priority=priority, delay=delay)


def group_names(db: Transaction, agents: Sequence[Agent]) -> dict[str, str]:
    """By agent. Nobody can join another's group, so where names clash, each gets its owner's."""
    grouped = [agent for agent in agents if agent.group]
    uses = Counter(group for group, _ in {(agent.group, agent.owner_id) for agent in grouped})
    return {
        agent.id: f"{agent.group} ({db.get_one(User, agent.owner_id).name})"
        if uses[agent.group] > 1
        else str(agent.group)
        for agent in grouped
    }
