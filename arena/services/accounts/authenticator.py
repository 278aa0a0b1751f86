"""Everything that takes a password: signing up, signing in, and changing it."""

import logging
from contextlib import ExitStack

from pydantic import BaseModel, ConfigDict, Field, SecretStr
from sqlalchemy import select

from arena.errors import Conflict, Forbidden, Unauthorized
from arena.services.access import Viewer
from arena.services.accounts.invitations import require_may_sign_up, use_invitation
from arena.services.accounts.passwords import hash_password, password_matches
from arena.services.accounts.tokens import identify, is_admin_token, revoke_kinds
from arena.services.accounts.users import free_name, plain_name
from arena.services.site import ADMIN_ID, Site
from arena.services.throttle import Throttle
from arena.store.database import Transaction, fetch
from arena.store.tables import User

FAILURE_SECONDS = 15 * 60
CROWD = 10
"""How many times more failures a name may have from everywhere, or an address for everyone."""

log = logging.getLogger(__name__)


class Credentials(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=200)
    password: SecretStr


class SignUp(Credentials):
    invitation: str = Field("", description="Needed unless sign-up is open.")


class PasswordChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    current_password: SecretStr
    new_password: SecretStr


class Authenticator:
    """One for each server, since it counts the attempts. `address` is where one comes from."""

    def __init__(self, site: Site) -> None:
        self._site = site
        failures, sign_ups = site.settings.max_sign_in_failures, site.settings.max_sign_ups_per_hour
        refusal = f"There were too many wrong passwords (ARENA_MAX_SIGN_IN_FAILURES={failures})."
        self._own_failures = Throttle(failures, FAILURE_SECONDS, refusal)
        self._shared_failures = Throttle(failures * CROWD, FAILURE_SECONDS, refusal)
        self._sign_ups = Throttle(
            sign_ups,
            3600,
            f"Too many have signed up from your address (ARENA_MAX_SIGN_UPS_PER_HOUR={sign_ups}).",
        )

    def sign_up(self, request: SignUp, address: str) -> Viewer:
        with self._site.database.reading() as db:
            require_may_sign_up(db, self._site, request.invitation)
            self._sign_ups.take(address)
            name = free_name(db, request.name)
        hashed = hash_password(request.password.get_secret_value(), name=name)
        with self._site.database.writing() as db:
            if self._site.settings.sign_up != "open":
                use_invitation(db, request.invitation)
            user = User(name=free_name(db, name), password_hash=hashed)
            db.add(user)
            db.flush()
        return Viewer(user.id, user.name)

    def sign_in(self, credentials: Credentials, address: str) -> Viewer:
        """The built-in administrator's password is its token."""
        user = self._holder(plain_name(credentials.name), credentials.password, address)
        if user is None:
            raise Unauthorized(
                "The name or the password is wrong. An administrator can reset a password."
            )
        if user.disabled:
            raise Forbidden("This account is disabled. Ask an administrator to enable it.")
        return Viewer(user.id, user.name, user.admin)

    def change_password(self, change: PasswordChange, viewer: Viewer, address: str) -> None:
        """Every browser is signed out. API tokens stay."""
        if viewer.require_member("change your password") == ADMIN_ID:
            raise Conflict(
                "The built-in administrator has a token instead of a password. Set "
                "ARENA_ADMIN_TOKEN to change it, or add an account for yourself."
            )
        user = self._holder(viewer.name or "", change.current_password, address)
        if user is None:
            raise Forbidden("That is not your current password. Type it again.")
        hashed = hash_password(change.new_password.get_secret_value(), name=user.name)
        with self._site.database.writing() as db:
            locked = fetch(db, User, user.id, lock=True)
            if locked.password_hash != user.password_hash:
                raise Conflict("The password was changed or reset just now. Sign in again.")
            _set_password(db, locked, hashed)

    def owner_of_link(self, code: str) -> Viewer:
        """Whose password this link sets."""
        with self._site.database.reading() as db:
            return self._link_owner(db, code)

    def set_password(self, code: str, password: SecretStr) -> Viewer:
        viewer = self.owner_of_link(code)
        hashed = hash_password(password.get_secret_value(), name=viewer.name or "")
        with self._site.database.writing() as db:
            user = fetch(db, User, viewer.id or "", lock=True)
            self._link_owner(db, code)
            _set_password(db, user, hashed)
        return viewer

    def _link_owner(self, db: Transaction, code: str) -> Viewer:
        if viewer := identify(db, self._site, code, kind="password"):
            return viewer
        raise Forbidden("That link has expired or was used. Ask an administrator for a new one.")

    def _holder(self, name: str, password: SecretStr, address: str) -> User | None:
        """An attempt counts as a failure until it succeeds, so guessing in parallel is no use."""
        with ExitStack() as refunds:
            for throttle, key in (
                (self._own_failures, (name, address)),
                (self._shared_failures, ("address", address)),
                (self._shared_failures, ("name", name)),
            ):
                throttle.take(key)
                refunds.callback(throttle.give_back, key)
            with self._site.database.reading() as db:
                user = db.scalar(select(User).filter_by(name=name))
            given = password.get_secret_value()
            if name == ADMIN_ID:
                right = is_admin_token(self._site, given.strip())
            else:
                right = password_matches(user.password_hash if user else None, given)
            if not right:
                refunds.pop_all()
                # An unknown name may be a password, typed into the wrong box.
                log.info(
                    "A wrong password for %s, from %s.", user.name if user else "nobody", address
                )
        return user if right else None


def _set_password(db: Transaction, user: User, hashed: str) -> None:
    user.password_hash = hashed
    revoke_kinds(db, user.id, "browser", "password")
