"""What a child gives up, for good, before it reads any request. Only the standard library here."""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from arena.agents.sandbox import landlock, seccomp

PR_SET_PDEATHSIG = 1
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION = 0x20080522
OPEN_FILES = 256

capped = False
confined = False


def apply(orders: dict[str, Any]) -> None:
    global capped, confined
    method, program = orders.get("method"), "command" in orders
    if "memory" in orders and sys.platform != "win32":
        _cap(orders["memory"], orders["address_space"], orders["file_size"])
        capped = True
    if method:
        _drop_privileges()
    # bubblewrap has done this itself, and hides the parent.
    if method != "bubblewrap":
        _die_with(orders["parent"])
    if method == "landlock":
        os.chdir("/")
        landlock.restrict(orders["readable"], orders["devices"], os.environ["TMPDIR"], run=program)
    if method:
        seccomp.restrict(gpu=bool(orders["devices"]), program=program)
        confined = True


def _cap(memory: int, address_space: int | None, file_size: int) -> None:
    import resource

    caps = {
        resource.RLIMIT_DATA: memory,
        resource.RLIMIT_AS: address_space or resource.RLIM_INFINITY,
        resource.RLIMIT_FSIZE: file_size,
        resource.RLIMIT_NOFILE: OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, value in caps.items():
        # A lower cap may be in force already, and macOS has none on memory.
        with suppress(ValueError):
            resource.setrlimit(kind, (value, value))


def _drop_privileges() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    header, nothing = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.capset(header, nothing):
        raise OSError(ctypes.get_errno(), "Privileges could not be dropped")


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)
    else:
        threading.Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(parent: int) -> None:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running():
            time.sleep(0.5)
    os._exit(1)
