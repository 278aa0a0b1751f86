"""Accounts, managed straight in the database: it needs no server and no password."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.arguments import AsJson
from arena.cli.terminal import print_json, print_table, say
from arena.errors import NotFound

if TYPE_CHECKING:
    from arena.services.accounts.users import PasswordLink
    from arena.services.site import Site
    from arena.store.database import Transaction

app = typer.Typer(help="Manage accounts, and recover one that is locked out.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The account's name.")]
Url = Annotated[str, typer.Option(envvar="ARENA_URL", help="The arena's address, for the link.")]
DEFAULT_URL = "http://127.0.0.1:8000"


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the accounts."""
    from arena.services.access import ADMINISTRATOR
    from arena.services.accounts.users import UserFilter, list_users

    with _transaction() as (_, db):
        everyone = list_users(db, UserFilter(), ADMINISTRATOR)
        while everyone.next:
            page = list_users(db, UserFilter(cursor=everyone.next), ADMINISTRATOR)
            everyone.items, everyone.next = everyone.items + page.items, page.next
    everyone.items.sort(key=lambda user: user.name)
    if as_json:
        print_json(everyone)
        return
    rows = [
        [
            user.name,
            "administrator" if user.admin else "member",
            user.state,
            f"{user.created_at:%F}",
        ]
        for user in everyone.items
    ]
    print_table(["Name", "Role", "State", "Joined"], rows, left=4)


@app.command()
def add(
    name: Name,
    admin: Annotated[bool, typer.Option("--admin", help="Make it an administrator's.")] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Make an account, and print the link that sets its password."""
    from arena.services.access import ADMINISTRATOR
    from arena.services.accounts.users import UserRequest, add_user

    with _transaction() as (_, db):
        added = add_user(db, UserRequest(name=name, admin=admin), ADMINISTRATOR)
    _say_link(added, url)


@app.command()
def invite(
    uses: Annotated[int, typer.Option(min=1, max=100_000, help="How many may sign up.")] = 1,
    days: Annotated[int, typer.Option(min=1, max=366, help="For how long.")] = 7,
    url: Url = DEFAULT_URL,
) -> None:
    """Print a link with which one person, or a whole class, can sign up."""
    from arena.services.access import ADMINISTRATOR
    from arena.services.accounts import invitations

    request = invitations.InvitationRequest(
        label="Made by `arena users invite`", uses=uses, days=days
    )
    with _transaction() as (site, db):
        made = invitations.invite(db, site, request, ADMINISTRATOR)
    say(url.rstrip("/") + made.link)


@app.command()
def reset(name: Name, url: Url = DEFAULT_URL) -> None:
    """End an account's password, sign-ins and tokens, and print a link that sets a password."""
    from arena.services.access import ADMINISTRATOR
    from arena.services.accounts.users import reset_password, user_id_of

    with _transaction() as (_, db):
        link = reset_password(db, user_id_of(db, name), ADMINISTRATOR)
    _say_link(link, url)


@app.command()
def token(name: Name) -> None:
    """Print a new API token for an account."""
    from arena.services.accounts.tokens import TokenRequest, create_token
    from arena.services.accounts.users import viewer_named

    with _transaction() as (site, db):
        request = TokenRequest(label="Made by `arena users token`")
        made = create_token(db, site, request, viewer_named(db, name))
    say(made.token)


@app.command()
def promote(name: Name) -> None:
    """Make a member an administrator."""
    _change(name, "an administrator", admin=True)


@app.command()
def demote(name: Name) -> None:
    """Make an administrator a member."""
    _change(name, "a member", admin=False)


@app.command()
def disable(name: Name) -> None:
    """Shut an account out, and end its sign-ins and tokens."""
    _change(name, "disabled", disabled=True)


@app.command()
def enable(name: Name) -> None:
    """Let a disabled account sign in again."""
    _change(name, "enabled", disabled=False)


@app.command()
def delete(
    name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Remove an account for good, and delete its agents. Their results stay."""
    from arena.services.access import ADMINISTRATOR
    from arena.services.accounts.users import user_id_of
    from arena.services.deleting import delete_user

    if sys.stdin.isatty() and not yes:
        typer.confirm(f"Delete {name} for good, with their agents' files?", abort=True)
    with _transaction() as (_, db):
        delete_user(db, user_id_of(db, name), ADMINISTRATOR)
    say(f"{name} is deleted. A worker removes their agents' files.")


@app.command()
def log(as_json: AsJson = False) -> None:
    """List the latest lasting actions of administrators."""
    from arena.services import audit

    with _transaction() as (_, db):
        page = audit.entries(db)
    if as_json:
        print_json(page)
        return
    rows = [[f"{e.created_at:%F %R}", e.actor, e.action, e.subject, e.detail] for e in page.items]
    print_table(["When (UTC)", "Who", "Did", "To", "Detail"], rows, left=5)


def _change(name: str, outcome: str, **change: bool) -> None:
    from arena.services.access import ADMINISTRATOR
    from arena.services.accounts.users import UserChange, change_user, user_id_of

    with _transaction() as (_, db):
        user = change_user(db, user_id_of(db, name), UserChange(**change), ADMINISTRATOR)
    say(f"{user.name} is now {outcome}.")


def _say_link(user: "PasswordLink", url: str) -> None:
    say(f"Give {user.name} this link, which sets a password. It works once, within a week.")
    say(url.rstrip("/") + user.link)


@contextmanager
def _transaction() -> Iterator[tuple["Site", "Transaction"]]:
    from arena.services.site import Site
    from arena.settings import Settings

    settings = Settings.from_environment()
    # From the wrong folder, opening it would make a second arena and seem to have worked.
    if settings.database_url is None and not settings.data_dir.is_dir():
        raise NotFound(
            f"There is no arena in {settings.data_dir.resolve()}. Set ARENA_DATA_DIR as for "
            "`arena serve`, or run that first."
        )
    with closing(Site.open(settings)) as site, site.database.writing() as db:
        yield site, db
