"""Real processes, disturbed in the middle of a tournament, which must come out as if they were not.

One deployment of each kind serves all the tests, and each test leaves it whole.
"""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psutil
import pytest

from arena.store.columns import now
from arena.store.jobs import MOST_FAILURES
from arena.workers.broker import Broker
from tests.support.deployments import LEASE_SECONDS, TOURNAMENT, Deployment, has_ended
from tests.support.endpoint import Endpoint, first_legal, refusal
from tests.support.programs import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]

# The commands of docker/compose.yaml, as plain processes.
CLUSTER = {
    "api": ["serve", "--workers", "0"],
    "scheduler": ["scheduler"],
    "worker-a": ["worker", "--queues", "cpu,llm", "--processes", "1"],
    "worker-b": ["worker", "--queues", "cpu", "--processes", "1"],
}
SMALL_MATCH = {"game": TOURNAMENT["game"], "agents": ["house/random"], "episodes": 10}


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory, postgres, redis):
    folder = tmp_path_factory.mktemp("cluster")
    shared = {
        "database_url": postgres.new_database(),
        "broker_url": redis.url,
        "blob_url": str(folder / "shared"),
        "secret_key": "the-clusters-key",
    }
    with Deployment(folder, CLUSTER, own_data_dirs=True, **shared) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def running_machine(tmp_path_factory):
    commands = {"api": ["serve", "--workers", "2"]}
    with Deployment(tmp_path_factory.mktemp("machine"), commands) as deployment:
        yield deployment


def at_full_strength(deployment):
    deployment.wait_for_workers(cpu=2, llm=1)
    return deployment


@pytest.fixture
def cluster(running_cluster):
    return at_full_strength(running_cluster)


@pytest.fixture
def machine(running_machine):
    return at_full_strength(running_machine)


