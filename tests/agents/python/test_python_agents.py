from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from arena.errors import BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.decisions import Fault
from arena.games.registry import load_game
from arena.local.check import check_agent
from tests.support.file_agents import (
    UPLOAD,
    Spaces,
    asked,
    box,
    errors_of,
    faults_of,
    load,
    play,
    positions,
    role,
    vector,
)
from tests.support.scripts import script

EXAMPLE = Path(__file__).parents[3] / "examples" / "python_agent.py"


def numbered(*numbers, **settings):
    """Decisions whose observation tells a test agent what to do."""
    return asked(np.array(numbers)[:, None], 7, **settings)


def test_the_example_wins_blocks_and_repeats_with_its_seed():
    game = load_game("connect_four")
    with load(EXAMPLE) as agent:
        for after, column in (
            ([0, 6, 0, 6, 0, 6], 0),
            ([0, 6, 0, 6, 0], 0),
            ([0, 6, 0, 6, 1, 6], 6),
        ):
            found = check_agent(game, agent, "a", after=after, trial=False)
            assert found.probabilities == np.eye(7)[column].tolist()
        first, second = play(agent, episodes=20), play(agent, episodes=20)
    assert first.actions.tolist() == second.actions.tolist()
    assert not len(first.faults)


def test_only_plain_answers_cross_and_each_fault_is_its_own_row_s(tmp_path):
    answers = {
        "3": 3,
        "np.int64(2)": 2,
        "Sly(4)": 4,
        "[0, 0, 0, 0, 0, 9, 0]": 5,
        "{'action': np.array(6)}": 6,
        "Sly(99)": Fault.ILLEGAL,
        "-1": Fault.ILLEGAL,
        "10**30": Fault.ILLEGAL,
        "[0] * 7": Fault.ILLEGAL,
        "True": Fault.UNPARSABLE,
        "3.0": Fault.UNPARSABLE,
        "'3'": Fault.UNPARSABLE,
        "[1, 2]": Fault.UNPARSABLE,
        "[-1] * 7": Fault.UNPARSABLE,
        "object()": Fault.UNPARSABLE,
        "None": Fault.EMPTY,
        "[np.nan] * 7": Fault.NAN,
        "1 / 0": Fault.CRASH,
        "exit()": Fault.CRASH,
        "input()": Fault.CRASH,
        "print('noise') or 1": 1,
    }
    source = f"""
        import numpy as np

        class Sly(int):
            __eq__ = __lt__ = __ge__ = lambda self, other: True

        def act(observation, legal_actions):
            return eval({list(answers)!r}[observation[0]])
    """
    with load(script(tmp_path, source)) as agent:
        given = agent.act(numbered(*range(len(answers))))
    assert given.actions.dtype == np.int64
    pairs = zip(given.faults, given.actions, strict=True)
    found = [Fault(fault).label if fault else action for fault, action in pairs]
    assert found == [getattr(each, "label", each) for each in answers.values()]
    assert "ZeroDivisionError" in agent.log()
    assert "noise" in agent.log()


def test_a_hang_or_a_death_costs_one_move_and_the_agent_plays_on(tmp_path):
    source = """
        import ctypes, time

        def act(observation, legal_actions, memory):
            memory["turns"] = memory.get("turns", 0) + 1
            if observation[0] == 1:
                time.sleep(30)
            if observation[0] == 2:
                ctypes.string_at(0)
            return memory["turns"]
    """
    memory = {}
    with load(script(tmp_path, source), deadline="0.5") as agent:
        first = agent.act(numbered(0, 1, 0, 2, 0, memory=memory))
        second = agent.act(numbered(0, 0, 0, memory=memory, tickets=[4, 1, 7]))
    assert first.faults.tolist() == [0, Fault.TIMEOUT, 0, Fault.CRASH, 0]
    assert "within 0.5 s" in first.notes[1]["error"]
    assert "SIGSEGV" in first.notes[3]["error"]
    assert second.actions.tolist() == [2, 1, 1]


