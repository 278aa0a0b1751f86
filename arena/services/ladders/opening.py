"""Opens a game's ladder, with its house agents, when the game is first used."""

from sqlalchemy import select

from arena.agents.house import house_profile
from arena.agents.spec import AgentSpec
from arena.games.contract import Game
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.store import jobs
from arena.store.database import Transaction, upsert
from arena.store.jobs import JobKind, Priority
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Entry, Ladder


def open_ladder(db: Transaction, game: Game) -> None:
    if db.get(Ladder, game.key) is None:
        db.execute(
            upsert(db, Ladder).values(game=game.key, name=game.name).on_conflict_do_nothing()
        )
        for name in game.house_agents():
            enter_house_agent(db, game, AgentSpec("house", name))
        request_publication(db, game.key)


def enter_house_agent(db: Transaction, game: Game, spec: AgentSpec) -> Entry:
    """With options it can play matches and tournaments, but stays off the ladder."""
    agent_id = HOUSE_PREFIX + spec.name
    if entry := db.get(Entry, (agent_id, game.key)):
        return entry
    profile = house_profile(spec, game)
    agent = {"id": agent_id, "name": spec.name, "version": 0, "status": AgentStatus.ACTIVE}
    source = {"kind": "house", "source": spec.source, "options": dict(spec.options)}
    db.execute(upsert(db, Agent).values(**agent, **source).on_conflict_do_nothing())
    values = {
        "agent_id": agent_id,
        "game": game.key,
        "profile": profile,
        "on_ladder": not spec.options,
    }
    db.execute(upsert(db, Entry).values(**values).on_conflict_do_nothing())
    return db.get_one(Entry, (agent_id, game.key))


def request_publication(
    db: Transaction, game_key: str, priority: Priority = Priority.BOOKKEEPING, *, delay: float = 0.0
) -> None:
    jobs.enqueue(db, JobKind.PUBLISH, game_key, priority=priority, delay=delay)


def republish_outdated(db: Transaction) -> None:
    """A ladder at rest would keep the ranks and Nash averages of release 0.1.0 for ever."""
    outdated = Ladder.board.contains('"rank":') & ~Ladder.board.contains('"rank_range":')
    for game_key in db.scalars(select(Ladder.game).where(outdated)).all():
        request_publication(db, game_key, Priority.BACKGROUND)
