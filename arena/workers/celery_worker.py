"""A worker to which Celery delivers jobs' ids.

Celery only delivers. The job's row decides whether it runs, so a message may be lost, repeated
or late. The solo pool suits that: nothing forks, so CUDA and warm models work; and while the
task has not returned, no other message is taken from where an idle worker could have it.
"""

import logging
import threading
from collections.abc import Collection

from arena.services import jobs
from arena.services.site import Site
from arena.workers.broker import TASK, Broker
from arena.workers.loop_guard import LoopGuard
from arena.workers.worker import Worker

log = logging.getLogger(__name__)

OUTAGE_PAUSE_SECONDS = 0.5


class CeleryWorker(Worker):
    def __init__(
        self, site: Site, queues: Collection[str], stopping: threading.Event, broker: Broker
    ) -> None:
        super().__init__(site, queues, stopping)
        self.celery = broker.celery
        self._guard = LoopGuard("Taking jobs")

    def fetch(self) -> None:
        def run_job(job_id: str) -> None:
            self._take(job_id)
            if not self.wait_for_room():
                # The process is about to end, and must take no further message with it.
                threading.Event().wait()

        self.celery.task(name=TASK, shared=False)(run_job)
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

    def _take(self, job_id: str) -> None:
        """While the database is away it holds on, or else it would empty the broker in vain."""
        while not self.stopping.is_set():
            with self._guard:
                lease = jobs.claim_sent_job(self.site, job_id, queues=self.queues, worker=self.name)
                if lease:
                    self.start(lease)
                else:
                    log.debug("Job %s is not waiting, so its message is dropped.", job_id)
                return
            self.stopping.wait(OUTAGE_PAUSE_SECONDS)
