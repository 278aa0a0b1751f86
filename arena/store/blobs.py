"""Uploads and records, stored under the SHA-256 of their content."""

import hashlib
import io
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO

from arena.errors import StoreUnavailable
from arena.settings import Settings
from arena.store.blob_backends import (
    CHUNK_BYTES,
    DRAFTS,
    BlobBackend,
    Directory,
    StoredFile,
    open_backend,
)
from arena.store.columns import now

BLOB_NAME = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})")
# A path that was handed out this lately may be about to be opened.
IN_USE = timedelta(minutes=5)
LONGEST_WRITE = timedelta(days=1)


class BlobLost(StoreUnavailable):
    """The store answers, but has no such content. Waiting will not help."""

    def __init__(self, digest: str, what: str = "The stored file") -> None:
        super().__init__(f"{what} ({digest[:12]}) is missing or damaged. Restore it from a backup.")
        self.digest = digest


class Blobs:
    """With ARENA_BLOB_URL, the local directory is only a cache of the shared store."""

    def __init__(self, settings: Settings) -> None:
        own = Directory(settings.data_dir / "blobs")
        self.backend: BlobBackend = open_backend(settings.blob_url) if settings.blob_url else own
        self._local = Directory(settings.data_dir / "cache" / "blobs") if settings.blob_url else own
        self._cached = self._local is not self.backend
        self._room, self._added = settings.blob_cache_bytes, 0

    def put(self, content: bytes | IO[bytes]) -> str:
        """A blob appears whole or not at all, and before any row refers to it."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        digest = hashlib.sha256()
        with explained("stored"), self._local.draft() as draft:
            with draft.open("wb") as file:
                while chunk := source.read(CHUNK_BYTES):
                    digest.update(chunk)
                    file.write(chunk)
            name = name_of(digest.hexdigest())
            if self._cached:
                with draft.open("rb") as file:
                    self.backend.write(name, file)
            self._keep(draft, name)
        return digest.hexdigest()

    def get(self, digest: str) -> bytes:
        with explained("read"):
            return self.path(digest).read_bytes()

    def path(self, digest: str) -> Path:
        """A local file whose content has been verified."""
        location = self._local.root / name_of(digest)
        with explained("read"):
            if _has_digest(location, digest):
                if self._cached:
                    location.touch()
                return location
            if not self._cached:
                raise BlobLost(digest)
            with self._local.draft() as draft:
                self.copy(digest, draft)
                return self._keep(draft, name_of(digest))

    def copy(self, digest: str, target: Path) -> None:
        """From the store itself, verified."""
        with explained("read"):
            with target.open("wb") as file, suppress(FileNotFoundError):
                self.backend.read(name_of(digest), file)
            if not _has_digest(target, digest):
                raise BlobLost(digest)

    def is_intact(self, digest: str) -> bool:
        """In the store itself."""
        with explained("read"), tempfile.SpooledTemporaryFile(16 * CHUNK_BYTES) as file:
            with suppress(FileNotFoundError):
                self.backend.read(name_of(digest), file)
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest() == digest

    def remove(self, digest: str, *, written_before: datetime) -> bool:
        """False if it is kept, since the same content was stored since then."""
        with explained("removed"), suppress(FileNotFoundError):
            if self.backend.look_up(name_of(digest)).written_at >= written_before:
                return False
            for backend in (self.backend, self._local):
                backend.remove(name_of(digest))
        return True

    def stored(self) -> dict[str, StoredFile]:
        """By digest."""
        with explained("listed"):
            found = ((BLOB_NAME.fullmatch(item.name), item) for item in self.backend.items())
            return {name[2]: item for name, item in found if name}

    def tidy(self, needed: Collection[str] | None = None) -> None:
        """Remove what interrupted writes left, and what the cache has no room or no need for."""
        with explained("removed"):
            for item in list(self._local.items()) if self._cached and needed is not None else []:
                name = BLOB_NAME.fullmatch(item.name)
                if name and name[2] not in (needed or ()) and item.written_at < now() - IN_USE:
                    self._local.remove(item.name)
            for backend in {self.backend, self._local}:
                for item in list(backend.items(DRAFTS)):
                    if item.written_at < now() - LONGEST_WRITE:
                        backend.remove(item.name)
            self._trim()

    def _keep(self, draft: Path, name: str) -> Path:
        self._added += draft.stat().st_size
        location = self._local.place(draft, name)
        if self._added > self._room / 10:
            self._trim()
        return location

    def _trim(self) -> None:
        if not self._cached:
            return
        self._added, used = 0, 0
        for item in sorted(self._local.items(), key=lambda item: item.written_at, reverse=True):
            used += item.size
            if used > self._room and item.written_at < now() - IN_USE:
                self._local.remove(item.name)


def name_of(digest: str) -> str:
    return f"{digest[:2]}/{digest}"


@contextmanager
def explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).rstrip(".")
        raise StoreUnavailable(
            f"A file could not be {action}: {cause}. Check that the blob store (ARENA_BLOB_URL, or "
            "the data directory) can be reached and has room."
        ) from error


def _has_digest(path: Path, digest: str) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest
    except FileNotFoundError:
        return False