@pytest.fixture(params=["cluster", "machine"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def broker(redis):
    with closing(Broker(redis.url)) as opened:
        yield opened


def test_a_match_spreads_over_workers_and_a_request_does_not_wait_for_it(either, undisturbed):
    with either.in_mid_tournament() as held:
        assert len({each.pid for each in held}) == 2
        match = either.post("/matches", **SMALL_MATCH)
        assert either.settled(f"/matches/{match['id']}")["status"] == "finished"
        assert either.jobs(status="queued")
    assert either.outcome() == undisturbed


def test_a_worker_is_killed(either, undisturbed):
    with either.in_mid_tournament() as (victim, _):
        os.kill(victim.pid, signal.SIGKILL)
        job = wait_for(lambda: (job := either.job(victim)).failures and job, "its job's recovery")
        assert "died" in job.reason
    assert either.outcome() == undisturbed


def test_a_worker_freezes_past_its_lease_and_wakes(either, undisturbed):
    with either.in_mid_tournament() as (victim, _):
        job_id = either.job(victim).id
        freeze(victim.pid, either)
    try:
        wait_for(lambda: either.job(victim) is None, "another worker to play its shard")
    finally:
        os.kill(victim.pid, signal.SIGCONT)
    late = wait_for(lambda: [r for r in either.logged("result is dropped") if r["job"] == job_id])
    assert late[0]["process"] == victim.pid
    assert either.outcome() == undisturbed


def freeze(pid, deployment):
    """Not in a heartbeat: on SQLite, it would be ended for holding up every writer."""
    with deployment.site.database.writing() as db:
        db.connection()
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED, "it to stop")


def test_a_frozen_worker_is_ended_if_sqlite_stays_locked(machine, undisturbed):
    with machine.in_mid_tournament() as (victim, _), machine.site.database.writing() as db:
        db.connection()
        frozen = psutil.Process(victim.pid)
        frozen.suspend()
        wait_for(lambda: has_ended(frozen), "the frozen worker to be ended")
    assert machine.outcome() == undisturbed


def test_a_blob_write_fails_once_for_lack_of_space(either, undisturbed):
    with either.in_mid_tournament():
        (either.switches / "full").touch()
    assert either.outcome() == undisturbed
    assert len(either.logged("No space left on device")) == 1


def test_redis_restarts_empty(cluster, redis, broker, undisturbed):
    with cluster.in_mid_tournament():
        wait_for(lambda: any(broker.depths().values()), "messages that can be lost")
        redis.stop()
        assert cluster.get("/ready") == {"status": "degraded", "broker": False}
        meanwhile = cluster.post("/matches", **SMALL_MATCH)
        redis.start()
    assert cluster.outcome() == undisturbed
    assert cluster.settled(f"/matches/{meanwhile['id']}")["status"] == "finished"
    later = cluster.post("/matches", **SMALL_MATCH)
    assert cluster.settled(f"/matches/{later['id']}")["status"] == "finished"


def test_messages_that_are_repeated_run_no_job_twice(cluster, broker, undisturbed):
    with cluster.in_mid_tournament():
        jobs = [job["id"] for job in cluster.jobs() if job["kind"] == "play"]
        broker.wake("cpu", 2 * len(jobs))
    assert cluster.outcome() == undisturbed
    wait_for(lambda: not any(broker.depths().values()), "the messages to be taken")
    assert sorted(r["job"] for r in cluster.logged("Started.") if r["job"] in jobs) == sorted(jobs)


def test_postgresql_restarts_and_no_attempt_or_paid_move_is_lost(cluster, postgres, undisturbed):
    down = threading.Event()
    with Endpoint() as endpoint:
        agent = cluster.register("llm:scripted", name="payer", base_url=endpoint.url)
        assert cluster.settled(f"/agents/{agent['id']}")["status"] == "active"
        endpoint.requests.clear()
        endpoint.behaviour = lambda request: down.wait() and first_legal(request)
        silences = len(cluster.logged("fell silent"))
        with cluster.in_mid_tournament() as held:
            paid = cluster.post("/matches", game="tic_tac_toe", agents=[agent["id"]], episodes=2)
            wait_for(lambda: endpoint.requests, "a call that is paid for")
            job_ids = {cluster.job(each).id for each in held}
            postgres.stop()
            stopped_at = now()
            down.set()
        try:
            assert cluster.request("GET", "/ready").status_code == 503
            assert cluster.request("GET", "/matches").status_code == 503
            wait_for(lambda: (now() - stopped_at).seconds > LEASE_SECONDS, "the leases to run out")
        finally:
            postgres.start()
        wait_for(cluster.database_is_back, "the database")
        assert cluster.outcome() == undisturbed
        result = cluster.settled(f"/matches/{paid['id']}")["result"]
        assert (result["episodes"], result["moves"]) == (2, len(endpoint.requests))
    assert len(cluster.logged("fell silent")) == silences
    assert [r["attempt"] for r in cluster.logged("Finished") if r["job"] in job_ids] == [1, 1]


def test_a_tournament_waits_out_a_providers_outage_and_goes_on(cluster):
    with Endpoint() as endpoint:
        options = {"base_url": endpoint.url, "retry_seconds": 0, "concurrency": 1}
        agent = cluster.register("llm:scripted", name="patient", **options)["id"]
        assert cluster.settled(f"/agents/{agent}")["status"] == "active"
        terms = {"name": "Cup", "game": "tic_tac_toe", "episodes": 12, "seed": 2}
        terms["agents"] = [agent, "house/random"]
        endpoint.requests.clear()
        whole = cluster.settled(f"/tournaments/{cluster.post('/tournaments', **terms)['id']}")
        needed, answered = len(endpoint.requests), []

        def answer_up_to(most, request):
            if len(answered) >= most:
                return refusal(503)
            answered.append(request)
            return first_legal(request)

        endpoint.behaviour = partial(answer_up_to, needed * 3 // 4)
        cup = cluster.post("/tournaments", **terms)["id"]
        [match] = wait_for(lambda: cluster.get("/matches", tournament=cup)["items"])
        assert cluster.settled(f"/matches/{match['id']}")["status"] == "waiting"
        held_up = cluster.get(f"/tournaments/{cup}")
        assert (held_up["matches_done"], "then a walkover" in held_up["reason"]) == (0, True)
        assert cluster.get(f"/agents/{agent}")["status"] == "paused"

        endpoint.behaviour = partial(answer_up_to, 2 * needed)
        cluster.patch(f"/agents/{agent}", status="active")
        assert cluster.settled(f"/tournaments/{cup}")["standings"] == whole["standings"]
        assert cluster.get(f"/matches/{match['id']}")["outcome"] == "played"
        assert len(answered) == needed


def test_the_api_and_the_scheduler_are_killed(cluster, undisturbed):
    with cluster.in_mid_tournament() as (victim, _):
        assert cluster.kill("api", "scheduler") == []
    wait_for(lambda: cluster.job(victim) is None, "the workers to go on alone")
    cluster.start("api", "scheduler")
    assert cluster.outcome() == undisturbed


def test_sigterm_hands_a_job_back_and_leaves_no_process(cluster, undisturbed):
    with cluster.in_mid_tournament() as held:
        children = cluster.children("worker-b")
        [victim] = [each for each in held if each.pid in [child.pid for child in children]]
        cluster.processes["worker-b"].terminate()
        assert cluster.processes["worker-b"].wait(120) == 0
        assert all(map(has_ended, children))
        job = cluster.job(victim)
        assert (job.status, job.failures) == ("queued", 0)
    cluster.start("worker-b")
    assert cluster.outcome() == undisturbed


def test_kill_9_of_the_server_leaves_no_process_and_loses_nothing(machine, undisturbed):
    with machine.in_mid_tournament() as held:
        orphans = machine.kill("api")
        assert {each.pid for each in held} < {orphan.pid for orphan in orphans}
        wait_for(lambda: all(map(has_ended, orphans)), "its workers to end")
    machine.start("api")
    assert machine.outcome() == undisturbed


def test_a_job_that_kills_its_process_fails_while_the_others_finish(either, undisturbed):
    with either.in_mid_tournament():
        # Of two shards, so that one is held until the poison is there.
        doomed = either.post("/matches", **{**SMALL_MATCH, "episodes": 10_000})["id"]
        (either.switches / "poison").write_text(doomed)
    match = either.settled(f"/matches/{doomed}")
    assert match["status"] == "failed"
    assert "Its worker died" in match["reason"]
    assert f"tried {MOST_FAILURES} times" in match["reason"]
    assert either.outcome() == undisturbed

    [job] = either.jobs(status="failed")
    (either.switches / "poison").unlink()
    either.post(f"/jobs/{job['id']}/retry", 200)
    assert either.settled(f"/matches/{doomed}")["result"]["episodes"] == 10_000


def test_a_job_that_kills_a_shared_process_does_not_take_its_neighbours_down(machine):
    go, finish = threading.Event(), threading.Event()
    with Endpoint() as quick, Endpoint() as slow:
        matches = []
        for name, endpoint, gate in (("culprit", quick, go), ("neighbour", slow, finish)):
            agent = machine.register("llm:scripted", name=name, base_url=endpoint.url)["id"]
            machine.settled(f"/agents/{agent}")
            endpoint.requests.clear()
            endpoint.behaviour = lambda request, gate=gate: gate.wait() and first_legal(request)
            matches.append(machine.post("/matches", game="tic_tac_toe", agents=[agent], episodes=2))
        doomed, neighbour = (match["id"] for match in matches)
        (machine.switches / "poison").write_text(doomed)
        wait_for(lambda: slow.requests, "the neighbour to be under way")
        go.set()
        try:
            assert machine.settled(f"/matches/{doomed}")["status"] == "failed"
            [job] = machine.jobs(subject=neighbour)
            assert 1 <= job["failures"] <= 2
        finally:
            finish.set()
        assert machine.settled(f"/matches/{neighbour}")["status"] == "finished"
    machine.post(f"/jobs/{machine.jobs(status='failed')[0]['id']}/cancel", 200)


def test_a_spectator_follows_a_match_that_other_machines_play(cluster, redis):
    with closing(redis.client.pubsub()) as line, ThreadPoolExecutor() as threads:
        line.subscribe("arena:matches")
        with cluster.holding():
            match = cluster.post("/matches", **{**SMALL_MATCH, "episodes": 10_000})["id"]
            stream = threads.submit(cluster.events, match)
            wait_for(lambda: match in str(line.get_message()), "news of the match")
        # The first shard's frames come before or after the other shard's progress.
        kinds = [kind for _, kind, _ in stream.result()]
        assert [kind for kind in kinds if kind != "frame"] == ["progress", "progress", "end"]
        assert "frame" in kinds
        assert kinds[-2:] == ["progress", "end"]


def test_every_record_is_json(cluster):
    for name in CLUSTER:
        lines = (cluster.folder / f"{name}.log").read_text().splitlines()
        assert not [line for line in lines if "Traceback" in line and not line.startswith("{")]
        for line in (line for line in lines if line.startswith("{")):
            assert {"time", "level", "message", "process"} <= json.loads(line).keys()
