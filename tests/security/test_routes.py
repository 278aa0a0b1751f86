"""Walks every route as nobody, another member, the owner and an administrator."""

import csv
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from fastapi.routing import iter_route_contexts

from arena.api.bodies import UPLOADS
from arena.api.headers import PAGE_POLICY, SVG_POLICY
from tests.support.arenas import ADMIN_TOKEN, LocalArena
from tests.support.crowded import GAME, KEY, PRIVATE, RUDE, VARIANT
from tests.support.people import Visitor
from tests.support.route_rules import OWNER, ROLES, RULES, request_for

ALWAYS_REACHABLE = re.compile(r"/static|/set-password|(/api/v1)?/(health|ready|sign-(in|up|out))")


def send(crowded, route, role, *, by_cookie, csrf=True):
    method, path, body = request_for(route, crowded)
    file = RULES[route].file
    client, headers = crowded.arena.client, crowded.apis[role].headers
    if by_cookie:
        browser = crowded.browser(role)
        client, headers = browser.client, {"X-CSRF-Token": browser.csrf_token} if csrf else {}
    as_json = path.startswith("/api/") and not file
    content = {"json" if as_json else "data": body or None, "files": file and {"file": file}}
    return client.request(method, path, headers=headers, **content)


def status_of(response):
    """A page that sends a visitor to sign in has refused."""
    return 401 if "/sign-in?" in response.headers.get("location", "") else response.status_code


def assert_discreet(response, role):
    shown = response.text + str(response.headers)
    secrets = (KEY, ADMIN_TOKEN, "$argon2", *(() if role in OWNER else PRIVATE))
    assert [secret for secret in secrets if secret in shown] == [], role
    kind = response.headers.get("content-type", "")
    policy = SVG_POLICY if "svg" in kind else PAGE_POLICY
    assert response.headers["content-security-policy"] == policy
    assert response.headers["x-content-type-options"] == "nosniff"
    if "svg" in kind:
        assert not any("script" in node.tag for node in ElementTree.XML(response.content).iter())
    if "html" in kind:
        assert "<script>x()" not in response.text
        assert not re.search(r"<style|<[^<>]* (style|on\w+)=", response.text)
    if "/static/" not in response.url.path:
        assert "private" in response.headers["cache-control"]


def test_every_route_is_known(arena):
    routes = {
        f"{method} {route.path}"
        for route in iter_route_contexts(arena.client.app.routes)
        for method in set(route.methods or ["GET"]) - {"HEAD"}
    }
    assert routes == set(RULES), "Say who may use it in tests/support/route_rules.py."
    assert {route.split()[1] for route, rule in RULES.items() if rule.file} == set(UPLOADS)


@pytest.mark.parametrize("route", RULES)
@pytest.mark.slow
def test_who_may_use(crowded, route):
    rule = RULES[route]
    for role in ROLES:
        response = send(crowded, route, role, by_cookie="/api/" not in route)
        if role in rule.who:
            assert status_of(response) < 400, (role, response.text)
        else:
            refusal = rule.refusals.get(role, 401 if role == "nobody" else 403)
            assert status_of(response) == refusal, (role, response.text)
        assert_discreet(response, role)
        if role != "administrator":
            assert [secret for secret in crowded.hidden if secret in response.text] == [], role


@pytest.mark.slow
def test_a_hidden_phase_is_not_there_by_any_route_that_takes_an_id(crowded):
    """Each answers as it does for an id that never was. An administrator finds what is hidden."""
    hidden = {
        "match_id": crowded.hidden_matches[0],
        "tournament_id": crowded.hidden_final,
        "agent_id": crowded.opponent["id"],
    }
    others = {"number": 0, "suffix": "jsonl", "name": "agent.py", "report_id": crowded.report}
    for route in RULES:
        method, pattern = route.replace(":path", "").split()
        if not (kind := next((name for name in hidden if f"{{{name}}}" in pattern), None)):
            continue
        body = {"json" if "/api/" in route else "data": request_for(route, crowded)[2] or None}
        for role in ROLES[:-1]:
            browser, answers = crowded.browser(role), []
            for key in (hidden[kind], "0" * 16):
                path, headers = pattern.format(**{kind: key}, **others), browser.csrf_token
                answer = browser.client.request(
                    method, path, headers={"X-CSRF-Token": headers}, **body
                )
                answers.append((answer.status_code, answer.text.replace(key, "")))
            assert answers[0] == answers[1], (route, role)
    for kind, route in zip(hidden, ("matches", "tournaments", "agents"), strict=True):
        crowded.arena.get(f"/{route}/{hidden[kind]}")


