"""Tables as lines of JSON. They are read off the database, so any revision of the schema works."""

import json
from datetime import datetime
from itertools import islice
from typing import IO

from sqlalchemy import JSON, DateTime, MetaData, Table, select, text

from arena.store import tables
from arena.store.database import Transaction

ROWS_AT_ONCE = 500
# These describe the running installation rather than the arena.
NOT_BACKED_UP = {"alembic_version", "identity", "keyed_requests", "workers"}


def take_snapshot(db: Transaction) -> None:
    """First in a transaction: it then sees one moment throughout, as it always does on SQLite."""
    if db.get_bind().dialect.name != "sqlite":
        db.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"))
        db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))


def backed_up_tables(db: Transaction) -> list[Table]:
    """Each after those that it refers to."""
    return [table for table in _reflect(db).sorted_tables if table.name not in NOT_BACKED_UP]


def drop_tables(db: Transaction) -> None:
    _reflect(db).drop_all(db.connection())


def write_rows(db: Transaction, table: Table, file: IO[bytes]) -> int:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
    count = 0
    for row in db.execute(query).mappings():
        file.write(json.dumps(dict(row), default=datetime.isoformat).encode() + b"\n")
        count += 1
    return count


def read_rows(db: Transaction, table: Table, file: IO[bytes]) -> int:
    moments = [column.name for column in table.columns if isinstance(column.type, DateTime)]
    count = 0
    while rows := [json.loads(line) for line in islice(file, ROWS_AT_ONCE)]:
        for row in rows:
            row.update({name: datetime.fromisoformat(row[name]) for name in moments if row[name]})
        db.execute(table.insert(), rows)
        count += len(rows)
    return count


def _reflect(db: Transaction) -> MetaData:
    """Only Arena's tables: the database may hold others'."""
    own, found = {*tables.Table.metadata.tables, *NOT_BACKED_UP}, MetaData()
    found.reflect(db.connection(), only=lambda name, _: name in own)
    for table in found.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=True)
    return found
