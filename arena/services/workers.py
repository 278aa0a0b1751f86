"""Which workers, schedulers and servers are alive, and what they serve."""

import os
import socket
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Literal

from sqlalchemy import delete, select

from arena import __version__
from arena.services.site import Site
from arena.store.database import Transaction, shared_clock, upsert
from arena.store.migrate import revision_of
from arena.store.tables import Json, Worker

Role = Literal["worker", "scheduler", "server"]

REPORT_SECONDS = 5.0
SILENCE = timedelta(seconds=6 * REPORT_SECONDS)


def process_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()}:{pid or os.getpid()}"


@cache
def this_machine() -> str:
    """Within which a process id means one thing. Containers can share a host's name."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
    return " ".join(marks)


def shared_terms(site: Site, role: Role) -> Json:
    """What this process must have in common with the others, by the name that sets it."""
    terms = {
        "the version of Arena": __version__,
        "whether ARENA_BROKER_URL is set": site.settings.broker_url is not None,
    }
    if role == "server":
        terms["ARENA_ADMIN_TOKEN"] = site.vault.sign("admin token", site.vault.admin_token)
    else:
        terms["ARENA_LEASE_SECONDS"] = site.settings.lease_seconds
    if role == "worker":
        terms["ARENA_LADDER"] = site.settings.ladder
    return terms


def report_alive(
    db: Transaction,
    name: str,
    queues: Collection[str],
    *,
    role: Role = "worker",
    terms: Json | None = None,
) -> None:
    current: Json = {"queues": ",".join(queues), "role": role, "terms": terms or {}}
    current |= {"machine": this_machine(), "seen_at": shared_clock(db)}
    row = upsert(db, Worker).values(name=name, **current)
    db.execute(row.on_conflict_do_update(index_elements=[Worker.name], set_=current))


def live_processes(db: Transaction) -> list[Worker]:
    recent = select(Worker).where(Worker.seen_at > shared_clock(db) - SILENCE)
    return [each for each in db.scalars(recent.order_by(Worker.name)) if not _is_gone(each)]


def live_workers(db: Transaction) -> list[Worker]:
    return [process for process in live_processes(db) if process.role == "worker"]


def reporting_here(site: Site) -> list[str]:
    with site.database.reading() as db:
        live = live_processes(db) if revision_of(db) else []
    return [process.name for process in live if process.machine == this_machine()]


def served_queues(db: Transaction) -> set[str]:
    return {queue for worker in live_workers(db) for queue in worker.queues.split(",")}


def serves(db: Transaction, queue: str) -> bool:
    return queue in served_queues(db)


def dead_local_workers(db: Transaction) -> list[str]:
    """On this machine, a dead worker's jobs need not wait for their leases to run out."""
    here = db.scalars(select(Worker).filter_by(machine=this_machine()))
    return [process.name for process in here if _is_gone(process)]


def forget_workers(db: Transaction, names: Collection[str]) -> None:
    """Those named, and any that have long been silent."""
    long_silent = Worker.seen_at < shared_clock(db) - 10 * SILENCE
    db.execute(delete(Worker).where(Worker.name.in_(names) | long_silent))


def disagreements(processes: Collection[Worker]) -> list[str]:
    camps: dict[str, dict[object, str]] = {}
    for process in processes:
        for term, value in process.terms.items():
            camps.setdefault(term, {}).setdefault(value, process.name)
    return [
        f"{' and '.join(names.values())} differ in {term}. Make it the same on every machine."
        for term, names in camps.items()
        if len(names) > 1
    ]


def _is_gone(process: Worker) -> bool:
    pid = process.name.rpartition(":")[2]
    if os.name != "posix" or process.machine != this_machine() or not pid.isdigit():
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
