"""What `arena doctor` looks at. It changes nothing, but marks agents whose files are damaged."""

import io
import shutil
from collections.abc import Callable, Iterator
from typing import Literal

from pydantic import BaseModel

from arena.agents.sandbox.confinement import confinement
from arena.errors import ArenaError, Conflict
from arena.reports.leaderboard import name_some
from arena.services import workers
from arena.services.access import ADMINISTRATOR
from arena.services.agents.files import blobs_in_use, review_files
from arena.services.operations.read import get_overview
from arena.services.site import Site
from arena.store import identity, migrate
from arena.store.blob_backends import DRAFTS
from arena.store.blobs import explained
from arena.store.columns import new_id, now
from arena.store.database import shared_clock

Verdict = Literal["ok", "warning", "failed"]
Remarks = Iterator[tuple[Verdict, str]]

LEAST_FREE_BYTES = 2**30
LARGEST_SKEW_SECONDS = 2.0


class Finding(BaseModel):
    check: str
    verdict: Verdict
    detail: str


class Examination(BaseModel):
    findings: list[Finding]


def examine(site: Site, check_broker: Callable[[], bool]) -> Examination:
    """`check_broker` says whether there is one, and raises if it cannot be used."""
    findings = _findings("database", _database(site))
    checks = {"disk": _disk(site), "blobs": _blobs(site), "broker": _broker(check_broker)}
    if findings[0].verdict == "ok":
        checks |= {"secret key": _key(site), "records": _records(site), "jobs": _jobs(site)}
    checks |= {"confinement": _confinement(), "gpu": _gpu()}
    for name, remarks in checks.items():
        findings += _findings(name, remarks)
    return Examination(findings=findings)


def adopt(site: Site) -> None:
    """Make this machine's secret key and blob store the arena's, and the store its alone."""
    with site.database.writing() as db:
        migrate.lock_schema(db)
        migrate.upgrade(db)
        if running := workers.live_processes(db):
            raise Conflict(f"{running[0].name} is running. Stop all of the arena first.")
        established = identity.establish(db, site.vault, site.blobs)
    identity.evict_others(established, site.blobs)


def _findings(name: str, remarks: Remarks) -> list[Finding]:
    findings = []
    try:
        for verdict, detail in remarks:
            findings.append(Finding(check=name, verdict=verdict, detail=detail))
    except ArenaError as error:
        findings.append(Finding(check=name, verdict="failed", detail=str(error)))
    return findings


def _database(site: Site) -> Remarks:
    with site.database.reading() as db:
        revision, skew = migrate.revision_of(db), (now() - shared_clock(db)).total_seconds()
    place, known = site.database.place, migrate.known_revisions()
    if revision == known[0]:
        yield "ok", f"{place}, at schema {revision}."
    elif revision is None:
        yield "warning", f"{place} holds no arena yet. The first start makes one."
    elif revision in known:
        yield "warning", f"{place} is at schema {revision}. The next start upgrades it."
    else:
        yield "failed", f"{place} has schema {revision}, from a newer Arena. Upgrade Arena."
    if abs(skew) > LARGEST_SKEW_SECONDS:
        yield "warning", f"This machine's clock is {abs(skew):.0f} s off the database's. Use NTP."


def _disk(site: Site) -> Remarks:
    folder = site.settings.data_dir.resolve()
    free = shutil.disk_usage(folder).free
    room = f"{folder} has {free / 2**30:.1f} GiB free."
    site.require_room()
    yield ("ok", room) if free >= LEAST_FREE_BYTES else ("warning", f"{room} Make more room.")


def _blobs(site: Site) -> Remarks:
    name, backend = f"{DRAFTS}/{new_id()}", site.blobs.backend
    with explained("stored"):
        backend.write(name, io.BytesIO(b"A trial."))
        backend.read(name, io.BytesIO())
        backend.remove(name)
    yield "ok", f"{backend} can be written and read."


def _broker(check: Callable[[], bool]) -> Remarks:
    yield "ok", "Redis answers." if check() else "None: workers take jobs from the database."


def _key(site: Site) -> Remarks:
    with site.database.reading() as db:
        known = identity.identity_of(db)
    if known:
        identity.require_key(known, site.vault)
    yield "ok", "It is the one that the database was set up with."


def _records(site: Site) -> Remarks:
    with site.database.reading() as db:
        known, needed = identity.identity_of(db), blobs_in_use(db)
    if known:
        identity.require_blobs(known, site.blobs)
    lost = {digest for digest in needed if not site.blobs.is_intact(digest)}
    hurt = review_files(site, lost=lost)
    if lost:
        whose = f", among them those of {name_some(hurt)}" if hurt else ""
        count = f"{len(lost):,} of {len(needed):,} files are missing or damaged"
        yield "failed", f"{count}{whose}. Restore a backup."
    else:
        yield "ok", f"The store has all {len(needed):,} files that the database refers to, intact."
    if len(identity.arenas_using(site.blobs)) > 1:
        remedy = "If that one is gone for good, run `arena doctor --adopt`."
        yield "warning", f"Another arena has used the store, so nothing is cleaned up. {remedy}"


def _jobs(site: Site) -> Remarks:
    with site.database.reading() as db:
        overview = get_overview(db, ADMINISTRATOR)
    queues = [f"{q.name} has {q.workers} workers and {q.queued} waiting" for q in overview.queues]
    yield "ok", f"{'; '.join(queues)}."
    for warning in overview.warnings:
        yield "warning", warning
    if failed := sum(queue.failed for queue in overview.queues):
        yield "warning", f"{failed} jobs have failed. The page /operations says why."


def _confinement() -> Remarks:
    found = confinement()
    limit = " Only administrators may upload formats that can run code."
    yield ("ok", found.reason) if found.method else ("warning", found.reason + limit)


def _gpu() -> Remarks:
    if not shutil.which("nvidia-smi"):
        yield "ok", "None: every model runs on the CPU."
        return
    import torch

    if count := torch.cuda.device_count():
        yield "ok", ", ".join(f"{n}: {torch.cuda.get_device_name(n)}" for n in range(count))
    else:
        yield (
            "warning",
            "There is an NVIDIA driver, but torch sees no device. Install a CUDA build.",
        )
