"""Which job a worker turns to next: one that it has paused, or the next of a share that waits."""

from collections.abc import Collection
from typing import NamedTuple

from arena.services.attempt import Attempt
from arena.services.site import Site
from arena.store import jobs
from arena.store.columns import now
from arena.store.jobs import Lease, Line
from arena.store.shares import Priority, standings

TURN_SECONDS = 2.0
"""Until a job has run this long, it gives way only to a share with twice its claim."""
IDLE_WORKERS_FIRST_SECONDS = 0.15
"""Longer than an idle worker takes to notice a job."""
SPREAD_REPORTS_SECONDS = 3.0
"""A paused job stays with its worker, so other workers get the first pick of a second report."""
MOST_HELD = 4
"""Of each priority. A paused job keeps its memory."""
MOST_WAITING = 256


class Turn(NamedTuple):
    attempt: Attempt
    seconds: float
    """How long it has lasted."""


def next_turns(
    site: Site, queues: Collection[str], held: Collection[Attempt] = (), turn: Turn | None = None
) -> list[Attempt | Line]:
    """What should run rather than `turn`, the best claim first. `held` are the worker's jobs."""
    paused = [attempt for attempt in held if not attempt.may_run.is_set()]
    with site.database.reading() as db:
        lines = [line for line in jobs.lines(db, queues) if _has_room(site, line, held, turn)]
        if not lines and not paused:
            return []
        shares = {*(line.share for line in lines), *(attempt.lease.share for attempt in held)}
        standing = standings(db, shares)
    early = turn is not None and turn.seconds < TURN_SECONDS

    def rank(choice: Attempt | Line) -> float:
        if isinstance(choice, Line):
            share, since = choice.share, choice.since
        else:
            share, since = choice.lease.share, choice.paused_since
        return standing[share].rank(share, waited=0 if early else standing[share].waited(since))

    by_age = sorted(lines, key=lambda line: (line.share.priority, line.first_id))
    choices: list[Attempt | Line] = [*paused, *by_age]
    choices.sort(key=rank)
    if turn is None:
        return choices
    share = turn.attempt.lease.share
    bar = standing[share].rank(share, extra=turn.attempt.uncharged) / (2 if early else 1)
    return [each for each in choices if rank(each) < bar or _only_waits(each)]


def claim_from(site: Site, line: Line, worker: str) -> Lease | None:
    """None if other workers were quicker."""
    with site.database.writing() as db:
        return jobs.claim(db, line, worker=worker, seconds=site.settings.lease_seconds)


def _only_waits(choice: Attempt | Line) -> bool:
    return isinstance(choice, Line) and choice.share.queue == "llm"


def _has_room(site: Site, line: Line, held: Collection[Attempt], turn: Turn | None) -> bool:
    share, leases = line.share, [attempt.lease for attempt in held]
    if _only_waits(line):
        calling = [name for each in leases if each.share == share for name in each.endpoints]
        busiest = max(map(calling.count, line.endpoints), default=0)
        return busiest < site.settings.llm_threads and len(leases) < MOST_WAITING
    alike = [each.share for each in leases if each.share[1:] == share[1:]]
    patience = IDLE_WORKERS_FIRST_SECONDS if turn else 0.0
    if alike and share.priority == Priority.REPORT:
        patience = SPREAD_REPORTS_SECONDS
    left_over = (now() - line.since).total_seconds() >= patience
    return share not in alike and len(alike) < MOST_HELD and left_over
