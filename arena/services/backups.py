"""A backup is one zip file, which does not depend on the kind of database or of blob store.

manifest.json        the format's version, the schema's revision, and counts
tables/NAME.jsonl    a row a line
blobs/DIGEST         uploads and records
"""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, SecretStr
from sqlalchemy import select

from arena import __version__
from arena.errors import BadInput, Conflict
from arena.services import workers
from arena.services.agents.files import blobs_in_use
from arena.services.site import ADMIN_ID, Site
from arena.store import dump, identity, jobs, migrate
from arena.store.blobs import BlobLost
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.statuses import Status
from arena.store.tables import Agent, Job, Ladder, User
from arena.store.vault import Vault

FORMAT = 1
MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: int
    arena_version: str
    revision: str
    made_at: datetime
    rows: dict[str, int]
    blobs: int
    key_fingerprint: str
    secret_key: str | None


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    warnings: list[str]


def back_up(site: Site, path: Path, *, with_secret_key: bool = False) -> Outcome:
    """The arena may be running. Its schema is not upgraded, so this can precede an upgrade."""
    if path.exists():
        raise BadInput(f"{path} exists already. Name a new file, so that no backup is lost.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("r+b") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    outcome = _write(site, archive, Path(folder, "blob"), with_secret_key)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Choose another.") from error
    return outcome


def _write(site: Site, archive: zipfile.ZipFile, scratch: Path, with_secret_key: bool) -> Outcome:
    with site.database.reading() as db:
        dump.take_snapshot(db)
        revision = migrate.revision_of(db)
        known = revision and identity.identity_of(db)
        if not revision or not known:
            raise BadInput(
                "There is no arena here to back up. Set ARENA_DATA_DIR or ARENA_DATABASE_URL as "
                "for the server."
            )
        identity.require_blobs(known, site.blobs)
        if with_secret_key:
            identity.require_key(known, site.vault)
        rows = {}
        for table in dump.backed_up_tables(db):
            with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as member:
                rows[table.name] = dump.write_rows(db, table, member)
        needed = blobs_in_use(db)
    # A blob is stored before any row refers to it, so this later list has all that they need.
    copied = set()
    for digest in sorted(site.blobs.stored()):
        try:
            site.blobs.copy(digest, scratch)
        except BlobLost:
            continue
        archive.write(scratch, f"blobs/{digest}", zipfile.ZIP_STORED)
        copied.add(digest)
    manifest = Manifest(
        format=FORMAT,
        arena_version=__version__,
        revision=revision,
        made_at=now(),
        rows=rows,
        blobs=len(copied),
        key_fingerprint=known.key_fingerprint,
        secret_key=site.vault.key if with_secret_key else None,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return Outcome(manifest, _lacking(needed - copied))


def restore(site: Site, path: Path, *, without_keys: bool = False) -> Outcome:
    """Into an arena that holds nothing. The rows arrive in one transaction, or not at all."""
    with _opened(path) as archive:
        manifest = _read_manifest(archive, path)
        with site.database.reading() as db:
            _require_vacant(db)
        copied = _restore_blobs(site, archive, manifest)
        with site.database.writing() as db:
            migrate.lock_schema(db)
            _require_vacant(db)
            dump.drop_tables(db)
            migrate.upgrade(db, manifest.revision)
            for table in dump.backed_up_tables(db):
                with archive.open(f"tables/{table.name}.jsonl") as member:
                    if dump.read_rows(db, table, member) != manifest.rows[table.name]:
                        raise ValueError(f"rows of {table.name} are missing")
            migrate.upgrade(db)
            warnings = _reseal_keys(db, site, manifest, without_keys)
            for job in db.scalars(select(Job).where(Job.status != Status.FAILED)):
                jobs.release(db, job)
            identity.establish(db, site.vault, site.blobs)
            return Outcome(manifest, warnings + _lacking(blobs_in_use(db) - copied))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        cause = str(error).strip("\"'").partition("\n")[0][:200]
        raise BadInput(
            f"{path} is damaged, or is not from `arena backup` ({cause}). No row was restored. "
            "Use another copy."
        ) from error


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    fields = json.loads(archive.read(MANIFEST))
    if fields["format"] > FORMAT or fields["revision"] not in migrate.known_revisions():
        raise Conflict(f"{path} is from a newer Arena than this one. Upgrade Arena to restore it.")
    return Manifest.model_validate(fields)


def _require_vacant(db: Transaction) -> None:
    """One that was only started and stopped again counts as empty."""
    revision = migrate.revision_of(db)
    if revision is None:
        return
    if (
        revision != migrate.known_revisions()[0]
        or db.scalar(select(Ladder.game).limit(1))
        or db.scalar(select(User.id).where(User.id != ADMIN_ID).limit(1))
    ):
        raise Conflict(
            "This database holds an arena already, and was left as it is. Point ARENA_DATA_DIR "
            "or ARENA_DATABASE_URL at an empty one."
        )
    if running := workers.live_processes(db):
        raise Conflict(f"{running[0].name} is running on this database. Stop it, then restore.")


def _restore_blobs(site: Site, archive: zipfile.ZipFile, manifest: Manifest) -> set[str]:
    digests = {n.removeprefix("blobs/") for n in archive.namelist() if n.startswith("blobs/")}
    if len(digests) != manifest.blobs:
        raise ValueError("blobs are missing")
    for digest in digests:
        with archive.open(f"blobs/{digest}") as member:
            if site.blobs.put(member) != digest:
                raise ValueError(f"the blob {digest[:12]} has changed")
    return digests


def _reseal_keys(db: Transaction, site: Site, manifest: Manifest, without_keys: bool) -> list[str]:
    agents = db.scalars(select(Agent).where(Agent.sealed_key.is_not(None))).all()
    if not agents or manifest.key_fingerprint == site.vault.fingerprint:
        return []
    if manifest.secret_key:
        old = Vault(site.settings.model_copy(update={"secret_key": SecretStr(manifest.secret_key)}))
        for agent in agents:
            agent.sealed_key = agent.sealed_key and site.vault.seal(old.unseal(agent.sealed_key))
        return []
    trouble = f"The API keys of {len(agents)} agents are encrypted with the old arena's secret key."
    if not without_keys:
        raise Conflict(
            f"{trouble} No row was restored. Set ARENA_SECRET_KEY to that key (it is in the file "
            "`secret-key` of its data directory), or pass --without-keys."
        )
    return [f"{trouble} Their owners must give api_key again."]


def _lacking(digests: set[str]) -> list[str]:
    if not digests:
        return []
    return [
        f"{len(digests)} stored files, such as {min(digests)[:12]}, are missing or damaged, and "
        "the backup lacks them. The replays or agents that need them will say so."
    ]
