"""Makes sure that every machine of an arena has its secret key and its blobs."""

import io

from sqlalchemy import delete

from arena.errors import Conflict
from arena.store.blobs import Blobs, explained
from arena.store.columns import new_id
from arena.store.database import Transaction
from arena.store.tables import Identity
from arena.store.vault import SECRET_KEY_FILE, Vault

MARKS = "arenas"
"""The folder of the blob store in which each arena that uses it leaves its id."""


def identity_of(db: Transaction) -> Identity | None:
    return db.get(Identity, 1)


def establish(db: Transaction, vault: Vault, blobs: Blobs) -> Identity:
    """Record this machine's key and blob store as the arena's. The schema must be locked."""
    identity = Identity(arena_id=new_id(), key_fingerprint=vault.fingerprint)
    with explained("stored"):
        blobs.backend.write(
            f"{MARKS}/{identity.arena_id}", io.BytesIO(b"An arena uses this store.")
        )
    db.execute(delete(Identity))
    db.add(identity)
    return identity


def require_key(identity: Identity, vault: Vault) -> None:
    if identity.key_fingerprint != vault.fingerprint:
        raise Conflict(
            "This machine's secret key is not the one that the arena's database was set up with. "
            "Set ARENA_SECRET_KEY alike on every machine: where it was unset, the key is in the "
            f"file `{SECRET_KEY_FILE}` of the first machine's data directory. If that key is "
            "lost, run `arena doctor --adopt`."
        )


def require_blobs(identity: Identity, blobs: Blobs) -> None:
    if identity.arena_id not in arenas_using(blobs):
        raise Conflict(
            f"The arena's files are not in this machine's blob store, {blobs.backend}. Set "
            "ARENA_BLOB_URL on every machine to one shared directory or bucket. If you have "
            "moved the store, copy all of it; if it is lost, run `arena doctor --adopt`."
        )


def arenas_using(blobs: Blobs) -> list[str]:
    with explained("listed"):
        return [item.name.removeprefix(f"{MARKS}/") for item in blobs.backend.items(MARKS)]


def evict_others(identity: Identity, blobs: Blobs) -> None:
    with explained("removed"):
        for other in set(arenas_using(blobs)) - {identity.arena_id}:
            blobs.backend.remove(f"{MARKS}/{other}")
