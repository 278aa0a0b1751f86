"""An agent spends no more than its budget, and what it pays for counts."""

import pytest

from arena.agents.hosting import Hosting
from arena.agents.llm import failures
from arena.agents.llm.budget import UNSEEN_CALL_TOKENS, LocalMeter
from arena.agents.llm.options import LlmOptions
from arena.agents.spec import parse_spec
from arena.games.registry import load_game
from arena.local.play import play
from tests.support.endpoint import Endpoint, Says, first_legal, in_turn, refusal
from tests.support.hosted import hosted_record


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_PAUSE_SECONDS", 0.002)
    with Endpoint() as endpoint:
        yield endpoint


def metered(endpoint, episodes=2, **options):
    """The record, and the account of the host's meter."""
    meter = LocalMeter(LlmOptions(base_url=endpoint.url, **options).budgets("scripted"))
    record = hosted_record(
        endpoint.spec(**options), hosting=Hosting(meter=meter), episodes=episodes
    )
    return record, meter.account()


@pytest.mark.parametrize("concurrency", [1, 32])
def test_a_budget_buys_whole_blocks_and_then_pauses_it(endpoint, concurrency):
    spec = parse_spec(endpoint.spec(budget_calls=22, concurrency=concurrency))
    result = play(load_game("prisoners_dilemma(rounds=2)"), spec, "random", seed=0)
    # A block takes four calls, so the last two would buy nothing.
    assert len(endpoint.requests) == 20
    assert (result.episodes, result.void_episodes) == (10, 10)
    assert not any(result.agents[0].faults.values())
    assert "Raise budget_calls or budget_tokens" in result.notes[0]


def test_no_call_is_made_whose_prompt_alone_passes_the_budget(endpoint):
    record, _ = metered(endpoint, budget_tokens=100)
    assert (endpoint.requests, record.outage.cause) == ([], "budget")


def test_the_token_budget_binds_even_where_tokens_are_not_counted(endpoint):
    endpoint.behaviour = lambda request: Says(first_legal(request), counted=False)
    record, account = metered(endpoint, episodes=20, budget_tokens=1000)
    assert 500 < account.tokens <= 1000
    assert record.outage.cause == "budget"
    assert record.notes[0, 0, 0]["attempts"][0]["tokens_estimated"]


@pytest.mark.parametrize("first", [[], [Says(None, stop="content_filter")]])
def test_calls_in_flight_do_not_pass_the_token_budget_together(endpoint, first):
    """Nor does a filtered reply, which is short, make the next ones look cheap."""
    endpoint.delay = 0.02
    endpoint.behaviour = in_turn(
        *first, then=lambda request: Says(first_legal(request), output_tokens=3400)
    )
    record, account = metered(endpoint, episodes=64, budget_tokens=20_000)
    assert account.tokens == 5 * 3500 + 110 * len(first)
    assert (record.outage.cause, account.reserved) == ("budget", 0)


def test_replies_far_longer_than_any_before_stay_within_the_budget(endpoint):
    def long_winded(request):
        tokens = min(request.body.get("max_tokens", 30_000), 30_000)
        whole = tokens == 30_000
        return Says(first_legal(request) if whole else None, not whole, output_tokens=tokens)

    endpoint.delay = 0.02
    endpoint.behaviour = in_turn(*['{"move": "4"}'] * 2, then=long_winded)
    record, account = metered(endpoint, episodes=64, budget_tokens=25_000)
    assert 24_000 < account.tokens <= 25_000
    assert (record.outage.cause, len(record.faults)) == ("budget", 0)


def test_an_endpoint_that_refuses_the_budgets_limit_is_asked_without_it(endpoint):
    endpoint.behaviour = lambda request: (
        refusal(400) if "max_tokens" in request.body else first_legal(request)
    )
    record, account = metered(endpoint, budget_tokens=20_000)
    assert (record.outage, account.calls) == (None, len(record.notes))


def test_a_call_that_times_out_counts(endpoint):
    endpoint.delay = 30
    record, account = metered(endpoint, budget_calls=3, timeout=0.2)
    assert (record.outage.cause, account.calls, account.reserved) == ("budget", 3, 0)
    assert account.tokens > 3 * UNSEEN_CALL_TOKENS
    assert len(endpoint.requests) <= 3


def test_a_call_that_was_turned_away_does_not_count(endpoint):
    endpoint.behaviour = in_turn(refusal(503), refusal(429))
    record, account = metered(endpoint)
    assert account.calls == len(record.notes) == len(endpoint.requests) - 2
    assert (account.tokens, account.reserved) == (110 * account.calls, 0)
