"""The helper that serves a Python function, played against by the real engine."""

import copy
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from arena.agents.house import house_profile
from arena.agents.loading import load_agent
from arena.agents.remote.server import AgentServer
from arena.agents.spec import parse_spec
from arena.engine.plan import plan_match
from arena.engine.shard_state import ShardState
from arena.errors import AgentUnavailable, IncompatibleAgent
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.spaces import Continuous, Role
from arena.games.views import show
from tests.support.games import all_game_names
from tests.support.hosted import fault_labels, hosted_record


@contextmanager
def served(policy, *, games=None, key=None, **declaration):
    with AgentServer(("127.0.0.1", 0), policy, declaration, games=games, key=key) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"remote:{server.url}"
        finally:
            server.shutdown()


def uniform(turns):
    if not turns.legal.shape[1]:
        return [turns.action_space.get("low", "pass")] * len(turns)
    return turns.legal / turns.legal.sum(axis=1, keepdims=True)


def test_uniform_probabilities_play_the_very_games_of_random_however_they_are_batched():
    with served(uniform) as spec:
        records = [hosted_record(each, episodes=60) for each in ("random", spec, f"{spec},batch=7")]
    assert records[0].actions.tolist() == records[1].actions.tolist() == records[2].actions.tolist()


@pytest.mark.parametrize("name", all_game_names())
@pytest.mark.slow
def test_every_view_of_every_game_arrives_as_the_engine_made_it(name):
    game, seen = load_game(name), []
    profile = house_profile(parse_spec("random"), game)
    state = ShardState(game, plan_match(game, [profile], episodes=1, seed=0), 0)
    tickets = state.take_pending()[:1]
    with served(lambda turns: seen.append(turns) or uniform(turns)) as spec:
        for view in (*game.roles[tickets[0] % game.seats].views, *game.string_views):
            with load_agent(parse_spec(f"{spec},view={view}"), game) as agent:
                decisions = state.decisions(tickets, view, {})
                assert agent.act(decisions)[0].result(30).faults is None
            sent, received = decisions.observations[0], seen[-1].observations[0]
            if view == "text":
                assert received["situation"] == sent.situation
                assert received["moves"] == {str(a): move for a, move in sent.moves.items()}
            else:
                assert np.array_equal(received, sent)
            assert np.array_equal(seen[-1].legal, decisions.legal)


def test_a_text_agent_names_its_moves_and_speaks():
    def talk(turns):
        assert "cooperate or defect" in turns.rules
        return {"actions": ["Defect"] * len(turns), "speech": ["Sorry. k3y!"] * len(turns)}

    with served(talk, view="text", key="k3y!") as spec:
        game = "prisoners_dilemma(rounds=2,talk=true)"
        record = hosted_record(f"{spec},api_key=k3y!", "always_cooperate", game=game)
        with pytest.raises(AgentUnavailable, match="key is missing or wrong"):
            hosted_record(spec)
    assert record.returns.tolist() == [[10, 0], [0, 10]]
    assert list(record.speech.values()) == ["Sorry. [key]"] * 4


def test_rows_of_numbers_are_actions_where_actions_are_continuous():
    game = copy.copy(load_game("tic_tac_toe"))
    game.roles = (Role("player", Continuous((-1, -2), (1, 2)), game.roles[0].views),) * 2
    episodes = np.arange(3)
    keys = derive(root_key(0), episodes)
    batch = load_game("tic_tac_toe").start(keys)
    decisions = show(game, batch, "pettingzoo", episodes, 0 * episodes, keys=keys, memory={})
    with served(uniform) as spec, load_agent(parse_spec(spec), game) as agent:
        (promise,) = agent.act(decisions)
        assert promise.result(30).actions.tolist() == [[-1, -2]] * 3


@pytest.mark.parametrize("stateful", [False, True])
def test_only_a_stateful_agent_is_shown_the_opening(stateful):
    forced = Counter()

    def count(turns):
        forced[turns.forced] += len(turns)
        return [np.argmax(row) for row in turns.legal]

    with served(count, stateful=stateful) as spec:
        record = hosted_record(spec, game="connect_four", openings=True)
    assert fault_labels(record) == []
    assert record.plan.opening_length
    assert forced[True] == (record.plan.opening_length if stateful else 0)


@pytest.mark.parametrize(
    ("policy", "reason"),
    [(lambda turns: 1 / 0, "ZeroDivisionError"), (lambda turns: 3, "one answer for each")],
)
def test_a_function_that_fails_crashes_with_its_reason(policy, reason):
    with served(policy) as spec:
        record = hosted_record(spec)
    assert fault_labels(record) == ["crash", "crash"]
    assert reason in record.notes[0, 0, 0]["error"]


def test_the_example_plays_connect_four_and_no_other_game():
    example = Path(__file__).parents[3] / "examples" / "remote_agent.py"
    with subprocess.Popen([sys.executable, example, "0"], stderr=subprocess.PIPE) as process:
        try:
            spec = process.stderr.readline().decode().split()[-1]
            record = hosted_record(spec, game="connect_four", episodes=400)
            with pytest.raises(IncompatibleAgent, match="plays only connect_four"):
                hosted_record(spec)
        finally:
            process.kill()
    assert fault_labels(record) == []
    assert record.returns[record.plan.occupants(0) == 0].mean() > 0.2
