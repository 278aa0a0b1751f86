"""The accounts, as administrators manage them."""

import re
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from arena.errors import BadInput, Conflict, NotFound
from arena.services import audit
from arena.services.access import Viewer
from arena.services.accounts.tokens import issue_token, revoke_kinds
from arena.services.paging import Page, Paging, paginate
from arena.services.site import ADMIN_ID
from arena.store.database import Transaction, fetch
from arena.store.tables import User

# ASCII in one case, so that no name can pass for another.
NAME = re.compile(r"[a-z0-9][a-z0-9._-]{1,39}")
RESERVED_NAMES = (ADMIN_ID, "administrator", "arena", "house")
PASSWORD_PAGE = "/set-password"


class UserDocument(BaseModel):
    id: str
    name: str
    admin: bool
    disabled: bool
    built_in: bool = Field(description="It signs in with ARENA_ADMIN_TOKEN, and cannot be changed.")
    state: Literal["active", "no password yet", "disabled"]
    created_at: datetime


class UserRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    admin: bool = False


class UserChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    admin: bool | None = None
    disabled: bool | None = Field(None, description="Its sign-ins and tokens end for good.")


class UserFilter(Paging):
    name: str | None = Field(None, description="A part of the name.")


class PasswordLink(UserDocument):
    link: str = Field(description="The page where they choose a password. It works once.")


def plain_name(name: str) -> str:
    return name.strip().lower()


def free_name(db: Transaction, given: str) -> str:
    name = plain_name(given)
    if not NAME.fullmatch(name):
        raise BadInput(
            "A name is 2 to 40 of the letters a to z, digits, dots, hyphens and underscores, "
            "and starts with a letter or a digit. Choose another."
        )
    if name in RESERVED_NAMES or db.scalar(select(User.id).filter_by(name=name)):
        raise Conflict(f"The name {name!r} is taken. Choose another.")
    return name


def add_user(db: Transaction, request: UserRequest, viewer: Viewer) -> PasswordLink:
    viewer.require_admin("add a member")
    user = User(name=free_name(db, request.name), admin=request.admin)
    db.add(user)
    db.flush()
    audit.record(db, viewer, "added the administrator" if user.admin else "added", user.name)
    return _link_for(db, user)


def reset_password(db: Transaction, user_id: str, viewer: Viewer) -> PasswordLink:
    """The account may be in the wrong hands, so its password, sign-ins and tokens all end."""
    viewer.require_admin("reset a password")
    user = _enabled(other_user(db, user_id, viewer))
    user.password_hash = None
    audit.record(db, viewer, "reset the password of", user.name)
    revoke_kinds(db, user.id, "api", "browser", "password")
    return _link_for(db, user)


def change_user(db: Transaction, user_id: str, change: UserChange, viewer: Viewer) -> UserDocument:
    viewer.require_admin("change an account")
    user = other_user(db, user_id, viewer)
    if change.admin not in (None, user.admin):
        user.admin = not user.admin
        audit.record(db, viewer, "promoted" if user.admin else "demoted", user.name)
    if change.disabled not in (None, user.disabled):
        user.disabled = not user.disabled
        audit.record(db, viewer, "disabled" if user.disabled else "enabled", user.name)
    if user.disabled:
        revoke_kinds(db, user.id, "api", "browser", "password")
    return describe_user(user)


def list_users(db: Transaction, wanted: UserFilter, viewer: Viewer) -> Page[UserDocument]:
    viewer.require_admin("list the members")
    query = select(User).where(~User.deleted)
    if wanted.name:
        query = query.where(User.name.contains(plain_name(wanted.name), autoescape=True))
    return paginate(db, query, User.id, wanted, describe_user)


def own_account(db: Transaction, viewer: Viewer) -> UserDocument:
    return describe_user(fetch(db, User, viewer.require_member("see your account")))


def viewer_named(db: Transaction, name: str) -> Viewer:
    user = _enabled(fetch(db, User, user_id_of(db, name)))
    return Viewer(user.id, user.name, user.admin)


def user_id_of(db: Transaction, name: str) -> str:
    if user_id := db.scalar(select(User.id).filter_by(name=plain_name(name))):
        return user_id
    raise NotFound(f"Nobody is called {name[:80]!r} here. `arena users list` shows the names.")


def describe_user(user: User) -> UserDocument:
    can_sign_in = user.password_hash or user.id == ADMIN_ID
    return UserDocument(
        id=user.id,
        name=user.name,
        admin=user.admin,
        disabled=user.disabled,
        built_in=user.id == ADMIN_ID,
        state="disabled" if user.disabled else "active" if can_sign_in else "no password yet",
        created_at=user.created_at,
    )


def other_user(db: Transaction, user_id: str, viewer: Viewer) -> User:
    user = fetch(db, User, user_id, lock=True)
    if user.deleted:
        raise NotFound("That account was deleted. Check the id against the list.")
    if user.id == ADMIN_ID:
        raise Conflict(
            "The built-in administrator cannot be changed. To replace its token, set "
            "ARENA_ADMIN_TOKEN, or delete the file `admin-token` in the data directory; "
            "then restart."
        )
    if user.id == viewer.id:
        raise Conflict("That would lock you out. Ask another administrator.")
    return user


def _enabled(user: User) -> User:
    if user.disabled:
        raise Conflict(f"{user.name} is disabled. Enable the account first.")
    return user


def _link_for(db: Transaction, user: User) -> PasswordLink:
    secret = issue_token(db, user_id=user.id, kind="password")
    return PasswordLink(**dict(describe_user(user)), link=f"{PASSWORD_PAGE}?code={secret}")
