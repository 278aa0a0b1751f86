from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from arena.services import jobs, workers
from arena.services.attempt import Attempt
from arena.store.columns import now
from arena.store.jobs import MOST_FAILURES
from arena.store.tables import Worker

CUP = {
    "name": "Cup",
    "game": "rock_paper_scissors",
    "agents": ["house/random", "house/cycle", "house/copy", "house/rock"],
    "episodes": 10,
    "seed": 3,
}


def work_except(arena, doomed, reason="The roof fell in."):
    """Runs all jobs, but the first that `doomed` picks fails for good. Returns that job."""
    victim = None
    while lease := arena.claim():
        if victim is None and doomed(lease):
            victim = lease.job_id
        if lease.job_id == victim:
            jobs.fail_attempt(arena.site, lease, reason)
        else:
            commit = jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease))
            jobs.finish_job(arena.site, lease, commit)
    return arena.get(f"/jobs/{victim}")


def of_kind(kind, part=0):
    return lambda lease: (lease.kind, lease.part) == (kind, part)


def retry(arena, job):
    assert arena.post(f"/jobs/{job['id']}/retry", 200)["status"] == "queued"
    arena.work()
    assert arena.get("/jobs")["items"] == []


@pytest.mark.parametrize("doomed", [of_kind("play", 1), of_kind("conclude")])
@pytest.mark.slow
def test_a_retried_match_ends_as_if_it_had_never_failed(arena, doomed):
    terms = {"episodes": 17_000, "seed": 1}
    expected = arena.played("kuhn_poker", "house/random", **terms)["result"]
    match_id = arena.post("/matches", game="kuhn_poker", agents=["house/random"], **terms)["id"]
    job = work_except(arena, doomed)
    assert (job["status"], job["failures"]) == ("failed", MOST_FAILURES)
    assert job["reason"].startswith("The roof fell in.")
    assert job["subject"]["page"] == f"/matches/{match_id}"
    assert arena.events(match_id)[-1][2]["status"] == "failed"
    retry(arena, job)
    result = arena.get(f"/matches/{match_id}")["result"]
    assert result | {"seconds": 0} == expected | {"seconds": 0}
    ends = [data["status"] for _, kind, data in arena.events(match_id) if kind == "end"]
    assert ends == ["finished"]


def finished(arena, tournament):
    arena.work()
    tournament = arena.get(f"/tournaments/{tournament['id']}")
    return tournament["status"], tournament["standings"]


@pytest.mark.slow
def test_retrying_a_match_reopens_its_tournament(arena):
    expected = finished(arena, arena.post("/tournaments", **CUP))
    tournament = arena.post("/tournaments", **CUP)
    job = work_except(arena, of_kind("play"))
    assert finished(arena, tournament) != expected
    retry(arena, job)
    assert finished(arena, tournament) == expected


@pytest.mark.slow
def test_retrying_a_tournament_reopens_the_matches_that_it_stopped(arena):
    expected = finished(arena, arena.post("/tournaments", **CUP))
    tournament, advances = arena.post("/tournaments", **CUP), []
    job = work_except(
        arena, lambda lease: lease.kind == "advance" and (advances.append(1) or len(advances) == 2)
    )
    assert finished(arena, tournament)[0] == "failed"
    assert "cancelled" in {match["status"] for match in arena.get("/matches")["items"]}
    retry(arena, job)
    assert finished(arena, tournament) == expected


@pytest.mark.slow
def test_a_knockout_does_not_move_past_a_match_that_failed(arena):
    expected = finished(arena, arena.post("/tournaments", **CUP, format="knockout"))
    tournament = arena.post("/tournaments", **CUP, format="knockout")
    job = work_except(arena, of_kind("play"))
    arena.post(f"/jobs/{job['id']}/cancel", 200)
    assert arena.get("/jobs")["items"] == []
    assert arena.get(job["subject"]["page"])["status"] == "failed"
    assert finished(arena, tournament)[0] == "waiting"
    arena.post(f"{job['subject']['page']}/resume", 200)
    assert finished(arena, tournament) == expected


