"""The memory that the children of a server's or a worker's processes use between them.

Each process writes its children's sizes to a folder, and reads those of the others. All then
agree on which children must go, and each closes its own.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

# Not a setting: it is how worker processes learn of the folder.
FOLDER_VARIABLE = "CHILDREN_USAGE_FOLDER"


class Usage(NamedTuple):
    last_used: float
    """By `time.monotonic`, which is one clock for the whole machine."""
    size: int
    state: Literal["idle", "busy", "pinned"]


@contextmanager
def sharing_memory() -> Iterator[None]:
    """Meanwhile this process, and those that it starts, keep to one total."""
    with tempfile.TemporaryDirectory(prefix="arena-", ignore_cleanup_errors=True) as folder:
        os.environ[FOLDER_VARIABLE] = folder
        try:
            yield
        finally:
            del os.environ[FOLDER_VARIABLE]


def exchange(own: Sequence[Usage]) -> list[Usage]:
    """Publishes this process's children, and gives those of the other processes."""
    if FOLDER_VARIABLE not in os.environ:
        return []
    folder, others = Path(os.environ[FOLDER_VARIABLE]), list[Usage]()
    with suppress(OSError):  # A full disk must not stop play.
        draft = folder / f"{os.getpid()}.draft"
        draft.write_text(json.dumps(own))
        draft.replace(draft.with_suffix(".json"))
    for path in folder.glob("*.json"):
        if int(path.stem) != os.getpid() and psutil.pid_exists(int(path.stem)):
            with suppress(OSError):
                others += map(Usage._make, json.loads(path.read_text()))
    return others


def to_evict(usages: Sequence[Usage], total: int) -> list[Usage]:
    """The longest idle, until the rest fit. The one used last stays, even if it alone does not."""
    excess, leaving = sum(usage.size for usage in usages) - total, []
    for usage in sorted(usages)[:-1]:
        if excess > 0 and usage.state == "idle":
            leaving.append(usage)
            excess -= usage.size
    return leaving


def is_full(usages: Sequence[Usage], total: int) -> bool:
    """Whether a new child should wait. It never waits for children that are not working."""
    needed = sum(usage.size for usage in usages if usage.state != "idle")
    return needed >= total and any(usage.state == "busy" for usage in usages)
