import json

import pytest

import arena
from tests.support.commands import run
from tests.support.endpoint import Endpoint, Says, in_turn


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_an_llms_prompts_and_replies_are_saved_with_no_server(tmp_path):
    path = tmp_path / "episodes.jsonl"
    with Endpoint(in_turn(Says("No idea."))) as endpoint:
        model = endpoint.spec(api_key="secret-key")
        run("play", "tic_tac_toe", model, "random", "--episodes", 2, "--save", path)
    episodes = lines_of(path)
    assert [[seat["name"] for seat in each["seats"]] for each in episodes] == [
        ["scripted", "random"],
        ["random", "scripted"],
    ]
    notes = [entry["note"] for episode in episodes for entry in episode["notes"]]
    replies = [attempt["reply"] for note in notes for attempt in note["attempts"]]
    assert (len(replies), replies.count("No idea.")) == (len(endpoint.requests), 1)
    assert all(any(note["prompt"] in each.prompt for each in endpoint.requests) for note in notes)
    assert "secret-key" not in path.read_text()


def test_void_episodes_keep_the_replies_that_were_paid_for(tmp_path):
    path = tmp_path / "episodes.jsonl"
    with Endpoint() as endpoint:
        model = endpoint.spec(budget_calls=3)
        run("play", "connect_four", model, "random", "--episodes", 2, "--save", path, status=1)
    episodes = lines_of(path)
    assert [episode["returns"] for episode in episodes] == [None, None]
    assert sum(len(episode["notes"]) for episode in episodes) == 3


def test_episodes_are_numbered_across_shards_and_add_up_to_the_result(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.engine.plan.SLOW_SHARD_EPISODES", 2)
    path = tmp_path / "episodes.jsonl"
    with Endpoint() as endpoint:
        result = arena.play("kuhn_poker", endpoint.spec(), "cfr", episodes=6, save=str(path))
    episodes = lines_of(path)
    assert [episode["episode"] for episode in episodes] == list(range(6))
    earned = [each["returns"][each["seats"].index({"name": "cfr"})] for each in episodes]
    assert sum(earned) / 6 == pytest.approx(result.agents[1].mean_return)


@pytest.mark.parametrize(
    ("game", "name", "remedy"),
    [
        ("kuhn_poker", "a.pgn", "End the name in .jsonl."),
        ("chess", "a.json", "End the name in .jsonl or .pgn."),
        ("kuhn_poker", "absent/a.jsonl", "Name a new file."),
    ],
)
def test_a_bad_path_is_refused_before_a_model_is_called(tmp_path, game, name, remedy):
    with Endpoint() as endpoint:
        assert remedy in run("play", game, endpoint.spec(), "--save", tmp_path / name, status=2).err
    assert not endpoint.requests
    assert not list(tmp_path.iterdir())
