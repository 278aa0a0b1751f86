"""What an agent's matches in one game add up to."""

from collections import Counter, defaultdict

from pydantic import BaseModel
from sqlalchemy import select

from arena.engine.tally import AgentTally
from arena.games.contract import Game, Kind
from arena.reports.result import return_interval
from arena.services.entries import name_tags
from arena.services.site import Site
from arena.services.waiting import why_waiting
from arena.store.database import Transaction
from arena.store.statuses import OPEN, Status
from arena.store.tables import Agent, Match, Participant

MOST_MATCHES = 2000
MOST_AWAITED = 100
MOST_DEFEATS = 6


class Defeat(BaseModel):
    """A match in which it lost some episodes."""

    match_id: str
    agent: int
    """Its index among the match's agents."""
    losses: int
    opponents: list[str]


class Encounter(BaseModel):
    """Its rated results against one opponent, or in one scenario."""

    name: str
    opponent_id: str | None
    seats_held: int
    mean_return: float
    interval: tuple[float, float] | None
    wins: int
    draws: int
    losses: int
    defeat: Defeat | None
    """The newest."""


class Career(BaseModel):
    """Over its newest finished matches."""

    matches: int
    seats_held: int
    faults: dict[str, int]
    faulty_match_id: str | None
    """The newest in which it faulted."""
    encounters: list[Encounter]
    """Best first."""
    defeats: list[Defeat]
    """Newest first."""


def career_of(db: Transaction, agent_id: str, game: Game) -> Career:
    exact = Match.plan["exact"].as_boolean().label("exact")
    columns = select(Match.id, Match.agents, Match.tally, Match.scenario, Match.rated, exact)
    query = columns.filter_by(game=game.key, status=Status.FINISHED).join(Participant)
    newest = query.where(Participant.agent_id == agent_id).order_by(Match.id.desc())
    rows = db.execute(newest.limit(MOST_MATCHES)).all()
    against: dict[tuple[str | None, str | None], AgentTally] = defaultdict(AgentTally)
    inexact = set()
    defeats: list[Defeat] = []
    last_defeat: dict[tuple[str | None, str | None], Defeat] = {}
    faults: Counter[str] = Counter()
    seats_held, faulty = 0, None
    for row in rows:
        ids = [tag.id for tag in row.agents]
        own = row.tally.agents[ids.index(agent_id)]
        seats_held += own.seats_held
        faults.update(own.faults)
        faulty = faulty or (row.id if own.faults else None)
        others = set(ids) - {agent_id}
        lost = game.kind is Kind.COMPETITIVE and own.losses > 0 and bool(others)
        if lost:
            rivals = [tag.name for tag in row.agents if tag.id in others]
            index = ids.index(agent_id)
            defeats.append(
                Defeat(match_id=row.id, agent=index, losses=own.losses, opponents=rivals)
            )
        examined = row.scenario and ids[0] == agent_id
        if row.rated and (examined or (not row.scenario and len(others) == 1)):
            key = (row.scenario, None if examined else others.pop())
            against[key] += own
            if lost:
                last_defeat.setdefault(key, defeats[-1])
            inexact |= set() if row.exact else {key}
    opponents = db.scalars(select(Agent).where(Agent.id.in_([id_ for _, id_ in against]))).all()
    names = {tag.id: tag.name for tag in name_tags(opponents)}
    encounters = [
        Encounter(
            name=key[0] or names[key[1] or ""],
            opponent_id=key[1],
            seats_held=own.seats_held,
            defeat=last_defeat.get(key),
            mean_return=own.returns.mean,
            interval=return_interval(game, own.returns, exact=key not in inexact),
            **own.model_dump(include={"wins", "draws", "losses"}),
        )
        for key, own in against.items()
        if own.returns.mean is not None
    ]
    return Career(
        matches=len(rows),
        seats_held=seats_held,
        faults=dict(faults.most_common()),
        faulty_match_id=faulty,
        encounters=sorted(encounters, key=lambda each: -each.mean_return),
        defeats=defeats[:MOST_DEFEATS],
    )


def why_unrated(db: Transaction, site: Site, agent_id: str, game: Game) -> str:
    """For an active agent that has no rating yet."""
    own = select(Match).filter_by(game=game.key, rated=True).join(Participant)
    own = own.where(Participant.agent_id == agent_id, Match.status.in_(OPEN))
    if matches := db.scalars(own.limit(MOST_AWAITED)).all():
        stopped = next(filter(None, (match.reason for match in matches)), None)
        waiting = why_waiting(db, *(match.id for match in matches))
        return stopped or waiting or "Its first games are under way."
    if not site.settings.ladder:
        return "The ladder is off (ARENA_LADDER), so only matches and tournaments rate it."
    return why_waiting(db, game.key) or "The ladder is choosing its first games."