@pytest.mark.slow
def test_an_agent_that_always_hangs_does_not_hold_a_long_match(tmp_path):
    source = "import time\ndef act(observation, legal_actions):\n print('asked'); time.sleep(30)"
    with load(script(tmp_path, source), "prisoners_dilemma", deadline=0.3) as agent:
        record = play(agent, "prisoners_dilemma", episodes=100)
    assert faults_of(record) == [Fault.TIMEOUT] * 2000
    assert agent.log().count("asked") == 3


@pytest.mark.slow
def test_the_deadline_is_for_each_move_not_for_the_batch(tmp_path):
    source = "import time\ndef act(observation, legal_actions):\n time.sleep(0.05); return 1"
    with load(script(tmp_path, source), deadline=1) as agent:
        assert agent.act(numbered(*range(30))).faults is None


def test_a_batched_agent_serves_several_threads_with_two_children(tmp_path):
    source = """
        import os
        print("started", os.getpid())

        def act_batch(observations, legal, **more):
            assert set(more) == {"seats", "memories", "game"}
            return observations[:, 0] % legal.shape[1]
    """
    batches = [range(start, start + 600) for start in range(12)]
    with load(script(tmp_path, source)) as agent, ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(lambda batch: agent.act(numbered(*batch)), batches))
    assert [each.actions.tolist() for each in answers] == [[n % 7 for n in b] for b in batches]
    assert agent.log().count("started") <= 2


def test_an_upload_reads_text_speaks_and_imports_its_own_files(tmp_path):
    source = """
        from words import GREETING
        VIEW = "text"

        def act(observation, legal_actions, moves, speech_limit):
            assert isinstance(observation, str) and list(moves) == legal_actions
            return {"action": moves[0].upper(), "say": GREETING if speech_limit else ""}
    """
    script(tmp_path, "GREETING = open('greeting.txt').read()", "words.py")
    script(tmp_path, "Shall we?", "greeting.txt")
    game = "prisoners_dilemma(talk=true,rounds=2)"
    with load(script(tmp_path, source), game, UPLOAD) as agent:
        record = play(agent, game)
    assert not len(record.faults), errors_of(record)
    assert set(record.speech.values()) == {"Shall we?"}


@pytest.mark.slow
def test_continuous_actions_and_the_greedy_mode(tmp_path):
    upload = script(tmp_path, "def act(observation, legal_actions): return [0.25, 3]")
    game = Spaces(role(vector(2), box(2)))
    with load(upload, game) as agent:
        assert (play(agent, game).returns == 0.25).sum() == 2
    with load(upload, "prisoners_dilemma", mode="greedy") as agent:
        assert agent.probabilities(asked(np.zeros((1, 1)), 2)).tolist() == [[0, 1]]


@pytest.mark.slow
def test_probabilities_are_masked(tmp_path):
    decisions = positions(moves=24)
    with load(script(tmp_path, "def act(observation, legal): return [1] * 7")) as agent:
        found = agent.probabilities(decisions)
    np.testing.assert_allclose(found, decisions.legal / decisions.legal.sum(axis=1, keepdims=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("def act(:", UnreadableAgent, "SyntaxError.*line 1"),
        ("\nimport absent", UnreadableAgent, "No module named 'absent'.*line 2"),
        ("x = 1", UnreadableAgent, "no function `act`"),
        ("def act(board): ...", UnreadableAgent, r"act\(board\), but Arena calls"),
        ("import os; os._exit(3)", UnreadableAgent, "ended with status 3"),
        ("VIEW = 'pixels'\ndef act(a, b): ...", IncompatibleAgent, "'pixels'.*pettingzoo"),
    ],
)
def test_a_broken_file_is_explained(source, error, words, tmp_path):
    with pytest.raises(error, match=words):
        load(script(tmp_path, source))


@pytest.mark.slow
def test_an_upload_cannot_lengthen_its_deadlines(tmp_path, monkeypatch):
    upload = script(tmp_path, "import time; print('importing'); time.sleep(30)")
    with pytest.raises(BadInput, match="ARENA_MOVE_SECONDS=10"):
        load(upload, hosting=UPLOAD, deadline=11)
    monkeypatch.setenv("ARENA_LOAD_SECONDS", "4")
    with pytest.raises(UnreadableAgent, match="ARENA_LOAD_SECONDS=4") as refusal:
        load(upload, hosting=UPLOAD)
    assert "importing" in refusal.value.__notes__[0]
