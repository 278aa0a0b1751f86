"""Whose a name is, and its next version. An upload that was turned away holds neither."""

import re
import secrets
from itertools import count

from sqlalchemy import select

from arena.errors import Conflict
from arena.services.entries import turned_away
from arena.store.database import Transaction
from arena.store.tables import Agent
from arena.store.visibility import hiding

LONGEST_NAME = 100


def _newest(db: Transaction, name: str) -> Agent | None:
    holders = select(Agent).where(Agent.name == name, Agent.version >= 0, ~turned_away())
    with hiding(False):
        return db.scalar(holders.order_by(Agent.version.desc()).limit(1))


def next_version(db: Transaction, name: str, owner_id: str | None, *, remedy: str) -> int:
    newest = _newest(db, name)
    if newest and newest.owner_id not in (None, owner_id):
        raise Conflict(f"The name {name!r} is someone else's agent. {remedy}")
    return newest.version + 1 if newest else 1


def free_name(db: Transaction, default: str, owner_id: str | None) -> str:
    """For an agent that was given none. Many people's files are called `agent.py`.

    A number tells them apart, and not the owner's name: results keep an agent's name for ever,
    even once its owner's account is deleted.
    """
    newest = _newest(db, default)
    if owner_id is None or newest is None or newest.owner_id in (None, owner_id):
        return default
    stem = default[: LONGEST_NAME - len(" (999999)")]
    numbered = select(Agent.name, Agent.owner_id).where(
        Agent.name.startswith(f"{stem} (", autoescape=True), Agent.version >= 0, ~turned_away()
    )
    with hiding(False):
        holders = dict(db.execute(numbered.order_by(Agent.version)).all())
    own = [
        name
        for name, owner in holders.items()
        if owner == owner_id and re.fullmatch(r" \([0-9]{1,6}\)", name[len(stem) :])
        if name.startswith(stem)  # SQLite's LIKE ignores case.
    ]
    names = (f"{stem} ({number})" for number in count(2))
    return min(own) if own else next(name for name in names if name not in holders)


def unguessable_name(name: str) -> str:
    """For a hidden agent. Anybody can learn that a name is taken, by uploading under it."""
    ending = f" ({secrets.token_hex(4)})"
    return name[: LONGEST_NAME - len(ending)] + ending


def rename(db: Transaction, agent: Agent, default: str) -> None:
    """For one that was never admitted, and so has no results under its old name."""
    name = free_name(db, default, agent.owner_id)
    version = next_version(db, name, agent.owner_id, remedy="Submit it again, with a name.")
    vacate(db, name)
    agent.name, agent.version = name, version


def take_over(db: Transaction, agent: Agent) -> None:
    """A version that has just been admitted takes the name from any that its owner chose."""
    if agent.team_id:
        return
    for chosen in db.scalars(select(Agent).filter_by(name=agent.name, chosen=True)):
        chosen.chosen = chosen.version > agent.version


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
