from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from argon2 import Type, extract_parameters

from arena.errors import ArenaError
from arena.services.accounts.authenticator import Authenticator, Credentials, SignUp
from arena.store.columns import now
from arena.store.tables import User
from tests.support.arenas import ADMIN_TOKEN, Api
from tests.support.commands import run
from tests.support.people import PASSWORD, Visitor, join

quick = pytest.mark.usefixtures("cheap_hashes")


def sign_up(arena, name, status=202, **fields):
    return arena.nobody.post("/sign-up", status, **{"name": name, "password": PASSWORD, **fields})


def together(count, deed):
    def outcome(number):
        try:
            return type(deed(number)).__name__
        except ArenaError as error:
            return type(error).__name__

    with ThreadPoolExecutor(count) as pool:
        return sorted(pool.map(outcome, range(count)))


def test_no_password_token_or_link_is_stored_as_it_is(arena):
    invitation = arena.post("/invitations", uses=2)["invitation"]
    account = sign_up(arena, "ada", invitation=invitation)
    code = arena.post("/users", name="bob")["link"].partition("=")[2]
    with arena.site.database.reading() as db:
        hashed = extract_parameters(db.get(User, account["id"]).password_hash)
        connection = db.connection()
        tables = ("users", "tokens", "invitations")
        rows = str([connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables])
    assert (hashed.type, hashed.memory_cost) == (Type.ID, 64 * 1024)
    assert "ada" in rows
    assert not any(secret in rows for secret in (PASSWORD, invitation, account["token"], code))


@quick
def test_sign_up_is_closed_by_invitation_or_open(make_arena):
    arena = make_arena()
    assert "by invitation" in sign_up(arena, "ada", 403)["detail"]
    sign_up(arena, "ada", 403, invitation="guessed")
    invitation = arena.post("/invitations", uses=5)["invitation"]

    closed = make_arena(sign_up="closed")
    assert "closed" in sign_up(closed, "ada", 403, invitation=invitation)["detail"]
    assert "ARENA_SIGN_UP" in closed.post("/invitations", 409)["detail"]

    account = sign_up(make_arena(sign_up="open"), " Ada ")
    assert (account["name"], account["admin"]) == ("ada", False)
    sign_up(make_arena(sign_up="open"), "eve", 422, admin=True)


@quick
def test_an_invitation_runs_out_expires_and_can_be_withdrawn(arena):
    for_two, brief, withdrawn = (arena.post("/invitations", uses=2, days=1) for _ in range(3))
    sign_up(arena, "ada", 422, invitation=for_two["invitation"], password="short")
    authenticator = Authenticator(arena.site)
    wish = {"password": PASSWORD, "invitation": for_two["invitation"]}
    outcomes = together(
        5, lambda n: authenticator.sign_up(SignUp(name=f"student{n}", **wish), "here")
    )
    assert outcomes == ["Forbidden"] * 3 + ["Viewer"] * 2

    arena.call("DELETE", f"/invitations/{withdrawn['id']}", 204)
    sign_up(arena, "ada", 403, invitation=withdrawn["invitation"])
    assert [each["id"] for each in arena.get("/invitations")["items"]] == [brief["id"]]
    with time_machine.travel(now() + timedelta(days=1, seconds=1)):
        sign_up(arena, "ada", 403, invitation=brief["invitation"])


@quick
def test_names_cannot_pass_for_others_and_passwords_are_not_trivial(make_arena):
    arena = make_arena(sign_up="open")
    sign_up(arena, "ada")
    for taken in ("ADA", "admin", "house"):
        sign_up(arena, taken, 409)
    for name in ("", "a", "аda", "a da", "<b>", "ada\n2", "-ada", "a" * 41):
        sign_up(arena, name, 422)
    for password in ("too short", "a" * 20, "ada.lovelace", "words " * 200):
        assert password not in sign_up(arena, "ada.lovelace", 422, password=password)["detail"]
    sign_up(arena, "zoe", password="cafe\u0301 au lait")
    arena.nobody.post("/sign-in", name="Zoe", password="caf\u00e9 au lait")


@quick
def test_a_token_works_until_its_owner_revokes_it(arena):
    ada, bob = join(arena, "ada"), join(arena, "bob")
    made = ada.post("/account/tokens", label="cluster")
    script = Api(arena.client, made["token"])
    assert script.get("/account")["name"] == "ada"
    listed = ada.get("/account/tokens")["items"]
    assert (listed[0]["label"], "token" in listed[0]) == ("cluster", False)
    bob.call("DELETE", f"/account/tokens/{made['id']}", 404)
    ada.call("DELETE", f"/account/tokens/{made['id']}", 204)
    assert "revoked" in script.get("/account", 401)["detail"]


@quick
def test_each_kind_of_secret_opens_only_its_own_door(arena):
    ada, browser = join(arena, "ada"), Visitor(arena)
    browser.sign_in("ada")
    code = arena.post("/users", name="bob")["link"].partition("=")[2]
    for secret in (code, browser.client.cookies["arena_sign_in"]):
        Api(arena.client, secret).get("/account", 401)
    token = ada.headers["Authorization"].removeprefix("Bearer ")
    Visitor(arena).open(f"/set-password?code={token}", 403)
    Visitor(arena).open(f"/sign-in?token={token}", 401)


