"""Signing in, up and out, and choosing a password from a link."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field, SecretStr

from arena.api.context import (
    SIGN_IN_COOKIE,
    CurrentAddress,
    CurrentAuthenticator,
    CurrentSite,
    csrf_token,
    require_csrf_token,
)
from arena.api.pages.rendering import render
from arena.api.statuses import status_of
from arena.errors import ArenaError, BadInput, Unauthorized
from arena.services.access import ADMINISTRATOR, Viewer
from arena.services.accounts.authenticator import Credentials, SignUp
from arena.services.accounts.invitations import require_may_sign_up
from arena.services.accounts.tokens import (
    LIFETIMES,
    is_admin_token,
    issue_token,
    new_secret,
    revoke_secret,
)
from arena.services.site import Site

router = APIRouter()

# Browsers read a backslash as a slash, and drop tabs and line breaks.
LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]*")
OWN_FORM = [Depends(require_csrf_token)]


class AccountForm(BaseModel):
    """The fields of all the forms here. Each form sends some of them."""

    name: str = Field("", max_length=200)
    password: SecretStr = SecretStr("")
    again: SecretStr = SecretStr("")
    invitation: str = ""
    code: str = ""
    next: str = "/"

    def confirmed(self) -> SecretStr:
        if self.password != self.again:
            raise BadInput("The two passwords differ. Type them again.")
        return self.password


@router.get("/sign-in")
def sign_in_form(request: Request, site: CurrentSite, token: str = "", next: str = "/") -> Response:
    """Only the administrator's token works in a link, or one could sign a reader in as oneself."""
    if not token:
        return _form(request, site, "sign_in", AccountForm(next=next))
    if is_admin_token(site, token):
        return signed_in(request, site, ADMINISTRATOR, next)
    refusal = Unauthorized("That link is not valid. Use the one that `arena serve` prints.")
    return _form(request, site, "sign_in", AccountForm(next=next), refusal)


@router.post("/sign-in", dependencies=OWN_FORM)
def sign_in(
    request: Request,
    form: Annotated[AccountForm, Form()],
    site: CurrentSite,
    authenticator: CurrentAuthenticator,
    address: CurrentAddress,
) -> Response:
    try:
        viewer = authenticator.sign_in(Credentials(name=form.name, password=form.password), address)
    except ArenaError as error:
        return _form(request, site, "sign_in", form, error)
    return signed_in(request, site, viewer, form.next)


@router.get("/sign-up")
def sign_up_form(request: Request, site: CurrentSite, invitation: str = "") -> Response:
    with site.database.reading() as db:
        require_may_sign_up(db, site, invitation)
    return _form(request, site, "sign_up", AccountForm(invitation=invitation))


@router.post("/sign-up", dependencies=OWN_FORM)
def sign_up(
    request: Request,
    form: Annotated[AccountForm, Form()],
    site: CurrentSite,
    authenticator: CurrentAuthenticator,
    address: CurrentAddress,
) -> Response:
    try:
        sign_up_request = SignUp(
            name=form.name, password=form.confirmed(), invitation=form.invitation
        )
        viewer = authenticator.sign_up(sign_up_request, address)
    except ArenaError as error:
        return _form(request, site, "sign_up", form, error)
    return signed_in(request, site, viewer, "/")


@router.get("/set-password")
def password_form(
    request: Request, site: CurrentSite, authenticator: CurrentAuthenticator, code: str = ""
) -> Response:
    name = authenticator.owner_of_link(code).name or ""
    return _form(request, site, "set_password", AccountForm(name=name, code=code))


@router.post("/set-password", dependencies=OWN_FORM)
def set_password(
    request: Request,
    form: Annotated[AccountForm, Form()],
    site: CurrentSite,
    authenticator: CurrentAuthenticator,
) -> Response:
    try:
        viewer = authenticator.set_password(form.code, form.confirmed())
    except BadInput as error:
        return _form(request, site, "set_password", form, error)
    return signed_in(request, site, viewer, "/")


@router.post("/sign-out")
def sign_out(request: Request, site: CurrentSite) -> Response:
    response = RedirectResponse("/", 303)
    if cookie := request.cookies.get(SIGN_IN_COOKIE):
        with site.database.writing() as db:
            revoke_secret(db, cookie)
        response.delete_cookie(SIGN_IN_COOKIE)
    return response


def signed_in(request: Request, site: Site, viewer: Viewer, onward: str) -> Response:
    """The cookie is always new, so one that somebody planted is worth nothing."""
    with site.database.writing() as db:
        revoke_secret(db, request.cookies.get(SIGN_IN_COOKIE, ""))
        secret = issue_token(db, user_id=viewer.id or "", kind="browser", site=site)
    response = RedirectResponse(onward if LOCAL_PATH.fullmatch(onward) else "/", 303)
    _set_cookie(request, response, secret, int(LIFETIMES["browser"].total_seconds()))
    return response


def _form(
    request: Request, site: Site, name: str, entered: AccountForm, error: ArenaError | None = None
) -> Response:
    """A visitor gets a cookie that names nobody, which ties the form to this browser."""
    cookie = request.cookies.get(SIGN_IN_COOKIE) or new_secret()
    response = render(
        request,
        f"accounts/{name}.html",
        status=status_of(error) if error else 200,
        csrf_token=csrf_token(request, cookie),
        entered=entered,
        error=str(error or ""),
        settings=site.settings,
    )
    if cookie != request.cookies.get(SIGN_IN_COOKIE):
        _set_cookie(request, response, cookie, None)
    return response


def _set_cookie(request: Request, response: Response, value: str, seconds: int | None) -> None:
    secure = request.scope["scheme"] == "https"
    response.set_cookie(
        SIGN_IN_COOKIE, value, seconds, secure=secure, httponly=True, samesite="lax"
    )