def test_an_admission_and_a_report_are_reopened(arena):
    agent = arena.register("remote:http://127.0.0.1:9", name="far", game="kuhn_poker")
    job = work_except(arena, of_kind("admit"))
    assert arena.get(f"/agents/{agent['id']}")["status"] == "rejected"
    arena.post(f"/jobs/{job['id']}/retry", 200)
    assert arena.get(f"/agents/{agent['id']}")["status"] == "checking"
    arena.post(f"/jobs/{job['id']}/cancel", 200)
    assert "Cancelled by admin" in arena.get(f"/agents/{agent['id']}")["reason"]

    reports = "/agents/house-random/exploitability"
    arena.post(reports, game="kuhn_poker")
    job = work_except(arena, of_kind("exploit"))
    assert arena.get(reports)["items"][0]["status"] == "failed"
    retry(arena, job)
    assert arena.get(reports)["items"][0]["exploitability"] == pytest.approx(11 / 24)


def test_cancelling_an_open_job_cancels_its_match_and_its_other_shards(arena):
    match = arena.post("/matches", game="kuhn_poker", agents=["house/random"], episodes=17_000)
    first, *others = arena.get("/jobs", subject=match["id"])["items"]
    assert others
    assert "only one that has failed" in arena.post(f"/jobs/{first['id']}/retry", 409)["detail"]
    arena.post(f"/jobs/{first['id']}/cancel", 200)
    assert arena.get(f"/matches/{match['id']}")["status"] == "cancelled"
    left = arena.get("/jobs", subject=match["id"])["items"]
    assert [job["kind"] for job in left] == ["conclude"]


def test_only_an_administrator_sees_or_touches_jobs(arena):
    arena.post("/matches", game="kuhn_poker", agents=["house/random"])
    job = f"/jobs/{arena.get('/jobs')['items'][0]['id']}"
    for api, status in ((arena.nobody, 401), (arena.member("ada"), 403)):
        for path in ("/operations", "/jobs", job):
            api.get(path, status)
        for deed in ("retry", "cancel"):
            api.post(f"{job}/{deed}", status)
        assert api.client.get("/operations", headers=api.headers).status_code == status


def busy(arena):
    """A failed job, a waiting one, a live worker and a silent one."""
    arena.post("/matches", game="kuhn_poker", agents=["house/random"])
    job = work_except(arena, of_kind("play"), "<script>alert(1)</script>")
    arena.register("remote:http://127.0.0.1:9", name="far", game="kuhn_poker")
    with arena.site.database.writing() as db:
        workers.report_alive(db, "silent", ["llm"])
        db.execute(update(Worker).values(seen_at=now() - timedelta(minutes=1)))
        workers.report_alive(db, "alive", ["cpu"])
    return job


def test_the_overview_and_the_metrics_count_alike(arena):
    busy(arena)
    overview = arena.get("/operations")
    counts = {q["name"]: (q["workers"], q["queued"], q["failed"]) for q in overview["queues"]}
    assert counts == {"cpu": (1, 0, 1), "gpu": (0, 0, 0), "llm": (0, 1, 0)}
    assert [(p["name"], p["alive"]) for p in overview["processes"]] == [
        ("alive", True),
        ("silent", False),
    ]
    assert [text[:14] for text in overview["warnings"]] == ["No worker serv", "No scheduler i"]

    families = text_string_to_metric_families(arena.nobody.request("GET", "/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["arena_jobs", "cpu", "failed"] == samples["arena_jobs", "llm", "queued"] == 1
    assert samples["arena_queue_workers", "llm"] == 0
    assert samples["arena_matches", "failed"] == samples["arena_database_up",] == 1
    assert samples["arena_http_request_seconds_count", "GET", "/api/v1/jobs/{job_id}", "200"] == 1


def test_the_page_shows_a_reason_as_text_and_retries_the_job(arena):
    job = busy(arena)
    page = arena.client.get("/operations", headers=arena.headers).text
    assert "&lt;script&gt;alert(1)" in page
    assert "No worker serves the llm queue" in page
    action = f"/operations/jobs/{job['id']}/retry"
    assert action in page
    assert "Retry</button>" in page
    assert "Retry</button>" not in arena.client.post(action, headers=arena.headers).text
    assert arena.get(job["subject"]["page"])["status"] == "queued"


def test_readiness_follows_the_stores(arena, monkeypatch):
    assert arena.nobody.get("/ready") == {"status": "ready", "broker": None}
    arena.site.settings.data_dir.joinpath("blobs").rename(arena.site.settings.data_dir / "away")
    assert "blob store" in arena.nobody.get("/ready", 503)["detail"]
