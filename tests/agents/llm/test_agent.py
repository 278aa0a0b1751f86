"""What is sent to a model, and what is made of its replies."""

import json

import pytest

from arena.agents.hosting import Hosting
from arena.agents.llm.agent import probe_llm
from arena.agents.llm.prompt import full_prompt
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.errors import AgentUnavailable, IncompatibleAgent
from arena.games.registry import load_game
from tests.support.endpoint import Endpoint, Says, always, in_turn, refusal
from tests.support.hosted import fault_labels, hosted_record

KEY = "sk-canary/0123456789"
TALK = "prisoners_dilemma(rounds=2,talk=true)"


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture(params=["openai", "anthropic"])
def api(request):
    return request.param


@pytest.mark.parametrize(
    ("reply", "label", "told"),
    [
        (Says(None), "empty", "was empty"),
        (Says(None, truncated=True, reasoning="Let me see"), "truncated", "Think less"),
        (Says("I take the centre, 4."), "unparsable", "no JSON object"),
        (Says('{"move": "11"}'), "illegal", '"11" is not a legal move'),
    ],
)
def test_a_fault_counts_after_one_reprompt_that_says_why(endpoint, api, reply, label, told):
    endpoint.behaviour = always(reply)
    record = hosted_record(endpoint.spec(api=api))
    assert fault_labels(record) == [label, label]
    assert record.returns.tolist() == [[-1, 1], [1, -1]]
    assert len(endpoint.requests) == 4
    messages = endpoint.requests[-1].body["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "user"]
    assert all(message["content"] for message in messages)
    assert told in messages[2]["content"]
    for note in record.notes.values():
        assert [attempt["fault"] for attempt in note["attempts"]] == [label, label]
        assert note["error"] == note["attempts"][1]["problem"]
        assert note["usage"]["calls"] == 2


def test_a_good_second_try_is_no_fault_and_the_note_keeps_both(endpoint, api):
    endpoint.behaviour = in_turn(Says("Hmm.", reasoning="Corners?"))
    record = hosted_record(endpoint.spec(api=api, concurrency=1, input_price=2, output_price=10))
    assert fault_labels(record) == []
    note = record.notes[0, 0, 0]
    game = load_game("tic_tac_toe")
    assert full_prompt(game, note["prompt"]) == endpoint.requests[0].prompt
    assert game.rules not in json.dumps(note)
    first, second = note["attempts"]
    assert (first["reply"], first["reasoning"]) == ("Hmm.", "Corners?")
    assert second.pop("stop_reason") == {"openai": "stop", "anthropic": "end_turn"}[api]
    assert second == {"reply": '{"move": "0"}', "prompt": endpoint.requests[1].prompt}
    assert "error" not in note
    assert note["usage"].pop("seconds") > 0
    usage = {"calls": 2, "input_tokens": 200, "output_tokens": 20, "cost": 0.0006}
    assert note["usage"] == pytest.approx(usage)


def test_speech_reaches_the_other_seat_as_a_quotation(endpoint):
    endpoint.behaviour = always(json.dumps({"move": "defect", "say": 'Trust "me"\n\ud800'}))
    record = hosted_record(endpoint.spec(), endpoint.spec(), game=TALK)
    assert set(record.speech.values()) == {'Trust "me" ?'}
    assert r'said "Trust \"me\" ?"' in endpoint.requests[-1].prompt


def test_only_what_was_set_is_sent(endpoint, api):
    hosted_record(endpoint.spec(api=api))
    request = endpoint.requests[0]
    path, required = {
        "openai": ("/v1/chat/completions", set()),
        "anthropic": ("/v1/messages", {"max_tokens"}),
    }[api]
    assert (request.path, set(request.body)) == (path, {"model", "messages", *required})


ALL_OPTIONS = {
    "system": "Be brief, and win.",
    "temperature": 0,
    "max_tokens": 64,
    "reasoning_effort": "low",
    "json_schema": True,
    "extra_body": '{"top_p": 0.9, "seed": 1}',
    "api_key": KEY,
}


def test_options_in_the_openai_protocol(endpoint):
    hosted_record(endpoint.spec(**ALL_OPTIONS, max_tokens_field="max_completion_tokens"))
    request = endpoint.requests[0]
    schema = {
        "type": "object",
        "properties": {"move": {"type": "string", "enum": request.legal}},
        "required": ["move"],
        "additionalProperties": False,
    }
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.body == {
        "model": "scripted",
        "messages": [
            {"role": "system", "content": "Be brief, and win."},
            {"role": "user", "content": request.prompt},
        ],
        "temperature": 0,
        "max_completion_tokens": 64,
        "reasoning_effort": "low",
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": schema},
        },
        "top_p": 0.9,
        "seed": 1,
    }


