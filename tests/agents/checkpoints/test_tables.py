import json

import numpy as np
import pyspiel
import pytest

from arena.errors import IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.decisions import Fault
from arena.games.registry import load_game
from arena.local.check import check_agent
from tests.support.file_agents import UPLOAD, errors_of, faults_of, load, play


@pytest.fixture(scope="module")
def table():
    game = pyspiel.load_game("kuhn_poker")
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(5):
        solver.evaluate_and_update_policy()
    return {s: dict(pairs) for s, pairs in solver.tabular_average_policy().policy_table().items()}


def written(folder, content, encoding="utf-8"):
    (folder / "policy").write_text(json.dumps(content), encoding)
    return folder / "policy"


def probabilities(agent, after):
    return check_agent(load_game("kuhn_poker"), agent, "a", after=after, trial=False).probabilities


FORMS = {
    "objects": lambda table: table,
    "pairs": lambda table: {state: list(entry.items()) for state, entry in table.items()},
    "lists": lambda table: {state: [entry[0], entry[1]] for state, entry in table.items()},
    "wrapped": lambda table: {"returns": {"mean": 0, "std": 1}, "policy": table},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_form_gives_openspiel_s_probabilities(form, encoding, table, tmp_path):
    agent = load(written(tmp_path, FORMS[form](table), encoding), "kuhn_poker")
    for after, state in (([0, 1], "0"), ([2, 1, 1], "1b"), ([1, 0, 0, 1], "1pb")):
        assert probabilities(agent, after) == pytest.approx([table[state][0], table[state][1]])


def test_an_uploaded_table_is_rebuilt_with_its_mode(table, tmp_path):
    written(tmp_path, table)
    (tmp_path / "blob").write_bytes(load(tmp_path, "kuhn_poker", UPLOAD, mode="greedy").rebuilt())
    agent = load(tmp_path / "blob", "kuhn_poker")
    assert probabilities(agent, [0, 1]) == np.eye(2)[max(table["0"], key=table["0"].get)].tolist()
    assert (agent.profile.format, agent.profile.forgetful) == ("table", True)


def test_missing_states_are_asked_about(table, tmp_path):
    path = written(tmp_path, {state: entry for state, entry in table.items() if state != "1"})
    with pytest.raises(MissingOption, match=r"lacks 1 of the 12.*'1'"):
        load(path, "kuhn_poker")
    assert probabilities(load(path, "kuhn_poker", missing="uniform"), [1, 0]) == [0.5, 0.5]
    record = play(load(path, "kuhn_poker", missing="fault"), "kuhn_poker", 40)
    assert set(faults_of(record)) == {Fault.EMPTY}
    assert "no entry for '1'" in errors_of(record)


def test_a_table_for_another_game_is_refused(table, tmp_path):
    with pytest.raises(IncompatibleAgent, match=r"not information states of leduc_poker.*Observer"):
        load(written(tmp_path, table), "leduc_poker")
    with pytest.raises(IncompatibleAgent, match="prisoners_dilemma has none"):
        load(written(tmp_path, table), "prisoners_dilemma")
    with pytest.raises(IncompatibleAgent, match="has action 2"):
        load(written(tmp_path, {"0": {"2": 1}}), "kuhn_poker")


def test_a_list_for_only_the_legal_actions_is_not_taken_for_the_first_ones(tmp_path):
    uniform = pyspiel.UniformRandomPolicy(pyspiel.load_game("leduc_poker")).policy_table()
    lists = {state: [weight for _, weight in pairs] for state, pairs in uniform.items()}
    with pytest.raises(IncompatibleAgent, match=r"lists 2 probabilities.*has 3 actions"):
        load(written(tmp_path, lists), "leduc_poker")


@pytest.mark.parametrize(
    "entry",
    [{"0": -1, "1": 2}, {"0": np.nan}, {"0": 0}, {"bet": 1}, {"0": "1"}, {"0": True}, 3, None, []],
)
def test_an_unsound_entry_is_named(entry, table, tmp_path):
    with pytest.raises(UnreadableAgent, match="at '1b' it has"):
        load(written(tmp_path, {**table, "1b": entry}), "kuhn_poker")
