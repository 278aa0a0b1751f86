"""One arena's settings and stores, which every service is given."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arena.agents.packages import split_packages, validate_packages
from arena.errors import BadInput, StoreUnavailable
from arena.games import files
from arena.settings import Settings
from arena.store import identity
from arena.store.blob_backends import Directory
from arena.store.blobs import Blobs
from arena.store.database import Database, upsert
from arena.store.migrate import lock_schema, upgrade
from arena.store.tables import User
from arena.store.vault import Vault

FULL_BYTES = 4 * 2**20
ADMIN_ID = "admin"


@dataclass(frozen=True, eq=False)
class Site:
    settings: Settings
    database: Database
    blobs: Blobs
    vault: Vault

    def __post_init__(self) -> None:
        files.stores.add(self.blobs)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Creates whatever is missing, applies the migrations, and refuses a stranger's stores."""
        site_packages(settings)
        site = cls.unchecked(settings)
        try:
            site._prepare()
        except BaseException:
            site.close()
            raise
        return site

    @classmethod
    def unchecked(cls, settings: Settings) -> Self:
        """Leaves the database as it is, for those who examine, copy or replace it."""
        try:
            settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
            vault = Vault(settings)
        except OSError as error:
            raise BadInput(
                f"The data directory {settings.data_dir} cannot be used: {error.strerror}. "
                "Set ARENA_DATA_DIR to a folder that you can write to."
            ) from error
        return cls(settings, Database(settings), Blobs(settings), vault)

    def close(self) -> None:
        files.stores.discard(self.blobs)
        self.database.close()

    def require_blobs(self) -> None:
        """A shared directory that is no longer mounted looks like any empty one."""
        with self.database.reading() as db:
            known = identity.identity_of(db)
        if known:
            identity.require_blobs(known, self.blobs)

    def require_room(self) -> None:
        """On each disk that requests write to. Quotas and read-only mounts show only on a write."""
        store, sqlite = self.blobs.backend, self.database.is_sqlite
        folders = [self.settings.data_dir, Path(tempfile.gettempdir())]
        folders += [store.root] if isinstance(store, Directory) and store.root.exists() else []
        folders += [Path(str(self.database.engine.url.database)).parent] if sqlite else []
        for folder in folders:
            try:
                with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                    file.write(b"A trial.")
                trouble = "it is full" if shutil.disk_usage(folder).free < FULL_BYTES else None
            except OSError as error:
                trouble = error.strerror
            if trouble:
                raise StoreUnavailable(f"The disk of {folder} takes no more: {trouble}. Make room.")

    def _prepare(self) -> None:
        """Safe when several start together: the later ones wait, and find nothing to do."""
        with self.database.writing() as db:
            lock_schema(db)
            upgrade(db)
            admin = upsert(db, User).values(id=ADMIN_ID, name=ADMIN_ID, admin=True)
            db.execute(admin.on_conflict_do_nothing())
            known = identity.identity_of(db) or identity.establish(db, self.vault, self.blobs)
        identity.require_key(known, self.vault)
        identity.require_blobs(known, self.blobs)


def site_packages(settings: Settings) -> list[str]:
    """Those that every upload is offered."""
    try:
        return validate_packages(split_packages(settings.packages))
    except BadInput as error:
        raise BadInput(f"ARENA_PACKAGES: {error}") from None
