"""What is sent to a real Redis, and when."""

import json
from base64 import b64decode
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import update

from arena.errors import BadInput, StoreUnavailable
from arena.store import jobs
from arena.store.columns import now
from arena.store.jobs import JobKind, Priority
from arena.store.outbox import Lane, Notice
from arena.store.tables import Job
from arena.workers import pool
from arena.workers.broker import Broker, list_of
from arena.workers.dispatcher import Dispatcher, dispatching
from tests.support.programs import free_port, wait_for
from tests.support.redis import Redis

pytestmark = pytest.mark.slow

LADDER = Lane("cpu", Priority.LADDER)


@pytest.fixture(scope="module")
def own_redis():
    with Redis() as server:
        yield server


@pytest.fixture
def redis(own_redis):
    own_redis.client.flushall()
    return own_redis


@pytest.fixture
def dispatcher(arena, redis):
    with closing(Broker(redis.url)) as broker:
        yield Dispatcher(arena.site, broker)


def enqueue(site, parts, **terms):
    with site.database.writing() as db:
        jobs.enqueue(db, JobKind.PLAY, "match", priority=Priority.LADDER, parts=parts, **terms)


def sweep_later(dispatcher):
    with dispatcher.site.database.writing() as db:
        for job in db.query(Job).where(Job.sent_at.is_not(None)):
            job.sent_at -= timedelta(minutes=1)
    dispatcher.sweep()
    dispatcher.deliver()


def ids_in(redis, lane=LADDER):
    """In the order that workers take them."""
    messages = [json.loads(text) for text in reversed(redis.client.lrange(list_of(lane), 0, -1))]
    bodies = [json.loads(b64decode(message["body"])) for message in messages]
    assert all(len(arguments) == 1 and not keywords for arguments, keywords, _ in bodies)
    return [arguments[0] for arguments, _, _ in bodies]


def test_a_commit_sends_its_jobs_ids_without_waiting_for_a_round(make_arena, redis, monkeypatch):
    monkeypatch.setattr("arena.workers.dispatcher.ROUND_SECONDS", 3600)
    arena = make_arena(broker_url=redis.url)
    with closing(arena.client.app.state.hub), dispatching(arena.site):
        for count in (1, 2):
            match = arena.post("/matches", game="tic_tac_toe", agents=["house/random"])
            [job] = arena.get("/jobs", subject=match["id"])["items"]
            lane = Lane("cpu", Priority.REQUEST)
            wait_for(lambda: ids_in(redis, lane)[count - 1 :] == [job["id"]])  # noqa: B023


def test_only_lost_messages_are_sent_again_however_old_the_backlog(dispatcher, redis):
    enqueue(dispatcher.site, range(5))
    dispatcher.deliver()
    sent = ids_in(redis)
    sweep_later(dispatcher)
    assert ids_in(redis) == sent == sorted(set(sent))
    redis.client.rpop(list_of(LADDER), 2)
    sweep_later(dispatcher)
    assert ids_in(redis) == sent[2:] + sent[:2]
    redis.client.flushall()
    sweep_later(dispatcher)
    assert ids_in(redis) == sent


def test_a_delayed_job_is_sent_when_it_is_due(dispatcher, redis):
    enqueue(dispatcher.site, [0], delay=3600)
    dispatcher.deliver()
    assert ids_in(redis) == []
    with dispatcher.site.database.writing() as db:
        db.execute(update(Job).values(run_at=now()))
    dispatcher.deliver()
    assert len(ids_in(redis)) == 1


def test_messages_of_jobs_that_are_gone_do_not_pile_up(dispatcher, redis, monkeypatch):
    monkeypatch.setattr("arena.workers.dispatcher.MOST_STALE_MESSAGES", 3)
    enqueue(dispatcher.site, [0])
    dispatcher.deliver()
    sent = ids_in(redis)
    dispatcher.broker.send([Notice("cancelled", LADDER)] * 10)
    sweep_later(dispatcher)
    assert ids_in(redis) == sent


def test_a_broker_that_is_away_is_explained_without_its_password():
    with closing(Broker(f"redis://:hunter2@127.0.0.1:{free_port()}/0")) as broker:
        for deed in (broker.check, broker.depths, lambda: broker.send([Notice("job", LADDER)])):
            with pytest.raises(StoreUnavailable, match="Check that Redis is running") as trouble:
                deed()
            assert "hunter2" not in str(trouble.value)


@pytest.mark.parametrize("url", ["amqp://127.0.0.1", "127.0.0.1:6379", "redis://127.0.0.1:port"])
def test_what_is_not_a_redis_url_is_refused(url):
    with pytest.raises(BadInput, match="ARENA_BROKER_URL"):
        Broker(url)


@pytest.mark.parametrize(
    ("queues", "shares"),
    [
        (["cpu", "gpu", "llm"], [["cpu", "gpu"], ["cpu"], ["llm"]]),
        (["gpu"], [["gpu"]]),
        (["llm"], [["llm"]]),
    ],
)
def test_one_process_has_the_gpu_and_one_the_llms(queues, shares):
    assert pool.share_out(queues, 2) == shares


@pytest.mark.parametrize(
    ("allowed", "queue", "visible"), [(None, "gpu", "1"), ("4,6", "gpu", "6"), ("4,6", "cpu", "")]
)
def test_only_the_gpu_worker_sees_a_device_and_only_its_own(monkeypatch, allowed, queue, visible):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if allowed:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed)
    assert pool.environment_for([queue], 1)["CUDA_VISIBLE_DEVICES"] == visible
