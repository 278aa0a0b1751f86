from typing import Annotated

from fastapi import APIRouter, Query

from arena.api.context import CurrentAddress, CurrentAuthenticator, CurrentSite, CurrentViewer
from arena.services import deleting
from arena.services.accounts import invitations, tokens, users
from arena.services.accounts.authenticator import Credentials, PasswordChange, SignUp
from arena.services.accounts.invitations import InvitationDocument, InvitationRequest, NewInvitation
from arena.services.accounts.tokens import NewToken, TokenDocument, TokenRequest
from arena.services.accounts.users import (
    PasswordLink,
    UserChange,
    UserDocument,
    UserFilter,
    UserRequest,
)
from arena.services.paging import Page, Paging

entrance = APIRouter(tags=["accounts"])
router = APIRouter(tags=["accounts"])


class NewMember(UserDocument):
    token: str


@entrance.post("/sign-up", status_code=202)
def sign_up(
    body: SignUp, site: CurrentSite, authenticator: CurrentAuthenticator, address: CurrentAddress
) -> NewMember:
    """Make an account, with a first API token."""
    member = authenticator.sign_up(body, address)
    first = create_token(site, member, TokenRequest(label="Made at sign-up"))
    return NewMember(**dict(get_account(site, member)), token=first.token)


@entrance.post("/sign-in", status_code=202)
def sign_in(
    body: Credentials,
    site: CurrentSite,
    authenticator: CurrentAuthenticator,
    address: CurrentAddress,
) -> NewToken:
    """Get a new API token with a password. Keep it: it lasts until it is revoked."""
    return create_token(
        site, authenticator.sign_in(body, address), TokenRequest(label="Made at sign-in")
    )


@router.get("/account")
def get_account(site: CurrentSite, viewer: CurrentViewer) -> UserDocument:
    """Whose token this is."""
    with site.database.reading() as db:
        return users.own_account(db, viewer)


@router.put("/account/password", status_code=204)
def change_password(
    body: PasswordChange,
    authenticator: CurrentAuthenticator,
    viewer: CurrentViewer,
    address: CurrentAddress,
) -> None:
    """Every browser is signed out. API tokens stay."""
    authenticator.change_password(body, viewer, address)


@router.get("/account/tokens")
def list_tokens(site: CurrentSite, viewer: CurrentViewer) -> Page[TokenDocument]:
    with site.database.reading() as db:
        return Page(items=tokens.list_tokens(db, site, viewer))


@router.post("/account/tokens", status_code=202)
def create_token(
    site: CurrentSite, viewer: CurrentViewer, body: TokenRequest | None = None
) -> NewToken:
    with site.database.writing() as db:
        return tokens.create_token(db, site, body or TokenRequest(), viewer)


@router.delete("/account/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, site: CurrentSite, viewer: CurrentViewer) -> None:
    with site.database.writing() as db:
        tokens.revoke_token(db, site, token_id, viewer)


@router.get("/users")
def list_users(
    wanted: Annotated[UserFilter, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[UserDocument]:
    with site.database.reading() as db:
        return users.list_users(db, wanted, viewer)


@router.post("/users", status_code=202)
def add_user(body: UserRequest, site: CurrentSite, viewer: CurrentViewer) -> PasswordLink:
    """Make an account for somebody, who chooses a password at `link`."""
    with site.database.writing() as db:
        return users.add_user(db, body, viewer)


@router.patch("/users/{user_id}")
def patch_user(
    user_id: str, body: UserChange, site: CurrentSite, viewer: CurrentViewer
) -> UserDocument:
    """Promote, demote, disable or enable."""
    with site.database.writing() as db:
        return users.change_user(db, user_id, body, viewer)


@router.delete("/users/{user_id}", status_code=204)
def delete_user(user_id: str, site: CurrentSite, viewer: CurrentViewer) -> None:
    """Remove an account for good, and delete its agents. Their results stay."""
    with site.database.writing() as db:
        deleting.delete_user(db, user_id, viewer)


@router.post("/users/{user_id}/reset")
def reset_password(user_id: str, site: CurrentSite, viewer: CurrentViewer) -> PasswordLink:
    """End their password, sign-ins and tokens. They choose a new password at `link`."""
    with site.database.writing() as db:
        return users.reset_password(db, user_id, viewer)


@router.get("/invitations")
def list_invitations(
    paging: Annotated[Paging, Query()], site: CurrentSite, viewer: CurrentViewer
) -> Page[InvitationDocument]:
    """Those that can still be used."""
    with site.database.reading() as db:
        return invitations.list_invitations(db, paging, viewer)


@router.post("/invitations", status_code=202)
def invite(
    site: CurrentSite, viewer: CurrentViewer, body: InvitationRequest | None = None
) -> NewInvitation:
    with site.database.writing() as db:
        return invitations.invite(db, site, body or InvitationRequest(), viewer)


@router.delete("/invitations/{invitation_id}", status_code=204)
def withdraw_invitation(invitation_id: str, site: CurrentSite, viewer: CurrentViewer) -> None:
    with site.database.writing() as db:
        invitations.withdraw_invitation(db, invitation_id, viewer)
