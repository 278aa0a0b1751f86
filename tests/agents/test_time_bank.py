"""Where seconds are counted, each call is made to cost a fixed number of them."""

import numpy as np
import pytest

from arena.agents.sandbox.balance import Stopwatch
from arena.errors import BadInput
from arena.games.decisions import Fault
from tests.support.checkpoints import connect_four_onnx
from tests.support.endpoint import Endpoint, Raw, Says, always
from tests.support.file_agents import UPLOAD, asked, load, positions
from tests.support.hosted import fault_labels, hosted_record
from tests.support.scripts import script

TELLS = """
    def act(observation, legal_actions, time_left):
        return {"action": legal_actions[0], "say": str(time_left)}
"""
ROUNDS = "prisoners_dilemma(rounds=4)"


class ListJournal(list):
    recall, store = list.copy, list.extend


@pytest.fixture
def ten_seconds_a_call(monkeypatch):
    monkeypatch.setattr(Stopwatch, "seconds", lambda *_: 10.0)


@pytest.mark.usefixtures("ten_seconds_a_call")
def test_each_episode_of_a_batch_pays_only_for_itself_and_is_told(tmp_path):
    source = "def act_batch(seen, legal, time_left): return [{'action': 0, 'say': time_left}]"
    with load(script(tmp_path, source), time_bank=25) as agent:
        decisions = positions(count=5, moves=0)
        agent.act(decisions.select(slice(4)))
        assert agent.act(decisions).speech == {
            0: "15.0",
            2: "15.0",
            4: "15.0",
            6: "15.0",
            8: "25.0",
        }
        answers = agent.act(decisions)
    assert answers.faults.tolist() == [Fault.TIMEOUT] * 4 + [0]
    assert "25 s for the episode" in answers.notes[0]["error"]


@pytest.mark.slow
def test_a_move_ends_with_the_bank_and_does_not_put_out_other_episodes(tmp_path):
    source = "import time\ndef act(seen, legal): return time.sleep(600 * seen[0]) or 0"
    with load(script(tmp_path, source), time_bank=600) as agent:
        decisions = asked(np.array([[1], [1], [1], [0]]), 7)
        decisions.last_notes.update({ticket: {"time_left": 0.05} for ticket in range(3)})
        assert agent.act(decisions).faults.tolist() == [Fault.TIMEOUT] * 3 + [0]


@pytest.mark.usefixtures("ten_seconds_a_call")
def test_a_resumed_match_does_not_refill_it(tmp_path):
    spec, journal = f"{script(tmp_path, TELLS) / 'agent.py'},time_bank=35", ListJournal()
    whole = hosted_record(spec, game=ROUNDS, journal=journal)
    journal[:] = [move for move in journal if move.turn < 2]
    resumed = hosted_record(spec, game=ROUNDS, journal=journal)
    assert fault_labels(resumed) == fault_labels(whole) == ["timeout"] * 2


@pytest.mark.slow
@pytest.mark.usefixtures("ten_seconds_a_call")
def test_a_model_in_a_child_is_charged(tmp_path):
    with load(connect_four_onnx(tmp_path / "net.onnx"), time_bank=15) as agent:
        decisions = positions(agent.profile.view, count=2, moves=0)
        assert agent.act(decisions).faults is None
        assert agent.act(decisions).faults.tolist() == [Fault.TIMEOUT] * 2


@pytest.mark.slow
@pytest.mark.usefixtures("ten_seconds_a_call")
def test_a_harness_is_charged(tmp_path):
    (harness := tmp_path / "h.py").write_text("def read(reply, turn, memory): return 'defect'")
    with Endpoint(always(Says("Hello"))) as endpoint:
        spec = f"llm:m,base_url={endpoint.url},time_bank=35"
        record = hosted_record(f"{spec},harness={harness}", game=ROUNDS)
        with pytest.raises(BadInput, match="is for a harness"):
            hosted_record(spec)
    assert fault_labels(record) == ["timeout"] * 2


def test_a_remote_agent_is_asked_about_one_decision_and_told():
    with Endpoint(always(Raw(body={"actions": [0]}))) as endpoint:
        record = hosted_record(f"remote:{endpoint.url},time_bank=600", game=ROUNDS)
    told = [each.body["time_left"] for each in endpoint.requests if "legal" in each.body]
    assert (fault_labels(record), len(told), told.count(600)) == ([], 8, 2)
    assert min(told) > 0


@pytest.mark.parametrize("seconds", ["0", "nan", "soon", "601"])
def test_a_bank_that_cannot_be_is_refused(tmp_path, seconds):
    with pytest.raises(BadInput, match="time_bank"):
        load(script(tmp_path, TELLS), hosting=UPLOAD, time_bank=seconds)


def test_a_bank_is_no_way_around_a_short_deadline(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MOVE_SECONDS", "0.5")
    with pytest.raises(BadInput, match="ARENA_MAX_TIME_BANK_SECONDS=30"):
        load(script(tmp_path, TELLS), hosting=UPLOAD, time_bank=31)
