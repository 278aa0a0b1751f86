"""Deleting removes what was private and keeps the results. Damaged files are found and named."""

import shutil
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from arena.engine.record import Record
from arena.services import deleting, doctor, housekeeping
from arena.services.agents.running import unload_idle
from arena.services.exploits.measure import report_failed
from arena.store.blobs import BlobLost, name_of
from arena.store.columns import now
from arena.store.tables import Agent, JournalMove, Shard
from tests.support.crowded import TABLE
from tests.support.endpoint import Endpoint, Says, first_legal
from tests.support.people import join

GAME = "kuhn_poker"


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(deleting, "SETTLED", timedelta(seconds=-1))


@pytest.fixture
def upload(arena, tmp_path):
    def upload(owner, name, content=TABLE):
        (path := tmp_path / "policy.json").write_bytes(content)
        return arena.admitted(owner.upload(path, game=GAME, name=name))

    return upload


def stored(arena):
    return arena.site.blobs.stored().keys()


def test_an_agents_files_go_and_its_results_stay(arena, upload):
    agent = upload(ann := arena.member("ann"), "mine")
    path, before = f"/agents/{agent['id']}", set(stored(arena))
    match = arena.played(GAME, agent["id"], "house/random", episodes=20)
    replay = arena.nobody.get(f"/matches/{match['id']}/episodes/0")
    arena.member("bob").call("DELETE", path, 403)
    for _ in range(2):
        ann.call("DELETE", path, 204)
    assert "was deleted" in ann.get(f"{path}/files/policy.json", 404)["detail"]
    assert "was deleted" in ann.patch(path, 409, status="active")["detail"]
    arena.work()
    assert before
    assert not before & stored(arena)
    assert not list(arena.site.settings.data_dir.rglob("policy.json"))
    assert [ann.get(path)[key] for key in ("status", "deleted", "files")] == ["retired", True, []]
    assert arena.get(f"/matches/{match['id']}") == match
    assert arena.get(f"/matches/{match['id']}/episodes/0") == replay
    assert "Its results stay" in arena.client.get(path, headers=ann.headers).text
    assert {f.verdict for f in doctor.examine(arena.site, bool).findings} <= {"ok", "warning"}


def test_a_file_that_another_agent_has_too_stays(arena, upload):
    first, second = upload(arena, "first"), upload(arena.member("bob"), "second")
    arena.call("DELETE", f"/agents/{first['id']}", 204)
    arena.work()
    unload_idle(keep=0)
    assert arena.played(GAME, second["id"], episodes=2)["status"] == "finished"
    assert arena.request("GET", f"/agents/{second['id']}/files/policy.json").content == TABLE


def test_an_llms_key_and_transcripts_go_and_its_opponents_stay(arena):
    with Endpoint() as mine, Endpoint() as theirs:
        ids = []
        for endpoint, name in ((mine, "gone"), (theirs, "kept")):
            endpoint.behaviour = lambda r, name=name: Says(
                first_legal(r), reasoning=f"{name}-canary"
            )
            options = {"base_url": endpoint.url, "api_key": f"{name}-key", "concurrency": 1}
            entered = arena.register("llm:m", game=GAME, name=name, **options)
            ids.append(arena.admitted(entered)["id"])
        whole = arena.played(GAME, *ids, episodes=4)
        calls = arena.get(f"/agents/{ids[0]}")["usage"]["calls"]
        arena.patch(f"/agents/{ids[0]}", options={"budget_calls": calls + 8})
        assert (cut := arena.played(GAME, *ids, episodes=40))["status"] == "waiting"

    def canaries():
        with arena.site.database.reading() as db:
            journal = str(db.scalars(select(JournalMove.move)).all())
            assert set(db.scalars(select(Shard.blob))) == stored(arena)
        records = str([Record.from_bytes(arena.site.blobs.get(d)).notes for d in stored(arena)])
        shown = arena.request("GET", f"/matches/{whole['id']}/episodes.jsonl").text
        places = (journal, records, shown)
        return [[name for name in ("gone", "kept") if f"{name}-canary" in text] for text in places]

    assert canaries() == [["gone", "kept"]] * 3
    arena.call("DELETE", f"/agents/{ids[0]}", 204)
    assert canaries()[2] == ["kept"]
    arena.work()
    assert canaries() == [["kept"]] * 3
    assert arena.get(f"/matches/{whole['id']}") == whole
    assert arena.get(f"/matches/{cut['id']}")["episodes_done"] == cut["episodes_done"] > 0
    with arena.site.database.reading() as db:
        assert (db.get(Agent, ids[0]).sealed_key, db.get(Agent, ids[0]).options) == (None, {})


