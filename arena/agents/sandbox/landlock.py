"""Limits the files that this process can open. See landlock(7) for the numbers."""

import ctypes
import os
import struct
from pathlib import Path

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
EXECUTE, WRITE_FILE, READ_FILE, READ_FOLDER, DEVICE_IOCTL = 1, 2, 4, 8, 1 << 15
REMOVE_FOLDER, REMOVE_FILE, MAKE_FOLDER, MAKE_FILE = 1 << 4, 1 << 5, 1 << 7, 1 << 8
MOVE, TRUNCATE = 1 << 13, 1 << 14
RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}
"""How many kinds of access each version of Landlock controls."""
NEWEST_RIGHTS = 16
# ONNX Runtime complains if it cannot look for GPUs.
MACHINE_FACTS = (
    "/sys/bus/pci/devices",
    "/sys/class/drm",
    "/proc/self",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/dev/urandom",
)


def restrict(readable: list[str], devices: list[str], scratch: str, *, run: bool) -> None:
    """With `run`, what is readable may be executed too."""
    version = _call(CREATE_RULESET, None, 0, ASK_VERSION)
    handled = (1 << RIGHTS_BY_VERSION.get(version, NEWEST_RIGHTS)) - 1
    ruleset = _call(CREATE_RULESET, struct.pack("Q", handled), 8, 0)
    driver = ["/proc/driver/nvidia", "/proc/devices", "/proc/sys/vm"] if devices else []
    rights = dict.fromkeys([*readable, *MACHINE_FACTS, *driver], READ_FILE | READ_FOLDER)
    rights |= dict.fromkeys(readable if run else [], READ_FILE | READ_FOLDER | EXECUTE)
    rights |= dict.fromkeys([os.devnull, *devices], READ_FILE | WRITE_FILE | DEVICE_IOCTL)
    rights[scratch] = READ_FILE | READ_FOLDER | WRITE_FILE | TRUNCATE | MOVE
    rights[scratch] |= MAKE_FILE | MAKE_FOLDER | REMOVE_FILE | REMOVE_FOLDER
    if devices:
        # CUDA names its threads by writing here.
        rights["/proc/self/task"] = READ_FILE | WRITE_FILE
    for path, allowed in rights.items():
        if Path(path).exists():
            allowed &= handled if Path(path).is_dir() else handled & ~READ_FOLDER
            handle = os.open(path, os.O_PATH)
            _call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", allowed, handle), 0)
            os.close(handle)
    _call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(f"Landlock is not available: {os.strerror(ctypes.get_errno())}")
    return result
