import asyncio
import resource
import socket
from collections import Counter
from contextlib import ExitStack

import psutil
import pytest

from arena.api import streams
from arena.errors import TooMany
from arena.machine import raise_file_limit
from tests.support.arenas import Server
from tests.support.programs import find_program, wait_for

PAIR = ["house/heuristic", "house/random"]


def follow(arena, match_id, most=1000):
    async def chunks():
        hub, found = streams.EventHub(arena.site), []
        stream = hub.follow(match_id, 0)
        async for chunk in stream:
            found.append(chunk)
            if len(found) == most:
                await stream.aclose()
        assert not hub._feeds
        return found

    return asyncio.run(chunks())


def test_a_backlog_comes_whole_in_writes_of_several_events(arena, monkeypatch):
    match = arena.played("connect_four", *PAIR, episodes=2)
    (whole,) = follow(arena, match["id"])
    monkeypatch.setattr(streams, "EVENTS_AT_ONCE", 3)
    parts = follow(arena, match["id"])
    assert b"".join(parts) == whole
    assert max(part.count(b"\n\n") for part in parts) == 3


def test_a_silent_stream_is_pinged(arena, monkeypatch):
    monkeypatch.setattr(streams, "PING_SECONDS", 0.01)
    match = arena.post("/matches", game="connect_four", agents=PAIR)
    assert follow(arena, match["id"], most=2) == [b": ping\n\n"] * 2


def test_streams_are_limited_by_address_and_in_all(arena):
    arena.site.settings.max_streams, arena.site.settings.max_streams_per_address = 3, 2
    hub = streams.EventHub(arena.site)
    with hub.place_for("a"), hub.place_for("a"):
        with pytest.raises(TooMany, match="ARENA_MAX_STREAMS_PER_ADDRESS"), hub.place_for("a"):
            pass
        with hub.place_for("b"), pytest.raises(TooMany, match=r"3 .*\(ARENA_MAX_STREAMS\)"):
            hub.place_for("c").__enter__()
    assert not hub._streams


def test_a_stream_that_ends_or_is_not_found_frees_its_place(arena):
    arena.site.settings.max_streams_per_address = 1
    match = arena.played("connect_four", *PAIR, episodes=2)
    for _ in range(2):
        arena.call("GET", "/matches/none/events", 404)
        assert arena.events(match["id"])


def ask_for_stream(server, match, source="127.0.0.1"):
    connection = socket.create_connection(("127.0.0.1", server.port), 120, (source, 0))
    request = f"GET /api/v1/matches/{match['id']}/events HTTP/1.1\r\nHost: arena\r\n\r\n"
    connection.sendall(request.encode())
    return connection


def status_of(connection):
    return int(connection.recv(12, socket.MSG_WAITALL).split()[1])


@pytest.mark.slow
def test_health_answers_beside_1050_streams_with_1024_open_files(tmp_path):
    raise_file_limit()
    under = [find_program("prlimit"), "--nofile=1024:1024"]
    with Server(tmp_path / "data", "--workers", "0", under=under, ladder="off") as server:
        match = server.post("/matches", game="connect_four", agents=PAIR)
        with ExitStack() as held:

            def crowd(size, source):
                asked = [ask_for_stream(server, match, source) for _ in range(size)]
                return Counter(status_of(held.enter_context(each)) for each in asked)

            assert crowd(1050, "127.0.0.1") == {200: 256, 429: 794}
            refusal = server.request("GET", f"/matches/{match['id']}/events")
            assert "ARENA_MAX_STREAMS_PER_ADDRESS" in refusal.json()["detail"]
            assert (refusal.headers["Retry-After"], refusal.headers["Connection"]) == (
                "10",
                "close",
            )
            # Others fill the half of the files that streams may have.
            assert crowd(256, "127.0.0.2") == {200: 256}
            assert crowd(256, "127.0.0.3") == {429: 256}
            assert server.get("/health")["status"] == "ok"
            assert server.get(f"/matches/{match['id']}")["status"] == "queued"
            assert "Too many open files" not in server.log.read_text()

        def has_room():
            with ask_for_stream(server, match) as connection:
                return status_of(connection) == 200

        wait_for(has_room, "the places of the streams that were closed")


@pytest.mark.slow
def test_a_server_and_its_workers_raise_their_file_limit(tmp_path):
    under = [find_program("prlimit"), "--nofile=256:1000"]
    settings = {"under": under, "ladder": "off", "preload": "off"}
    with Server(tmp_path / "data", "--workers", "1", **settings) as server:
        family = [parent := psutil.Process(server.process.pid), *parent.children()]
        assert [each.rlimit(resource.RLIMIT_NOFILE) for each in family] == [(1000, 1000)] * 3
