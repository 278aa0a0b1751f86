"""What is sent to a real Redis, and when."""

from contextlib import closing

import pytest
from sqlalchemy import update

from arena.errors import BadInput, StoreUnavailable
from arena.store import jobs
from arena.store.columns import now
from arena.store.jobs import JobKind
from arena.store.shares import Priority
from arena.store.tables import Job
from arena.workers import pool
from arena.workers.broker import Broker
from arena.workers.dispatcher import MOST_MESSAGES, Dispatcher, dispatching
from tests.support.programs import free_port, wait_for
from tests.support.redis import Redis

pytestmark = pytest.mark.slow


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


def messages_after_a_round(dispatcher):
    dispatcher.wake_workers()
    return dispatcher.broker.depths()


def test_a_commit_wakes_a_worker_without_waiting_for_a_round(make_arena, redis, monkeypatch):
    monkeypatch.setattr("arena.workers.dispatcher.ROUND_SECONDS", 3600)
    arena = make_arena(broker_url=redis.url)
    with closing(arena.client.app.state.hub), dispatching(arena.site):
        for _ in range(2):
            arena.post("/matches", game="tic_tac_toe", agents=["house/random"])
            wait_for(lambda: redis.client.llen("cpu") == len(arena.get("/jobs")["items"]))


def test_only_lost_messages_are_sent_again(dispatcher, redis):
    enqueue(dispatcher.site, range(5))
    enqueue(dispatcher.site, [5], queue="llm")
    for loss in (lambda: None, lambda: redis.client.rpop("cpu", 2), redis.client.flushall):
        assert messages_after_a_round(dispatcher) == {"cpu": 5, "gpu": 0, "llm": 1}
        loss()
    assert messages_after_a_round(dispatcher) == {"cpu": 5, "gpu": 0, "llm": 1}


def test_a_delayed_job_wakes_a_worker_when_it_is_due(dispatcher):
    enqueue(dispatcher.site, [0], delay=3600)
    assert messages_after_a_round(dispatcher)["cpu"] == 0
    with dispatcher.site.database.writing() as db:
        db.execute(update(Job).values(run_at=now()))
    assert messages_after_a_round(dispatcher)["cpu"] == 1


def test_messages_do_not_pile_up(dispatcher):
    enqueue(dispatcher.site, range(3 * MOST_MESSAGES))
    assert [messages_after_a_round(dispatcher)["cpu"] for _ in range(2)] == [MOST_MESSAGES] * 2


def test_a_broker_that_is_away_is_explained_without_its_password():
    with closing(Broker(f"redis://:hunter2@127.0.0.1:{free_port()}/0")) as broker:
        for deed in (broker.check, broker.depths, lambda: broker.wake("cpu", 1)):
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
