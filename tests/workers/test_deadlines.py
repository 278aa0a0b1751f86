"""No job waits or runs for ever, and whatever holds one up is said."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from arena.errors import StoreUnavailable
from arena.services import jobs, workers
from arena.services.attempt import Attempt, nothing
from arena.store.blobs import BlobLost
from arena.store.columns import now
from arena.store.database import DatabaseUnavailable
from arena.store.jobs import MOST_FAILURES, MOST_SETBACKS, JobKind
from arena.store.tables import Job
from arena.workers.runner import run_attempt
from arena.workers.scheduler import DatabaseContact, recover
from arena.workers.worker import LocalWorker
from tests.support.arenas import tick
from tests.support.programs import wait_for


def waiting_match(arena):
    """Its shard is the only job."""
    arena.played("tic_tac_toe", "house/random", episodes=2)
    match = arena.post("/matches", game="tic_tac_toe", agents=["house/random"], episodes=2)
    return f"/matches/{match['id']}"


def the_job(arena):
    with arena.site.database.reading() as db:
        return db.scalars(select(Job).filter_by(kind="play")).one()


def change_job(arena, **values):
    with arena.site.database.writing() as db:
        db.execute(update(Job).values(**values))


def report(arena, *queues):
    with arena.site.database.writing() as db:
        workers.report_alive(db, "elsewhere", queues)


def play_with(monkeypatch, run):
    monkeypatch.setitem(jobs.HANDLERS, JobKind.PLAY, jobs.HANDLERS[JobKind.PLAY]._replace(run=run))


def raising(error):
    def run(attempt):
        raise error

    return run


def test_a_queue_that_nobody_serves_is_named_and_in_the_end_fails_its_job(arena):
    match = waiting_match(arena)
    tick(arena.site)
    assert "`arena worker --queues cpu`" in arena.get(match)["reason"]
    report(arena, "cpu")
    tick(arena.site)
    assert arena.get(match)["reason"] is None
    report(arena, "llm")
    change_job(arena, run_at=now() - timedelta(days=9))
    tick(arena.site)
    assert arena.get(match)["status"] == "queued"
    change_job(arena, stranded_at=now() - timedelta(days=2))
    tick(arena.site)
    assert arena.get(match)["status"] == "failed"
    assert "No worker serves the cpu queue" in arena.get(match)["reason"]


def test_an_agent_and_a_tournament_say_why_they_wait(arena):
    agent = arena.register("remote:http://127.0.0.1:9", name="far")
    tournament = arena.post("/tournaments", name="Cup", game="kuhn_poker")
    tick(arena.site)
    assert "serves the llm queue" in arena.get(f"/agents/{agent['id']}")["reason"]
    assert "serves the cpu queue" in arena.get(f"/tournaments/{tournament['id']}")["reason"]


def test_a_gpu_job_whose_worker_has_gone_moves_to_the_cpu(arena):
    waiting_match(arena)
    change_job(arena, queue="gpu")
    report(arena, "cpu")
    tick(arena.site)
    assert the_job(arena).queue == "gpu"
    change_job(arena, stranded_at=now() - 2 * workers.SILENCE)
    tick(arena.site)
    assert the_job(arena).queue == "cpu"


@pytest.mark.parametrize("limit", ["stall_seconds", "job_seconds"])
@pytest.mark.slow
def test_a_job_that_hangs_while_its_heart_beats_fails_and_ends_its_worker(
    make_arena, monkeypatch, limit
):
    arena = make_arena(**{limit: 0.3}, preload=False)
    waiting_match(arena)
    release = threading.Event()

    def hang(attempt):
        while not release.wait(0.01):
            if limit == "job_seconds":
                attempt.check()
        return nothing

    play_with(monkeypatch, hang)
    monkeypatch.setattr("arena.workers.worker.HAND_BACK_SECONDS", 0)
    try:
        LocalWorker(arena.site, ["cpu"], threading.Event()).run()
    finally:
        release.set()
    job = the_job(arena)
    assert (job.status, job.failures) == ("queued", 1)
    assert f"ARENA_{limit.upper()}" in job.reason


def test_a_child_watches_its_parent_without_reading_standard_input():
    script = (
        "import sys; from arena.workers.lifecycle import stop_with_parent; "
        "stopping = stop_with_parent(seconds_to_stop=600, longest_freeze=600); "
        "print(repr(sys.stdin.read()), stopping.is_set(), flush=True); stopping.wait()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        assert process.stdout.readline() == "'' False\n"
        process.stdin.close()
        assert process.wait(60) == 0


def test_a_process_ends_if_native_code_never_gives_the_interpreter_back():
    script = (
        "from arena.workers.lifecycle import stop_with_parent; "
        "stop_with_parent(seconds_to_stop=600, longest_freeze=0.2); "
        "sum(range(10**15))"
    )
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            assert process.wait(120) == 1
            assert b"Timeout" in process.stderr.read()
        finally:
            process.kill()


def test_a_worker_that_is_told_to_stop_finishes_a_short_job_and_takes_no_other(
    make_arena, monkeypatch
):
    arena, stopping = make_arena(stop_seconds=120, preload=False), threading.Event()
    match, play = waiting_match(arena), jobs.HANDLERS[JobKind.PLAY].run
    play_with(monkeypatch, lambda attempt: stopping.set() or play(attempt))
    LocalWorker(arena.site, ["cpu"], stopping).run()
    assert arena.get(match)["episodes_done"] == 2
    assert [(j["kind"], j["status"]) for j in arena.get("/jobs")["items"]] == [
        ("conclude", "queued")
    ]
    assert arena.get("/operations")["processes"] == []


@pytest.mark.parametrize(
    ("error", "tries", "failures"),
    [
        (StoreUnavailable("The disk is full."), MOST_SETBACKS, 0),
        (BlobLost("0" * 64), MOST_FAILURES, MOST_FAILURES),
        (SystemExit(), MOST_FAILURES, MOST_FAILURES),
    ],
)
@pytest.mark.slow
def test_an_outage_costs_no_attempt_but_is_not_waited_out_for_ever(
    arena, monkeypatch, error, tries, failures
):
    match = waiting_match(arena)
    play_with(monkeypatch, raising(error))
    for _ in range(tries):
        assert arena.get(match)["status"] == "queued"
        run_attempt(Attempt(arena.site, arena.claim()))
    assert (arena.get(match)["status"], the_job(arena).failures) == ("failed", failures)
    assert "disk" not in arena.nobody.get(match)["reason"]
    assert str(error) in the_job(arena).reason


def test_a_write_that_a_healthy_database_keeps_refusing_is_given_up(arena, monkeypatch):
    monkeypatch.setattr("arena.store.database.RETRY_SECONDS", 0)
    with pytest.raises(DatabaseUnavailable):
        arena.site.database.persist(raising(DatabaseUnavailable("Too large.")))


def test_a_lease_is_not_held_against_a_worker_that_could_not_renew_it(make_arena):
    arena = make_arena(lease_seconds=0.3)
    waiting_match(arena)
    lease, contact = arena.claim(), DatabaseContact(lease_seconds=600)
    change_job(arena, lease_until=now() - timedelta(hours=1))
    recover(arena.site, contact)
    assert the_job(arena).status == "running"
    wait_for(lambda: recover(arena.site, contact) or the_job(arena).status == "queued")
    assert not jobs.finish_job(arena.site, lease, raising(AssertionError()))


def test_contact_is_broken_by_a_failure_and_by_a_long_wait():
    contact, start = DatabaseContact(lease_seconds=30), now()
    spans = [contact.unbroken(start + timedelta(seconds=s)).seconds for s in (0, 10, 20, 60, 61)]
    contact.lose()
    assert [*spans, contact.unbroken(start + timedelta(seconds=62)).seconds] == [0, 10, 20, 0, 1, 0]
