"""Loaded by every process under test. It acts when a shard's record is about to be stored.

Files in the folder FAULT_SWITCHES say how:

    hold      shards after a match's first wait there, and leave a file in held/
    full      the next write fails for lack of space
    poison    shards of the match whose id it holds kill their process
"""

import errno
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

SWITCHES = Path(os.environ["FAULT_SWITCHES"])
real_fsync = os.fsync


def names(switch, match_id):
    with suppress(FileNotFoundError):
        return (SWITCHES / switch).read_text() == match_id


def fsync(descriptor):
    if threading.current_thread().name.startswith("job play "):
        match_id, shard = threading.current_thread().name.split()[2:]
        if shard != "0" and (SWITCHES / "hold").exists():
            (SWITCHES / "held" / f"{os.getpid()} {match_id} {shard}").touch()
            while (SWITCHES / "hold").exists():
                time.sleep(0.02)
        if names("poison", match_id):
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            (SWITCHES / "full").rename(SWITCHES / "was-full")
        except FileNotFoundError:
            pass
        else:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    real_fsync(descriptor)


os.fsync = fsync
