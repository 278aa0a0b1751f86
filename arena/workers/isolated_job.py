"""Runs a job in a process of its own: `python -m arena.workers.isolated_job LEASE`.

When a process with many jobs dies, nobody knows which of them killed it, and each loses an
attempt. Run apart from then on, the culprit uses up only its own.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict

from arena.errors import StoreUnavailable
from arena.services import jobs
from arena.services.attempt import Attempt
from arena.store.jobs import JobKind, Lease
from arena.workers.dispatcher import dispatching
from arena.workers.lifecycle import begin, describe_end, let_go, start_child
from arena.workers.runner import fail_if_hung, heartbeat, run_attempt, start_thread

SUSPECT_FAILURES = 2
WATCH_SECONDS = 0.25


def run_isolated(attempt: Attempt) -> None:
    with heartbeat(attempt), suppress(StoreUnavailable):
        child = start_child(__name__, json.dumps(asdict(attempt.lease)))
        while child.returncode is None:
            # The child keeps the deadlines.
            attempt.started = attempt.checked = time.monotonic()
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
    fields = json.loads(description)
    attempt = Attempt(site, Lease(**{**fields, "kind": JobKind(fields["kind"])}), stopping)
    with dispatching(site):
        thread = start_thread(run_attempt, attempt)
        while thread.is_alive() and not fail_if_hung(attempt):
            thread.join(WATCH_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
