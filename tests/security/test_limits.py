import asyncio
import json
import threading
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import httpx2
import pytest
import time_machine

from arena.errors import BadInput, TooMany
from arena.games.registry import game_ids, load_game
from arena.services import games, throttle
from arena.settings import Settings
from arena.store.columns import now
from tests.support.people import PASSWORD, Visitor
from tests.support.programs import wait_for

PAIR = {"game": "tic_tac_toe", "agents": ["house/random"]}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.pt"\r\n\r\n'


def send_endlessly(api, path, headers, start=FILE_PART):
    """The answer, and how many kilobytes the server took before giving it."""
    taken = 0

    async def chunks():
        nonlocal taken
        yield start
        while taken < 5000:
            taken += 1
            yield bytes(1024)

    async def post():
        async with async_client(api) as client:
            return await client.post(path, content=chunks(), headers=headers)

    return asyncio.run(post()), taken


def async_client(api):
    transport = httpx2.ASGITransport(api.client.app)
    return httpx2.AsyncClient(transport=transport, base_url="http://arena", headers=api.headers)


def assert_problem(response, status, words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert words in response.json()["detail"]


def upload(api, name, size=10, status=202, game="kuhn_poker"):
    files = {"file": ("a.pt", name.encode().ljust(size))}
    return api.call("POST", "/agents", status, data={"name": name, "game": game}, files=files)


def test_a_body_past_its_limit_is_refused_by_name_and_not_read_on(make_arena):
    arena = make_arena(
        max_upload_bytes=100 * 1024, max_results_bytes=70 * 1024, max_body_bytes=50 * 1024
    )
    declared = {**MULTIPART, "Content-Length": str(2**30)}
    for path, headers, limit, read in (
        ("/api/v1/agents", declared, "ARENA_MAX_UPLOAD_BYTES", 0),
        ("/api/v1/agents", MULTIPART, "ARENA_MAX_UPLOAD_BYTES", 100),
        ("/api/v1/ratings", MULTIPART, "ARENA_MAX_RESULTS_BYTES", 70),
        ("/api/v1/matches", declared, "ARENA_MAX_BODY_BYTES", 0),
        ("/api/v1/matches", MULTIPART, "ARENA_MAX_BODY_BYTES", 50),
        ("/api/v1/agents", {"Content-Type": "application/json"}, "ARENA_MAX_BODY_BYTES", 50),
    ):
        response, taken = send_endlessly(arena, path, headers)
        assert_problem(response, 413, limit)
        assert taken == read
    upload(arena, "fits", size=99 * 1024)


def test_an_upload_cannot_fill_the_memory_with_fields(arena):
    for fields, words in (({"game": ["a"] * 500}, "fields"), ({"name": "a" * 2**20}, "size")):
        response = arena.request("POST", "/agents", data=fields, files={"file": ("a.pt", b"")})
        assert_problem(response, 400, words)


def test_slow_work_in_the_server_has_only_so_many_places(monkeypatch):
    monkeypatch.setattr(throttle, "PATIENCE_SECONDS", 0)
    places = throttle.ConcurrencyLimit(1, "It is full.")
    for _ in range(2):
        with pytest.raises(TooMany, match="It is full"), places.taken(), places.taken():
            pass
    with places.taken():
        pass


def test_a_visitors_upload_is_refused_unread(arena):
    for path, read in (("/api/v1/agents", 0), ("/api/v1/ratings", 0), ("/api/v1/sign-in", 16)):
        response, taken = send_endlessly(arena.nobody, path, MULTIPART)
        assert_problem(response, 401, "sign in")
        assert taken == read


def test_json_is_limited_in_depth_and_to_plain_values(arena, monkeypatch):
    monkeypatch.setenv("ARENA_MAX_JSON_DEPTH", "5")
    as_json = {"Content-Type": "application/json"}
    for text in ("[" * 6 + "]" * 6, "[" * 100_000):
        response = arena.request("POST", "/matches", content=text, headers=as_json)
        assert_problem(response, 422, "ARENA_MAX_JSON_DEPTH=5")
        response = arena.request("POST", "/agents", data={"options": text})
        assert_problem(response, 422, "ARENA_MAX_JSON_DEPTH=5")
    path = f"/agents/{upload(arena, 'mine')['id']}"
    arena.patch(path, description="[" * 100)
    for value in ("NaN", r'"\ud800"'):
        body = f'{{"options": {{"mode": {value}}}}}'
        assert_problem(arena.request("PATCH", path, content=body, headers=as_json), 422, "NaN")


def test_a_members_uploads_are_counted_by_the_day(make_arena):
    arena = make_arena(max_uploads_per_day=2, max_upload_bytes_per_day=5000)
    ada, bob = arena.member("ada"), arena.member("bob")
    upload(ada, "one")
    upload(ada, "two")
    response, taken = send_endlessly(ada, "/api/v1/agents", MULTIPART)
    assert_problem(response, 429, "ARENA_MAX_UPLOADS_PER_DAY")
    assert (taken, 80_000 < int(response.headers["retry-after"]) <= 86_400) == (0, True)
    ada.register("remote:https://a.invalid", status=429)

    upload(bob, "big", size=3000)
    assert "ARENA_MAX_UPLOAD_BYTES_PER_DAY" in upload(bob, "big", 3000, 429)["detail"]
    for _ in range(3):
        upload(arena, "bulk", size=3000)
    with time_machine.travel(now() + timedelta(days=1)):
        upload(ada, "three")


def test_a_refused_submission_stores_nothing(arena):
    ada = arena.member("ada")
    upload(arena, "taken")
    stored = set(arena.site.settings.data_dir.glob("blobs/*/*"))
    upload(ada, "taken", size=50, status=409)
    upload(ada, "other", status=404, game="no_such_game")
    assert set(arena.site.settings.data_dir.glob("blobs/*/*")) == stored


def test_a_members_open_work_and_episodes_are_limited(make_arena):
    arena = make_arena(max_open_work=2, max_member_episodes=100, max_episodes=1000)
    ada = arena.member("ada")
    duel = {"game": "tic_tac_toe", "new": "house/random", "old": "house/random"}
    assert "ARENA_MAX_MEMBER_EPISODES" in ada.post("/matches", 422, **PAIR, episodes=101)["detail"]
    ada.post("/comparisons", 422, **duel, max_episodes=101)
    assert "ARENA_MAX_EPISODES" in arena.post("/matches", 422, **PAIR, episodes=1001)["detail"]
    first = ada.post("/matches", **PAIR)
    ada.post("/seats", **PAIR)
    report = f"/agents/{upload(ada, 'mine')['id']}/exploitability"
    for path, body in (("/matches", PAIR), ("/seats", PAIR), ("/comparisons", duel), (report, {})):
        assert "ARENA_MAX_OPEN_WORK" in ada.post(path, 429, **body)["detail"]
    for _ in range(3):
        arena.post("/matches", **PAIR, episodes=1000)
    ada.post(f"/matches/{first['id']}/cancel", 200)
    ada.post("/matches", **PAIR)


def test_members_add_no_games_and_give_house_agents_no_options(arena):
    ada = arena.member("ada")
    ada.post("/matches", 403, game="connect_four", agents=["house/mcts,simulations=1000"])
    ada.post("/matches", 403, game="kuhn_poker(players=3)", agents=["house/random"])
    ada.post("/matches", 404, game="openspiel:oware", agents=["house/random"])
    for name in ("openspiel:go(board_size=19)", "pettingzoo:this"):
        assert "not been added" in arena.nobody.get(f"/games/{name}", 404)["detail"]


@pytest.mark.parametrize("game_id", game_ids())
def test_every_number_among_a_games_parameters_is_bounded(game_id):
    schema = load_game(game_id).Parameters.model_json_schema()
    for name, field in schema["properties"].items():
        if {"integer", "number"} & {kind.get("type") for kind in field.get("anyOf", [field])}:
            for extreme in (10**12, -(10**12)):
                with pytest.raises(BadInput, match=name):
                    load_game(f"{game_id}({name}={extreme})")


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        seconds = 0.0

        def monotonic(self):
            return self.seconds

    monkeypatch.setattr(throttle, "time", Clock())
    return throttle.time


def test_an_allowance_refills_steadily_and_no_further_than_full(clock):
    allowance = throttle.Throttle(3, 60, "Too many.")
    for rest, available in ((0, 3), (19, 0), (1, 1), (1000, 3)):
        clock.seconds += rest
        for _ in range(available):
            allowance.take("key")
        with pytest.raises(TooMany, match=r"Try again in (20|1) s"):
            allowance.take("key")


def test_the_request_rate_is_each_callers_own(make_arena, clock):
    arena = make_arena(max_requests_per_minute=3)
    ada, first = arena.member("ada"), Visitor(arena, "2001:db8::1")
    for _ in range(3):
        ada.get("/schedules")
        first.open("/sign-in")
        arena.get("/schedules", 200)
        arena.call("GET", "/schedules", 401, headers={"Authorization": "Bearer guess"})
    refusal = ada.request("GET", "/schedules")
    assert_problem(refusal, 429, "ARENA_MAX_REQUESTS_PER_MINUTE")
    assert refusal.headers["retry-after"] == "20"
    arena.call("GET", "/schedules", 429, headers={"Authorization": "Bearer guess"})
    Visitor(arena, "2001:db8::2").open("/sign-in", 429)
    Visitor(arena, "2001:db8:1::1").open("/sign-in")
    first.open("/static/site.js")
    first.open("/api/v1/health")
    arena.get("/schedules")
    clock.seconds += 20
    ada.get("/schedules")


@pytest.mark.slow
def test_the_default_rate_leaves_room_for_several_polling_scripts(arena, clock):
    allowance = throttle.Throttle(arena.site.settings.max_requests_per_minute, 60, "Too many.")
    # Five scripts, ten times a second, for ten minutes; and then a burst.
    for _ in range(5 * 10 * 600):
        clock.seconds += 1 / (5 * 10)
        allowance.take("caller")
    burst = 0
    with suppress(TooMany):
        while True:
            allowance.take("caller")
            burst += 1
    assert burst >= 1000


@pytest.mark.usefixtures("cheap_hashes")
def test_sign_ups_from_one_address_are_limited(make_arena):
    arena = make_arena(sign_up="open", max_sign_ups_per_hour=1)
    arena.nobody.post("/sign-up", name="ada", password=PASSWORD)
    refusal = arena.nobody.post("/sign-up", 429, name="bob", password=PASSWORD)
    assert "ARENA_MAX_SIGN_UPS_PER_HOUR" in refusal["detail"]


def test_one_callers_slow_requests_leave_threads_for_the_others(make_arena, monkeypatch):
    arena = make_arena(max_requests_at_once=2)
    ada, begun, release = arena.member("ada"), [], threading.Event()

    def slow_listing(db):
        begun.append(None)
        release.wait(60)
        return []

    monkeypatch.setattr(games, "list_games", slow_listing)

    async def crowd():
        async with async_client(arena.nobody) as greedy, async_client(ada) as other:
            slow = asyncio.gather(*(greedy.get("/api/v1/games") for _ in range(60)))
            await asyncio.to_thread(wait_for, lambda: len(begun) >= 2)
            answer, running = await other.get("/api/v1/account"), len(begun)
            release.set()
            return json.loads(answer.text)["name"], running, {r.status_code for r in await slow}

    assert asyncio.run(crowd()) == ("ada", 2, {200})


def test_every_limit_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "security.md").read_text()
    limits = [f"`ARENA_{name.upper()}`" for name in Settings.model_fields if "max_" in name]
    assert [limit for limit in limits if limit not in manual] == []