@quick
def test_guessing_is_throttled_without_locking_the_owner_out(make_arena):
    arena = make_arena(max_sign_in_failures=3)
    join(arena, "ada")
    for _ in range(5):
        arena.nobody.post("/sign-in", name="ada", password=PASSWORD)
    wrong = arena.nobody.post("/sign-in", 401, name="ada", password="wrong")
    assert arena.nobody.post("/sign-in", 401, name="nobody", password="wrong") == wrong
    guesser = Visitor(arena, "203.0.113.66")
    for _ in range(3):
        guesser.sign_in("ada", "wrong", 401)
    assert "ARENA_MAX_SIGN_IN_FAILURES=3" in guesser.sign_in("ada", PASSWORD, 429).text
    Visitor(arena).sign_in("ada")


@quick
@pytest.mark.parametrize(
    ("attempt", "allowed"),
    [
        (lambda n: ("ada", "here"), 2),
        (lambda n: (f"name{n}", "here"), 20),
        (lambda n: ("ada", f"place{n}"), 20),
    ],
    ids=["in parallel", "across names", "across addresses"],
)
def test_no_way_of_spreading_guesses_gains_more(make_arena, attempt, allowed):
    authenticator = Authenticator(make_arena(max_sign_in_failures=2).site)

    def guess(number):
        name, address = attempt(number)
        return authenticator.sign_in(Credentials(name=name, password="wrong"), address)

    assert together(24, guess) == ["TooMany"] * (24 - allowed) + ["Unauthorized"] * allowed


@quick
def test_an_administrator_promotes_disables_and_resets(arena):
    ada, browser = join(arena, "ada"), Visitor(arena)
    browser.sign_in("ada")
    ada.patch(f"/users/{ada.id}", 403, admin=True)
    arena.patch(f"/users/{ada.id}", admin=True)
    assert [user["name"] for user in ada.get("/users", name="DA")["items"]] == ["ada"]
    ada.patch(f"/users/{ada.id}", 409, disabled=True)
    ada.patch("/users/admin", 409, admin=False)
    ada.post("/users/admin/reset", 409)

    arena.patch(f"/users/{ada.id}", disabled=True)
    assert "disabled" in Visitor(arena).sign_in("ada", status=403).text
    arena.patch(f"/users/{ada.id}", disabled=False)
    ada.get("/account", 401)
    assert browser.name is None

    browser.sign_in("ada")
    link = arena.post(f"/users/{ada.id}/reset", 200)["link"]
    assert browser.name is None
    browser.sign_in("ada", status=401)
    browser.open(link)
    new = {"code": link.partition("=")[2], "password": "a newer password"}
    browser.submit("/set-password", 422, **new, again="a mistyped password")
    browser.submit("/set-password", **new, again=new["password"])
    assert browser.name == "ada"
    Visitor(arena).open(link, 403)


@quick
def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(arena):
    ada, here, there = join(arena, "ada"), Visitor(arena), Visitor(arena)
    here.sign_in("ada")
    there.sign_in("ada")
    here.open("/account")
    new = {"password": "a newer password", "again": "a newer password"}
    here.submit("/account/password", 403, current_password="a guess", **new)
    here.submit("/account/password", current_password=PASSWORD, **new)
    assert (here.name, there.name, ada.get("/account")["name"]) == ("ada", None, "ada")
    there.sign_in("ada", status=401)
    there.sign_in("ada", new["password"])


def test_whatever_was_made_with_the_administrators_token_ends_with_it(make_arena):
    arena = make_arena()
    by_link, by_form = Visitor(arena).as_administrator(), Visitor(arena)
    by_form.sign_in("admin", ADMIN_TOKEN)
    token = arena.post("/account/tokens")["token"]

    def who(arena):
        browsers = [Visitor(arena, cookies=each.client.cookies) for each in (by_link, by_form)]
        script = Api(arena.client, token).request("GET", "/account").json()
        return [*(browser.name for browser in browsers), script.get("name")]

    assert who(make_arena()) == ["admin"] * 3
    assert who(make_arena(admin_token="another-token")) == [None] * 3


@quick
def test_the_command_recovers_an_account_without_a_server(arena, database_url, monkeypatch):
    join(arena, "ada")
    monkeypatch.setenv("ARENA_DATA_DIR", str(arena.site.settings.data_dir))
    monkeypatch.setenv("ARENA_DATABASE_URL", database_url or "")
    run("users", "disable", "ada")
    assert "Enable" in run("users", "reset", "ada", status=2).err
    run("users", "enable", "ada")
    run("users", "promote", "Ada")
    link = run("users", "reset", "ada", "--url", "http://testserver/").out.split()[-1]
    assert "ada" in Visitor(arena).open(link)
    assert Api(arena.client, run("users", "token", "ada").out.strip()).get("/account")["admin"]
    run("users", "demote", "ada")
    run("users", "add", "bob", "--admin")
    listed = run("users", "list", "--json").json["items"]
    assert {each["name"]: each["admin"] for each in listed} == {
        "ada": False,
        "admin": True,
        "bob": True,
    }
    invitation = run("users", "invite", "--uses", 30).out.strip().partition("invitation=")[2]
    sign_up(arena, "cy", invitation=invitation)
    assert arena.get("/invitations")["items"][0]["uses_left"] == 29
    assert "no password yet" in run("users", "list").out
    assert "Nobody" in run("users", "promote", "eve", status=2).err


def test_the_command_makes_no_second_arena_in_the_wrong_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "ARENA_DATA_DIR" in run("users", "add", "ada", status=2).err
    assert not list(tmp_path.iterdir())
