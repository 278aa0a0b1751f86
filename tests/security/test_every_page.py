"""Walks every page: no reload repeats an action, and axe finds nothing serious."""

import pytest
from sqlalchemy import select

from arena.store.tables import Table
from tests.support.arenas import ADMIN_TOKEN
from tests.support.browser import chromium, serious_faults, watched_page
from tests.support.route_rules import PAGES, RULES, request_for
from tests.support.serving import listening

pytestmark = pytest.mark.slow

CHANGE_NOTHING = {"POST /rate", "POST /agents/connection-test"}
FORMS = [route for route in PAGES if route.startswith("POST")]


def stored(crowded):
    with crowded.arena.site.database.reading() as db:
        return [
            sorted(map(repr, db.execute(select(each)))) for each in Table.metadata.sorted_tables
        ]


@pytest.mark.parametrize("route", FORMS)
def test_reloading_after_a_form_repeats_nothing(crowded, route):
    method, path, body = request_for(route, crowded)
    browser, file = crowded.browser(RULES[route].who[-1]), RULES[route].file
    sent = {"data": body or None, "files": file and {"file": file}}
    sent["headers"] = {"X-CSRF-Token": browser.csrf_token}
    before = stored(crowded)
    response = browser.client.request(method, path, follow_redirects=False, **sent)
    if route in CHANGE_NOTHING:
        assert (response.status_code, stored(crowded) == before) == (200, True)
        return
    # A browser reloads the page that it was sent on to, and not the form.
    assert response.status_code == 303
    after = stored(crowded)
    shown = [browser.client.get(response.headers["location"]) for _ in range(2)]
    assert [each.status_code for each in shown] == [200, 200]
    assert "shown-once" not in shown[1].text
    assert stored(crowded) == after


def test_a_new_secret_is_shown_only_to_whoever_asked_for_it(crowded):
    owner, other = crowded.browser("owner"), crowded.browser("other")
    headers = {"X-CSRF-Token": owner.csrf_token}
    sent = owner.client.post("/account/tokens", headers=headers, follow_redirects=False)
    other.client.cookies.set("arena_once", sent.cookies["arena_once"], "testserver.local")
    assert "shown-once" not in other.client.get("/account").text
    assert "shown-once" in owner.client.get("/account").text


@pytest.mark.parametrize("crowded", ["sqlite"], indirect=True)
def test_axe_finds_nothing_serious_in_light_or_dark(crowded):
    arena = crowded.arena
    dilemma = {"game": "prisoners_dilemma(rounds=2)", "agents": ["house/grudger", "house/random"]}
    arena.post("/games", game=dilemma["game"])
    held = arena.post("/tournaments", name="Dilemma", episodes=40, **dilemma)["id"]
    arena.work()
    routes = [
        r for r in PAGES if r.startswith("GET") and not r.startswith(("GET /static", "GET /charts"))
    ]
    paths = [request_for(route, crowded)[1] for route in routes]
    paths += [f"/{kind}/{dilemma['game']}" for kind in ("leaderboards", "games")]
    paths += [f"/tournaments/{held}", f"/agents/{crowded.agent}", "/agents/new?kind=llm"]
    found = {}
    with (
        listening(arena.client.app) as url,
        chromium() as browser,
        watched_page(browser, url) as page,
    ):
        page.set_default_timeout(120_000)
        page.request.get(f"/sign-in?token={ADMIN_TOKEN}", max_redirects=0)
        for path in paths:
            if "html" not in page.request.get(path).headers["content-type"]:
                continue
            page.goto(path)
            if page.locator("[data-viewer]").count():
                page.locator(".viewer[data-index]").wait_for()
            found |= dict.fromkeys(serious_faults(page), path)
    assert not found, "\n".join(f"{where}: {what}" for what, where in found.items())
