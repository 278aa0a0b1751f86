"""Argon2id, with the library's defaults: RFC 9106's profile for 64 MiB.

Hash outside any writing transaction. It is slow on purpose, and other writers would wait.
"""

import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from arena.errors import BadInput
from arena.services.accounts.tokens import new_secret

SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 1000
FEWEST_DIFFERENT_CHARACTERS = 4

_hasher = PasswordHasher()
_memory = threading.BoundedSemaphore(4)


def hash_password(password: str, *, name: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise BadInput(
            f"A password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters. "
            "A few unrelated words make a good one."
        )
    if password.casefold() == name or len(set(password)) < FEWEST_DIFFERENT_CHARACTERS:
        raise BadInput("That password is too easy to guess. Try a few unrelated words.")
    with _memory:
        return _hasher.hash(_as_bytes(password))


def password_matches(stored: str | None, password: str) -> bool:
    """It takes as long where nothing is stored, so the time does not tell who has an account."""
    with _memory:
        try:
            return _hasher.verify(stored or _decoy(), _as_bytes(password))
        except (VerificationError, InvalidHashError):
            return False


@cache
def _decoy() -> str:
    return _hasher.hash(new_secret())


def _as_bytes(password: str) -> bytes:
    """Keyboards differ in how they encode an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
