"""Brings a database up to this release's schema."""

import threading
from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select, text

from arena.errors import Conflict
from arena.settings import bundled
from arena.store.database import Transaction

MIGRATION_LOCK = int.from_bytes(b"arena")
_one_thread = threading.Lock()


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


def lock_schema(db: Transaction) -> None:
    """Until the commit. On SQLite, every writing transaction is alone already."""
    if db.get_bind().dialect.name != "sqlite":
        db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        # The holder imports and thinks between statements, on a machine that may be busy.
        db.execute(text("SET LOCAL idle_in_transaction_session_timeout = '10min'"))


def upgrade(db: Transaction, revision: str = "head") -> None:
    current = revision_of(db)
    if current == known_revisions()[0] and revision == "head":
        return
    if current is not None and current not in known_revisions():
        raise Conflict(
            f"The database has schema {current}, from a newer Arena than this one, and was "
            "left as it is. Upgrade Arena."
        )
    config = alembic_config()
    config.attributes["connection"] = db.connection()
    # Alembic keeps the running migration in module globals.
    with _one_thread:
        command.upgrade(config, revision)


def revision_of(db: Transaction) -> str | None:
    """None for a database that has never held an arena."""
    return MigrationContext.configure(db.connection()).get_current_revision()


@cache
def known_revisions() -> tuple[str, ...]:
    """The newest first. Listing them loads every migration."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return tuple(each.revision for each in scripts.walk_revisions())
