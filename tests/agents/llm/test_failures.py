"""The ways in which real providers fail, none of which is the model's bad play."""

import json

import pytest

from arena.agents.hosting import Hosting
from arena.agents.llm import failures
from arena.agents.llm.agent import PROMPT_TRIES, probe_llm
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.protocols import OpenAi
from arena.agents.spec import parse_spec
from arena.errors import AgentUnavailable
from arena.games.registry import load_game
from arena.local.play import play
from tests.support.endpoint import Endpoint, Raw, Says, always, first_legal, in_turn, refusal
from tests.support.hosted import fault_labels, hosted_record

FIRST_MOVE = (0, 0, 0)
OUTPUT_LIMIT = "Could not finish the message because max_tokens or model output limit was reached."


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_PAUSE_SECONDS", 0.002)


def chat(message, stop="stop", **usage):
    return Raw(body={"choices": [{"message": message, "finish_reason": stop}], "usage": usage})


def error(status, code, message="Scripted trouble."):
    return Raw(status, {"error": {"code": code, "message": message}})


def played(behaviour, **options):
    with Endpoint(behaviour) as endpoint:
        return hosted_record(endpoint.spec(concurrency=1, **options)), endpoint.requests


@pytest.mark.parametrize(
    ("api", "stop", "cause", "advice"),
    [
        ("openai", "content_filter", "refusals", "content filter"),
        ("responses", "content_filter", "refusals", "content filter"),
        ("openai", "sensitive", "refusals", "content filter"),
        ("anthropic", "refusal", "refusals", "content filter"),
        ("anthropic", "schema_enforcement_failed", "refusals", "leave out json_schema"),
        ("openai", "model_length", "refusals", "context"),
        ("anthropic", "model_context_window_exceeded", "refusals", "context"),
        ("openai", "invented_next_year", "refusals", "provider's manual"),
        ("openai", "insufficient_system_resource", "provider", "outlasts retry_seconds"),
        ("openai", "aborted", "provider", "outlasts retry_seconds"),
        ("openai", "network_error", "provider", "outlasts retry_seconds"),
    ],
)
def test_a_reply_that_the_provider_ended_is_retried_and_is_no_fault(api, stop, cause, advice):
    stopped = Says('Perhaps {"move": "8"}', stop=stop)
    record, _ = played(in_turn(stopped), api=api)
    note = record.notes[FIRST_MOVE]
    assert (note["interruptions"], note["usage"]["calls"]) == ({stop: 1}, 2)
    assert (record.actions[0], len(note["attempts"]), record.complete) == (0, 1, True)

    record, _ = played(always(stopped), api=api, retry_seconds=0.02)
    assert (record.outage.cause, fault_labels(record)) == (cause, [])
    assert stop in record.outage.reason
    assert advice in record.outage.reason


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(400, "content_filter"), "content filter"),
        (error(200, 403, "Your input was flagged"), "content filter"),
        (Raw(body={"choices": [{"finish_reason": "content_filter"}]}), "content filter"),
        (error(400, "context_length_exceeded"), "context"),
        (refusal(400, "prompt is too long: 210000 tokens > 200000 maximum"), "context"),
        (refusal(400, "the request exceeds the available context size"), "context"),
        (refusal(413), "context"),
        (refusal(400, OUTPUT_LIMIT), "Raise max_tokens"),
        (chat({"content": "I think th"}, stop=None), "neither an answer nor a stop reason"),
    ],
)
def test_trouble_with_one_prompt_is_retried_and_is_no_outage(reply, advice):
    assert played(in_turn(reply, reply))[0].complete
    record, _ = played(always(reply))
    assert (record.outage.cause, fault_labels(record)) == ("refusals", [])
    assert advice in record.outage.reason


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(429, "insufficient_quota"), "Add credit"),
        (error(200, 402), "Add credit"),
        (error(200, 401), "No key was sent"),
        (refusal(400, "Your credit balance is too low"), "Add credit"),
        (refusal(404, "This model is only supported in v1/responses"), "api=responses"),
        (refusal(400, "This response_format type is unavailable now"), "leave out json_schema"),
        (refusal(400, "max_tokens: 64000 > 8192, which is the maximum allowed"), "Set max_tokens"),
    ],
)
def test_what_will_not_pass_pauses_at_once_with_advice_that_fits(reply, advice):
    record, requests = played(always(reply))
    assert (record.outage.cause, len(requests)) == ("provider", 1)
    assert advice in record.outage.reason


