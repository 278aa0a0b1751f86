"""Tells the broker what this process has committed, without ever making a commit wait."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from arena.services.site import Site
from arena.store import jobs
from arena.store.database import News
from arena.workers.loop_guard import LoopGuard

if TYPE_CHECKING:
    from arena.workers.broker import Broker

# For jobs that were queued with a delay, and messages that were lost.
ROUND_SECONDS = 0.5
MOST_MESSAGES = 64
"""In each queue. A worker that one has woken takes jobs until none is left."""


class Dispatcher:
    def __init__(self, site: Site, broker: "Broker") -> None:
        self.site, self.broker = site, broker
        self._woken, self._lock = threading.Event(), threading.Lock()
        self._news = News()
        self._closed = False

    def note(self, news: News) -> None:
        with self._lock:
            self._news.matches |= news.matches
            self._news.jobs |= news.jobs
        self._woken.set()

    def wake_workers(self) -> None:
        """Sees to it that each queue has a message for each job that is ready."""
        depths = {q: depth for q, depth in self.broker.depths().items() if depth < MOST_MESSAGES}
        with self.site.database.reading() as db:
            ready = {queue: jobs.count_ready(db, queue, most=MOST_MESSAGES) for queue in depths}
        for queue, depth in depths.items():
            if ready[queue] > depth:
                self.broker.wake(queue, ready[queue] - depth)

    def run(self) -> None:
        guard = LoopGuard("Waking workers")
        while not self._closed:
            quiet = not self._woken.wait(ROUND_SECONDS)
            self._woken.clear()
            with self._lock:
                news, self._news = self._news, News()
            with guard:
                if news.matches:
                    self.broker.announce(news.matches)
                if news.jobs or quiet:
                    self.wake_workers()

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