def test_a_deleted_account_leaves_no_name_and_no_way_in(arena, upload):
    annabel = join(arena, "annabel")
    agent, user = upload(annabel, "hers"), annabel.get("/account")["id"]
    seat = annabel.post("/seats", game=GAME, agents=["house/random"])["id"]
    match = annabel.post("/matches", game=GAME, agents=[agent["id"]])["id"]
    annabel.post(f"/matches/{match}/cancel", 200)
    annabel.call("DELETE", f"/users/{user}", 403)
    arena.call("DELETE", f"/users/{user}", 204)
    arena.work()
    annabel.get("/account", 401)
    arena.patch(f"/users/{user}", 404, disabled=False)
    assert arena.get(f"/agents/{agent['id']}")["deleted"]
    assert arena.get(f"/matches/{seat}")["status"] == "cancelled"
    for path in ("/users", "/agents", "/matches", f"/matches/{match}/events"):
        assert "annabel" not in arena.request("GET", path).text
    assert join(arena, "annabel").get("/account")["id"] != user


def test_a_rejected_upload_takes_no_name_or_number(arena, upload):
    ann, bob = arena.member("ann"), arena.member("bob")
    first, rejected = upload(ann, "net"), upload(ann, "net", b"{}")
    assert (rejected["status"], upload(ann, "net")["version"]) == ("rejected", 2)
    assert [ann.get(f"/agents/{each['id']}")["version"] for each in (first, rejected)] == [1, 0]
    assert ann.patch(f"/agents/{rejected['id']}", status="active")["version"] == 3

    rejected = upload(ann, "free", b"{}")
    assert upload(bob, "free")["version"] == 1
    refusal = ann.patch(f"/agents/{rejected['id']}", 409, status="active")
    assert "someone else's" in refusal["detail"]


def test_rejected_uploads_are_cleared_after_a_while(arena, upload):
    good, bad = (f"/agents/{upload(arena, 'a', c)['id']}" for c in (TABLE, b"{}"))
    housekeeping.tidy_arena(arena.site)
    assert arena.get(good)["cleared_at"] is None
    assert arena.get(bad)["cleared_at"] > (now() + timedelta(days=13)).isoformat()
    with arena.site.database.writing() as db:
        db.execute(update(Agent).values(cleared_at=now()))
    housekeeping.tidy_arena(arena.site)
    arena.get(good)
    arena.get(bad, 404)


@pytest.mark.parametrize("finder", ["doctor", "worker"])
def test_a_truncated_file_is_found_and_the_agent_says_so(arena, upload, finder):
    agent = upload(arena, "net")
    path = f"/agents/{agent['id']}"
    blobs = [arena.site.blobs.backend.root / name_of(digest) for digest in stored(arena)]
    whole = {blob: blob.read_bytes() for blob in blobs}
    for blob in blobs:
        blob.write_bytes(whole[blob][:10])
    shutil.rmtree(arena.site.settings.data_dir / "cache")
    unload_idle(keep=0)
    if finder == "doctor":
        [found] = [f for f in doctor.examine(arena.site, bool).findings if f.verdict == "failed"]
        assert "missing or damaged, among them those of exploiter of net and net" in found.detail
    else:
        with pytest.raises(BlobLost, match="The file of net"):
            arena.played(GAME, agent["id"])
    assert "Its file is damaged" in arena.nobody.get(path)["reason"]
    for blob in blobs:
        blob.write_bytes(whole[blob])
    housekeeping.tidy_arena(arena.site)
    assert arena.get(path)["reason"] is None


def test_a_full_disk_is_not_ready(arena, monkeypatch):
    assert arena.get("/ready")["status"] == "ready"
    full = shutil.disk_usage(".")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: full)
    assert "A disk is full" in arena.nobody.get("/ready", 503)["detail"]
    [found] = [f for f in doctor.examine(arena.site, bool).findings if f.verdict == "failed"]
    assert found.check == "disk"


def test_what_a_deleted_agents_code_raised_stays_private(arena, tmp_path):
    (path := tmp_path / "agent.py").write_text("def act(observation, legal): return legal[0]")
    agent = arena.admitted(arena.upload(path, game=GAME))
    reports = f"/agents/{agent['id']}/exploitability"
    assert arena.get(reports)["items"] == []  # It gives only moves, so none can be exact.
    report = arena.post(reports)["id"]
    with arena.site.database.writing() as db:
        report_failed(db, report, "It raised ValueError: canary.")
    arena.call("DELETE", f"/agents/{agent['id']}", 204)
    arena.work()
    assert "canary" not in arena.request("GET", reports).text
