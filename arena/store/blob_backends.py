"""Where blobs are kept: a directory, or a bucket of S3-compatible storage."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from arena.errors import BadInput

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

CHUNK_BYTES = 1 << 20
DRAFTS = "drafts"


class StoredFile(NamedTuple):
    name: str
    size: int
    written_at: datetime


class BlobBackend(Protocol):
    """Names are relative paths. Every failure is an OSError, and absence FileNotFoundError."""

    def write(self, name: str, source: IO[bytes]) -> None:
        """It appears whole or not at all."""

    def read(self, name: str, target: IO[bytes]) -> None: ...

    def look_up(self, name: str) -> StoredFile: ...

    def items(self, folder: str = "") -> Iterator[StoredFile]: ...

    def remove(self, name: str) -> None: ...


def open_backend(url: str) -> BlobBackend:
    parts = urlsplit(url)
    if parts.scheme == "s3" and parts.netloc and "@" not in parts.netloc:
        return Bucket(parts.netloc, parts.path.strip("/"))
    if parts.scheme == "file" and not parts.netloc:
        return Directory(Path(unquote(parts.path)))
    if "://" not in url:
        return Directory(Path(url))
    raise BadInput(
        "ARENA_BLOB_URL is neither a directory nor s3://BUCKET/PREFIX. Correct it, or unset it "
        "to use the data directory. Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    )


class Directory:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def __str__(self) -> str:
        return str(self.root)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A file to fill and then `place`. If it is not placed, it is removed."""
        (self.root / DRAFTS).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / DRAFTS) as folder:
            yield Path(folder, "draft")

    def place(self, draft: Path, name: str) -> Path:
        target = self.root / name
        target.parent.mkdir(exist_ok=True)
        _sync(draft)
        draft.replace(target)
        # A row will soon refer to it, so its name too must outlive a power cut.
        if os.name == "posix":
            _sync(target.parent)
        return target

    def write(self, name: str, source: IO[bytes]) -> None:
        with self.draft() as draft:
            with draft.open("wb") as file:
                shutil.copyfileobj(source, file, CHUNK_BYTES)
            self.place(draft, name)

    def read(self, name: str, target: IO[bytes]) -> None:
        with (self.root / name).open("rb") as file:
            shutil.copyfileobj(file, target, CHUNK_BYTES)

    def look_up(self, name: str) -> StoredFile:
        status = (self.root / name).stat()
        return StoredFile(name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))

    def items(self, folder: str = "") -> Iterator[StoredFile]:
        for parent, _, files in os.walk(self.root / folder):
            for file in files:
                try:
                    yield self.look_up(Path(parent, file).relative_to(self.root).as_posix())
                except FileNotFoundError:
                    continue

    def remove(self, name: str) -> None:
        path = self.root / name
        if name.startswith(f"{DRAFTS}/") and path.parent.name != DRAFTS:
            shutil.rmtree(path.parent, ignore_errors=True)
        path.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Bucket:
    """The endpoint and the credentials come from the usual `AWS_` variables."""

    def __init__(self, bucket: str, prefix: str) -> None:
        self.bucket, self.prefix = bucket, f"{prefix}/" if prefix else ""

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"

    @cached_property
    def _client(self) -> "S3Client":
        import boto3
        from botocore.config import Config

        config = Config(
            connect_timeout=5,
            read_timeout=60,
            retries={"mode": "standard", "total_max_attempts": 2},
            # Arena checks its own hashes, and not every store knows the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return boto3.Session().client("s3", config=config)

    def write(self, name: str, source: IO[bytes]) -> None:
        with _as_os_errors():
            self._client.upload_fileobj(source, self.bucket, self.prefix + name)

    def read(self, name: str, target: IO[bytes]) -> None:
        with _as_os_errors():
            found = self._client.get_object(Bucket=self.bucket, Key=self.prefix + name)
            with closing(found["Body"]) as body:
                while chunk := body.read(CHUNK_BYTES):
                    target.write(chunk)

    def look_up(self, name: str) -> StoredFile:
        with _as_os_errors():
            found = self._client.head_object(Bucket=self.bucket, Key=self.prefix + name)
        return StoredFile(name, found["ContentLength"], found["LastModified"])

    def items(self, folder: str = "") -> Iterator[StoredFile]:
        prefix = self.prefix + (f"{folder}/" if folder else "")
        with _as_os_errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=prefix):
                for found in page.get("Contents", []):
                    name = found["Key"].removeprefix(self.prefix)
                    yield StoredFile(name, found["Size"], found["LastModified"])

    def remove(self, name: str) -> None:
        with _as_os_errors():
            self._client.delete_object(Bucket=self.bucket, Key=self.prefix + name)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except ClientError as error:
        absent = error.response.get("Error", {}).get("Code") in ("404", "NoSuchKey")
        raise (FileNotFoundError if absent else OSError)(str(error)) from error
    except (BotoCoreError, Boto3Error, ValueError) as error:
        raise OSError(str(error)) from error
