"""In a child: serves the episodes of one Python driver, as `python serve.py DRIVER.py`.

It needs only the standard library of Python 3.9, and imports nothing of Arena's.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
import threading
import time
import traceback
from typing import IO, Any

PROTOCOL = 1
NETWORK_EVENTS = frozenset(
    f"socket.{name}" for name in ("connect", "getaddrinfo", "gethostbyname", "sendto", "sendmsg")
)


def main(driver_path: str) -> None:
    # Libraries print, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # Python put this folder first, where Arena's modules could hide the library's.
    del sys.path[0]
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    sys.addaudithook(_refuse_network)
    try:
        driver = runpy.run_path(driver_path)
    except ModuleNotFoundError as error:
        _send(replies, {"missing": error.name})
        return
    _send(replies, {"protocol": PROTOCOL})
    episodes: dict[int, Any] = {}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        for ended in request["ended"]:
            episodes.pop(ended, None)
        try:
            _send(replies, {"results": [_call(driver, episodes, *c) for c in request["calls"]]})
        except Exception as error:
            traceback.print_exc()
            _send(replies, {"error": f"{type(error).__name__}: {error}"})


def _call(
    driver: dict[str, Any], episodes: dict[int, Any], episode: Any, method: str, *arguments: Any
) -> Any:
    if episode is None:
        return driver[method](*arguments)
    if method == "start":
        episodes[episode] = driver["Episode"](*arguments)
        return episodes[episode].status()
    result = getattr(episodes[episode], method)(*arguments)
    return episodes[episode].status() if method == "step" else result


def _send(replies: IO[str], reply: dict[str, Any]) -> None:
    replies.write(json.dumps(reply, default=lambda value: value.tolist(), allow_nan=False) + "\n")
    replies.flush()


def _end_with_parent(parent: int) -> None:
    """A game that hangs would never see its input close."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    """Rules that depend on a server could not be replayed."""
    if event in NETWORK_EVENTS:
        raise PermissionError("a game may not use the network")


if __name__ == "__main__":
    main(sys.argv[1])
