"""An agent of several files: which of them count, which one plays, and how they travel."""

import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from arena.agents.limits import MEGABYTE, current_limits
from arena.errors import BadInput, UnreadableAgent

MANIFEST = "arena.toml"
ENTRY_POINT = re.compile(rb"^(?:def act(?:_batch)?\s*\(|act(?:_batch)?\s*=)", re.MULTILINE)
KAGGLE_ENTRY = re.compile(rb"^def \w+\(\s*obs\w*[^,)]*,\s*(?:conf|cfg)", re.MULTILINE)
IMPORTED_ENTRY = re.compile(rb"^from \S+ import (?:\([^)]{0,999}|.{0,999})\bact(?:_batch)?\b", re.M)
KAGGLE_NAMES = ("main.py", "submission.py")
CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
LONGEST_PART, LONGEST_PATH, DEEPEST_PATH = 200, 1000, 32
FREE_BYTES, MOST_INFLATION = 64 * MEGABYTE, 10


def is_clutter(name: str) -> bool:
    """What systems and tools leave in a folder. Hidden files go too: `.env` often holds keys."""
    return any(p in CLUTTER or (p.startswith(".") and p.strip(".")) for p in name.split("/"))


def check_names(names: Sequence[str]) -> None:
    """Each must be a place of its own inside the agent's folder."""
    for name in names:
        parts, sound = name.split("/"), name.isprintable() and not re.match(r"\w:|.*\\", name)
        fits = sound and all(p.strip(".") and len(p.encode()) <= LONGEST_PART for p in parts)
        if not fits or len(name.encode()) > LONGEST_PATH or len(parts) > DEEPEST_PATH:
            raise UnreadableAgent(
                f"{name[:80]!r} cannot be a file's name. Rename it, or move it into the folder."
            )
    taken = {str(folder.as_posix()) for name in names for folder in Path(name).parents}
    if len(taken) > (limits := current_limits()).max_archive_members:
        raise UnreadableAgent(f"It has too many folders ({limits.cite('max_archive_members')}).")
    for name in names:
        if name in taken:
            raise UnreadableAgent(
                f"Two files are named {name[:80]!r}. Give each a name of its own."
            )
        taken.add(name)


def top_folder(names: Iterable[str]) -> str:
    """The folders that hold everything, as `bot/`; empty if there are none."""
    common = os.path.commonprefix(list(names))  # noqa: RUF071
    return common[: common.rfind("/") + 1]


def files_in(folder: Path) -> list[str]:
    """By their paths within it, without clutter or virtual environments."""
    names, limits = list[str](), current_limits()
    for entries, (place, folders, files) in enumerate(os.walk(folder, followlinks=True)):
        here = Path(place)
        folders[:] = [
            each
            for each in folders
            if not (is_clutter(each) or (here / each / "pyvenv.cfg").exists())
            and not here.resolve().is_relative_to((here / each).resolve())  # A link in a circle.
        ]
        kept = (here / each for each in files if not is_clutter(each))
        names += [path.relative_to(folder).as_posix() for path in kept if path.is_file()]
        if max(len(names), entries) > limits.max_archive_members:
            raise UnreadableAgent(
                f"{folder.name} has more files than the limit, "
                f"{limits.cite('max_archive_members')}. Keep only what the agent needs in it."
            )
    return sorted(names)


def entry_files(names: Iterable[str], read: Callable[[str], bytes | None]) -> list[str]:
    """The Python files that could be the agent: of those with `act`, the nearest to the top."""
    scripts = [name for name in names if name.endswith(".py")]
    for depth in sorted({name.count("/") for name in scripts}):
        level = {name: read(name) or b"" for name in scripts if name.count("/") == depth}

        def matching(pattern: re.Pattern[bytes], *called: str) -> list[str]:
            return [
                name
                for name, code in level.items()  # noqa: B023
                if (not called or Path(name).name in called) and pattern.search(code)
            ]

        if found := (
            matching(IMPORTED_ENTRY, "agent.py")
            or matching(ENTRY_POINT)
            or matching(KAGGLE_ENTRY, *KAGGLE_NAMES)
            or matching(IMPORTED_ENTRY, "main.py", "__init__.py")
        ):
            return found
    return []


def check_size(name: str, size: int) -> None:
    limits = current_limits()
    if size > limits.max_unpacked_mb * MEGABYTE:
        raise UnreadableAgent(
            f"{name} unpacks to {size / MEGABYTE:,.0f} MB, more than the limit, "
            f"{limits.cite('max_unpacked_mb')}. Save the policy alone."
        )


def inflates_too_much(packed: int, unpacked: int) -> bool:
    """Quotas count what was sent, so small zips must not be able to fill a worker's disk."""
    return unpacked > max(FREE_BYTES, MOST_INFLATION * packed)


def write_zip(files: Mapping[str, Path], target: IO[bytes]) -> None:
    """The same files always give the same bytes."""
    check_names(list(files))
    try:
        check_size("The agent", size := sum(path.stat().st_size for path in files.values()))
        _write_zip(files, target, zipfile.ZIP_DEFLATED)
        if inflates_too_much(target.tell(), size):
            target.seek(0)
            _write_zip(files, target, zipfile.ZIP_STORED)
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None


def _write_zip(files: Mapping[str, Path], target: IO[bytes], compression: int) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, path in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.compress_type, member.file_size = compression, path.stat().st_size
            member.external_attr = (0o755 if os.access(path, os.X_OK) else 0o644) << 16
            with path.open("rb") as source, archive.open(member, "w") as stream:
                shutil.copyfileobj(source, stream)
