"""The user's own prompts and parser."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import arena
from arena.agents.hosting import Hosting
from arena.agents.llm import harness
from arena.agents.spec import parse_spec
from arena.client.uploads import agent_form
from arena.errors import ArenaError, BadInput, UnreadableAgent
from tests.agents.llm.test_asking import APIS, TALK, rebuilt, received
from tests.engine.test_shard import ListJournal
from tests.support.endpoint import Endpoint, Says, always, in_turn
from tests.support.hosted import fault_labels, hosted_record

ROUNDS = "prisoners_dilemma(rounds=3,talk=true)"
COUNTING = """
def messages(turn, memory):
    memory["asked"] = memory.get("asked", 0) + 1
    return [
        {"role": "system", "content": "Hidden advice"},
        {"role": "user", "content": f"Seat {turn.seat} {memory} {turn.moves}"},
    ]

def read(reply, turn, memory):
    memory.setdefault("heard", []).append(reply)
    return {"move": reply[2:], "say": "Hello"} if reply.startswith("> ") else None
"""


@pytest.fixture
def endpoint():
    with Endpoint(always("<think>Well</think>> defect")) as endpoint:
        yield endpoint


@pytest.fixture
def spec(endpoint, tmp_path):
    def write(source=COUNTING, **options):
        (path := tmp_path / "h.py").write_text(source)
        return endpoint.spec(harness=path, concurrency=1, **options)

    return write


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
def test_a_harness_builds_reads_and_remembers_within_one_seat(endpoint, spec, api):
    endpoint.behaviour = in_turn("Pardon?", then=endpoint.behaviour)
    agent = spec(api=api, system="Mine")
    record = hosted_record(agent, game=TALK)
    assert (fault_labels(record), set(record.speech.values())) == ([], {"Hello"})
    first, again = endpoint.requests[:2]
    assert first.prompt == "Seat 0 {'asked': 1} ('cooperate', 'defect')"
    system = first.body.get("system") or first.body.get("instructions")
    assert (system or first.body["messages"][0]["content"]) == "Mine\n\nHidden advice"
    assert again.prompt.startswith("The reply held no move. This is your last try.")
    assert "JSON" not in again.prompt
    last = [json.loads(note["memory"]) for (_, turn, _), note in record.notes.items() if turn]
    assert last == [{"asked": 2, "heard": ["> defect"] * 2}] * 2
    assert rebuilt(TALK, agent, record) == received(endpoint)


def test_memory_survives_resuming_from_a_journal(endpoint, spec):
    journal = ListJournal()
    hosted_record(spec(), game=ROUNDS, journal=journal)
    later = sorted(each.prompt for each in endpoint.requests if "'asked': 3" in each.prompt)
    endpoint.requests.clear()
    hosted_record(spec(), game=ROUNDS, journal=ListJournal(m for m in journal if m.turn < 2))
    assert len(later) == 2
    assert sorted(each.prompt for each in endpoint.requests) == later


@pytest.mark.slow
def test_either_function_may_be_left_to_arena(endpoint, spec):
    endpoint.behaviour = always("defect")
    hosted_record(endpoint.spec(), game=TALK)
    plain = received(endpoint)
    for source in ("messages = lambda turn, _: turn.prompt", "read = lambda reply, *_: reply"):
        endpoint.requests.clear()
        assert fault_labels(hosted_record(spec(source), game=TALK)) == []
        assert received(endpoint) == plain


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "label", "calls", "told"),
    [
        ("def messages(t, m):\n 1 / 0", "crash", 0, "division by zero. See line 2"),
        ("def messages(t, m): raise SystemExit", "crash", 0, "SystemExit"),
        ("def messages(t, m): return [{'role': 'tool', 'content': 'x'}]", "crash", 0, "must"),
        ("def messages(t, m): m[0] = {1}; return 'x'", "crash", 0, "only JSON"),
        ("def messages(t, m): m[0] = 'x' * 300_000; return 'x'", "crash", 0, "Keep less"),
        ("import os\ndef read(r, t, m): os._exit(3)", "crash", 2, "ended with status 3"),
        ("def read(r, t, m): return m['x']", "crash", 2, "KeyError"),
        ("def read(r, t, m): return [1]", "crash", 2, "must return a move"),
        ("def read(r, t, m): return 11", "illegal", 4, '"11" is not a legal move'),
        ("def read(r, t, m): pass", "unparsable", 4, "no move"),
    ],
)
def test_a_fault_in_the_harness_is_the_agents(endpoint, spec, source, label, calls, told):
    record = hosted_record(spec(source))
    assert (fault_labels(record), len(endpoint.requests)) == ([label] * 2, calls)
    assert [told in note["error"] for note in record.notes.values()] == [True] * 2


@pytest.mark.slow
def test_a_harness_that_hangs_times_out(spec, monkeypatch):
    monkeypatch.setenv("ARENA_MOVE_SECONDS", "0.05")
    hanging = spec("import threading\ndef read(r, t, m): threading.Event().wait()")
    assert fault_labels(hosted_record(hanging)) == ["timeout"] * 2


@pytest.mark.slow
def test_a_reply_that_was_cut_off_is_not_read(endpoint, spec):
    endpoint.behaviour = always(Says("> 4", truncated=True))
    assert fault_labels(hosted_record(spec())) == ["truncated"] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "told"), [("def messages(:", "SyntaxError"), ("x = 1", "Define messages")]
)
def test_a_file_that_is_no_harness_is_refused(spec, source, told):
    with pytest.raises(UnreadableAgent, match=told):
        hosted_record(spec(source))


def test_a_server_neither_reads_nor_runs_a_file_of_its_own(endpoint, spec, tmp_path):
    present = spec(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for agent in (present, endpoint.spec(harness=tmp_path / "absent.py")):
        with pytest.raises(BadInput, match="'harness' would read the arena's own machine"):
            hosted_record(agent, hosting=Hosting(isolated=True))
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_it_is_not_sampled_in_states_that_it_never_played_up_to(endpoint, spec):
    with pytest.raises(BadInput, match="A harness may remember"):
        arena.exploit("kuhn_poker", spec(), method="sampled")
    assert not endpoint.requests


def test_where_nothing_confines_it_only_an_administrator_may_have_one(monkeypatch):
    monkeypatch.setattr(harness, "confinement", lambda: SimpleNamespace(method=None, reason=""))
    with pytest.raises(UnreadableAgent, match="administrators only"):
        harness.Harness(COUNTING, Hosting(isolated=True, trusted_owner=False))


def test_the_client_sends_the_code_in_place_of_its_path(spec):
    with agent_form(parse_spec(spec()), []) as (fields, files):
        options = json.loads(fields["options"])
    assert (options["harness_code"], "harness" in options, files) == (COUNTING, False, [])


@pytest.mark.slow
def test_the_manuals_harness_plays(endpoint, spec):
    manual = (Path(__file__).parents[3] / "docs" / "llm-agents.md").read_text()
    source = re.search(r"```python\n(import re\n.*?)```", manual, re.DOTALL)[1]
    endpoint.behaviour = always("PLAN: Be firm.\nMOVE: defect\n")
    assert fault_labels(hosted_record(spec(source), game=TALK)) == []
    assert sum("so far: Be firm." in each.prompt for each in endpoint.requests) == 2


@pytest.mark.slow
def test_a_study_estimates_shows_and_guards_a_harness(endpoint, spec, tmp_path):
    spec()
    agent = endpoint.spec(harness="h.py", answer="tool", legal_moves=False)
    study, out = tmp_path / "study.toml", tmp_path / "out"
    study.write_text(f'games = ["{TALK}"]\nepisodes = 2\n[agents]\nmine = "{agent}"')
    estimate = arena.run(study, estimate=True)
    assert not endpoint.requests
    assert estimate.calls == arena.run(study, out).calls == len(endpoint.requests)
    site = "".join(page.read_text() for page in (out / "site").glob("*.html"))
    assert "Seat 0 {&#39;asked&#39;: 1}" not in site
    assert "Hidden advice" not in site
    spec(COUNTING.replace("Hello", "Hi"))
    with pytest.raises(ArenaError, match="harness"):
        arena.run(study, out)
