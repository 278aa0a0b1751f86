"""Every kind of agent, in games whose moves are free text."""

import json
import sys

import numpy as np
import pytest
import torch

import arena
from arena.engine.record import Record
from arena.engine.replay import replay
from arena.errors import BadInput, IncompatibleAgent, NotFound
from arena.games.registry import load_game
from tests.agents.remote.test_server import served
from tests.support.commands import run
from tests.support.endpoint import Endpoint, Says, always, in_turn
from tests.support.games import record_of

ENVIRONMENTS = "pettingzoo:tests.support.free_text"
RIDDLE = f"{ENVIRONMENTS}:Riddle"
NOUGHTS = "textarena:TicTacToe-v0"
PROGRAM = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    if asked["type"] == "hello":
        assert asked["roles"]["writer"]["action_space"] == {"max_length": 20}
        print(json.dumps({"protocol": 1}), flush=True)
    else:
        assert (asked["legal"], asked["moves"], asked["max_length"]) == ([], {}, 20)
        print(json.dumps({"action": asked["observation"].split()[-1][::-1]}), flush=True)
"""


def solver(observation, legal_actions):
    assert legal_actions == []
    return observation.split()[-1][::-1]


def first_free(request):
    prompt = request.body["messages"][0]["content"]
    return json.dumps({"move": prompt.rpartition("Available Moves: '")[2][:3]})


def own_result(game, agent, **terms):
    return arena.play(game, agent, "guess", **{"episodes": 2, "seed": 0, **terms}).agents[0]


@pytest.mark.parametrize("kind", ["function", "file", "program", "remote"])
def test_code_of_every_kind_writes_its_moves(kind, tmp_path):
    (script := tmp_path / "solver.py").write_text("def act(o, legal): return o.split()[-1][::-1]")
    (program := tmp_path / "bot").write_text(f"#!{sys.executable}\n{PROGRAM}")
    program.chmod(0o755)

    def policy(turns):
        assert (turns.action_space, turns.legal.shape[1]) == ({"max_length": 20}, 0)
        return [solver(each["situation"], []) for each in turns.observations]

    with served(policy) as remote:
        agents = {"function": solver, "file": script, "program": f"exec:{program}"}
        own = own_result(RIDDLE, agents.get(kind, remote))
    assert (own.mean_return, sum(own.faults.values())) == (3, 0)


@pytest.mark.parametrize(
    ("move", "fault", "reason"),
    [
        (0, "unparsable", "string"),
        (None, "empty", "None|null"),
        (" \n\t", "empty", "was empty"),
        ("x" * 21, "illegal", "longer than 20 characters"),
        ("HTRON", "illegal", "may not hold any of these: 'HNORT'"),
    ],
)
def test_what_is_no_move_is_a_fault_and_the_game_plays_on(move, fault, reason):
    with served(lambda turns: [move] * len(turns)) as remote:
        for agent in (lambda observation, legal: move, remote):
            own = own_result(RIDDLE, agent)
            assert own.faults[fault] == 6
            assert any(words in own.first_error for words in reason.split("|"))


def test_the_default_characters_bind_only_an_environment_that_asserts_them():
    def talk(observation, legal_actions):
        return "two words"

    assert not any(own_result(f"{ENVIRONMENTS}:lax_riddle", talk).faults.values())
    assert own_result(f"{ENVIRONMENTS}:guarded_riddle", talk).faults["illegal"] == 6


def test_a_move_is_stored_as_one_line_and_is_its_own_name_in_a_replay():
    game = load_game(RIDDLE)
    with served(lambda turns: ["a\nb  c"] * len(turns)) as remote:
        record = Record.from_bytes(record_of(game, remote, episodes=1).to_bytes())
    frames = replay(game, record.episode(0), informed=[])
    assert {(m.name, m.speech) for frame in frames for m in frame.moves} == {("a b c", None)}


def test_only_the_move_of_a_reply_reaches_the_game():
    reply = '<think>PLAN A</think>PLAN B is to take [0].\n{"move": "I take [4]", "say": "PLAN C"}'
    heard = []

    def rival(observation, legal_actions):
        heard.append(observation)
        return "nothing"

    with Endpoint(always(Says(reply, reasoning="PLAN D"))) as endpoint:
        arena.play(NOUGHTS, endpoint.spec(), rival, episodes=1, rotate=False)
    assert "[Player 0] I take [4]\n" in heard[0]
    assert "in cell 4" in heard[0]
    assert "PLAN" not in heard[0]
    assert "Legal moves" not in endpoint.requests[0].prompt


@pytest.mark.parametrize(
    ("first", "told"),
    [
        ('{"move": "[9]"}', '"[9]" is not a legal move. 9. Must be between 0 and 8.'),
        ("I think that [4] is best.", "no JSON object"),
        ('{"move": ""}', "The move was empty."),
    ],
)
def test_a_model_is_told_why_and_tries_once_more(first, told):
    with Endpoint(in_turn(first, "[4]", then=first_free)) as endpoint:
        own = own_result(NOUGHTS, endpoint.spec(), episodes=1, rotate=False)
    assert told in endpoint.requests[1].prompt
    assert "in cell 4" in endpoint.requests[2].prompt
    assert not any(own.faults.values())


def test_a_schema_leaves_the_move_open_and_two_bad_moves_forfeit():
    with Endpoint(always('{"move": "[9]"}')) as endpoint:
        own = own_result(NOUGHTS, endpoint.spec(json_schema=True))
    schema = endpoint.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"] == {"move": {"type": "string"}}
    assert (own.faults["illegal"], own.losses, len(endpoint.requests)) == (2, 2, 4)


def test_a_journal_resumes_without_asking_again():
    class Journal(list):
        recall, store = list.copy, list.extend

    journal = Journal()
    with Endpoint(first_free) as endpoint:
        first = record_of(NOUGHTS, endpoint.spec(), "guess", episodes=2, journal=journal)
        asked = len(endpoint.requests)
        again = record_of(NOUGHTS, endpoint.spec(), "guess", episodes=2, journal=journal)
    assert len(endpoint.requests) == asked > 4
    assert (again.speech, again.returns.tolist()) == (first.speech, first.returns.tolist())


@pytest.mark.slow
def test_a_study_is_estimated_played_ranked_and_exported(tmp_path):
    with Endpoint(first_free) as endpoint:
        model = endpoint.spec(input_price=1, output_price=1)
        (study := tmp_path / "study.toml").write_text(
            f'games = ["{NOUGHTS}", "{NOUGHTS[:-3]}-v0-train"]\nepisodes = 4\nbudget_usd = 1.0\n'
            f'[agents]\nmodel = "{model}"\nguess = "guess"\n'
        )
        estimate = run("run", study, "--out", tmp_path / "out", "--estimate", "--json").json
        done = run("run", study, "--out", tmp_path / "out", "--json").json
    assert done["complete"]
    assert estimate["calls"] == pytest.approx(done["calls"], rel=0.4)
    assert {entry["name"] for entry in done["overall"]["entries"]} == {"model", "guess"}
    run("dataset", tmp_path / "out", "--out", tmp_path / "chat.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "chat.jsonl").read_text().splitlines()]
    assert len(lines) == done["calls"]
    assert json.loads(lines[0]["messages"][-1]["content"])["move"].startswith("[")


def test_saved_episodes_hold_the_moves(tmp_path):
    run("play", NOUGHTS, "guess", "--episodes", 1, "--save", tmp_path / "games.jsonl")
    line = json.loads((tmp_path / "games.jsonl").read_text().splitlines()[0])
    assert len(line["speech"]) == len(line["actions"]) >= 5


def test_check_shows_the_move_and_tries_it_against_guess():
    found = arena.check(RIDDLE, solver)
    assert found.action in ("htron", "htuos", "tsae", "tsew")
    assert "Trial against guess" in str(found)


def test_numbers_are_shown_to_code_and_to_models_but_networks_are_refused(tmp_path):
    game, network = f"{ENVIRONMENTS}:NumberedRiddle", torch.nn.Linear(1, 1)
    answers = ["htron", "htuos", "tsae", "tsew"]
    assert own_result(game, lambda seen, legal: answers[int(seen[0])]).mean_return == 3
    assert "You observe: [" in load_game(game).start(np.zeros(1, np.uint64)).text(0, 0).situation
    torch.save(network.state_dict(), tmp_path / "net.pt")
    for agent in (network, tmp_path / "net.pt"):
        with pytest.raises(IncompatibleAgent, match=r"numbered actions, .* free text"):
            arena.play(game, agent)
    with pytest.raises(BadInput, match="free text"):
        arena.environment(game)


def test_a_league_is_refused_before_any_file_is_made(tmp_path):
    game = f"{ENVIRONMENTS}:NumberedRiddle(arena_zero_sum=true)"
    assert "free text" in run("league", game, "--out", tmp_path / "league", status=2).err
    assert not list(tmp_path.iterdir())


def test_there_is_no_random():
    with pytest.raises(NotFound, match="Its house agents are: guess"):
        arena.play(NOUGHTS, "random")


@pytest.mark.parametrize(
    "command", [["exploit", NOUGHTS, "guess"], ["check", NOUGHTS, "guess", "--after", "0"]]
)
def test_what_needs_a_list_of_moves_is_refused(command):
    run(*command, status=2)
