"""One worker process: `python -m arena.workers.process QUEUE...`."""

import logging
import os
import sys

from arena.workers.dispatcher import dispatching
from arena.workers.lifecycle import begin
from arena.workers.worker import LocalWorker

log = logging.getLogger("arena.workers.process")


def main(queues: list[str]) -> None:
    site, stopping = begin()
    if "gpu" in queues:
        _announce_device()
    with dispatching(site) as dispatcher:
        if dispatcher:
            from arena.workers.celery_worker import CeleryWorker

            CeleryWorker(site, queues, stopping, dispatcher.broker).run()
        else:
            LocalWorker(site, queues, stopping).run()
    # A job that ignored the call to stop has been handed back, and must not be waited for.
    os._exit(0)


def _announce_device() -> None:
    import torch

    if torch.cuda.is_available():
        log.info("The gpu queue runs on %s.", torch.cuda.get_device_name())
    else:
        log.warning("torch finds no CUDA device, so this worker runs `gpu` jobs on the CPU.")


if __name__ == "__main__":
    main(sys.argv[1:])
