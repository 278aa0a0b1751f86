import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from arena.errors import BadInput
from arena.services.idempotency import Key, answer_once
from arena.services.matches import requests
from arena.store.tables import KeyedRequest, User
from tests.support.arenas import ADMIN_TOKEN

MATCH = {"game": "tic_tac_toe", "agents": ["house/random"], "episodes": 2}
KEY = {"Idempotency-Key": "first try"}
# A server that dies just before, or just after, the commit.
DYING = f"""
import os, sys
from sqlalchemy import event
from arena.services.site import Site
from arena.settings import Settings
from tests.support.arenas import LocalArena

arena = LocalArena(Site.open(Settings()))
if sys.argv[1] == "before":
    event.listen(arena.site.database.engine, "commit", lambda _: os._exit(9))
arena.site.database.listeners.append(lambda news: os._exit(9))
arena.call("POST", "/matches", 202, json={MATCH}, headers={KEY})
"""


def post(api, body=MATCH, path="/matches", headers=KEY):
    return api.request("POST", path, json=body, headers=headers)


def match_ids(arena):
    return [match["id"] for match in arena.get("/matches")["items"]]


@pytest.mark.slow
def test_every_post_but_signing_in_takes_a_key(arena):
    posts = {
        p: each["post"] for p, each in arena.get("/openapi.json")["paths"].items() if "post" in each
    }
    lacking = [
        path for path, post in posts.items() if "Idempotency-Key" not in str(post.get("parameters"))
    ]
    assert len(posts) > 15
    assert lacking == ["/api/v1/sign-up", "/api/v1/sign-in"]


def test_a_retry_gets_the_first_answer_and_makes_nothing(arena):
    first = post(arena)
    arena.work()
    second = post(arena, dict(reversed(MATCH.items())))
    assert (second.status_code, second.json()) == (202, first.json())
    assert ["Idempotent-Replayed" in each.headers for each in (first, second)] == [False, True]
    assert match_ids(arena) == [first.json()["id"]]
    assert first.json().keys() == post(arena, headers={}).json().keys()


def test_the_same_key_with_another_request_is_refused(arena):
    made = post(arena).json()["id"]
    for other in (
        post(arena, {**MATCH, "episodes": 4}),
        post(arena, None, f"/matches/{made}/cancel"),
    ):
        assert other.status_code == 422
        assert "different request" in other.json()["detail"]
    assert arena.get(f"/matches/{made}")["status"] == "queued"
    assert match_ids(arena) == [made]


def test_keys_are_per_user(arena):
    made = {post(api).json()["id"] for api in (arena, arena.member("ada"), arena.member("bo"))}
    assert len(made) == 3
    assert post(arena.nobody).status_code == 401


def test_an_upload_is_known_by_its_content_and_not_its_boundary(arena):
    def upload(content):
        form = {"data": {"game": "tic_tac_toe"}, "files": {"file": ("net.onnx", content)}}
        return arena.request("POST", "/agents", headers=KEY, **form)

    first, again, other = upload(b"weights"), upload(b"weights"), upload(b"Weights")
    assert (first.status_code, again.json(), other.status_code) == (202, first.json(), 422)
    stored = arena.request("GET", f"/agents/{first.json()['id']}/files/net.onnx")
    assert stored.content == b"weights"


def test_a_refused_request_leaves_its_key_free(arena):
    assert post(arena, {**MATCH, "agents": ["house/nobody"]}).status_code in (404, 422)
    assert post(arena).status_code == 202


def test_what_is_written_before_a_refusal_stands_as_it_does_without_a_key(arena):
    def carry_out():
        with arena.site.database.writing() as db:
            db.add(User(name="kept"))
        with arena.site.database.writing() as db:
            db.add(User(name="undone"))
            db.flush()
            raise BadInput("No.")

    with pytest.raises(BadInput, match="No"):
        answer_once(arena.site, Key("admin", "key", "print"), carry_out)
    with arena.site.database.reading() as db:
        assert set(db.scalars(select(User.name))) == {"admin", "kept"}
        assert db.scalars(select(KeyedRequest)).all() == []


def test_retries_that_race_make_one_thing(arena, monkeypatch):
    racers, database = 4, arena.site.database
    line, writing = threading.Barrier(racers), database.writing

    def together():
        line.wait(60)
        return writing()

    calls, request_match = [], requests.request_match
    monkeypatch.setattr(database, "writing", together)
    monkeypatch.setattr(requests, "request_match", lambda *a: calls.append(1) or request_match(*a))
    with ThreadPoolExecutor(racers) as threads:
        answers = list(threads.map(post, [arena] * racers))
    assert [answer.status_code for answer in answers] == [202] * racers
    assert [answer.json()["id"] for answer in answers] == match_ids(arena) * racers
    assert len(calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_server_that_dies_at_the_commit_makes_one_thing(arena, database_url, moment):
    settings = {
        "ARENA_DATA_DIR": str(arena.site.settings.data_dir),
        "ARENA_DATABASE_URL": database_url or "",
        "ARENA_ADMIN_TOKEN": ADMIN_TOKEN,
    }
    dying = subprocess.run([sys.executable, "-c", DYING, moment], env={**os.environ, **settings})
    assert dying.returncode == 9
    assert len(match_ids(arena)) == (moment == "after")
    assert [post(arena).json()["id"]] == match_ids(arena)
