"""Tells the broker what this process has committed, without ever making a commit wait."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from arena.services.site import Site
from arena.store import outbox
from arena.store.database import News
from arena.workers.loop_guard import LoopGuard

if TYPE_CHECKING:
    from arena.workers.broker import Broker

log = logging.getLogger(__name__)

# For jobs that were queued with a delay, or by a process that died before it could send them.
ROUND_SECONDS = 0.5
MOST_STALE_MESSAGES = 1000


class Dispatcher:
    def __init__(self, site: Site, broker: "Broker") -> None:
        self.site, self.broker = site, broker
        self._woken, self._lock = threading.Event(), threading.Lock()
        self._matches: set[str] = set()
        self._closed = False

    def note(self, news: News) -> None:
        with self._lock:
            self._matches |= news.matches
        self._woken.set()

    def deliver(self) -> None:
        with self._lock:
            matches, self._matches = self._matches, set()
        if matches:
            self.broker.announce(matches)
        with self.site.database.reading() as db:
            if not outbox.any_unsent(db):
                return
        with self.site.database.writing() as db:
            notices = outbox.take_unsent(db)
        self.broker.send(notices)
        if len(notices) == outbox.BATCH:
            self._woken.set()

    def sweep(self) -> None:
        """Have the jobs sent again whose messages Redis, or a worker that died, has lost."""
        depths = self.broker.depths()
        with self.site.database.reading() as db:
            waiting = outbox.count_sent(db, settled=False)
        for lane, depth in depths.items():
            # Those of cancelled jobs pile up on a queue that nobody serves.
            if depth > 2 * waiting.get(lane, 0) + MOST_STALE_MESSAGES:
                self.broker.purge(lane)
                depths[lane] = 0
        with self.site.database.writing() as db:
            if lost := outbox.resend_lost(db, depths):
                log.info("Sending %d jobs again, whose messages were lost.", lost)

    def run(self) -> None:
        guard = LoopGuard("Sending jobs")
        while not self._closed:
            self._woken.clear()
            with guard:
                self.deliver()
            self._woken.wait(ROUND_SECONDS)

    def close(self) -> None:
        self._closed = True
        self._woken.set()


def broker_of(site: Site) -> "Broker | None":
    if site.settings.broker_url is None:
        return None
    from arena.workers.broker import Broker

    return Broker(site.settings.broker_url.get_secret_value())


@contextmanager
def dispatching(site: Site) -> Iterator[Dispatcher | None]:
    """Meanwhile, what this process commits reaches the broker, if there is one."""
    broker = broker_of(site)
    if broker is None:
        yield None
        return
    dispatcher = Dispatcher(site, broker)
    site.database.listeners.append(dispatcher.note)
    threading.Thread(target=dispatcher.run, name="dispatcher", daemon=True).start()
    try:
        yield dispatcher
    finally:
        site.database.listeners.remove(dispatcher.note)
        dispatcher.close()
