"""Remote agents against scripted servers: what is sent, and whose fault each failure is."""

import copy
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.agents.base import AgentFault
from arena.agents.hosting import Hosting
from arena.agents.loading import load_agent
from arena.agents.remote.agent import probe_remote
from arena.agents.remote.protocol import read_reply
from arena.agents.spec import parse_spec
from arena.errors import AgentUnavailable, BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.decisions import Fault
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.spaces import Continuous, Role
from arena.games.views import show
from arena.local.check import check_agent
from tests.support.endpoint import HANG_UP, Endpoint, Raw, always, refusal
from tests.support.games import record_of
from tests.support.hosted import fault_labels, hosted_record
from tests.support.timing import TIMEOUT, hurry

GAME = load_game("tic_tac_toe")


def first_legal(request):
    return Raw(body={"actions": [legal[0] for legal in request.body["legal"]]})


def server(act=first_legal, hello=None):
    greeting = hello or Raw(body={"view": "pettingzoo"})
    return Endpoint(lambda request: act(request) if request.path.endswith("/act") else greeting)


def calls(endpoint):
    return [request.body for request in endpoint.requests if request.path.endswith("/act")]


def load(endpoint, options=""):
    return load_agent(parse_spec(f"remote:{endpoint.url}{options}"), GAME)


def test_it_is_sent_large_batches_of_its_view_and_nothing_that_names_a_deal():
    with server(hello=Raw(body={"view": "openspiel"})) as endpoint:
        for _ in range(2):
            record = hosted_record(f"remote:{endpoint.url}", game="kuhn_poker", episodes=2000)
    assert record.finished.all()
    assert not record.plan.shared_deals
    assert len(calls(endpoint)) <= 6
    first = calls(endpoint)[0]
    assert set(first) == {
        *("protocol", "game", "view", "role", "action_space", "shape", "dtype", "forced"),
        *("episodes", "seats", "observations", "legal"),
    }
    assert np.shape(first["observations"]) == (1000, *first["shape"])
    # One name for each seat of an episode, and fresh ones when the same seed is played again.
    names = [name for call in calls(endpoint) for name in call["episodes"]]
    assert len(names) > len(set(names)) == 4000


def test_batch_caps_a_call():
    with server() as endpoint:
        assert hosted_record(f"remote:{endpoint.url},batch=3", episodes=8).finished.all()
    assert max(len(call["episodes"]) for call in calls(endpoint)) == 3


@pytest.mark.parametrize(
    ("reply", "label", "reason"),
    [
        (refusal(500, "Out of memory"), "crash", "Out of memory"),
        (refusal(429), "crash", "answered 429"),
        (refusal(401), "crash", "answered 401"),
        (HANG_UP, "crash", "dropped the connection"),
        (Raw(200, itertools.repeat(b" "), pause=0.01), "timeout", f"timeout of {TIMEOUT} s"),
        (Raw(200, itertools.repeat(b" " * 2**16)), "unparsable", "limit of 100,000 bytes"),
        (Raw(200, b""), "empty", "was empty"),
        (Raw(200, b"<html>"), "unparsable", "JSON object"),
        (Raw(200, {"actions": []}), "unparsable", "0 items"),
    ],
)
def test_once_it_has_seen_a_position_every_failure_forfeits(reply, label, reason, monkeypatch):
    if label == "timeout":
        hurry(monkeypatch, "/act")
    with server(always(reply)) as endpoint:
        record = hosted_record(f"remote:{endpoint.url},timeout={TIMEOUT},max_reply_bytes=100000")
    assert record.outage is None
    assert fault_labels(record) == [label, label]
    assert record.returns.tolist() == [[-1, 1], [1, -1]]
    assert reason in record.notes[0, 0, 0]["error"]


def test_a_dead_agent_cannot_hold_up_a_long_game(monkeypatch):
    hurry(monkeypatch, "/act")
    with server(lambda request: endpoint.closing.wait(), Raw(body={})) as endpoint:
        record = hosted_record(f"remote:{endpoint.url},timeout={TIMEOUT}", game="prisoners_dilemma")
    assert fault_labels(record) == ["timeout"] * 40
    assert len(calls(endpoint)) <= 3


def test_a_server_that_is_down_before_a_shard_is_away_not_at_fault():
    with server(hello=Raw(200, {}, {"Connection": "close"})) as endpoint:
        agent = load(endpoint)
    with agent:
        record = record_of(GAME, agent, "random")
    assert "Check that its server is running" in record.outage.reason
    assert fault_labels(record) == []
    with pytest.raises(AgentUnavailable, match="cannot be reached"):
        load(endpoint)


def test_a_server_that_changes_its_view_is_not_misread():
    with server() as endpoint, load(endpoint) as agent:
        endpoint.behaviour = always(Raw(body={"view": "openspiel"}))
        assert "no longer declares" in record_of(GAME, agent, "random").outage.reason
    assert not calls(endpoint)


def test_a_server_with_only_act_plays_on_a_listed_assumption():
    with server(hello=Raw(404)) as endpoint:
        with load(endpoint) as agent:
            assert "pettingzoo view" in agent.profile.assumptions[0]
            assert not agent.profile.forgetful
            assert record_of(GAME, agent, "random").finished.all()
        with load(endpoint, ",view=text") as agent:
            assert (agent.profile.view, agent.profile.assumptions) == ("text", [])


