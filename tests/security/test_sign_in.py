import mimetypes
from datetime import timedelta

import pytest
import time_machine
from fastapi.testclient import TestClient

from arena.api.app import create_app
from arena.store.columns import now
from tests.support.people import PASSWORD, Visitor, join

pytestmark = pytest.mark.usefixtures("cheap_hashes")


def test_the_cookie_is_new_guarded_and_ends_at_sign_out_or_after_a_month(arena):
    join(arena, "ada")
    browser = Visitor(arena, base_url="https://testserver")
    browser.open("/sign-in")
    before = browser.client.cookies["arena_sign_in"]
    cookie = browser.sign_in("ada").headers["set-cookie"]
    assert before not in cookie
    assert all(flag in cookie for flag in ("HttpOnly", "Secure", "SameSite=lax"))
    with time_machine.travel(now() + timedelta(days=31)):
        assert Visitor(arena, base_url="https://testserver", cookies=_kept(browser)).name is None

    copy = Visitor(arena, cookies=_kept(browser))
    assert copy.name == "ada"
    browser.open("/account")
    browser.submit("/sign-out")
    assert (browser.name, copy.name) == (None, None)


def _kept(browser):
    return {"arena_sign_in": browser.client.cookies["arena_sign_in"]}


def test_another_site_cannot_sign_anybody_in(make_arena):
    arena = make_arena(sign_up="open")
    join(arena, "eve")
    eve, victim = Visitor(arena), Visitor(arena)
    eve.open("/sign-in")
    fields = {"name": "eve", "password": PASSWORD, "again": PASSWORD}
    for path in ("/sign-in", "/sign-up", "/set-password"):
        victim.client.cookies.clear()
        victim.open("/nowhere", 404)  # Every visitor without a cookie is shown the same token.
        victim.submit(path, 403, **fields)
        victim.open("/sign-in")
        victim.submit(path, 403, **fields, csrf_token=eve.csrf_token)
        victim.submit(path, 403, **fields, headers={"Sec-Fetch-Site": "same-site"})
    assert victim.name is None


def test_a_cookie_alone_writes_nothing(arena):
    browser = Visitor(arena).as_administrator()
    browser.open("/users")
    for token in ("", "é", "0" * 64):
        browser.submit("/users", 403, name="eve", csrf_token=token)
    browser.submit("/users", 403, name="eve", headers={"Sec-Fetch-Site": "cross-site"})
    assert browser.client.post("/api/v1/users", json={"name": "eve"}).status_code == 403
    assert len(arena.get("/users")["items"]) == 1
    own = {"X-CSRF-Token": browser.csrf_token, "Sec-Fetch-Site": "same-origin"}
    assert browser.client.post("/api/v1/users", json={"name": "ada"}, headers=own).is_success


def test_signing_in_leads_on_only_within_the_arena(arena):
    join(arena, "ada")
    elsewhere = [
        "//a.invalid",
        "/\\a.invalid",
        "https://a.invalid",
        "/\t/a.invalid",
        "javascript:1",
    ]
    for onward, expected in {"/games?a=1": "/games?a=1", **dict.fromkeys(elsewhere, "/")}.items():
        assert Visitor(arena).sign_in("ada", next=onward).headers["location"] == expected


def test_a_private_arena_shows_a_visitor_only_the_way_in(make_arena):
    arena = make_arena(private=True)
    ada, browser = join(arena, "ada"), Visitor(arena)
    assert "private" in arena.nobody.get("/games", 401)["detail"]
    arena.nobody.get("/health")
    browser.open("/static/css/base.css")
    browser.open("/account?changed=false", 303)
    assert "This arena is private" in browser.open(browser.page.headers["location"])
    assert 'name="next" value="/account?changed=false"' in browser.page.text
    browser.sign_in("ada")
    browser.open("/account")
    ada.get("/agents")


def test_scripts_are_served_as_scripts_whatever_the_system_says(arena):
    mimetypes.add_type("text/plain", ".js")
    reply = TestClient(create_app(arena.site)).get("/static/site.js")
    assert reply.headers["content-type"].startswith("text/javascript")


def test_the_pages_show_a_secret_once(arena):
    browser = Visitor(arena).as_administrator()
    browser.open("/users")
    for path, page, fields in (
        ("/invitations", "/users", {"label": "Course", "uses": "30"}),
        ("/users", "/users", {"name": "bob"}),
        ("/account/tokens", "/account", {"label": "Laptop"}),
    ):
        answer = browser.client.get(browser.submit(path, **fields).headers["location"])
        secret = answer.text.split("shown again.</p>")[1].split("</code>")[0][-43:]
        assert "no-store" in answer.headers["cache-control"]
        again = browser.open(page)
        assert secret not in again
        assert next(iter(fields.values())) in again
