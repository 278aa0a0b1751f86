"""Where a child starts: it ties itself to its parent, confines itself, then serves requests."""

import importlib
import json
import os
import sys

from arena.agents.sandbox import restrictions


def main() -> None:
    orders = json.loads(sys.argv.pop())
    # The pipes move aside, so that whatever an agent prints or reads cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # Restrictions bind one thread and those it starts, so they come before NumPy is imported.
    restrictions.apply(orders)

    from arena.agents.sandbox.serving import serve

    serve(importlib.import_module(orders["service"]).Service(), requests, replies)
