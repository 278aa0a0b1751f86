"""Transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from sqlalchemy import event, exc, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from arena.errors import BadInput, Conflict, NotFound, StoreUnavailable
from arena.settings import Settings
from arena.store import competitions, visibility  # noqa: F401  They add tables, and a rule.
from arena.store.columns import now
from arena.store.engines import open_engine
from arena.store.tables import Event, Table

Transaction = Session
Row = TypeVar("Row", bound=Table)
Result = TypeVar("Result")

RETRY_SECONDS = 0.25
MOST_REFUSALS = 3


class DatabaseUnavailable(StoreUnavailable):
    """The database, as opposed to the blobs."""


@dataclass
class News:
    """What a transaction did that other processes are waiting for."""

    jobs: bool = False
    matches: set[str] = field(default_factory=set)
    """Those with new events."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self.engine = open_engine(settings)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        url = self.engine.url
        server = f"PostgreSQL at {url.host or 'localhost'}:{url.port or 5432}/{url.database}"
        self.place = f"SQLite at {url.database}" if self.is_sqlite else server
        self.listeners: list[Callable[[News], None]] = []
        """Told after each commit that has news. They must neither block nor raise."""
        self._writer = self.engine.execution_options(writing=True)

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        if (shared := _shared.get()) and shared.begun:
            with _explained():
                yield shared.begun
            return
        with _explained(), Session(self.engine, expire_on_commit=False) as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Commits at the end. Keep it short: on SQLite, every other writer waits."""
        if shared := _shared.get():
            with _explained(), shared.transaction().begin_nested():
                yield shared.transaction()
        else:
            with self._transaction() as db:
                yield db

    @contextmanager
    def sharing_transaction(
        self, first: Callable[[Transaction], None]
    ) -> Iterator["SharedTransaction"]:
        """Everything written within commits together. It begins, with `first`, at a write."""
        with ExitStack() as stack:
            shared = SharedTransaction(lambda: stack.enter_context(self._transaction()), first)
            stack.callback(_shared.reset, _shared.set(shared))
            yield shared

    def persist(
        self, work: Callable[[Transaction], Result], *, unless: threading.Event | None = None
    ) -> Result:
        """Write, sitting out an outage. `work` may run again even after it was committed."""
        refusals = 0
        while True:
            try:
                with self.writing() as db:
                    return work(db)
            except DatabaseUnavailable:
                # A database that answers, yet refuses this write, may well refuse it for ever.
                refusals += self.answers()
                if refusals > MOST_REFUSALS or (unless and unless.is_set()):
                    raise
                time.sleep(RETRY_SECONDS)

    def answers(self) -> bool:
        try:
            with self.reading() as db:
                db.execute(select(1))
        except DatabaseUnavailable:
            return False
        return True

    def stays_locked(self, seconds: float) -> bool:
        """Whether one writer keeps all others out for this long, as only happens on SQLite."""
        if not self.is_sqlite:
            return False
        with closing(sqlite3.connect(str(self.engine.url.database), timeout=seconds)) as probe:
            try:
                probe.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        return False

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        with _explained(), Session(self._writer, expire_on_commit=False) as db, db.begin():
            yield db
        if "news" in db.info:
            for listener in self.listeners:
                listener(news_of(db))


@dataclass
class SharedTransaction:
    """The transaction that `Database.sharing_transaction` makes of several."""

    begin: Callable[[], Transaction]
    first: Callable[[Transaction], None]
    begun: Transaction | None = None

    def transaction(self) -> Transaction:
        if self.begun is None:
            self.begun = self.begin()
            self.first(self.begun)
        return self.begun


_shared: ContextVar[SharedTransaction | None] = ContextVar("shared", default=None)


def news_of(db: Transaction) -> News:
    news: News = db.info.setdefault("news", News())
    return news


@event.listens_for(Session, "transient_to_pending")
def _note_event(db: Session, row: object) -> None:
    if isinstance(row, Event):
        news_of(db).matches.add(row.match_id)


def shared_clock(db: Transaction) -> datetime:
    """The database's time. Leases go by it, so that machines need not agree on theirs."""
    if db.get_bind().dialect.name == "sqlite":
        return now()
    moment: datetime = db.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)


def fetch(db: Transaction, table: type[Row], key: str, *, lock: bool = False) -> Row:
    """With `lock`, the row is read afresh and nobody else changes it until the commit."""
    # FOR NO KEY UPDATE, so that inserting a row that refers to this one need not wait.
    row = db.get(
        table, key, with_for_update={"key_share": True} if lock else None, populate_existing=lock
    )
    if row is None:
        noun = table.__name__.lower()
        raise NotFound(f"There is no {noun} with the id {key[:80]!r}. Check it against the list.")
    return row


def upsert(db: Transaction, table: type[Table]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes ON CONFLICT, which the two dialects spell alike."""
    return (
        sqlite.insert(table) if db.get_bind().dialect.name == "sqlite" else postgresql.insert(table)
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError as error:
        raise Conflict("Another request changed the same thing just now. Try again.") from error
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise DatabaseUnavailable(
            f"The database cannot be used: {cause}. Check that it is running and has room."
        ) from error
    except exc.DatabaseError as error:
        if "not a database" in str(error.orig) or "malformed" in str(error.orig):
            raise BadInput(f"The database is damaged: {error.orig}. Restore a backup.") from error
        raise
