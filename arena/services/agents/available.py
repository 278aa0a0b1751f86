"""The agents that a form may offer."""

from sqlalchemy import select

from arena.games.contract import Game
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.services.access import Viewer
from arena.services.entries import name_tags, newest_versions, on_ladder
from arena.store.database import Transaction
from arena.store.shapes import NameTag
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Entry


def available_agents(
    db: Transaction, game: Game, viewer: Viewer, *, older_versions: bool = False
) -> list[NameTag]:
    """Those that the viewer may set to play, by the references that requests take."""
    # Plain rows, since a ladder may have hundreds.
    columns = select(Agent.id, Agent.name, Agent.version, Agent.kind, Agent.status, Agent.owner_id)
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
