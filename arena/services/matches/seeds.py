"""Which agents of a server may have the same deals in a game of one seat.

Replays are public. So a deal is given again only to an agent that cannot have been told of it.
"""

from datetime import datetime

from sqlalchemy import select

from arena.engine.plan import fresh_seed
from arena.games.contract import Game
from arena.store.database import Transaction
from arena.store.statuses import Origin
from arena.store.tables import Agent, Match, Participant

SEALED = ("house", "file")
"""The kinds of agent that run here, and that nobody can tell anything once they are uploaded."""


def seed_for(db: Transaction, game: Game, agent: Agent, origin: Origin) -> int:
    """The oldest that others have had since this agent's upload, or else a fresh one."""
    if not game.solo or agent.kind not in SEALED:
        return fresh_seed()
    query = (
        select(Match.plan, Match.created_at, Agent.id, Agent.kind)
        .join(Participant, Participant.match_id == Match.id)
        .join(Agent, Agent.id == Participant.agent_id)
        .where(Match.game == game.key, Match.origin == origin)
        .order_by(Match.created_at, Match.id)
    )
    first_played: dict[int, datetime] = {}
    barred = set()
    for plan, created_at, agent_id, kind in db.execute(query):
        first_played.setdefault(plan.seed, created_at)
        # Playing an endpoint's seed would publish the deals that it has yet to play.
        if agent_id == agent.id or kind not in SEALED:
            barred.add(plan.seed)
    for seed, since in first_played.items():
        if seed not in barred and (agent.kind == "house" or agent.created_at <= since):
            return seed
    return fresh_seed()
