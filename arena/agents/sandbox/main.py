"""Where a child starts: it ties itself to its parent, confines itself, then serves requests."""

import importlib
import json
import os
import site
import sys
from pathlib import Path
from typing import Any, NoReturn

from arena.agents.sandbox import restrictions


def main() -> None:
    orders = json.loads(sys.argv.pop())
    if "command" in orders:
        _become_program(orders)
    # The pipes move aside, so that whatever an agent prints or reads cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # Restrictions bind one thread and those it starts, so they come before NumPy is imported.
    restrictions.apply(orders)
    if packages := orders.get("packages"):
        site.addsitedir(packages)  # Last on the path, so it hides nothing that Arena imports.

    from arena.agents.sandbox.serving import serve

    serve(importlib.import_module(orders["service"]).Service(), requests, replies)


def _become_program(orders: dict[str, Any]) -> NoReturn:
    """The program takes over this process, with its pipes and all its restrictions."""
    restrictions.apply(orders)
    ready, command = json.dumps([{"ready": True}, {}]).encode(), orders["command"]
    # As `wire` would write it, which needs NumPy.
    os.write(1, len(ready).to_bytes(4, "little") + ready)
    try:
        os.chdir(orders["folder"])
        if sys.platform == "win32":
            import subprocess

            sys.exit(subprocess.call(command))
        os.execv(command[0], command)
    except OSError as error:
        sys.exit(
            f"{Path(command[0]).name} cannot be started: {error.strerror}. A binary must be built "
            "for this machine, at best statically, and an interpreter must be installed."
        )
