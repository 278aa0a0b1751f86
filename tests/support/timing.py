"""Takes the machine's speed out of tests of ladders, and of calls to endpoints."""

import heapq
from concurrent.futures import wait
from functools import partial
from itertools import count

from arena.agents.endpoints import queue, sockets
from arena.engine import shard
from arena.matchmaking import next_matches
from arena.matchmaking.ladder import LadderPolicy
from arena.services.ladders import booking
from arena.services.matches import seeds

TIMEOUT = 30


def hurry(monkeypatch, route=""):
    """Nearly all of a `TIMEOUT` passes as soon as a call to this route has been sent.

    A timeout that is really short can also strike while the client is still connecting.
    """
    write, read = sockets._Stream.write, sockets._Stream.read

    def noting(stream, buffer, timeout=None):
        if buffer.startswith(b"POST "):
            stream.hurried = buffer.split()[1].endswith(route.encode())
        write(stream, buffer, timeout)

    def late(stream, max_bytes, timeout=None):
        if vars(stream).pop("hurried", False):
            sockets.deadline.set(sockets.deadline.get() - TIMEOUT + 0.1)
        return read(stream, max_bytes, timeout)

    monkeypatch.setattr(sockets._Stream, "write", noting)
    monkeypatch.setattr(sockets._Stream, "read", late)


def in_lockstep(monkeypatch):
    """A shard's calls are made one at a time, each once the engine has nothing else to do.

    Even with `concurrency=1`, the order of the calls otherwise depends on which thread is faster.
    """
    advance, start_calls = shard._Exchange.advance, queue._Endpoint._start_calls

    def advance_alone(exchange):
        queue._Endpoint._start_calls = lambda endpoint: None
        try:
            return advance(exchange)
        finally:
            queue._Endpoint._start_calls = start_calls

    def call_next(promises, patience, when):
        lanes = [
            (min(lane._waiting), lane)
            for endpoint in list(queue._endpoints.values())
            for lane in endpoint._lanes
            if any(task.future in promises for task in lane._waiting)
        ]
        if patience and lanes and not any(promise.done() for promise in promises):
            _, lane = min(lanes, key=lambda pair: pair[0])
            lane._run(heapq.heappop(lane._waiting))
        return wait(promises, 0, when)

    monkeypatch.setattr(shard._Exchange, "advance", advance_alone)
    monkeypatch.setattr(shard, "wait", call_next)


def steady_ladder(monkeypatch, block_seconds, **policy):
    """It books the same matches on any machine, as if each quick agent's block took this long."""

    def assumed(contenders, results):
        slow = next_matches.SLOW_BLOCK_SECONDS
        return [slow if each.profile.slow else block_seconds for each in contenders.values()]

    monkeypatch.setattr(next_matches, "_block_seconds", assumed)
    monkeypatch.setattr(seeds, "fresh_seed", count().__next__)
    monkeypatch.setattr(booking, "LadderPolicy", partial(LadderPolicy, **policy))
