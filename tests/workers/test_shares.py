"""Whose turn it is, on a simulated clock; what the waiting are told; and the quota of seconds."""

from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from arena.games.registry import load_game
from arena.services import jobs as attempts
from arena.services import turns, workers
from arena.services.attempt import Attempt, nothing
from arena.store import jobs, shares
from arena.store.columns import now
from arena.store.jobs import QUEUES, JobKind
from arena.store.shares import Priority, Share
from arena.store.tables import Job, User
from tests.support.arenas import tick

MATCH = {"game": "tic_tac_toe", "agents": ["house/random"], "episodes": 2}


class Queue:
    def __init__(self, site):
        self.site, self.now, self.subjects = site, now(), 0

    def add(self, account, priority, count=1, **terms):
        self.subjects += 1
        with self.site.database.writing() as db:
            terms |= {"priority": priority, "account": account, "parts": range(count)}
            jobs.enqueue(db, JobKind.PLAY, f"{account} {self.subjects}", **terms)

    def choices(self, held=(), turn=None):
        return turns.next_turns(self.site, QUEUES, held, turn)

    def start(self, held=()):
        lines = [each for each in self.choices(held) if isinstance(each, jobs.Line)]
        return Attempt(self.site, turns.claim_from(self.site, lines[0], "test")) if lines else None

    def run(self, seconds=lambda account: 1.0):
        lease = self.start().lease
        self.now += timedelta(seconds=(worked := seconds(lease.share.account)))
        assert attempts.finish_job(self.site, lease, nothing, worked=worked)
        return lease


@pytest.fixture
def queue(arena, monkeypatch):
    queue = Queue(arena.site)
    for module in (jobs, shares, turns):
        monkeypatch.setattr(module, "now", lambda: queue.now)
    return queue


def test_owners_get_equal_time_whatever_their_jobs_cost(queue):
    costs = {"ann": 2.0, "bob": 0.5}
    for account in costs:
        queue.add(account, Priority.REQUEST, 100)
    counts = Counter(queue.run(costs.get).share.account for _ in range(50))
    assert counts["ann"] * costs["ann"] == pytest.approx(counts["bob"] * costs["bob"], rel=0.2)


def test_kinds_of_work_get_time_by_their_weights(queue):
    queue.add("ann", Priority.REQUEST, 100)
    queue.add("a game", Priority.LADDER, 100)
    counts = Counter(queue.run(lambda _: 1.0).share.account for _ in range(60))
    assert counts["ann"] / counts["a game"] == pytest.approx(4, rel=0.2)


def test_the_least_urgent_job_runs_however_many_urgent_ones_keep_coming(queue):
    queue.add("a game", Priority.BACKGROUND)
    for member in range(100):
        queue.add(f"member {member}", Priority.PERSON)
        if queue.run(lambda _: 2.0).share.account == "a game":
            break
    assert 0 < member < 50


def test_a_small_match_does_not_wait_for_its_owners_large_one(queue):
    queue.add("ann", Priority.REQUEST, 20)
    large = {queue.run().subject for _ in range(3)}
    queue.add("ann", Priority.REQUEST)
    assert queue.run().subject not in large


def test_a_job_gives_way_at_once_to_a_person_and_after_its_turn_to_an_equal(queue):
    queue.add("ann", Priority.REQUEST, 2)
    running = queue.start()
    with queue.site.database.writing() as db:
        shares.charge(db, running.lease.share, 0.5)

    def rivals(turn_seconds):
        queue.now += timedelta(seconds=turns.IDLE_WORKERS_FIRST_SECONDS)
        running.clock = lambda: 0.0
        found = queue.choices([running], turns.Turn(running, turn_seconds))
        return [line.share.account for line in found]

    assert rivals(3600) == []
    queue.add("bob", Priority.REQUEST)
    queue.add("cy", Priority.PERSON)
    assert queue.choices([running], turns.Turn(running, 3600)) == []
    assert (rivals(0), rivals(turns.TURN_SECONDS)) == (["cy"], ["cy", "bob"])


def test_a_worker_holds_few_paused_jobs_of_a_kind_and_has_room_for_the_others(queue):
    for member in range(turns.MOST_HELD + 1):
        queue.add(f"member {member}", Priority.REPORT)
    queue.now += timedelta(seconds=turns.SPREAD_REPORTS_SECONDS)
    held = []
    while attempt := queue.start(held):
        held.append(attempt)
    assert len(held) == turns.MOST_HELD
    queue.add("ann", Priority.ADMISSION)
    assert queue.start(held).lease.share.account == "ann"


def test_an_endpoint_takes_none_of_the_places_of_another(queue):
    queue.add("ann", Priority.REQUEST, 40, queue="llm", endpoints=["slow"])
    queue.add("ann", Priority.REQUEST, 40, queue="llm", endpoints=["slow", "quick"])
    queue.add("ann", Priority.REQUEST, 1, queue="llm", endpoints=["quick"])
    held = []
    while attempt := queue.start(held):
        held.append(attempt)
    places = Counter(name for attempt in held for name in attempt.lease.endpoints)
    assert places == {"slow": queue.site.settings.llm_threads, "quick": 1}


