"""Puts a zip of code on disk, where it can run. A child inflates it, and this side only writes."""

import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from arena.agents.layout import MOST_INFLATION, check_names, inflates_too_much
from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.errors import AgentUnavailable, UnreadableAgent

UNPACKED = ".unpacked"
"""Hidden, so that it is no part of an upload beside which it lies."""


def unpack(children: AgentChildren, home: Path) -> Path:
    """Several processes may share `home`: a file that is there already, and intact, is kept."""
    folder = home / UNPACKED
    with children.child() as child:
        listing = child.load(Message({"do": "listing"})).body
        members, unpacked = listing["members"], sum(size for _, size, _ in listing["members"])
        check_names([name for name, _, _ in members])
        if children.launch.isolated and inflates_too_much(listing["size"], unpacked):
            raise UnreadableAgent(
                f"The zip archive unpacks to {unpacked / MEGABYTE:,.0f} MB, over {MOST_INFLATION} "
                "times its size. Zip it without compression, or give `arena submit` its folder."
            )
        for name, _, checksum in members:
            if not _is_intact(folder / name, checksum):
                data = child.load(Message({"do": "member", "name": name})).arrays["data"]
                _write(folder / name, data.data, home)
    return folder


def _is_intact(path: Path, checksum: int) -> bool:
    with suppress(OSError), path.open("rb") as file:
        found = 0
        while piece := file.read(MEGABYTE):
            found = zlib.crc32(piece, found)
        return found == checksum
    return False


def _write(path: Path, data: memoryview, home: Path) -> None:
    """Executable, since a zip made on Windows does not say which files are."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=home, prefix=".", delete=False) as draft:
            draft.write(data)
        Path(draft.name).chmod(0o755)
        Path(draft.name).replace(path)
    except OSError as error:
        raise AgentUnavailable(f"Its files could not be unpacked: {error.strerror}.") from None
