"""Keeps the most recently used agents loaded."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from arena.agents.base import Agent as Player
from arena.games.contract import Game
from arena.services.agents.running import is_trusted, load_entry
from arena.services.site import Site
from arena.store.tables import Entry

WARM_AGENTS = 64


@dataclass
class _Warm:
    player: Player
    users: int = 0


_warm: OrderedDict[tuple[Site, str, str, int, bool], _Warm] = OrderedDict()
_lock = threading.Lock()


@contextmanager
def borrow(site: Site, entry: Entry, game: Game) -> Iterator[Player]:
    """The agent, loaded once per process for as long as it is among the most recently used."""
    key = (site, entry.agent_id, game.key, entry.agent.revision, is_trusted(entry.agent))
    with _lock:
        if key not in _warm:
            _warm[key] = _Warm(load_entry(site, entry, game))
        _warm.move_to_end(key)
        warm = _warm[key]
        warm.users += 1
    try:
        yield warm.player
    finally:
        with _lock:
            warm.users -= 1
        unload_idle(keep=WARM_AGENTS)


def unload_idle(*, keep: int) -> None:
    with _lock:
        idle = [key for key, warm in _warm.items() if not warm.users]
        leaving = [_warm.pop(key) for key in idle[: max(len(_warm) - keep, 0)]]
    for warm in leaving:
        warm.player.close()
