"""Whose a name is, and its next version. An upload that was turned away holds neither."""

import secrets

from sqlalchemy import select

from arena.errors import Conflict
from arena.services.entries import turned_away
from arena.store.database import Transaction
from arena.store.tables import Agent
from arena.store.visibility import hiding


def next_version(db: Transaction, name: str, owner_id: str | None, *, remedy: str) -> int:
    holders = select(Agent).where(Agent.name == name, Agent.version >= 0, ~turned_away())
    with hiding(False):
        newest = db.scalar(holders.order_by(Agent.version.desc()).limit(1))
    if newest and newest.owner_id not in (None, owner_id):
        raise Conflict(f"The name {name!r} is someone else's agent. {remedy}")
    return newest.version + 1 if newest else 1


def vacate(db: Transaction, name: str) -> None:
    """Before a new version is stored, those that were turned away give up their numbers."""
    with hiding(False):
        holders = db.scalars(select(Agent).where(Agent.name == name, turned_away())).all()
    for agent in holders:
        agent.version = -1 - secrets.randbits(62)
    db.flush()


def reclaim(db: Transaction, agent: Agent) -> None:
    """For an upload that is to be checked again."""
    if agent.version < 0:
        remedy = "Submit it again under another name."
        version = next_version(db, agent.name, agent.owner_id, remedy=remedy)
        vacate(db, agent.name)
        agent.version = version
