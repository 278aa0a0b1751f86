"""A worker that claims jobs straight from the database."""

from arena.services import jobs
from arena.workers.loop_guard import LoopGuard
from arena.workers.worker import Worker

SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.005, 0.1
OUTAGE_POLL_SECONDS = 1.0


class LocalWorker(Worker):
    def fetch(self) -> None:
        guard, pause = LoopGuard("Taking jobs"), SHORTEST_POLL_SECONDS
        while self.wait_for_room():
            lease = None
            with guard:
                lease = jobs.claim_job(self.site, queues=self.queues, worker=self.name)
            if lease:
                pause = SHORTEST_POLL_SECONDS
                self.start(lease)
            else:
                self.stopping.wait(OUTAGE_POLL_SECONDS if guard.failing else pause)
                pause = min(1.5 * pause, LONGEST_POLL_SECONDS)
