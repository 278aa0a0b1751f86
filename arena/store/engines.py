"""How Arena connects to SQLite and to PostgreSQL."""

import sqlite3
import time
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from arena.errors import BadInput
from arena.settings import Settings

SQLITE_FILE = "arena.sqlite3"
SQLITE_PATIENCE_SECONDS = 30
# Without these, a server that vanishes from the network holds a query up for hours.
POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}


def open_engine(settings: Settings) -> Engine:
    url = database_url(settings)
    is_sqlite = url.get_backend_name() == "sqlite"
    return _sqlite_engine(url) if is_sqlite else _postgresql_engine(url, settings)


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or not url.database:
        raise BadInput(
            "ARENA_DATABASE_URL is neither postgresql://USER:PASSWORD@HOST/DATABASE nor "
            "sqlite:///FILE. Correct it, or unset it to use the data directory."
        )
    return url


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={"timeout": SQLITE_PATIENCE_SECONDS},
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.isolation_level = None  # `begin`, below, starts the transactions.
        _switch_to_wal(connection)
        connection.execute("PRAGMA synchronous=NORMAL")
        connection.execute("PRAGMA foreign_keys=ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that first reads and then writes fails at once if another wrote between.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for this lock as it does for others, and two first starts meet here."""
    deadline = time.monotonic() + SQLITE_PATIENCE_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgresql_engine(url: URL, settings: Settings) -> Engine:
    engine = create_engine(
        url,
        pool_pre_ping=True,
        max_overflow=40,
        hide_parameters=True,
        # Behind a pooler such as PgBouncer, nothing outlasts a transaction: neither a prepared
        # statement nor a setting.
        connect_args={**POSTGRESQL_TIMEOUTS, "prepare_threshold": None},
    )
    idle_limit = int(max(settings.lease_seconds, 10) * 1000)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A worker that freezes in a transaction must not keep its locks for ever.
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = {idle_limit}"
            )

    return engine
