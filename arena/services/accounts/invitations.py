"""Links that let one person, or a whole class, sign up."""

from datetime import datetime, timedelta

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, select, update

from arena.errors import Conflict, Forbidden
from arena.services.access import Viewer
from arena.services.accounts.tokens import digest_of, new_secret
from arena.services.paging import Page, Paging, paginate
from arena.services.site import Site
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.tables import Invitation

SPENT = "That invitation has expired, was used up, or was withdrawn. Ask for a new one."


class InvitationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    label: str = Field("", max_length=100, description="Whom it is for.")
    uses: int = Field(1, ge=1, le=100_000)
    days: int = Field(7, ge=1, le=366)


class InvitationDocument(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    label: str
    uses_left: int
    expires_at: datetime


class NewInvitation(InvitationDocument):
    invitation: str = Field(description="For POST /sign-up. It is shown only now.")
    link: str


def invite(
    db: Transaction, site: Site, request: InvitationRequest, viewer: Viewer
) -> NewInvitation:
    viewer.require_admin("invite people")
    if site.settings.sign_up == "closed":
        raise Conflict(
            "Sign-up is closed, so an invitation would not work. Add the member yourself, or set "
            "ARENA_SIGN_UP=invitation."
        )
    secret = new_secret()
    row = Invitation(
        digest=digest_of(secret),
        label=request.label,
        uses_left=request.uses,
        expires_at=now() + timedelta(days=request.days),
    )
    db.add(row)
    db.flush()
    shown = dict(InvitationDocument.model_validate(row))
    return NewInvitation(**shown, invitation=secret, link=f"/sign-up?invitation={secret}")


def list_invitations(db: Transaction, paging: Paging, viewer: Viewer) -> Page[InvitationDocument]:
    viewer.require_admin("list the invitations")
    query = select(Invitation).where(_usable())
    return paginate(db, query, Invitation.id, paging, InvitationDocument.model_validate)


def withdraw_invitation(db: Transaction, invitation_id: str, viewer: Viewer) -> None:
    viewer.require_admin("withdraw an invitation")
    db.delete(fetch(db, Invitation, invitation_id, lock=True))


def require_may_sign_up(db: Transaction, site: Site, invitation: str) -> None:
    if site.settings.sign_up == "open":
        return
    if site.settings.sign_up == "closed":
        raise Forbidden("Sign-up is closed here. Ask an administrator for an account.")
    if not invitation:
        raise Forbidden("Sign-up here is by invitation. Ask an administrator for a link.")
    if not db.scalar(select(Invitation.id).where(_usable(), _is(invitation))):
        raise Forbidden(SPENT)


def use_invitation(db: Transaction, invitation: str) -> None:
    """In one statement, so that two people cannot both have its last use."""
    use = update(Invitation).where(_usable(), _is(invitation))
    if not db.scalar(use.values(uses_left=Invitation.uses_left - 1).returning(Invitation.id)):
        raise Forbidden(SPENT)


def _usable() -> ColumnElement[bool]:
    return (Invitation.uses_left > 0) & (Invitation.expires_at > now())


def _is(invitation: str) -> ColumnElement[bool]:
    return Invitation.digest == digest_of(invitation)
