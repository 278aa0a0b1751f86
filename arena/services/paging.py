"""Lists, a page at a time."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute

from arena.errors import BadInput
from arena.store.database import Transaction
from arena.store.tables import Identified

Item = TypeVar("Item")
Listed = TypeVar("Listed", bound=Identified)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = None


class Paging(BaseModel):
    cursor: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=500)


def paginate(
    db: Transaction,
    query: Select[Listed],
    key: InstrumentedAttribute[str],
    paging: Paging,
    describe: Callable[[Listed], Item],
) -> Page[Item]:
    """Newest first."""
    if paging.cursor:
        query = query.where(key < paging.cursor)
    rows = db.scalars(query.order_by(key.desc()).limit(paging.limit + 1)).all()
    more = len(rows) > paging.limit
    shown = rows[: paging.limit]
    return Page(items=[describe(row) for row in shown], next=shown[-1].id if more else None)


def paginate_list(
    rows: Sequence[Listed], paging: Paging, describe: Callable[[Listed], Item]
) -> Page[Item]:
    """For an order that the database does not know."""
    if not re.fullmatch("[0-9]{1,9}", paging.cursor or "0"):
        raise BadInput("That cursor is not of this list. Give the `next` of the page before.")
    start = int(paging.cursor or 0)
    end = start + paging.limit
    items = [describe(row) for row in rows[start:end]]
    return Page(items=items, next=str(end) if end < len(rows) else None)
