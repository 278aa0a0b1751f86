"""Runs one claimed job. Local and Celery workers both come here.

When a process dies, nobody knows which of its running jobs killed it, and each loses an
attempt. From then on each runs apart, as `python -m arena.workers.runner LEASE`, so that the
culprit uses up only its own.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from pydantic import TypeAdapter

from arena.errors import ArenaError, StoreUnavailable
from arena.logs import log_context
from arena.services import jobs
from arena.services.attempt import Abandoned, Attempt
from arena.store.blobs import BlobLost
from arena.store.jobs import Lease
from arena.workers.dispatcher import dispatching
from arena.workers.lifecycle import begin, describe_end, let_go, start_child

log = logging.getLogger("arena.workers.runner")

# A heartbeat is also how a cancelled job finds out.
LONGEST_HEARTBEAT_SECONDS = 1.0
SUSPECT_FAILURES = 2
WATCH_SECONDS = 0.25
LEASE = TypeAdapter(Lease)


def run_attempt(attempt: Attempt) -> None:
    """Never raises. If even the failure cannot be stored, the lease runs out and tells."""
    site, lease, stop = attempt.site, attempt.lease, attempt.stop
    with about(lease), suppress(StoreUnavailable), heartbeat(attempt):
        log.debug("Started.")
        try:
            with attempt.in_charge():
                commit = jobs.HANDLERS[lease.kind].run(attempt)
            if jobs.finish_job(site, lease, commit, stop, worked=attempt.clock()):
                log.debug("Finished in %.3f s.", attempt.clock())
            else:
                log.info("The job ended after losing its lease; its result is dropped.")
        except Abandoned:
            jobs.hand_back(site, lease, stop)
        except ArenaError as error:
            outage = isinstance(error, StoreUnavailable) and not isinstance(error, BlobLost)
            log.warning("The job %s: %s", "is postponed" if outage else "failed", error)
            (jobs.postpone if outage else jobs.fail_attempt)(site, lease, str(error), stop)
        except BaseException as error:  # A game's `sys.exit` would end only this thread.
            log.exception("The job failed.")
            reason = f"An unexpected {type(error).__name__}; the worker's log has the details."
            jobs.fail_attempt(site, lease, reason, stop)


def start_thread(work: Callable[[Attempt], None], attempt: Attempt) -> threading.Thread:
    name = f"job {attempt.lease.kind} {attempt.lease.subject} {attempt.lease.part}"
    thread = threading.Thread(target=work, args=(attempt,), name=name, daemon=True)
    thread.start()
    return thread


def fail_if_hung(attempt: Attempt) -> bool:
    """A thread cannot be stopped, so after True the caller must end its process."""
    settings, worked = attempt.site.settings, attempt.clock()
    if worked - attempt.checked > settings.stall_seconds:
        reason = f"It made no progress for {settings.stall_seconds:g} s (ARENA_STALL_SECONDS)."
    elif worked > settings.job_seconds:
        reason = f"It ran for longer than {settings.job_seconds:g} s (ARENA_JOB_SECONDS)."
    else:
        return False
    with about(attempt.lease), suppress(StoreUnavailable):
        log.error("The job hangs. %s", reason)
        jobs.fail_attempt(attempt.site, attempt.lease, reason, attempt.stop)
    attempt.stop.set()
    return True


def about(lease: Lease) -> AbstractContextManager[None]:
    return log_context(
        job=lease.job_id,
        kind=lease.kind,
        subject=lease.subject,
        part=lease.part,
        attempt=lease.attempt,
    )


@contextmanager
def heartbeat(attempt: Attempt) -> Iterator[None]:
    done = threading.Event()
    interval = min(attempt.site.settings.lease_seconds / 4, LONGEST_HEARTBEAT_SECONDS)

    def beat() -> None:
        while not done.wait(interval) and not attempt.stop.is_set():
            try:
                attempt.renew()
            except StoreUnavailable:
                # Waiting for the database is not hanging.
                attempt.checked = attempt.clock()

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def run_isolated(attempt: Attempt) -> None:
    with heartbeat(attempt), suppress(StoreUnavailable):
        child = start_child(__name__, LEASE.dump_json(attempt.lease).decode())
        while child.returncode is None:
            # The child keeps the deadlines.
            attempt.checked = attempt.clock()
            if attempt.stop.is_set():
                let_go(child)
            with suppress(subprocess.TimeoutExpired):
                child.wait(WATCH_SECONDS)
        let_go(child)
        if child.returncode:
            reason = f"Its worker {describe_end(child.returncode)} while running it."
            jobs.fail_attempt(attempt.site, attempt.lease, reason, attempt.stop)
        else:
            jobs.hand_back(attempt.site, attempt.lease, attempt.stop)


def main(description: str) -> None:
    site, stopping = begin()
    attempt = Attempt(site, LEASE.validate_json(description), stopping)
    with dispatching(site):
        thread = start_thread(run_attempt, attempt)
        while thread.is_alive() and not fail_if_hung(attempt):
            thread.join(WATCH_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
