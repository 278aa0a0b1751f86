"""Carries out a request with an `Idempotency-Key` at most once.

The key, the answer and whatever the request made are committed together. So after a crash there
is either all of it, and a retry gets the answer, or none of it, and a retry starts afresh.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, update

from arena.errors import ArenaError, BadInput, StoreUnavailable
from arena.services.site import Site
from arena.store.database import Transaction, upsert
from arena.store.tables import KeyedRequest


@dataclass(frozen=True)
class Key:
    user: str
    value: str
    fingerprint: str
    """Of the route and the body."""


class _Taken(Exception):
    """Another request with this key has committed."""


def answer_once(site: Site, key: Key, carry_out: Callable[[], str]) -> tuple[str, bool]:
    """The answer, and whether it is an earlier one. A request that is refused leaves no key."""
    while (earlier := _recall(site, key)) is None:
        try:
            return _first_answer(site, key, carry_out), False
        except _Taken:
            continue
    return earlier, True


def _recall(site: Site, key: Key) -> str | None:
    with site.database.reading() as db:
        row = db.get(KeyedRequest, (key.user, key.value))
    if row and row.fingerprint != key.fingerprint:
        raise BadInput(
            "This Idempotency-Key was used before, for a different request. Repeat that request "
            "exactly, or choose a new key."
        )
    return site.vault.unseal(row.sealed_answer) if row else None


def _first_answer(site: Site, key: Key, carry_out: Callable[[], str]) -> str:
    def take(db: Transaction) -> None:
        # A rival's insert waits here until this transaction ends.
        row = {"user": key.user, "key": key.value, "fingerprint": key.fingerprint}
        insert = upsert(db, KeyedRequest).values(**row, sealed_answer="").on_conflict_do_nothing()
        if db.scalar(insert.returning(KeyedRequest.key)) is None:
            raise _Taken

    with site.database.sharing_transaction(take) as whole:
        try:
            answer = carry_out()
        except StoreUnavailable:
            raise
        except ArenaError as error:
            # What it wrote before refusing, such as a count of wrong passwords, stands.
            refusal = error
            if whole.begun:
                whole.begun.execute(delete(KeyedRequest).where(_is(key)))
        else:
            # Sealed, since an answer may hold a new token.
            sealed = update(KeyedRequest).values(sealed_answer=site.vault.seal(answer))
            whole.transaction().execute(sealed.where(_is(key)))
            return answer
    raise refusal


def _is(key: Key) -> ColumnElement[bool]:
    return (KeyedRequest.user == key.user) & (KeyedRequest.key == key.value)
