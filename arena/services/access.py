"""Who is asking, and what they may do."""

from dataclasses import dataclass

from arena.errors import Forbidden, Unauthorized
from arena.services.site import ADMIN_ID


@dataclass(frozen=True)
class Viewer:
    id: str | None = None
    name: str | None = None
    admin: bool = False

    def manages(self, owner_id: str | None) -> bool:
        return self.admin or (self.id is not None and self.id == owner_id)

    def require_member(self, action: str) -> str:
        """Returns the member's id."""
        if self.id is None:
            raise Unauthorized(f"To {action}, sign in or send `Authorization: Bearer TOKEN`.")
        return self.id

    def require_admin(self, action: str) -> None:
        self.require_member(action)
        if not self.admin:
            raise Forbidden(f"Only an administrator may {action}. Ask one.")

    def require_owner(self, owner_id: str | None, action: str) -> None:
        self.require_member(action)
        if not self.manages(owner_id):
            raise Forbidden(f"Only its owner or an administrator may {action}. Ask one of them.")


NOBODY = Viewer()
ADMINISTRATOR = Viewer(ADMIN_ID, ADMIN_ID, admin=True)
