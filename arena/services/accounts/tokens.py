"""API tokens, browsers' sign-ins, and links that set a password."""

import hashlib
import hmac
import secrets
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, delete, select

from arena.errors import Conflict, NotFound
from arena.services.access import ADMINISTRATOR, Viewer
from arena.services.site import ADMIN_ID, Site
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.tables import Token

TokenKind = Literal["api", "browser", "password"]
LIFETIMES: dict[TokenKind, timedelta] = {
    "browser": timedelta(days=30),
    "password": timedelta(days=7),
}

MOST_TOKENS = 100


def issue_token(
    db: Transaction, *, user_id: str, kind: TokenKind, label: str = "", site: Site | None = None
) -> str:
    """The built-in administrator's need the `site`, and end when its token changes."""
    secret = new_secret()
    db.execute(delete(Token).where(Token.user_id == user_id, Token.expires_at < now()))
    db.add(
        Token(
            user_id=user_id,
            kind=kind,
            digest=digest_of(secret),
            label=label,
            origin=origin_for(site, user_id) if site else None,
            expires_at=now() + LIFETIMES[kind] if kind in LIFETIMES else None,
        )
    )
    return secret


def identify(db: Transaction, site: Site, secret: str, *, kind: TokenKind) -> Viewer | None:
    if kind == "api" and is_admin_token(site, secret):
        return ADMINISTRATOR
    token = db.scalar(select(Token).filter_by(digest=digest_of(secret), kind=kind))
    if token is None or token.user.disabled or token.origin != origin_for(site, token.user_id):
        return None
    if token.expires_at and token.expires_at < now():
        return None
    return Viewer(token.user.id, token.user.name, token.user.admin)


def is_admin_token(site: Site, secret: str) -> bool:
    return hmac.compare_digest(digest_of(secret), digest_of(site.vault.admin_token))


def origin_for(site: Site, user_id: str) -> str | None:
    return site.vault.sign("origin", site.vault.admin_token) if user_id == ADMIN_ID else None


def revoke_secret(db: Transaction, secret: str) -> None:
    db.execute(delete(Token).where(Token.digest == digest_of(secret)))


def revoke_kinds(db: Transaction, user_id: str, *kinds: TokenKind) -> None:
    db.execute(delete(Token).where(Token.user_id == user_id, Token.kind.in_(kinds)))


def new_secret() -> str:
    """In hexadecimal, since one that began with a hyphen would be taken for an option."""
    return secrets.token_hex(32)


def digest_of(secret: str) -> str:
    """A fast hash is enough: a token is random, so there is no dictionary to try."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    label: str = Field("", max_length=100, description="Where it will be used.")


class TokenDocument(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    label: str
    created_at: datetime


class NewToken(TokenDocument):
    token: str = Field(description="For `Authorization: Bearer`. It is shown only now.")


def create_token(db: Transaction, site: Site, request: TokenRequest, viewer: Viewer) -> NewToken:
    user_id = viewer.require_member("make an API token")
    if len(list_tokens(db, site, viewer)) >= MOST_TOKENS:
        raise Conflict(f"An account has at most {MOST_TOKENS} API tokens. Revoke one first.")
    secret = issue_token(db, user_id=user_id, kind="api", label=request.label, site=site)
    row = db.scalars(select(Token).filter_by(digest=digest_of(secret))).one()
    return NewToken(**dict(TokenDocument.model_validate(row)), token=secret)


def list_tokens(db: Transaction, site: Site, viewer: Viewer) -> list[TokenDocument]:
    query = _own(site, viewer.require_member("list your API tokens")).order_by(Token.id.desc())
    return [TokenDocument.model_validate(row) for row in db.scalars(query)]


def revoke_token(db: Transaction, site: Site, token_id: str, viewer: Viewer) -> None:
    row = db.scalar(_own(site, viewer.require_member("revoke a token")).filter_by(id=token_id))
    if row is None:
        raise NotFound("You have no API token with that id. Check it against your list.")
    db.delete(row)


def _own(site: Site, user_id: str) -> Select[Token]:
    return select(Token).filter_by(user_id=user_id, kind="api", origin=origin_for(site, user_id))
