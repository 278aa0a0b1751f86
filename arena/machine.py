"""What this machine, or its container, allows a process."""

import os
import sys
from contextlib import suppress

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
