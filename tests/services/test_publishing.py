from datetime import timedelta

import pytest
from sqlalchemy import select

from arena.services import jobs as attempts
from arena.services.attempt import Abandoned, Attempt
from arena.services.entries import request_publication
from arena.services.ladders import publish
from arena.services.matches import conclude
from arena.store import jobs
from arena.store.columns import now
from arena.store.jobs import JobKind
from arena.store.tables import Job

GAME, KEY = "tic_tac_toe", "tic_tac_toe-v1"
PAIR = ["house/heuristic", "house/random"]


def run_until(arena, kind):
    """The lease of the first job of this kind, with those before it done."""
    while (lease := arena.claim()).kind != kind:
        finish(arena, lease)
    return lease


def finish(arena, lease):
    commit = attempts.HANDLERS[lease.kind].run(Attempt(arena.site, lease))
    assert attempts.finish_job(arena.site, lease, commit)


def request(arena, delay):
    with arena.site.database.writing() as db:
        request_publication(db, KEY, delay=delay)


def hours_until_publication(arena):
    with arena.site.database.reading() as db:
        due = db.scalar(select(Job.run_at).filter_by(kind=JobKind.PUBLISH))
    return round((due - now()) / timedelta(hours=1))


def test_a_bootstrap_that_a_newer_board_overtakes_is_done_afresh(arena, monkeypatch):
    arena.post("/matches", game=GAME, agents=PAIR)
    lease = run_until(arena, JobKind.BOOTSTRAP)
    board = publish._Snapshot.board

    def interrupted(standing, **terms):
        monkeypatch.setattr(publish._Snapshot, "board", board)
        request(arena, 0)
        finish(arena, arena.claim())
        return board(standing, **terms)

    monkeypatch.setattr(publish, "STALE_CHECK_SECONDS", 0)
    monkeypatch.setattr(publish._Snapshot, "board", interrupted)
    with pytest.raises(Abandoned):
        publish.bootstrap(Attempt(arena.site, lease))
    attempts.hand_back(arena.site, lease)
    assert arena.board(GAME)["random"]["elo"] is not None
    assert arena.board(GAME)["random"]["nash_interval"] is None
    arena.work()
    assert arena.board(GAME)["random"]["nash_interval"] is not None


def test_a_board_with_more_results_waits_longer_and_an_upload_does_not(arena, monkeypatch):
    monkeypatch.setattr(conclude, "PUBLICATION_SECONDS_PER_MATCH", 3600)
    arena.played(GAME, *PAIR)
    arena.post("/matches", game=GAME, agents=PAIR)
    finish(arena, run_until(arena, JobKind.CONCLUDE))
    assert hours_until_publication(arena) == 2
    request(arena, 5 * 3600)
    assert hours_until_publication(arena) == 2
    request(arena, 0)
    assert hours_until_publication(arena) == 0


def test_a_job_asked_for_while_it_runs_keeps_the_earliest_delay(arena):
    arena.post("/games", game=GAME)
    lease = run_until(arena, JobKind.PUBLISH)
    for hours in (3, 2, 4):
        request(arena, hours * 3600)
    finish(arena, lease)
    assert hours_until_publication(arena) == 2


def test_asking_again_does_not_cut_short_the_pause_after_a_failure(arena):
    arena.post("/games", game=GAME)
    lease = run_until(arena, JobKind.PUBLISH)
    with arena.site.database.writing() as db:
        job = jobs.hold(db, lease)
        jobs.record_failure(db, job, "A test said so.")
        job.run_at = now() + timedelta(hours=1)
    request(arena, 0)
    assert hours_until_publication(arena) == 1
