"""A provider's trouble is retried, and never counts against the model."""

import itertools
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from arena.agents.llm import failures
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.games.registry import load_game
from arena.local.tournament import tournament
from tests.support.endpoint import HANG_UP, Endpoint, Raw, always, first_legal, in_turn, refusal
from tests.support.games import record_of
from tests.support.hosted import fault_labels, hosted_record
from tests.support.timing import TIMEOUT, hurry

TROUBLES = {
    "answered 429": refusal(429),
    "answered 500": refusal(500),
    "answered 529": refusal(529, retry_after="soon"),
    "dropped the connection": HANG_UP,
    "<html>": Raw(200, b"<html>Sign in</html>"),
    "Upstream failed": refusal(200, "Upstream failed"),
    "with 'error'": Raw(200, {"choices": [{"finish_reason": "error", "message": {}}]}),
    "check base_url": Raw(200, b"[" * 100_000),
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_PAUSE_SECONDS", 0.002)


def test_passing_trouble_changes_no_rating():
    troubles, calls = itertools.cycle(TROUBLES.values()), itertools.count()

    def flaky(request):
        call = next(calls)
        return next(troubles) if call % 3 == 0 or 20 < call < 40 else first_legal(request)

    boards = []
    for behaviour in (first_legal, flaky):
        with Endpoint(behaviour) as endpoint:
            specs = [parse_spec(text) for text in (endpoint.spec(), "random", "perfect")]
            board = tournament("tic_tac_toe", *specs, episodes=12, seed=0)
        boards.append([(e.name, e.episodes, e.mean_return, e.elo, e.nash) for e in board.entries])
    assert next(calls) > 40
    assert boards[0] == boards[1]


@pytest.mark.parametrize("reason", TROUBLES)
def test_lasting_trouble_voids_the_episodes_and_blames_nobody(reason):
    with Endpoint(always(TROUBLES[reason])) as endpoint:
        record = hosted_record(endpoint.spec(retry_seconds=0.05))
    assert reason in record.outage.reason
    assert not record.finished.any()
    assert fault_labels(record) == []


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (refusal(401), "No key was sent"),
        (refusal(402), "Add credit"),
        (refusal(404, "No such model"), "a model named 'scripted'"),
        (refusal(400, "Use max_completion_tokens"), "max_tokens_field=max_completion_tokens"),
        (refusal(400, "temperature is not supported"), "temperature is not supported"),
        (refusal(307, location="/elsewhere"), "Redirects are not followed"),
        (refusal(429, retry_after=3600), "asks for 3600 s"),
    ],
)
def test_what_waiting_cannot_mend_fails_every_decision_after_one_call(reply, remedy):
    with Endpoint(always(reply)) as endpoint:
        record = hosted_record(endpoint.spec(concurrency=1), episodes=20)
    assert remedy in record.outage.reason
    assert len(endpoint.requests) == 1
    assert fault_labels(record) == []


def test_a_later_shard_tries_afresh():
    game = load_game("tic_tac_toe")
    with (
        Endpoint(in_turn(refusal(401))) as endpoint,
        load_agent(parse_spec(endpoint.spec(concurrency=1)), game) as agent,
    ):
        assert record_of(game, agent, "random").outage
        assert record_of(game, agent, "random").finished.all()


def test_a_refused_connection_is_announced_before_the_retries_end(caplog):
    with Endpoint() as endpoint:
        spec = endpoint.spec(retry_seconds=0.05)
    assert "Check that its server is running" in hosted_record(spec).outage.reason
    (warning,) = caplog.messages
    assert f"{endpoint.url}/chat/completions cannot be reached" in warning


def test_retry_after_is_honoured():
    arrivals, script = [], in_turn(refusal(429, retry_after=0.3))

    def behave(request):
        arrivals.append(time.monotonic())
        return script(request)

    with Endpoint(behave) as endpoint:
        assert hosted_record(endpoint.spec(concurrency=1)).finished.all()
    assert arrivals[1] - arrivals[0] >= 0.3


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    with Endpoint(always(refusal(429, retry_after=date))) as endpoint:
        assert "It asks for 3" in hosted_record(endpoint.spec()).outage.reason


def test_an_endpoint_that_takes_few_calls_at_once_is_eased_off():
    places = threading.Semaphore(2)

    def narrow(request):
        if not places.acquire(blocking=False):
            return refusal(429)
        time.sleep(0.005)
        places.release()
        return first_legal(request)

    with Endpoint(narrow) as endpoint:
        record = hosted_record(endpoint.spec(), episodes=32)
    assert record.finished.all()
    assert len(endpoint.requests) < 2 * len(record.notes)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Raw(200, itertools.repeat(b" "), pause=0.01), f"within the timeout of {TIMEOUT} s"),
        (Raw(200, itertools.repeat(b" " * 2**16)), "limit of 100,000 bytes"),
    ],
)
def test_a_dripping_or_endless_reply_ends(reply, reason, monkeypatch):
    if reply.pause:
        hurry(monkeypatch)
    limit = {"timeout": TIMEOUT} if reply.pause else {"max_reply_bytes": 100_000}
    with Endpoint(always(reply)) as endpoint:
        record = hosted_record(endpoint.spec(retry_seconds=0, **limit))
    assert reason in record.outage.reason
    assert fault_labels(record) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_ends_the_command_while_calls_are_in_flight():
    asked = threading.Event()

    def never(request):
        asked.set()
        endpoint.closing.wait()

    with Endpoint(never) as endpoint:
        # A shell starts its background jobs with SIGINT ignored, and children inherit that.
        program = (
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
            "from arena.cli.main import main; main()"
        )
        command = [sys.executable, "-c", program, "play", "tic_tac_toe", endpoint.spec(), "random"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert asked.wait(60)
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=30)[1]
            finally:
                process.kill()
    assert process.returncode == 130
    assert "Traceback" not in errors
