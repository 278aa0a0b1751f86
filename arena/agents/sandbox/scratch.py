"""A folder for a child that has no file system of its own, held to its size from outside."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

MOST_ENTRIES = 500


class Scratch:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(
            prefix="arena-child-", ignore_cleanup_errors=True
        )
        self.path = self._folder.name

    def exceeds(self, most_bytes: int, pid: int) -> bool:
        """Files that are open count even once they have no name. So does a closed folder."""
        sizes: dict[int, int] = {}
        folders = [self.path]
        while folders and len(sizes) <= MOST_ENTRIES:
            try:
                for entry in os.scandir(folders.pop()):
                    sizes[entry.inode()] = entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
            except FileNotFoundError:
                continue
            except OSError:
                return True
        with suppress(OSError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    if not (status := link.stat()).st_nlink:
                        sizes[status.st_ino] = status.st_size
        return len(sizes) > MOST_ENTRIES or sum(sizes.values()) > most_bytes

    def remove(self) -> None:
        with suppress(RecursionError):
            self._folder.cleanup()
