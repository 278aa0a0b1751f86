import pytest

import arena
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.prices import Tokens
from arena.errors import BadInput
from tests.support.endpoint import INPUT_TOKENS, OUTPUT_TOKENS, Endpoint, Raw, always

LOCAL = "http://127.0.0.1:9/v1"
MOVE = '{"move": "cooperate"}'
CALL = (INPUT_TOKENS * 100 + OUTPUT_TOKENS * 400) / 1e6


def test_a_listed_price_needs_a_known_provider_or_a_model_that_nobody_else_runs():
    # OpenAI's list: $0.15 and $0.60 a million, and half for cached input.
    for options in ({"api_key": "key"}, {"base_url": LOCAL}):
        price = LlmOptions(**options).price("gpt-4o-mini")
        assert price.of(Tokens(10**6, 10**6, 10**6)) == pytest.approx(0.075 + 0.6)
        assert price.dearest_token == pytest.approx(0.6e-6)
    for model in ("gpt-oss-20b", "mistral-small", "unheard-of"):
        assert LlmOptions(base_url=LOCAL).price(model) is None
    with pytest.raises(BadInput, match="needs the price of m,"):
        arena.play("kuhn_poker", f"llm:m,base_url={LOCAL},budget_usd=1")


@pytest.mark.parametrize(
    ("api", "body"),
    [
        (
            "openai",
            {
                "choices": [{"message": {"content": MOVE}, "finish_reason": "stop"}],
                "usage": {
                    "prompt_tokens": 1000,
                    "completion_tokens": 10,
                    "prompt_tokens_details": {"cached_tokens": 800},
                },
            },
        ),
        (
            "responses",
            {
                "output": [{"type": "message", "content": [{"text": MOVE}]}],
                "status": "completed",
                "usage": {
                    "input_tokens": 1000,
                    "output_tokens": 10,
                    "input_tokens_details": {"cached_tokens": 800},
                },
            },
        ),
        (
            "anthropic",
            {
                "content": [{"type": "text", "text": MOVE}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 10},
            },
        ),
    ],
)
def test_cached_input_is_charged_at_its_own_price(api, body):
    with Endpoint(always(Raw(200, body))) as endpoint:
        spec = endpoint.spec(api=api, input_price=2, output_price=10, cached_input_price=0.5)
        result = arena.play("prisoners_dilemma(rounds=1)", spec, "random", episodes=2)
    usage = result.agents[0].usage
    assert usage["cost"] / usage["calls"] == pytest.approx((200 * 2 + 800 * 0.5 + 10 * 10) / 1e6)


def test_an_agents_dollars_hold_on_a_server_until_they_are_raised(make_arena):
    server = make_arena()
    with Endpoint() as endpoint:
        options = {"base_url": endpoint.url, "input_price": 100, "output_price": 400}
        agent = server.admitted(server.register("llm:m", budget_usd=0.5, **options))["id"]
        match = server.played("tic_tac_toe", agent, "house/random", episodes=16)
        paused = server.get(f"/agents/{agent}")
        assert (match["status"], paused["status"]) == ("waiting", "paused")
        assert "Raise budget_usd" in server.nobody.get(f"/agents/{agent}")["reason"]
        assert 0.35 < paused["usage"]["cost"] == pytest.approx(len(endpoint.requests) * CALL)
        assert paused["usage"]["cost"] <= 0.5
        server.patch(f"/agents/{agent}", status="active", options={"budget_usd": 1000})
        server.work()
    assert server.get(f"/matches/{match['id']}")["episodes_done"] == 16