@pytest.mark.parametrize(
    ("hello", "error", "message"),
    [
        (Raw(body={"view": "pixels"}), IncompatibleAgent, "has only: pettingzoo"),
        (Raw(body={"roles": ["goalkeeper"]}), IncompatibleAgent, "none of the roles"),
        (refusal(422, "Only chess"), IncompatibleAgent, "Only chess"),
        (Raw(body=b"<html>"), UnreadableAgent, "no remote agent"),
        (refusal(401), AgentUnavailable, "Give its key"),
    ],
)
def test_a_server_that_does_not_fit_is_refused_with_the_cause(hello, error, message):
    with server(hello=hello) as endpoint, pytest.raises(error, match=message):
        load(endpoint)


def test_a_query_is_refused_since_the_url_is_shown():
    with server() as endpoint, pytest.raises(BadInput, match="takes no query"):
        load(endpoint, "?key=canary")


def test_check_shows_it_a_turn_once_and_explains_a_failure():
    with server() as endpoint, load(endpoint) as agent:
        assert check_agent(GAME, agent, "it", after=[0], trial=False).action == 1
        assert len(calls(endpoint)) == 1
        endpoint.behaviour = always(Raw(body={"view": "pettingzoo", "actions": [0]}))
        with pytest.raises(UnreadableAgent, match="action 0 is not one of the legal"):
            check_agent(GAME, agent, "it", after=[0], trial=False)


def test_a_probe_says_whether_anyone_answers():
    with server() as endpoint:
        spec = parse_spec(f"remote:{endpoint.url}")
        assert "answered in" in probe_remote(spec, Hosting())
        endpoint.behaviour = always(Raw(404))
        with pytest.raises(AgentUnavailable, match="did not answer POST /hello"):
            probe_remote(spec, Hosting())


def read(document, game=GAME, mode="sample"):
    """A reply about two empty boards, on which cell 8 is illegal."""
    episodes, keys = np.arange(2), derive(root_key(0), np.arange(2))
    decisions = show(GAME, GAME.start(keys), "text", episodes, 0 * episodes, keys=keys, memory={})
    decisions.legal[:, 8] = False
    return read_reply(document, game, decisions, mode, str)


def continuous_game():
    game = copy.copy(GAME)
    game.roles = (Role("player", Continuous((-1, -1), (1, 1)), {}),) * 2
    return game


def cells(*first):
    return [*first, *[0] * (9 - len(first))]


@pytest.mark.parametrize(
    ("kind", "row", "fault"),
    [
        *(("actions", row, Fault.ILLEGAL) for row in (8, -1, 10**400, True, 1.0, [1], "x", {})),
        ("actions", None, Fault.EMPTY),
        ("actions", math.nan, Fault.NAN),
        ("probabilities", cells(1, math.nan), Fault.NAN),
        ("probabilities", cells(1, None), Fault.NAN),
        ("probabilities", cells(10**400), Fault.NAN),
        ("probabilities", cells(2, -1), Fault.ILLEGAL),
        ("probabilities", cells(3, 4), Fault.ILLEGAL),
        ("probabilities", cells(True), Fault.ILLEGAL),
        ("probabilities", cells(1)[::-1], Fault.ILLEGAL),
        ("probabilities", [1], Fault.ILLEGAL),
    ],
)
def test_a_bad_row_faults_only_its_own_decision(kind, row, fault):
    answers, _ = read({kind: [row, 1 if kind == "actions" else cells(0, 1)]})
    assert answers.faults.tolist() == [fault, 0]
    assert answers.actions[1] == 1
    assert list(answers.notes) == [0]


def test_probabilities_are_masked_and_follow_the_mode():
    document = {"probabilities": [[0.1, 0.3, 0, 0, 0, 0, 0, 0, 0.6]] * 2}
    assert read(document)[1][0] == pytest.approx(cells(0.25, 0.75))
    answers, probabilities = read(document, mode="greedy")
    assert (answers.actions.tolist(), probabilities[0].tolist()) == ([1, 1], cells(0, 1))


def test_continuous_actions_are_rows_of_finite_numbers():
    answers, _ = read({"actions": [[0.5, -1], [0, math.inf]]}, continuous_game())
    assert (answers.actions[0].tolist(), answers.faults.tolist()) == ([0.5, -1], [0, Fault.NAN])
    assert read({"actions": [[0], 1]}, continuous_game())[0].faults.tolist() == [Fault.ILLEGAL] * 2


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2)
ROWS = SCALARS | st.lists(SCALARS, max_size=2) | st.lists(st.floats(), min_size=9, max_size=9)
FIELDS = st.sampled_from(["actions", "probabilities", "speech"])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.dictionaries(FIELDS, ROWS | st.lists(ROWS, min_size=2, max_size=2)), st.booleans())
def test_any_reply_gives_plain_numbers_or_a_fault(document, continuous):
    try:
        answers, _ = read(document, continuous_game() if continuous else GAME)
    except AgentFault:
        return
    assert answers.actions.shape == ((2, 2) if continuous else (2,))
    assert np.isfinite(answers.actions).all()
