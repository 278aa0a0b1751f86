"""Keeps this machine's worker processes running."""

import logging
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

from arena.errors import StoreUnavailable
from arena.services import housekeeping, jobs, workers
from arena.services.site import Site
from arena.workers.lifecycle import WIND_UP_SECONDS, describe_end, let_go, start_child
from arena.workers.loop_guard import LoopGuard

log = logging.getLogger(__name__)

MOST_DEFAULT_PROCESSES = 8
WATCH_SECONDS = 0.1
RESTART_PAUSE_SECONDS = 1.0
# Ctrl-C reaches the workers too, and they may stop before their server has.
SHARED_SIGNAL_SECONDS = 3.0
# Each worker has a core. More threads would only fight over it.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def default_processes() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_DEFAULT_PROCESSES)


def default_queues() -> list[str]:
    return ["cpu", "gpu", "llm"] if shutil.which("nvidia-smi") else ["cpu", "llm"]


def share_out(queues: Collection[str], processes: int) -> list[list[str]]:
    """The queues of each process: some compute, the first with the GPU, and one waits on LLMs."""
    shares = [["cpu"] for _ in range(processes if "cpu" in queues else 0)]
    if "gpu" in queues:
        shares[:1] = [[*(shares[0] if shares else []), "gpu"]]
    return [*shares, ["llm"]] if "llm" in queues else shares


def environment_for(queues: Collection[str], device: int) -> dict[str, str]:
    """The process that serves `gpu` sees one device, and the others see none."""
    environment = {**ONE_THREAD, **os.environ}
    allowed = environment.get("CUDA_VISIBLE_DEVICES")
    own = [str(device)] if allowed is None else allowed.split(",")[device : device + 1]
    return {**environment, "CUDA_VISIBLE_DEVICES": "".join(own) if "gpu" in queues else ""}


@dataclass
class _Slot:
    queues: list[str]
    device: int
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0.0

    def start(self) -> None:
        environment = environment_for(self.queues, self.device)
        self.process = start_child("arena.workers.process", *self.queues, environment=environment)
        self.started = time.monotonic()


@contextmanager
def working(site: Site, shares: list[list[str]], *, device: int = 0) -> Iterator[None]:
    """Meanwhile a process runs for each share of the queues, and is replaced if it dies."""
    places, leaving = [_Slot(queues, device) for queues in shares], threading.Event()
    for place in places:
        place.start()
    keeper = threading.Thread(target=_keep, args=(site, places, leaving), name="pool", daemon=True)
    keeper.start()
    threading.Thread(target=_tidy, args=(site, leaving), name="tidy", daemon=True).start()
    try:
        yield
    finally:
        leaving.set()
        keeper.join()
        _stop([place.process for place in places], site.settings.stop_seconds + WIND_UP_SECONDS)


def _keep(site: Site, places: list[_Slot], leaving: threading.Event) -> None:
    guard = LoopGuard("Replacing a worker")
    while not leaving.wait(WATCH_SECONDS):
        for place in places:
            with guard:
                if place.process.poll() is None:
                    _end_if_in_the_way(site, place.process)
                elif place.process.returncode == 0 and leaving.wait(SHARED_SIGNAL_SECONDS):
                    return
                elif time.monotonic() - place.started >= RESTART_PAUSE_SECONDS:
                    _replace(site, place)


def _end_if_in_the_way(site: Site, process: subprocess.Popen[bytes]) -> None:
    """A worker that froze while it wrote to SQLite would stop the whole arena."""

    def is_frozen() -> bool:
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED

    if is_frozen() and site.database.stays_locked(site.settings.lease_seconds) and is_frozen():
        log.warning("Worker %d is frozen and the database is locked. Ending it.", process.pid)
        process.kill()


def _replace(site: Site, place: _Slot) -> None:
    name, how = workers.process_name(place.process.pid), describe_end(place.process.returncode)
    log.warning("Worker %s %s. Starting another.", name, how.rstrip(","))
    let_go(place.process)
    with suppress(StoreUnavailable), site.database.writing() as db:
        jobs.recover_jobs(db, [name], how)
        workers.forget_workers(db, [name])
    place.start()


def _tidy(site: Site, leaving: threading.Event) -> None:
    guard = LoopGuard("Tidying this machine")
    while not leaving.wait(housekeeping.EVERY_SECONDS):
        with guard:
            housekeeping.tidy_machine(site)


def _stop(processes: list[subprocess.Popen[bytes]], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for process in processes:
        let_go(process)
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