@pytest.mark.parametrize("struck", [1, 2])
@pytest.mark.usefixtures("lockstep")
def test_one_block_in_fifty_may_be_dropped_and_no_more(struck):
    filtered = [Says(None, stop="content_filter")] * PROMPT_TRIES
    # Each block takes two calls, so the second strike falls on a later block.
    script = [*filtered, *['{"move": "defect"}'] * 5, *filtered * (struck - 1)]
    with Endpoint(in_turn(*script)) as endpoint:
        specs = [parse_spec(endpoint.spec(concurrency=1)), parse_spec("random")]
        result = play(load_game("prisoners_dilemma(rounds=1)"), *specs, episodes=100, seed=0)
    own = result.agents[0]
    assert (own.dropped_blocks, any(own.faults.values())) == (1, False)
    assert "2 episodes are not counted" in result.notes[-1]
    assert result.episodes == {1: 98, 2: 4}[struck]
    assert ("more than 2% of its games" in result.notes[0]) == (struck == 2)


@pytest.mark.parametrize("context", [4096, 2500])
def test_a_prompt_that_was_silently_cut_is_not_played(context):
    cut = chat({"content": '{"move": "8"}'}, prompt_tokens=context, completion_tokens=5)
    record, _ = played(always(cut), system="Win. " * 4000)
    assert (record.outage.cause, record.lengths[0]) == ("refusals", 0)
    assert "OLLAMA_CONTEXT_LENGTH" in record.outage.reason
    assert played(in_turn(cut))[0].actions[0] == 8


def test_the_defaults_leave_a_model_room_to_think():
    def thinker(request):
        room = request.body["max_tokens"] > 30_000
        return Says(first_legal(request) if room else None, truncated=not room, reasoning="Hmm")

    record, _ = played(thinker, api="anthropic")
    assert (record.complete, fault_labels(record)) == (True, [])
    assert LlmOptions(api_key="key").timeout == 600


def test_a_connection_test_passes_a_model_that_thinks_past_its_few_tokens():
    with Endpoint(in_turn(refusal(400, OUTPUT_LIMIT), error(400, "content_filter"))) as endpoint:
        assert "answered in" in probe_llm(parse_spec(endpoint.spec()), Hosting())
        with pytest.raises(AgentUnavailable, match="content filter"):
            probe_llm(parse_spec(endpoint.spec()), Hosting())


def test_thinking_that_shows_only_in_the_total_is_counted():
    reply = chat({"content": "0"}, prompt_tokens=100, completion_tokens=10, total_tokens=1650)
    usage = played(in_turn(reply))[0].notes[FIRST_MOVE]["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (100, 1550)


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
@pytest.mark.parametrize(("given", "fault"), [({"move": "8"}, None), ({"q": "?"}, "unparsable")])
def test_a_tool_call_is_not_an_empty_reply(api, given, fault):
    call = {"name": "act", "arguments": json.dumps(given)}
    use = {"type": "tool_use", "name": "act", "input": given}
    reply = {
        "openai": chat({"content": None, "tool_calls": [{"function": call}]}, "tool_calls"),
        "responses": Raw(
            body={"status": "completed", "output": [{"type": "function_call", **call}]}
        ),
        "anthropic": Raw(body={"content": [use], "stop_reason": "tool_use"}),
    }[api]
    record, _ = played(in_turn(reply), api=api)
    attempt = record.notes[FIRST_MOVE]["attempts"][0]
    assert (attempt.get("fault"), record.actions[0]) == (fault, 0 if fault else 8)
    assert json.dumps(given) in attempt["reply"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (Says(None, reasoning='A corner. {"move": "8"}'), None),
        (Says(None, reasoning="8"), None),
        (Says(None, reasoning='{"move": "8"} might do, or'), "empty"),
        (Says(None, reasoning='{"move": "8"}', truncated=True), "truncated"),
    ],
)
def test_an_answer_filed_as_reasoning_is_read_but_a_draft_is_not(reply, fault):
    record, _ = played(in_turn(reply))
    attempt = record.notes[FIRST_MOVE]["attempts"][0]
    assert (attempt.get("fault"), record.actions[0]) == (fault, 0 if fault else 8)


@pytest.mark.parametrize("domain", ["openai", "cognitiveservices"])
def test_azure_gets_its_own_header_and_the_newer_name_of_the_limit(domain):
    """The request is only built, and is not sent."""
    options = LlmOptions(base_url=f"https://mine.{domain}.azure.com/openai/v1", max_tokens=9)
    protocol = OpenAi("model", options)
    assert protocol.headers("key")["api-key"] == "key"
    assert protocol.request([], None)["max_completion_tokens"] == 9
    assert "api-key" not in OpenAi("model", LlmOptions(api_key="key")).headers("key")
