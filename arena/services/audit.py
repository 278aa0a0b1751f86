"""The log of lasting actions: who did what, and when."""

import logging
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select, update

from arena.services.access import Viewer
from arena.services.paging import Page, Paging, paginate
from arena.store.database import Transaction
from arena.store.tables import Action

log = logging.getLogger(__name__)


class ActionDocument(BaseModel):
    id: str
    created_at: datetime
    actor: str = Field(description="Their name at the time.")
    action: str
    subject: str
    detail: str
    scope: str | None = Field(description="The id of the competition that it concerns.")


def record(
    db: Transaction,
    viewer: Viewer,
    action: str,
    subject: str,
    detail: str = "",
    *,
    scope: str | None = None,
) -> None:
    """In the action's own transaction. `action` is a verb in the past, such as "promoted"."""
    actor = viewer.name or ""
    db.add(Action(actor=actor, action=action, subject=subject, detail=detail, scope=scope))
    log.info("%s %s %r.", actor, action, subject)


def rename(db: Transaction, name: str, new_name: str) -> None:
    """For a deleted account, whose name is kept nowhere, and may be taken by somebody else."""
    for column in (Action.actor, Action.subject):
        db.execute(update(Action).where(column == name).values({column: new_name}))


def entries(
    db: Transaction, paging: Paging | None = None, *, scope: str | None = None
) -> Page[ActionDocument]:
    """Newest first; all of them, or one competition's. The caller decides who may see them."""
    query = select(Action).filter_by(scope=scope) if scope else select(Action)
    return paginate(db, query, Action.id, paging or Paging(limit=500), _describe)


def list_actions(db: Transaction, paging: Paging, viewer: Viewer) -> Page[ActionDocument]:
    viewer.require_admin("read the log")
    return entries(db, paging)


def _describe(action: Action) -> ActionDocument:
    return ActionDocument.model_validate(action, from_attributes=True)
