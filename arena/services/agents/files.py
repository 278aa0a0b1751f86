"""What an upload's files are called, which blobs the arena needs, and which are damaged."""

import logging
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import BinaryIO

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from arena.agents.layout import check_names, is_clutter
from arena.errors import BadInput
from arena.games.files import digest_in
from arena.services.entries import request_publication
from arena.services.site import Site
from arena.store import identity
from arena.store.database import Transaction, fetch
from arena.store.tables import Agent, Entry, Ladder, Shard
from arena.store.visibility import hiding

log = logging.getLogger(__name__)

MOST_FILES = 500
DAMAGED = (
    "Its file is damaged in the arena's store, so the ladder leaves it out. Submit the same file "
    "again, or have the operator restore it from a backup and run `arena doctor`."
)


def named_uploads(uploads: Iterable[tuple[str, BinaryIO]]) -> dict[str, BinaryIO]:
    """Several files keep their folders. One alone has no layout, and only its name is kept."""
    files = [(name.replace("\\", "/").removeprefix("./"), content) for name, content in uploads]
    if len(files) == 1:
        files = [(files[0][0].rpartition("/")[2], files[0][1])]
    # A browser sends all that a folder holds.
    files = [(name, content) for name, content in files if not ("/" in name and is_clutter(name))]
    if len(files) > MOST_FILES:
        raise BadInput(f"Upload at most {MOST_FILES} files, or a zip of them.")
    check_names([name for name, _ in files])
    return dict(files)


def blobs_in_use(db: Transaction) -> set[str]:
    """Every column that holds a blob's digest must be read here, or its blobs will be removed."""
    rebuilt = select(Entry.rebuilt).join(Agent).where(~Agent.deleted)
    uploads = db.scalars(select(Agent.files).where(~Agent.deleted))
    digests = {*db.scalars(select(Shard.blob)), *db.scalars(rebuilt)}
    digests |= {file.blob for files in uploads for file in files}
    with hiding(False):
        digests |= set(map(digest_in, db.scalars(select(Ladder.game))))
    return {digest for digest in digests if digest}


def remove_unused(site: Site, digests: Collection[str], *, written_before: datetime) -> bool:
    """Removes those of these blobs to which nothing refers. False if some were too new."""
    with site.database.reading() as db:
        own, unused = identity.identity_of(db), digests and set(digests) - blobs_in_use(db)
    # Another arena that uses the store may need them.
    if own is None or identity.arenas_using(site.blobs) != [own.arena_id]:
        return True
    removed = [each for each in unused if site.blobs.remove(each, written_before=written_before)]
    for digest in removed:
        log.info("Removed the blob %s, to which nothing refers.", digest)
    return len(removed) == len(unused)


def blobs_of(agent: Agent) -> set[str]:
    rebuilt = (entry.rebuilt for entry in agent.entries)
    return {*(file.blob for file in agent.files), *filter(None, rebuilt)}


def review_files(
    site: Site, agent_ids: Collection[str] | None = None, lost: Collection[str] | None = None
) -> list[str]:
    """Marks those of these agents, or of all, whose files are damaged, and gives their names.

    `lost` are the digests that are known to be damaged; without it, the files are read.
    """
    query = select(Agent).where(~Agent.deleted).options(selectinload(Agent.entries))
    with site.database.reading() as db:
        agents = db.scalars(query if agent_ids is None else query.where(Agent.id.in_(agent_ids)))
        needs = [(agent, blobs_of(agent)) for agent in agents]
    if lost is None:
        lost = {each for _, blobs in needs for each in blobs if not site.blobs.is_intact(each)}
    for seen, blobs in needs:
        if seen.damaged == blobs.isdisjoint(lost):
            with site.database.writing() as db:
                agent = fetch(db, Agent, seen.id, lock=True)
                agent.damaged = not seen.damaged
                for entry in agent.entries:
                    request_publication(db, entry.game)
    return sorted(agent.name for agent, blobs in needs if not blobs.isdisjoint(lost))
