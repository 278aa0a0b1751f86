"""A tournament's standings as rows to export, with each entrant's owner."""

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from arena.services.tournaments.read import get_tournament
from arena.store.database import Transaction
from arena.store.tables import Agent, Status

COUNTED = {"points", "wins", "draws", "losses", "byes", "mean_score", "withdrawn"}


class Place(BaseModel):
    place: int | None = Field(description="Null for an entrant that missed a scenario.")
    name: str
    owner: str | None
    points: float | None = Field(description="Where there are no matches to win, the mean return.")
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    byes: int | None = None
    mean_score: float | None = None
    withdrawn: bool = False
    role: str | None = None
    agent_id: str


class Standings(BaseModel):
    final: bool
    items: list[Place]


def get_standings(db: Transaction, tournament_id: str) -> Standings:
    tournament = get_tournament(db, tournament_id)
    ids = {tag.name: tag.id for tag in tournament.agents}
    agents = select(Agent).where(Agent.id.in_(ids.values())).options(joinedload(Agent.owner))
    owners = {agent.id: agent.owner.name if agent.owner else None for agent in db.scalars(agents)}

    withdrawn = {name for pairing in tournament.pairings for name in pairing.failed}

    def row(name: str, place: int | None, **fields: object) -> Place:
        known = {"place": place, "name": name, "agent_id": ids[name], "owner": owners[ids[name]]}
        return Place.model_validate(known | {"withdrawn": name in withdrawn} | fields)

    items = [
        row(each.entrant, each.rank, **{name: getattr(each, name) for name in COUNTED})
        for each in tournament.standings
    ]
    for board in tournament.leaderboard.by_role() if tournament.leaderboard and not items else []:
        whole = max((len(each.scenarios) for each in board.entries), default=0)
        means = [
            e.mean_return
            for e in board.entries
            if len(e.scenarios) == whole and e.mean_return is not None
        ]
        for each in board.entries:
            mean = each.mean_return if len(each.scenarios) == whole else None
            place = None if mean is None else 1 + sum(other > mean for other in means)
            items.append(row(each.name, place, points=mean, role=board.role))
    return Standings(final=tournament.status == Status.FINISHED, items=items)
