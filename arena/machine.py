"""What this machine, or its container, allows a process."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

# Where the system sets no hard limit, as on macOS, it still refuses much more than this.
FILES_WITHOUT_HARD_LIMIT = 10_240


def raise_file_limit() -> None:
    """To the hard limit. Processes that are started afterwards inherit it."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = max(soft, FILES_WITHOUT_HARD_LIMIT) if hard == resource.RLIM_INFINITY else hard
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def file_limit() -> int:
    """How many files and connections this process may have open."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def short_of_files() -> bool:
    """Whether three quarters of the limit are open. A new file gets the lowest free number."""
    try:
        os.close(number := os.open(os.devnull, os.O_RDONLY))
    except OSError:
        return True
    return number >= 0.75 * file_limit()


@cache
def memory_limit(root: Path = Path("/")) -> int:
    """In bytes: the machine's memory, or the tightest limit of this process's control groups."""
    limits, groups = [int(psutil.virtual_memory().total)], root / "sys/fs/cgroup"
    files = {"": (groups, "memory.max"), "memory": (groups / "memory", "memory.limit_in_bytes")}
    for line in _system_file(root / "proc/self/cgroup").splitlines():
        _, controller, path = line.split(":", 2)
        if controller in files:
            (mount, name), group = files[controller], Path(path.lstrip("/"))
            texts = (_system_file(mount / each / name) for each in (group, *group.parents))
            limits += [int(text) for text in texts if text.strip().isdigit()]
    return min(limits)


def out_of_memory_kills() -> int:
    """How many processes Linux has ended for lack of memory, in a container or outside."""
    counters = dict(line.split() for line in _system_file(Path("/proc/vmstat")).splitlines())
    return int(counters.get("oom_kill", 0))


def _system_file(path: Path) -> str:
    """Empty on a system that has no such file."""
    try:
        return path.read_text()
    except OSError:
        return ""
