"""What a Python agent may ask for: options, the rules, and its environment's own spaces."""

import json
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.errors import BadInput, IncompatibleAgent, MissingOption
from arena.games.decisions import Fault
from arena.games.registry import load_game
from tests.support.commands import run
from tests.support.environments import NAME
from tests.support.file_agents import UPLOAD, errors_of, faults_of, load, positions
from tests.support.games import record_of
from tests.support.scripts import script

SKIRMISH = f"{NAME}:Skirmish"


def function_agent(function, game="connect_four", **options):
    return load_agent(AgentSpec("object", "mine", options, target=function), load_game(game))


def test_options_arrive_in_the_types_that_are_asked_for():
    def act(
        o, legal, depth, heat=1, tag="x", on=False, *, path: Path, rate: "float | None", **more
    ):
        seen.update(depth=depth, heat=heat, tag=tag, on=on, path=path, rate=rate, **more)
        return legal[0]

    seen, thing = {}, object()
    given = {"depth": "3", "heat": "0.5", "tag": "12", "on": "yes", "path": "7", "rate": "2"}
    rest = {"book": '{"a": [1]}', "fast": "true", "word": "deep", "thing": thing}
    function_agent(act, **given, **rest, mode="greedy").act(positions(count=1, moves=0))
    expected = {"depth": 3, "heat": 0.5, "tag": "12", "on": True, "path": Path("7"), "rate": 2.0}
    expected |= {"book": {"a": [1]}, "fast": True, "word": "deep", "thing": thing}
    assert repr({name: seen[name] for name in expected}) == repr(expected)
    assert "mode" not in seen


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"depth": "1", "dept": "2"}, BadInput, "no option 'dept'. Choose from: depth, model"),
        ({"depth": "1", "seat": "2"}, BadInput, "no option 'seat'"),
        ({"depth": "deep"}, BadInput, "'depth' cannot take that value"),
        ({}, MissingOption, "Add depth=VALUE"),
    ],
)
def test_an_option_that_the_function_cannot_take_is_refused(options, error, words):
    def act(observation, legal_actions, seat, depth: int): ...

    with pytest.raises(error, match=words):
        function_agent(act, **options)


def test_a_file_gets_options_and_rules_from_a_command_and_as_an_upload(tmp_path):
    source = f"""
        VIEW = "text"

        def act_batch(observations, legal, rules, options, column=0):
            assert rules == {load_game("connect_four").rules!r}
            return [column + options["shifts"][1]] * len(legal)
    """
    folder = script(tmp_path, source)
    spec = f"{folder / 'agent.py'},column=3,shifts={json.dumps([0, 2])}"
    assert run("check", "connect_four", spec, "--json").json["action"] == 5
    with load(folder, hosting=UPLOAD, column="1", shifts=[0, 3]) as agent:
        assert agent.act(positions("text", count=1, moves=0)).actions.tolist() == [4]
    with pytest.raises(BadInput, match="give the function itself"):
        arena.check("connect_four", arena.Agent(folder / "agent.py", column=object()))


def test_a_native_agent_sees_and_acts_as_in_its_environment(tmp_path):
    source = """
        import numpy as np
        VIEW = "native"

        def act(observation, legal_actions, seat):
            if seat == 0:
                assert list(observation) == ["target", "ammo"]
                assert observation["target"].dtype == np.int16
                assert type(observation["ammo"]) is np.int64
                assert legal_actions[:3] == [(0, 5), (0, 6), (1, 5)]
                return [observation["target"][0], observation["ammo"] + 5]
            if seat == 1:
                assert type(observation) is tuple and observation[1] == [0, 1]
                assert legal_actions == [-1, 0, 1]
                return observation[0]
            assert (observation.shape, observation.dtype) == ((2, 2), np.int8)
            return observation
    """
    with load(script(tmp_path, source), SKIRMISH, UPLOAD) as agent:
        record = record_of(SKIRMISH, agent)
    assert not len(record.faults), errors_of(record)
    assert (record.metrics["reward"] == 5).all()


def test_native_weights_and_batches():
    def act_batch(observations, legal, seats):
        if seats[0] == 0:
            return [{(each["target"][0], each["ammo"] + 5): 1} for each in observations]
        if seats[0] == 1:
            return [np.eye(3)[each[0] + 1] for each in observations]
        return np.stack(observations)

    record = record_of(SKIRMISH, function_agent(act_batch, SKIRMISH, view="native"))
    assert (record.metrics["reward"] == 5).all()


@pytest.mark.parametrize(
    ("view", "answer", "fault", "words"),
    [
        ("pettingzoo", [1, 5], Fault.UNPARSABLE, 'Set VIEW = "native"'),
        ("native", 1, Fault.UNPARSABLE, "a list of 2 numbers"),
        ("native", [1] * 6, Fault.UNPARSABLE, "a list of 2 numbers"),
        ("native", [0.5, 5], Fault.UNPARSABLE, "whole number"),
        ("native", [1, 0], Fault.ILLEGAL, "not one of: (0, 5), (0, 6)"),
        ("native", {0: 1, (0, 5): 1}, Fault.ILLEGAL, "weighed 0"),
    ],
)
def test_no_answer_is_misread(view, answer, fault, words):
    agent = function_agent(lambda o, legal, seat: legal[0] if seat else answer, SKIRMISH, view=view)
    record = record_of(SKIRMISH, agent, episodes=1)
    assert set(faults_of(record)) == {fault}
    assert words in errors_of(record)


def test_a_native_box_action_may_keep_its_shape():
    def act(observation, legal_actions, seat):
        return np.full((1, 1 + seat), 2.0)

    record = record_of(f"{NAME}:Flying", function_agent(act, f"{NAME}:Flying", view="native"))
    assert not len(record.faults)
    assert (record.actions[:, 0] == 2).all()


def test_only_an_environment_has_a_native_view():
    with pytest.raises(IncompatibleAgent, match="'native', but connect_four has"):
        function_agent(lambda observation, legal: 0, view="native")
