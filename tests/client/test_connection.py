"""Retries, and answers that are not an arena's."""

import socket

import pytest
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse

from arena import errors
from arena.api.statuses import STATUSES
from arena.client import Client
from tests.support.arenas import ADMIN_TOKEN
from tests.support.serving import listening


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr("arena.client.connection.sleep", (taken := []).append)
    return taken


def test_a_retry_after_a_lost_answer_submits_once(arena, table, pauses):
    keys = []

    async def gateway(scope, receive, send):
        async def lose(message):
            pass

        keys.append(dict(scope["headers"])[b"idempotency-key"])
        lost = len(keys) < 3
        await arena.client.app(scope, receive, lose if lost else send)
        if lost:
            await HTMLResponse("Bad gateway", 502)(scope, receive, send)

    with listening(gateway) as url, Client(url, ADMIN_TOKEN) as client:
        entry = client.submit("kuhn_poker", table)
        assert [each["id"] for each in arena.get("/agents", name="bold")["items"]] == [entry.id]
        assert (len(set(keys)), pauses) == (1, [0.5, 1])
        assert client.submit("kuhn_poker", table).version == 2


def test_a_server_that_is_away_is_tried_a_few_times(pauses):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=3)
        with client, pytest.raises(errors.ServerUnavailable, match="arena serve"):
            client.schedules()
    assert pauses == [0.5, 1, 2]


@pytest.mark.parametrize(("seconds", "expected"), [(7, [7, 7]), (3600, [])])
def test_a_short_retry_after_is_waited_for(pauses, seconds, expected):
    answer = JSONResponse({"detail": "Slow down."}, 429, {"Retry-After": str(seconds)})
    with listening(answer) as url, Client(url, retries=2) as client:  # noqa: SIM117
        with pytest.raises(errors.TooMany) as refusal:
            client.schedules()
    assert (refusal.value.retry_seconds, pauses) == (seconds, expected)


def test_each_status_comes_back_as_the_error_it_was():
    async def refuse(scope, receive, send):
        await JSONResponse({"detail": "Why."}, int(scope["path"][-3:]))(scope, receive, send)

    with listening(refuse) as url, Client(url) as client:
        for kind, status in STATUSES.items():
            seen_as = errors.ServerUnavailable if status == 503 else kind
            with pytest.raises(seen_as, match=r"^Why\."):
                client.request("GET", f"/{status}")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (HTMLResponse("<h1>Welcome</h1>"), "not as an arena does"),
        (JSONResponse({"hello": 1}), "not one that this client can read"),
        (RedirectResponse("/elsewhere"), "pointing to /elsewhere"),
        (HTMLResponse("Too large", 413), "proxy"),
    ],
)
def test_another_servers_answer_is_explained(answer, message):
    with listening(answer) as url, Client(url) as client:  # noqa: SIM117
        with pytest.raises(errors.ArenaError, match=message):
            client.leaderboard("kuhn_poker")


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("localhost:8000", ""),
        ("http://127.0.0.1:port", ""),
        ("http://me:secret@127.0.0.1", ""),
        ("http://127.0.0.1/sign-in?token=secret", ""),
        ("http://127.0.0.1", "secret\nline"),
    ],
)
def test_a_bad_address_or_token_is_refused_unrepeated(url, token):
    with pytest.raises(errors.BadInput) as refusal:
        Client(url, token)
    assert "secret" not in str(refusal.value)
