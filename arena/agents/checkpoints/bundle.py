"""The files of one agent, in a folder or an archive, read within the limits."""

import io
import posixpath
import stat
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from arena.agents.layout import check_size, files_in, is_clutter, top_folder
from arena.agents.limits import current_limits
from arena.errors import UnreadableAgent

UTF8_FLAG = 0x800


class Bundle(ABC):
    names: list[str]
    """The files that were handed over, among which the model is."""

    @property
    def contents(self) -> list[str]:
        return self.names

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """None if it is not there, or lies outside the bundle."""

    def read_beside(self, name: str, other: str) -> bytes | None:
        return self.read(posixpath.join(posixpath.dirname(name), other))

    def read_option(self, path: str) -> bytes | None:
        """A file that an option names."""
        return self.read(path)

    def option_path(self, path: str) -> Path | None:
        """Where that file is on disk, if it is."""
        return None

    def neighbours(self, patterns: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """A user's own files near the model, as an option would name them, with their starts."""
        return iter(())


class Folder(Bundle):
    def __init__(self, source: Path, *, isolated: bool) -> None:
        self._isolated = isolated
        if source.is_dir():
            names = files_in(source) or sorted(e.name for e in source.iterdir() if e.is_file())
            top = top_folder(names)
            self.path, self.names = source / top, [name.removeprefix(top) for name in names]
        else:
            self.path, self.names = source.parent, [source.name]

    def read(self, name: str) -> bytes | None:
        if "\0" in name or posixpath.isabs(name) or ".." in Path(name).parts or Path(name).drive:
            return None
        path = self.path / name
        # A user's own links are followed: caches and experiment trackers are full of them.
        if self._isolated and not path.resolve().is_relative_to(self.path.resolve()):
            return None
        return _read_file(path)

    def read_option(self, path: str) -> bytes | None:
        if self._isolated:
            return self.read(path)
        return _read_file(self.option_path(path))

    def option_path(self, path: str) -> Path:
        """A user's own is looked for from the working directory, then beside the model."""
        given = Path(path).expanduser()
        return given.absolute() if not self._isolated and given.is_file() else self.path / path

    def neighbours(self, patterns: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for pattern in () if self._isolated else patterns:
            for path in filter(Path.is_file, sorted(self.path.glob(pattern))):
                name = str(path.relative_to(self.path))
                with suppress(OSError), path.open("rb") as file:
                    yield name if self.option_path(name) == path else str(path), file.read(4096)


class Archive(Bundle):
    """Nothing is unpacked to disk, so the names of members cannot do harm."""

    def __init__(self, data: bytes, name: str, outer: Bundle | None = None) -> None:
        self._name, self._outer, limits = name, outer, current_limits()
        self._zip, self.size = zipfile.ZipFile(io.BytesIO(data)), len(data)
        members = self._zip.infolist()
        if len(members) > limits.max_archive_members:
            raise UnreadableAgent(
                f"{name} has {len(members):,} members, more than the limit, "
                f"{limits.cite('max_archive_members')}."
            )
        check_size(name, sum(member.file_size for member in members))
        # Windows PowerShell writes backslashes, and `zip -r bot.zip ./*` may write `./`.
        named = ((_member_name(each), each) for each in members)
        self._members = {name: each for name, each in named if name and not name.endswith("/")}
        self.names = [name for name in self._members if not name.startswith("__MACOSX/")]
        if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            # Python unpacks the other methods without a bound.
            raise UnreadableAgent(f"{name} uses an unusual compression. Zip it with deflate.")

    @property
    def contents(self) -> list[str]:
        """Its names without clutter, such as a virtual environment that was zipped along."""
        marks = (name for name in self.names if name.endswith("/pyvenv.cfg"))
        environments = tuple(name.removesuffix("pyvenv.cfg") for name in marks)
        return [n for n in self.names if not (is_clutter(n) or n.startswith(environments))]

    def listing(self) -> list[tuple[str, int, int]]:
        """The name, size and CRC-32 of each of its contents."""
        members = {name: self._members[name] for name in self.contents}
        if links := [n for n, each in members.items() if stat.S_ISLNK(each.external_attr >> 16)]:
            raise UnreadableAgent(f"{links[0]} in {self._name} is a link. Zip the file itself.")
        return [(name, each.file_size, each.CRC) for name, each in members.items()]

    def read(self, name: str) -> bytes | None:
        member = self._members.get(posixpath.normpath(name))
        if member is None:
            return None
        with self._zip.open(member) as stream:
            # Never more than it declared, whatever it holds.
            return stream.read(member.file_size + 1)

    def read_option(self, path: str) -> bytes | None:
        return self.read(path) or (self._outer.read_option(path) if self._outer else None)

    def option_path(self, path: str) -> Path | None:
        """A member's leads through the zip file, from which Python can import."""
        if isinstance(self._outer, Folder) and posixpath.normpath(path) in self._members:
            return self._outer.path / self._name / path
        return self._outer.option_path(path) if self._outer else None


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")


def _read_file(path: Path) -> bytes | None:
    try:
        if not path.is_file():
            return None
        check_size(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableAgent(f"{path.name} cannot be read: {error.strerror}.") from None
