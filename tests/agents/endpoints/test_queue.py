import threading
from concurrent.futures import wait

import pytest

from arena.agents.endpoints.queue import Lane, Lanes, Task
from arena.errors import AgentUnavailable
from tests.support.endpoint import Endpoint, first_legal
from tests.support.hosted import hosted_record


def occupy(lane):
    """Holds one place at the lane's endpoint until the event is set."""
    started, release = threading.Event(), threading.Event()
    task = Task(0, lambda: started.set() or release.wait())
    lane.submit([task])
    assert started.wait(30)
    return task, release


def test_lanes_take_turns_and_each_serves_its_lowest_ticket_first():
    endpoint, order = object(), []
    first, second = Lane(endpoint, 1), Lane(endpoint, 1)
    _, release = occupy(first)
    tasks = {t: Task(t, lambda t=t: order.append(t) or t) for t in (9, 3, 5, 4, 20, 10)}
    first.submit(tasks[ticket] for ticket in (9, 3, 5, 4))
    second.submit(tasks[ticket] for ticket in (20, 10))
    assert tasks.pop(4).future.cancel()
    release.set()
    wait([task.future for task in tasks.values()], 30)
    assert order == [3, 10, 20, 5, 9]


def test_closing_fails_what_waits_but_keeps_the_answer_under_way():
    lanes, memory = Lanes(object(), 1), {}
    under_way, release = occupy(lanes.of(memory))
    waiting, late = Task(1, lambda: 1), Task(2, lambda: 2)
    lanes.of(memory).submit([waiting])
    lanes.close()
    lanes.of(memory).submit([late])
    for task in (waiting, late):
        with pytest.raises(AgentUnavailable):
            task.future.result(0)
    release.set()
    assert under_way.future.result(30) is True


def test_a_shards_episodes_are_in_flight_together():
    everyone = threading.Barrier(32, timeout=30)

    def wait_for_the_others(request):
        if len(endpoint.requests) <= 32:
            everyone.wait()
        return first_legal(request)

    with Endpoint(wait_for_the_others) as endpoint:
        record = hosted_record(endpoint.spec(retry_seconds=0), episodes=32)
    assert record.finished.all()
    assert endpoint.most_in_flight == 32


def test_agents_at_one_endpoint_share_its_limit():
    three = threading.Barrier(3, timeout=30)

    def wait_for_the_others(request):
        if len(endpoint.requests) <= 3:
            three.wait()
        return first_legal(request)

    with Endpoint(wait_for_the_others, delay=0.01) as endpoint:
        specs = [endpoint.spec(model, concurrency=3) for model in ("one", "other")]
        assert hosted_record(*specs, episodes=8).finished.all()
    assert endpoint.most_in_flight == 3
