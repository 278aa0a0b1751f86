"""A worker that Celery wakes when there are jobs.

A message names no job, since only the database knows whose turn it is. So it may be lost,
repeated or late. The solo pool suits that: nothing forks, so CUDA and warm models work; and while
the task has not returned, no other message is taken from where an idle worker could have it.
"""

import threading
from collections.abc import Collection

from arena.services.site import Site
from arena.workers.broker import TASK, Broker
from arena.workers.worker import WATCH_SECONDS, Worker


class CeleryWorker(Worker):
    def __init__(
        self, site: Site, queues: Collection[str], stopping: threading.Event, broker: Broker
    ) -> None:
        super().__init__(site, queues, stopping)
        self.celery = broker.celery
        self._woken, self._asleep = threading.Event(), threading.Event()
        self._consumer = threading.Thread(target=self._consume, name="celery", daemon=True)

    def run(self) -> None:
        self._consumer.start()
        super().run()

    def sleep(self, idle_seconds: float) -> None:
        self._asleep.set()
        while not self._woken.wait(WATCH_SECONDS) and not self.stopping.is_set():
            if not self._consumer.is_alive():
                self.stopping.set()
        self._woken.clear()

    def _consume(self) -> None:
        def wake() -> None:
            self._asleep.clear()
            self._woken.set()
            self._asleep.wait()

        self.celery.task(name=TASK, shared=False)(wake)
        self.celery.set_current()
        self.celery.WorkController(
            hostname=f"arena@{self.name}",
            queues=list(self.queues),
            pool_cls="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
