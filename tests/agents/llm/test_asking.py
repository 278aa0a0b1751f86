"""Other ways to ask for a move, and the requests that are rebuilt from its note."""

import json
import re
from collections import Counter

import pytest

import arena
from arena.agents.hosting import Hosting
from arena.agents.llm.agent import probe_llm
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.record import Record
from arena.errors import BadInput, IncompatibleAgent
from arena.games.registry import load_game
from arena.local.evolution.cultural import write_strategies
from tests.agents.llm.test_prompt import turns_of
from tests.support.endpoint import Endpoint, Says, always, in_turn, refusal
from tests.support.games import all_game_names
from tests.support.hosted import fault_labels, hosted_record

TALK = "prisoners_dilemma(rounds=2,talk=true)"
APIS = ["openai", "responses", "anthropic"]


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


def rebuilt(game, spec, record):
    """From the stored record, with each note's keys reordered, as a database may."""
    notes = Record.from_bytes(record.to_bytes()).notes.values()
    stored = json.loads(json.dumps([*notes], sort_keys=True))
    return sorted(json.dumps(body) for n in stored for body in arena.transcript(game, spec, n))


def received(endpoint):
    return sorted(json.dumps(request.body) for request in endpoint.requests)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_move_is_asked_for_as_a_call_and_a_bad_call_is_asked_again(endpoint, api, strict):
    good = always(Says("So.", call={"move": "defect", "say": "Sorry"}))
    endpoint.behaviour = in_turn(Says(None, call={"move": "flee"}), then=good)
    spec = endpoint.spec(api=api, answer="tool", json_schema=strict, concurrency=1)
    record = hosted_record(spec, game=TALK)
    assert (fault_labels(record), set(record.speech.values())) == ([], {"Sorry"})
    say = {"type": "string"} | ({} if api == "anthropic" else {"maxLength": 200})
    schema = {
        "type": "object",
        "properties": {"move": {"type": "string", "enum": ["cooperate", "defect"]}, "say": say},
        "required": ["move", "say"],
        "additionalProperties": False,
    }
    tool = {"name": "play_move", "description": "Play your move in the game."}
    tool |= {"strict": True} if strict else {}
    expected = {
        "openai": {"type": "function", "function": {**tool, "parameters": schema}},
        "responses": {"type": "function", **tool, "parameters": schema, "strict": strict},
        "anthropic": {**tool, "input_schema": schema},
    }[api]
    first, again = endpoint.requests[:2]
    assert first.body["tools"] == again.body["tools"] == [expected]
    assert first.body.keys() <= {"model", "messages", "input", "store", "max_tokens", "tools"}
    assert "calling the tool play_move" in first.prompt
    assert "calling the tool play_move" in again.prompt
    assert again.prompt.startswith('"flee" is not a legal move.')
    echo = again.body["input" if api == "responses" else "messages"][1]
    assert echo == {"role": "assistant", "content": 'play_move({"move": "flee"})'}


def test_a_connection_test_offers_the_tool_too(endpoint):
    probe_llm(parse_spec(endpoint.spec(answer="tool")), Hosting())
    assert endpoint.requests[0].body["tools"][0]["function"]["name"] == "play_move"


@pytest.mark.parametrize("options", [{}, {"json_schema": True}, {"answer": "tool"}], ids=str)
def test_the_legal_moves_can_be_left_out_of_prompts_and_schemas(endpoint, options):
    endpoint.behaviour = always('{"move": "shove"}')
    record = hosted_record(endpoint.spec(legal_moves=False, **options), game="kuhn_poker")
    assert fault_labels(record) == ["illegal", "illegal"]
    assert len(endpoint.requests) == 4
    for request in endpoint.requests:
        assert not re.search("Legal moves|listed|enum", json.dumps(request.body))
        assert 'A move is "check", "bet", "call" or "fold".' in request.prompt


def test_a_strategy_is_still_written_without_the_list(endpoint):
    endpoint.behaviour = always('{"move": "ready", "say": "Give half."}')
    with load_agent(parse_spec(endpoint.spec(legal_moves=False)), load_game("donor_game")) as agent:
        assert write_strategies(agent, ["Write one."], Counter()) == ["Give half."]
    assert 'your move is "ready"' in endpoint.requests[0].prompt


def test_a_game_whose_moves_are_a_menu_needs_its_list(endpoint):
    with pytest.raises(IncompatibleAgent, match="Leave out legal_moves=false"):
        hosted_record(endpoint.spec(legal_moves=False), game="undercover")


@pytest.mark.slow
@pytest.mark.parametrize("name", all_game_names())
def test_without_the_list_every_word_of_a_move_is_still_in_the_prompt(name):
    game = load_game(name)
    if game.move_notation is None or game.continuous:
        menus = ("chameleon", "undercover", "cost_sharing", "kitchen")
        assert game.id in menus or game.continuous
        return
    for _, turn in turns_of(game, episodes=2):
        told = set(re.findall(r"\w+", f"{game.rules} {turn.situation} {game.move_notation}"))
        words = re.findall(r"\b[A-Za-z]{3,}\b", " ".join(turn.moves.values()))
        assert set(words) <= told


@pytest.mark.parametrize(
    "options",
    [{}, {"json_schema": True, "max_tokens": 50}, {"answer": "tool", "legal_moves": False}],
    ids=str,
)
@pytest.mark.parametrize("api", APIS)
def test_every_request_is_rebuilt_as_it_was_sent(endpoint, api, options):
    filtered, rambling = Says("", stop="content_filter"), Says(" Hmm, é." * 3000)
    endpoint.behaviour = in_turn(filtered, rambling, Says(None), then=always("defect"))
    private = {"system": "My secret", "extra_body": '{"top_p": 0.5}'}
    spec = endpoint.spec(api=api, concurrency=1, **private, **options)
    record = hosted_record(spec, game=TALK)
    assert len(endpoint.requests) == len(record.notes) + 2
    assert rebuilt(TALK, spec, record) == received(endpoint)
    assert "My secret" not in repr(record.notes)


def test_a_budgets_limit_is_rebuilt_and_so_is_the_request_without_it(endpoint):
    endpoint.behaviour = in_turn(refusal(400, "Too many."))
    spec = endpoint.spec(budget_tokens=40_000, max_tokens_field="max_completion_tokens")
    record = hosted_record(spec)
    assert {"max_completion_tokens" in each.body for each in endpoint.requests} == {True, False}
    assert rebuilt("tic_tac_toe", spec, record) == received(endpoint)


def test_a_transcript_needs_no_key_and_is_never_of_other_settings(endpoint):
    note = hosted_record(endpoint.spec(system="Old")).notes[0, 0, 0]
    (body,) = arena.transcript("tic_tac_toe", "llm:scripted,key_env=UNSET", note, system="Old")
    assert body in [request.body for request in endpoint.requests]
    with pytest.raises(BadInput, match="not what scripted was sent"):
        arena.transcript("tic_tac_toe", endpoint.spec(system="New"), note)
    with pytest.raises(BadInput, match="lists no requests"):
        arena.transcript("tic_tac_toe", endpoint.spec(), {"prompt": "", "attempts": []})
