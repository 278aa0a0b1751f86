"""Games whose rules are a file. Such a game is named by the file's SHA-256, and kept under it."""

import hashlib
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

from arena.errors import BadInput, StoreUnavailable, TooLarge, UnknownGame

PREFIX = "efg:"
STORED = re.compile(r"efg:([0-9a-f]{64})(-v\d{1,6})?")
MOST_BYTES = 16 * 2**20
TOO_LARGE = (
    f"A game's file has at most {MOST_BYTES // 2**20} MB. Add a larger game as a package instead."
)


class Store(Protocol):
    def get(self, digest: str) -> bytes:
        """Raises `StoreUnavailable` if it lacks that content."""


stores: WeakSet[Store] = WeakSet()
"""Those of the servers that this process has open."""
_read: dict[str, bytes] = {}
"""What this process has read, but could not keep on disk."""


def digest_in(name: str) -> str | None:
    found = STORED.fullmatch(name.strip())
    return found[1] if found else None


def file_in(name: str) -> Path | None:
    """The file that a game's name gives by its path."""
    name = name.strip()
    if not name.startswith(PREFIX) or digest_in(name):
        return None
    return Path(os.path.expanduser(name.removeprefix(PREFIX).strip()))  # noqa: PTH111


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnknownGame(f"There is no file {path}. Write efg: and the path of a Gambit file.")
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check its path.") from None
    if len(content) > MOST_BYTES:
        raise TooLarge(TOO_LARGE)
    return content


def text_of(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        return str(from_bytes(content).best() or "")


def name_for(content: bytes) -> str:
    return PREFIX + hashlib.sha256(content).hexdigest()


def by_content(name: str) -> str:
    """The name under which a server knows the game. Other names stay as they are."""
    path = file_in(name)
    return name if path is None else name_for(read_file(path))


def keep(content: bytes) -> str:
    """So that other processes, and saved episodes, can load it by the name that this returns."""
    name = name_for(content)
    digest = name.removeprefix(PREFIX)
    try:
        if _kept(digest) is None:
            (path := _path(digest)).parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                (draft := Path(folder) / path.name).write_bytes(content)
                draft.replace(path)
    except (OSError, RuntimeError):
        _read[digest] = content
    return name


def content_of(digest: str) -> bytes:
    trouble = ""
    for store in list(stores):
        try:
            return store.get(digest)
        except StoreUnavailable as error:
            trouble = f" On this server: {error}"
    if (content := _read.get(digest) or _kept(digest)) is None:
        raise UnknownGame(
            f"This machine lacks the file of {PREFIX}{digest}. Name it once as efg:FILE, in any "
            f"command.{trouble}"
        )
    return content


def _kept(digest: str) -> bytes | None:
    with suppress(OSError, RuntimeError):
        if name_for(content := _path(digest).read_bytes()) == PREFIX + digest:
            return content
    return None


def _path(digest: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "arena" / "games" / f"{digest}.efg"
