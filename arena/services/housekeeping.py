"""Removes what would otherwise grow without bound. Results and records stay for ever."""

import logging
import shutil
from datetime import timedelta

from sqlalchemy import delete, select

from arena.services.entries import request_publication
from arena.services.site import Site
from arena.store import identity
from arena.store.blobs import explained
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.shares import Priority
from arena.store.statuses import OPEN, AgentStatus, Status
from arena.store.tables import (
    Agent,
    Entry,
    Event,
    Job,
    KeyedRequest,
    Ladder,
    Match,
    Shard,
    Token,
    Usage,
)

log = logging.getLogger(__name__)

EVERY_SECONDS = 3600.0
KEEP_KEYS = timedelta(days=1)
KEEP_USAGE = timedelta(days=2)
KEEP_EVENTS = timedelta(days=7)
KEEP_ORPHANS = timedelta(days=7)
KEEP_FAILED_JOBS = timedelta(days=30)
MATCHES_AT_ONCE = 200


def tidy_arena(site: Site) -> None:
    with site.database.writing() as db:
        db.execute(delete(Token).where(Token.expires_at < now()))
        db.execute(delete(KeyedRequest).where(KeyedRequest.created_at < now() - KEEP_KEYS))
        db.execute(delete(Usage).where(Usage.at < now() - KEEP_USAGE))
        long_failed = (Job.status == Status.FAILED) & (Job.run_at < now() - KEEP_FAILED_JOBS)
        db.execute(delete(Job).where(long_failed))
        _republish_outdated(db)
    _shorten_streams(site)
    _remove_orphans(site)


def tidy_machine(site: Site) -> None:
    """The caches in this machine's data directory."""
    site.blobs.tidy()
    unpacked = site.settings.data_dir / "cache" / "agents"
    gone = Agent.status.in_([AgentStatus.REJECTED, AgentStatus.RETIRED])
    with site.database.reading() as db:
        finished_with = set(db.scalars(select(Agent.id).where(gone)))
    for folder in unpacked.glob("*"):
        if folder.name in finished_with:
            shutil.rmtree(folder, ignore_errors=True)


def blobs_in_use(db: Transaction) -> set[str]:
    """Every column that holds a blob's digest must be read here, or its blobs will be removed."""
    digests = {*db.scalars(select(Shard.blob)), *db.scalars(select(Entry.rebuilt))}
    digests |= {file.blob for files in db.scalars(select(Agent.files)) for file in files}
    return {digest for digest in digests if digest}


def _republish_outdated(db: Transaction) -> None:
    """A ladder at rest would keep the ranks and Nash averages of release 0.1.0 for ever."""
    outdated = Ladder.board.contains('"rank":') & ~Ladder.board.contains('"rank_range":')
    for game_key in db.scalars(select(Ladder.game).where(outdated)).all():
        request_publication(db, game_key, Priority.BACKGROUND)


def _shorten_streams(site: Site) -> None:
    """An old match's stream keeps only its `end`. Replays come from the record."""
    old = Match.status.not_in(OPEN) & (Match.updated_at < now() - KEEP_EVENTS)
    long = select(Match.id).join(Event).where(old, Event.number == 1, Event.kind != "end")
    with site.database.reading() as db:
        match_ids = db.scalars(long).all()
    for first in range(0, len(match_ids), MATCHES_AT_ONCE):
        some = select(Match.id).where(old, Match.id.in_(match_ids[first : first + MATCHES_AT_ONCE]))
        with site.database.writing() as db:
            db.execute(delete(Event).where(Event.match_id.in_(some), Event.kind != "end"))


def _remove_orphans(site: Site) -> None:
    """Those of refused uploads, and of attempts that lost their lease."""
    with site.database.reading() as db:
        own = identity.identity_of(db)
    # Another arena's blobs would look like orphans.
    if own is None or identity.arenas_using(site.blobs) != [own.arena_id]:
        return
    stored, cutoff = site.blobs.stored(), now() - KEEP_ORPHANS
    with site.database.reading() as db:
        orphans = [stored[digest] for digest in stored.keys() - blobs_in_use(db)]
    with explained("removed"):
        for item in orphans:
            # Looked at again, since the same content may have been stored anew just now.
            if (
                item.written_at < cutoff
                and site.blobs.backend.look_up(item.name).written_at < cutoff
            ):
                site.blobs.backend.remove(item.name)
                log.info("Removed the blob %s, to which nothing refers.", item.name)