@pytest.mark.slow
def test_a_hidden_phase_is_in_no_list_search_or_chart(crowded):
    course, agents = f"/competitions/{crowded.competition}", [*crowded.entries, "house-random"]
    paths = [f"/agents/{agent}" for agent in agents]
    paths += [f"/matches?agent={agent}&limit=500" for agent in agents]
    paths += [f"/{listing}?limit=500" for listing in ("agents", "matches", "tournaments")]
    paths += [
        f"/agents?name={crowded.opponent['name']}",
        f"/matches?tournament={crowded.hidden_final}",
    ]
    paths += ["/agents?house=true", "/games", "/overall", "/live", "/competitions", course]
    paths += [f"/api/v1{path}" for path in paths]
    paths += [f"/api/v1/agents/{agent}/history" for agent in agents]
    paths += [f"{course}?phase=Secret", "/", "/leaderboards", "/play", "/agents/new"]
    for role in ROLES:
        client = crowded.browser(role).client
        shown = {path: client.get(path) for path in paths}
        assert {each.status_code for each in shown.values()} == {200}
        told = {
            (path, secret)
            for path, each in shown.items()
            for secret in crowded.hidden
            if secret in each.text and secret not in path
        }
        assert bool(told) == (role == "administrator"), (role, told)
        for format_ in ("json", "csv"):
            answer = client.get(f"/api/v1{course}/standings?phase=Secret&format={format_}")
            assert answer.status_code == (200 if role == "administrator" else 404)
        found = client.get("/api/v1/agents", params={"game": VARIANT}).json()["items"]
        assert bool(found) == (role == "administrator")


@pytest.mark.slow
def test_no_route_writes_on_the_strength_of_a_cookie(crowded):
    for route in RULES:
        # The API's own sign-in and sign-up neither read nor set a cookie.
        if not route.startswith(("GET", "POST /api/v1/sign-")):
            response = send(crowded, route, RULES[route].who[-1], by_cookie=True, csrf=False)
            assert (response.status_code, "another site" in response.text) == (403, True), route


@pytest.mark.slow
def test_a_private_arena_refuses_a_visitor_everywhere_else(crowded):
    site = crowded.arena.site
    settings = site.settings.model_copy(update={"private": True})
    visitor = Visitor(LocalArena(replace(site, settings=settings)))
    for route in RULES:
        method, path, _ = request_for(route, crowded)
        refused = status_of(visitor.client.request(method, path)) == 401
        assert refused != bool(ALWAYS_REACHABLE.fullmatch(route.split()[1])), route


@pytest.mark.slow
def test_each_subject_keeps_its_secrets_from_others_and_shows_them_to_its_owner(crowded):
    agents = [f"/agents/{crowded[name]}" for name in ("agent", "llm", "paused")]
    matches = [f"/matches/{crowded[name]}" for name in ("match", "void_match")]
    paths = [*agents, *matches, *(f"/api/v1{path}" for path in (*agents, *matches))]
    paths += [f"{prefix}/matches/{crowded.waiting_match}" for prefix in ("", "/api/v1")]
    paths += [f"/api/v1{agent}/exploitability" for agent in agents]
    paths += [f"/api/v1{match}/{part}" for match in matches for part in ("events", "episodes/0")]
    for role in ROLES:
        client = crowded.browser(role).client
        responses = [client.get(path) for path in paths]
        for response in responses:
            assert response.status_code == 200
            assert_discreet(response, role)
        if role in OWNER:
            assert all(any(secret in each.text for each in responses) for secret in PRIVATE)
    assert "answered 400" in crowded.arena.nobody.get(agents[2])["reason"]


@pytest.mark.slow
def test_only_its_owner_spends_an_llms_budget(crowded):
    llm, before = crowded.llm, len(crowded.endpoint.requests)
    for path, body in (
        ("/matches", {"agents": ["house/random", llm]}),
        ("/comparisons", {"new": "house/random", "old": llm}),
        ("/seats", {"agents": [llm]}),
    ):
        assert "budget" in crowded.other.post(path, 403, game=GAME, **body)["detail"]
        crowded.owner.post(path, game=GAME, **body)
    crowded.other.get(f"/matches/{crowded.match}/episodes/0/probabilities")
    assert len(crowded.endpoint.requests) == before


@pytest.mark.slow
def test_a_rude_name_is_text_in_every_export(crowded):
    def export(suffix):
        response = crowded.arena.nobody.request("GET", f"/leaderboards/{GAME}?format={suffix}")
        assert_discreet(response, "nobody")
        return response.text

    assert f"'{RUDE}" in [row["name"] for row in csv.DictReader(io.StringIO(export("csv")))]
    assert "input" in export("tex")
    assert "\\input" not in export("tex")
    assert "&lt;script" in export("md")
    assert "svg" in export("svg")


def test_even_a_failure_of_the_server_has_the_headers_and_tells_nothing(arena, monkeypatch):
    monkeypatch.setattr("arena.services.games.list_games", lambda db: {}[KEY])
    response = Visitor(arena, raise_server_exceptions=False).client.get("/api/v1/games")
    assert response.status_code == 500
    assert_discreet(response, "nobody")
