import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.agents.llm.parsing import read_reply
from arena.games.decisions import Fault, TextTurn

TURN = TextTurn("", {0: "fold", 1: "call", 2: "raise 2", 7: "7"}, aliases={"c": 1}, speech_limit=50)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('{"move": "call"}', 1),
        ('{"MOVE": "Call"}', 1),
        ('{"move": 7}', 7),
        ('{"move": " raise  2 "}', 2),
        ('{"move": "c"}', 1),
        ('I could fold.\n```json\n{\n  "move": "call"\n}\n```\nGood luck!', 1),
        ('{"move": "fold"} No, wait. {"move": "call"} {"confidence": 1}', 1),
        ('{"why": "a } and a {\nover two lines", "move": "call"}', 1),
        ('{"move": "call", "else": {"move": "fold"}}', 1),
        ('{"answer": {"move": "call"}}', 1),
        ('<think>{"move": "fold"}</think>{"move": "call"}', 1),
        ('{"move": "call"}<Thinking>or {"move": "fold"}</Thinking>', 1),
        ('{"move": "fold"} perhaps</think>\ncall', 1),
        ('{"move": "call", "say": "<think> </think> {\\"move\\": \\"fold\\"}"}', 1),
        (" CALL\n", 1),
        ('"call"', 1),
        ("`call`", 1),
        ("```\ncall\n```", 1),
        ("```text\nraise 2\n```", 2),
        ("```call```", 1),
        ("[THINK]fold?[/THINK]7", 7),
    ],
)
def test_it_reads_the_answer(reply, action):
    parsed = read_reply(reply, TURN)
    assert (parsed.fault, parsed.action) == (None, action)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("", Fault.EMPTY),
        (" \n", Fault.EMPTY),
        ('<think>{"move": "call"}</think>', Fault.EMPTY),
        ('<think>{"move": "call"}', Fault.EMPTY),
        ("I call.", Fault.UNPARSABLE),
        ("I will not fold", Fault.UNPARSABLE),
        ("Move: call", Fault.UNPARSABLE),
        ("call or fold", Fault.UNPARSABLE),
        ("1", Fault.UNPARSABLE),
        ("{'move': 'call'}", Fault.UNPARSABLE),
        ('{"action": "call"}', Fault.UNPARSABLE),
        ('{"move": ["call"]}', Fault.UNPARSABLE),
        ('{"move": true}', Fault.UNPARSABLE),
        ('{"move": null}', Fault.UNPARSABLE),
        ('{"move": "all in"}', Fault.ILLEGAL),
        ('{"move": 1}', Fault.ILLEGAL),
        ('{"move": "call"} {"move": "raise 3"}', Fault.ILLEGAL),
        ('{"move": "call"} On second thoughts: {"move": fold}', Fault.UNPARSABLE),
        pytest.param('{"a":' * 20_000, Fault.UNPARSABLE, id="deep"),
        pytest.param('{"move": ' + "7" * 5000 + "}", Fault.UNPARSABLE, id="huge number"),
    ],
)
def test_it_never_guesses(reply, fault):
    assert read_reply(reply, TURN).fault is fault


@pytest.mark.parametrize(
    "reply", ["", "7", '{"move": "ca', '<think>{"move": "call"}', 'If {"move": "call"}, then they']
)
def test_a_reply_cut_off_before_its_final_answer_is_truncated(reply):
    assert read_reply(reply, TURN, truncated=True).fault is Fault.TRUNCATED


def test_an_answer_that_just_fits_the_limit_counts():
    assert read_reply('```json\n{"move": "call"}\n``', TURN, truncated=True).action == 1


def test_letter_case_counts_where_it_tells_moves_apart():
    turn = TextTurn("", {0: "bxc3", 1: "Bxc3"})
    assert read_reply('{"move": "Bxc3"}', turn).action == 1
    assert read_reply('{"move": "BXC3"}', turn).fault is Fault.ILLEGAL


def test_speech_is_taken_only_where_the_seat_may_speak():
    reply = '{"move": "call", "say": "Hello"}'
    assert read_reply(reply, TURN).speech == "Hello"
    assert read_reply(reply, TextTurn("", TURN.moves)).speech == ""
    assert read_reply('{"move": "call", "say": 3}', TURN).speech == ""


PIECES = ["{", "}", '"', '"move"', ":", ",", "[", "call", "<think>", "</think>", "```", "\\", "\n"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), st.booleans())
def test_any_reply_gives_a_legal_move_or_an_explained_fault(reply, truncated):
    parsed = read_reply(reply, TURN, truncated=truncated)
    assert parsed.problem if parsed.fault else parsed.action in TURN.moves


def test_no_move_is_found_in_a_small_models_prose(reference_dir):
    samples = json.loads((reference_dir / "llm" / "small_model_replies.json").read_text())
    assert samples
    for sample in samples:
        truncated = sample["finish_reason"] == "length"
        turn = TextTurn("", dict(enumerate(sample["legal"])))
        fault = read_reply(sample["reply"], turn, truncated=truncated).fault
        assert fault is (Fault.TRUNCATED if truncated else Fault.UNPARSABLE), sample["reply"]