def test_options_in_the_anthropic_protocol(endpoint):
    base_url = endpoint.url.removesuffix("/v1")
    hosted_record(endpoint.spec(**ALL_OPTIONS, api="anthropic", base_url=base_url), game=TALK)
    request = endpoint.requests[0]
    assert request.path == "/v1/messages"
    assert request.headers["x-api-key"] == KEY
    assert request.headers["anthropic-version"] == "2023-06-01"
    assert (request.body["system"], request.body["max_tokens"]) == ("Be brief, and win.", 64)
    assert request.body["output_config"]["effort"] == "low"
    assert request.body["output_config"]["format"]["schema"]["properties"] == {
        "move": {"type": "string", "enum": ["cooperate", "defect"]},
        "say": {"type": "string"},
    }


def test_options_in_the_responses_protocol(endpoint):
    endpoint.behaviour = in_turn(Says(None, truncated=True, reasoning="Corners?"))
    record = hosted_record(endpoint.spec(**ALL_OPTIONS, api="responses", concurrency=1))
    request = endpoint.requests[0]
    assert (request.path, request.headers["authorization"]) == ("/v1/responses", f"Bearer {KEY}")
    form = request.body.pop("text")["format"]
    assert (form["type"], form["name"], form["strict"]) == ("json_schema", "answer", True)
    assert form["schema"]["properties"]["move"]["enum"] == request.legal
    assert request.body == {
        "model": "scripted",
        "input": [{"role": "user", "content": request.prompt}],
        "instructions": "Be brief, and win.",
        "temperature": 0,
        "max_output_tokens": 64,
        "reasoning": {"effort": "low"},
        "store": False,
        "top_p": 0.9,
        "seed": 1,
    }
    first, second = record.notes[0, 0, 0]["attempts"]
    assert (first["fault"], first["reasoning"]) == ("truncated", "Corners?")
    assert second["stop_reason"] == "completed"
    assert record.finished.all()
    assert fault_labels(record) == []


def test_no_key_from_the_environment_is_sent_unless_named(endpoint, api, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "MY_KEY"):
        monkeypatch.setenv(name, KEY)
    hosted_record(endpoint.spec(api=api))
    assert endpoint.requests
    assert KEY not in repr(endpoint.requests)
    hosted_record(endpoint.spec(api=api, key_env="MY_KEY"))
    assert KEY in repr(endpoint.requests[-1].headers)


@pytest.mark.parametrize(
    "echo",
    [
        refusal(401, f"Incorrect key: {KEY}"),
        refusal(500, "x" * 285 + KEY),
        Says(json.dumps({"move": "defect", "say": KEY}).replace("/", r"\/"), reasoning=KEY),
        Says(json.dumps({"move": "x" * 285 + KEY})),
    ],
)
def test_a_key_that_is_echoed_is_kept_nowhere(endpoint, echo, caplog):
    endpoint.behaviour = always(echo)
    text = endpoint.spec(api_key=KEY, retry_seconds=0.05, system="My secret strategy")
    record = hosted_record(text, game=TALK)
    spec = parse_spec(text)
    with load_agent(spec, load_game(TALK)) as agent:
        shown = repr([spec, agent.profile, agent.options])
    kept = repr([record.notes, record.speech, record.outage]) + caplog.text
    assert "[key]" in kept
    assert "canary" not in kept + shown
    assert "secret strategy" not in kept + shown


def test_a_game_without_text_is_refused(endpoint, monkeypatch):
    game = load_game("tic_tac_toe")
    monkeypatch.setattr(game, "string_views", ())
    with pytest.raises(IncompatibleAgent, match="no text view"):
        load_agent(parse_spec(endpoint.spec()), game)


def test_a_probe_is_one_tiny_call(endpoint, api):
    spec = parse_spec(endpoint.spec(api=api))
    assert probe_llm(spec, Hosting()).startswith("scripted answered in")
    endpoint.behaviour = always(refusal(503, "Loading the model"))
    with pytest.raises(AgentUnavailable, match="Loading the model"):
        probe_llm(spec, Hosting())
    assert [request.body["max_tokens"] for request in endpoint.requests] == [16, 16]
