"""A member's own account, and the administrators' page of everybody's."""

from fastapi import APIRouter, Request, Response
from pydantic import SecretStr

from arena.api.context import CurrentAddress, CurrentAuthenticator, CurrentSite, CurrentViewer
from arena.api.pages import once, sign_in
from arena.api.pages.filters import url
from arena.api.pages.forms import Posted, Queried, query_of
from arena.api.pages.rendering import LONGEST_PAGE, redirect, render
from arena.api.statuses import status_of
from arena.errors import ArenaError, BadInput, Conflict, Forbidden, TooMany
from arena.services import audit, deleting
from arena.services.access import Viewer
from arena.services.accounts import invitations, tokens, users
from arena.services.accounts.authenticator import PasswordChange
from arena.services.accounts.invitations import InvitationRequest
from arena.services.accounts.tokens import TokenRequest
from arena.services.accounts.users import UserChange, UserFilter, UserRequest
from arena.services.agents.read import AgentFilter, list_agents
from arena.services.paging import Paging
from arena.services.site import Site

router = APIRouter()

OWN_AGENTS = 20


class PasswordForm(sign_in.AccountForm):
    current_password: SecretStr = SecretStr("")


@router.get("/account")
def show_account(
    request: Request, site: CurrentSite, viewer: CurrentViewer, changed: bool = False
) -> Response:
    if viewer.id is None:
        return redirect("sign-in", next="/account")
    return _account_page(request, site, viewer, changed=changed)


@router.post("/account/tokens")
def create_token(
    request: Request, body: Posted[TokenRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        token = tokens.create_token(db, site, body, viewer)
    return once.redirect_with(request, site, viewer, "account", new_token={"token": token.token})


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(token_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        tokens.revoke_token(db, site, token_id, viewer)
    return redirect("account")


@router.post("/account/password")
def change_password(
    request: Request,
    form: Posted[PasswordForm],
    site: CurrentSite,
    authenticator: CurrentAuthenticator,
    viewer: CurrentViewer,
    address: CurrentAddress,
) -> Response:
    try:
        new = form.confirmed()
        change = PasswordChange(current_password=form.current_password, new_password=new)
        authenticator.change_password(change, viewer, address)
    except (BadInput, Forbidden, TooMany) as error:
        return _account_page(request, site, viewer, error=error)
    return sign_in.signed_in(request, site, viewer, "/account?changed=true")


@router.get("/users")
def show_users(
    request: Request, wanted: Queried[UserFilter], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    return _users_page(request, site, viewer, wanted)


@router.get("/log")
def show_log(
    request: Request, paging: Queried[Paging], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        page = audit.list_actions(db, paging, viewer)
    return render(request, "accounts/log.html", page=page, json_url="/api/v1/log")


@router.post("/users")
def add_user(
    request: Request, body: Posted[UserRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    try:
        with site.database.writing() as db:
            added = users.add_user(db, body, viewer)
    except (BadInput, Conflict) as error:
        return _users_page(request, site, viewer, error=error)
    return _show_link(request, site, viewer, added)


@router.post("/users/{user_id}")
def change_user(
    user_id: str, body: Posted[UserChange], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        users.change_user(db, user_id, body, viewer)
    return redirect("users")


@router.post("/users/{user_id}/delete")
def delete_user(user_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        deleting.delete_user(db, user_id, viewer)
    return redirect("users")


@router.post("/users/{user_id}/reset")
def reset_password(
    request: Request, user_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        reset = users.reset_password(db, user_id, viewer)
    return _show_link(request, site, viewer, reset)


@router.post("/invitations")
def invite(
    request: Request, body: Posted[InvitationRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        invitation = invitations.invite(db, site, body, viewer)
    shown = invitation.model_dump(include={"link", "uses_left"})
    return once.redirect_with(request, site, viewer, "users", new_invitation=shown)


@router.post("/invitations/{invitation_id}/withdraw")
def withdraw_invitation(invitation_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        invitations.withdraw_invitation(db, invitation_id, viewer)
    return redirect("users")


def _show_link(request: Request, site: Site, viewer: Viewer, link: users.PasswordLink) -> Response:
    shown = link.model_dump(include={"link", "name"})
    return once.redirect_with(request, site, viewer, "users", password_link=shown)


def _account_page(
    request: Request, site: Site, viewer: Viewer, error: ArenaError | None = None, **outcome: object
) -> Response:
    with site.database.reading() as db:
        context = {
            "account": users.own_account(db, viewer),
            "tokens": tokens.list_tokens(db, site, viewer),
            "agents": list_agents(db, AgentFilter(owner=viewer.name, limit=OWN_AGENTS), viewer),
        }
    outcome |= once.carried(request, site, viewer)
    return _uncached_page(
        request, "account", error, json_url="/api/v1/account", **context, **outcome
    )


def _users_page(
    request: Request,
    site: Site,
    viewer: Viewer,
    wanted: UserFilter | None = None,
    error: ArenaError | None = None,
) -> Response:
    wanted, outcome = wanted or UserFilter(), once.carried(request, site, viewer)
    with site.database.reading() as db:
        context = {
            "page": users.list_users(db, wanted, viewer),
            "invitations": invitations.list_invitations(db, LONGEST_PAGE, viewer).items,
            "wanted": wanted,
            "settings": site.settings,
        }
    json_url = url("api/v1/users", **query_of(wanted))
    return _uncached_page(request, "users", error, json_url=json_url, **context, **outcome)


def _uncached_page(
    request: Request, name: str, error: ArenaError | None, **context: object
) -> Response:
    """These pages can show a secret, which the Back button must not bring up again."""
    status = status_of(error) if error else 200
    page = render(
        request, f"accounts/{name}.html", status=status, error=str(error or ""), **context
    )
    page.headers["Cache-Control"] = "no-store"
    return once.forget(request, page)
