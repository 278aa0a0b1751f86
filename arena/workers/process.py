"""One worker process: `python -m arena.workers.process QUEUE...`."""

import logging
import os
import sys
import threading

from arena.errors import ArenaError, StoreUnavailable
from arena.logs import configure_logs
from arena.services.site import Site
from arena.settings import Settings
from arena.workers.dispatcher import dispatching
from arena.workers.lifecycle import stop_with_parent

log = logging.getLogger("arena.workers.process")

WIND_UP_SECONDS = 10.0
SHORTEST_FREEZE_SECONDS = 120.0


def begin() -> tuple[Site, threading.Event]:
    """The arena, once its stores answer, and the event that says when to stop."""
    settings = Settings.from_environment()
    configure_logs(settings.log_format, settings.log_level)
    stopping = stop_with_parent(
        seconds_to_stop=settings.stop_seconds + WIND_UP_SECONDS,
        longest_freeze=max(4 * settings.lease_seconds, SHORTEST_FREEZE_SECONDS),
    )
    while not stopping.is_set():
        try:
            return Site.open(settings), stopping
        except StoreUnavailable as error:
            log.warning("%s", error)
            stopping.wait(2.0)
        except ArenaError as error:
            log.error("%s", error)
            sys.exit(2)
    sys.exit(0)


def main(queues: list[str]) -> None:
    site, stopping = begin()
    if "gpu" in queues:
        _announce_device()
    with dispatching(site) as dispatcher:
        if dispatcher:
            from arena.workers.celery_worker import CeleryWorker

            CeleryWorker(site, queues, stopping, dispatcher.broker).run()
        else:
            from arena.workers.local_worker import LocalWorker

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