def test_a_paused_job_is_not_blamed_for_the_death_of_its_worker(queue):
    queue.add("ann", Priority.REPORT)
    queue.add("bob", Priority.REQUEST)
    queue.start(), queue.start()
    with queue.site.database.writing() as db:
        db.execute(update(Job).filter_by(account="ann").values(paused=True))
        attempts.recover_jobs(db, ["test"])
        assert dict(db.execute(select(Job.account, Job.failures)).all()) == {"ann": 0, "bob": 1}


def charge(arena, name, seconds, **terms):
    with arena.site.database.writing() as db:
        account = db.scalar(select(User.id).filter_by(name=name))
        shares.charge(db, Share(account, Priority.REQUEST, "cpu"), seconds, **terms)


@pytest.fixture
def one_worker(arena):
    arena.played("tic_tac_toe", "house/random", episodes=2)
    with arena.site.database.writing() as db:
        workers.report_alive(db, "elsewhere", QUEUES)
    return arena


def test_a_match_that_shares_the_workers_says_for_how_long(one_worker):
    ann, bob = one_worker.member("ann"), one_worker.member("bob")
    large = MATCH | {"episodes": 10 * 8192}
    match = f"/matches/{ann.post('/matches', **large)['id']}"
    assert ann.get(match)["reason"] is None
    bob.post("/matches", **large)
    assert "takes turns on the workers" in ann.get(match)["reason"]
    charge(one_worker, "ann", 30, whole_job=30)
    # Ten shards of half a minute, on half a worker.
    assert "done in about 10 minutes" in one_worker.nobody.get(match)["reason"]


def test_jobs_are_listed_in_the_order_in_which_they_run(one_worker):
    ann, bob = one_worker.member("ann"), one_worker.member("bob")
    ann.post("/matches", **MATCH | {"episodes": 3 * 8192})
    bob.post("/matches", **MATCH | {"episodes": 3 * 8192})
    cup = one_worker.post("/tournaments", name="Cup", game="tic_tac_toe")
    charge(one_worker, "ann", 1e6)
    first = one_worker.get("/jobs", limit=4)
    listed = first["items"] + one_worker.get("/jobs", cursor=first["next"])["items"]
    assert [job["owner"] for job in listed] == [None, *["bob"] * 3, *["ann"] * 3]
    assert listed[0]["tournament"]["id"] == cup["id"]
    assert [one_worker.claim().job_id for _ in listed] == [job["id"] for job in listed]
    assert all(job["progressed_at"] for job in one_worker.get("/jobs")["items"])


def test_a_members_work_rests_when_the_days_seconds_are_spent(make_arena, monkeypatch):
    monkeypatch.setattr(shares, "now", lambda moment=now(): moment)  # noqa: B008
    arena = make_arena(max_member_seconds_per_day=600)
    ann, bob = arena.member("ann"), arena.member("bob")
    match = f"/matches/{ann.post('/matches', **MATCH)['id']}"
    charge(arena, "ann", 600)
    tick(arena.site)
    assert "get 10 minutes of the workers' time" in ann.post("/matches", 429, **MATCH)["detail"]
    other = bob.post("/matches", **MATCH)
    arena.work()
    assert bob.get(f"/matches/{other['id']}")["status"] == "finished"
    assert ann.get(match)["status"] == "queued"

    with arena.site.database.writing() as db:
        workers.report_alive(db, "elsewhere", QUEUES)
    tick(arena.site)
    assert "ARENA_MAX_MEMBER_SECONDS_PER_DAY" in ann.get(match)["reason"]
    monkeypatch.setattr(shares, "now", lambda: now() + timedelta(days=1))
    tick(arena.site)
    arena.work()
    assert ann.get(match)["status"] == "finished"


def test_a_match_of_many_shards_queues_a_few_at_a_time(arena, monkeypatch):
    monkeypatch.setattr("arena.services.matches.create.QUEUED_SHARDS", 4)
    monkeypatch.setattr(type(load_game("tic_tac_toe")), "shard_episodes", 2)
    match = arena.post("/matches", **MATCH | {"episodes": 22})["id"]
    queued = [len(arena.get("/jobs", subject=match)["items"])]
    while arena.work(most=1):
        queued.append(len(arena.get("/jobs", subject=match)["items"]))
    assert (max(queued), arena.get(f"/matches/{match}")["episodes_done"]) == (4, 22)


def test_a_job_that_a_cancellation_missed_is_stopped_by_the_scheduler(one_worker, monkeypatch):
    match = one_worker.post("/matches", **MATCH)["id"]
    attempt = Attempt(one_worker.site, one_worker.claim())
    tick(one_worker.site)
    attempt.renew()
    assert not attempt.stop.is_set()
    # As on PostgreSQL, while the job's row is locked.
    monkeypatch.setattr(jobs, "withdraw", lambda *arguments: None)
    one_worker.post(f"/matches/{match}/cancel", 200)
    tick(one_worker.site)
    attempt.renew()
    assert attempt.stop.is_set()
    one_worker.work()
    assert one_worker.get(f"/matches/{match}")["episodes_done"] == 0
