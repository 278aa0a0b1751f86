import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from arena import Agent, Leaderboard, errors, play
from arena.client import Client
from tests.support.endpoint import Endpoint, always, first_legal, refusal
from tests.support.readings import spread_actor


def test_submit_wait_play_and_read_the_ladder(client, table):
    entry = client.submit("kuhn_poker", table, description="Always bets.")
    assert (entry.name, entry.version, entry.status) == ("bold", 1, "checking")
    assert client.wait(entry).status == "active"
    assert client.page(entry) == f"{client.url}/agents/{entry.id}"

    match = client.start_match("kuhn_poker", entry, "random", episodes=np.int64(40), seed=1)
    assert match.result is None
    local = play("kuhn_poker", table, "random", episodes=40, seed=1)
    assert client.wait(match).result.to_records() == local.to_records()

    board = client.leaderboard("kuhn_poker")
    assert isinstance(board, Leaderboard)
    assert entry.id in [row["agent_id"] for row in board.to_records()]


def test_the_episodes_are_those_of_the_result(client):
    match = client.start_match("kuhn_poker", "random", episodes=4, seed=1)
    assert client.episodes(match) == []
    played = client.wait(match).result.episodes
    assert [each["episode"] for each in client.episodes(match.id)] == list(range(played))
    with pytest.raises(errors.NotFound):
        client.episodes("missing")


@pytest.mark.slow
def test_an_entrant_is_a_submission_an_id_or_a_name(client, table):
    first, second = (client.wait(client.submit("kuhn_poker", table)) for _ in range(2))
    assert second.version == 2
    client.submit("kuhn_poker", table)
    started = client.start_tournament(
        "kuhn_poker", "bold", first.id, "random", "house/cfr", name="Cup", episodes=4
    )
    assert {tag["id"] for tag in started.agents} == {
        first.id,
        second.id,
        "house-random",
        "house-cfr",
    }
    finished = client.wait(started)
    assert (finished.matches_done, len(finished.leaderboard.entries)) == (6, 4)
    with pytest.raises(errors.ArenaError, match="nobody"):
        client.start_match("kuhn_poker", "nobody")


def test_wait_raises_what_went_wrong(client, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a model.")
    with pytest.raises(errors.UnreadableAgent, match=r"notes was rejected\. .*plain text"):
        client.wait(client.submit("kuhn_poker", tmp_path / "notes.txt"))
    match = client.start_match("kuhn_poker", "random")
    with pytest.raises(errors.ServerUnavailable, match="still queued after 0 seconds"):
        client.wait(match, timeout=0)
    with pytest.raises(errors.BadInput, match="str cannot be followed"):
        client.wait(match.id)
    client.cancel(match)
    with pytest.raises(errors.ArenaError, match="was cancelled"):
        client.wait(match)


@pytest.mark.slow
def test_options_and_the_files_they_name_travel(client, tmp_path):
    layers = {"0.weight": (4, 18), "0.bias": (4,), "2.weight": (9, 4), "2.bias": (9,)}
    path = tmp_path / "actor.safetensors"
    save_file({name: np.ones(shape, np.float32) for name, shape in layers.items()}, path)
    with pytest.raises(errors.MissingOption) as asked:
        client.wait(client.submit("tic_tac_toe", path))
    assert (asked.value.option, "relu" in asked.value.choices) == ("activation", True)

    (statistics := tmp_path / "stats.json").write_text(
        json.dumps({"mean": [0] * 18, "var": [1] * 18})
    )
    agent = Agent(path, activation="relu", output="logits", normalize=statistics)
    entry = client.wait(client.submit("tic_tac_toe", agent))
    assert [file["name"] for file in entry.files] == ["actor.safetensors", "stats.json"]


def test_an_llms_key_and_prompt_are_read_here(client, tmp_path, monkeypatch):
    (tmp_path / "prompt.txt").write_text("Be bold.")
    spec = f"llm:tiny,base_url={client.url}/v1,key_env=MY_KEY,system_file={tmp_path}/prompt.txt"
    monkeypatch.delenv("MY_KEY", raising=False)
    with pytest.raises(errors.BadInput, match="unset or empty"):
        client.submit("kuhn_poker", spec)
    monkeypatch.setenv("MY_KEY", "a-secret")
    entry = client.submit(["kuhn_poker", "tic_tac_toe"], spec)
    assert (entry.has_key, entry.options["system"], len(entry.games)) == (True, "Be bold.", 2)


def test_an_endpoint_that_is_down_at_admission_is_an_error_until_it_is_mended(client, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-secret")
    with Endpoint(always(refusal(401, "Bad key."))) as endpoint:
        entry = client.submit("kuhn_poker", f"llm:tiny,base_url={endpoint.url}")
        with pytest.raises(errors.AgentUnavailable, match=r"is paused\. .*401"):
            client.wait(entry)

        endpoint.behaviour = first_legal
        entry = client.wait(client.change_agent("tiny", options={"key_env": "MY_KEY"}))
    # The call with the bad key cannot have been billed.
    assert (entry.status, entry.usage.calls) == ("active", len(endpoint.requests) - 1)
    assert endpoint.requests[-1].headers["authorization"] == "Bearer a-secret"
    assert client.wait(client.change_agent(entry, status="paused")).status == "paused"


def test_a_tournament_that_waits_is_resumed_and_gives_its_standings(client, arena):
    cup = client.start_tournament("kuhn_poker", "random", "cfr", name="Cup", episodes=2000)
    while not (matches := arena.get("/matches", tournament=cup.id)["items"]):
        assert arena.work(most=1)
    arena.post(f"/matches/{matches[0]['id']}/cancel", 200)
    with pytest.raises(errors.ArenaError, match="has to wait"):
        client.wait(cup)
    client.resume(matches[0]["id"])
    rows = client.standings(client.wait(cup))
    assert [(row["place"], row["name"]) for row in rows] == [(1, "cfr"), (2, "random")]


def test_schedules(client):
    added = client.add_schedule(
        "kuhn_poker", name="Nightly", cron="0 3 * * *", timezone="Asia/Tokyo"
    )
    assert [each.id for each in client.schedules()] == [added.id]
    assert added.next_runs
    assert client.change_schedule(added, paused=True).next_runs == []
    assert not client.change_schedule(added.id, paused=False).paused
    named = client.change_schedule(added, agents=["random", "cfr"], episodes=np.int64(8))
    assert (named.agents, named.episodes) == (["house/random", "house/cfr"], 8)
    assert client.change_schedule(added, agents=[]).agents is None
    with pytest.raises(errors.BadInput, match="crn"):
        client.change_schedule(added, crn="@daily")
    client.delete_schedule(added)
    assert client.request("GET", "/schedules?limit=1") == {"items": [], "next": None}


def test_problems_become_errors(client, arena, table):
    with pytest.raises(errors.NotFound, match="Did you mean kuhn_poker"):
        client.leaderboard("kuhn_pokr")
    with pytest.raises(errors.BadInput, match="episodes"):
        client.start_match("kuhn_poker", "random", episodes=0)
    with pytest.raises(errors.Conflict, match="house agent"):
        client.submit("kuhn_poker", table, name="random")
    with Client(token="") as visitor, pytest.raises(errors.Unauthorized, match="Set ARENA_TOKEN"):
        visitor.submit("kuhn_poker", table)
    token = arena.member("member").headers["Authorization"].split()[1]
    with Client(token=token) as member, pytest.raises(errors.Forbidden):
        member.add_schedule("kuhn_poker", name="Mine", cron="0 3 * * *")


@pytest.mark.parametrize(
    ("agent", "files", "message"),
    [
        ("random", [], "no file 'random'"),
        (lambda seen, legal: 0, [], "only in this process"),
        (__file__, ["missing.bin"], r"Cannot read .*missing\.bin"),
        (Agent(__file__, mode=object()), [], "cannot be sent"),
    ],
)
def test_what_cannot_be_sent_is_explained(client, agent, files, message):
    with pytest.raises(errors.BadInput, match=message):
        client.submit("kuhn_poker", agent, files=files)


def test_a_games_name_may_hold_anything(client):
    assert client.leaderboard("kuhn_poker(players=3)").game == "kuhn_poker(players=3)"


@pytest.mark.slow
def test_a_team_is_sent_with_its_files_and_the_code_that_its_options_name(client, tmp_path):
    for seat in range(3):
        (tmp_path / str(seat)).mkdir()
        torch.save(spread_actor(seat, "old"), tmp_path / str(seat) / "actor.pt")
    (tmp_path / "encode.py").write_text("def same(observation):\n    return observation")
    members = [tmp_path / str(seat) / "actor.pt" for seat in range(3)]
    team = Agent(members, activation="relu", encoder=f"{tmp_path / 'encode.py'}:same")
    entry = client.submit("simple_spread", team, name="trio")
    with pytest.raises(errors.MissingOption, match="action_order=0,2,1,4,3") as asked:
        client.wait(entry)
    entry = client.wait(client.change_agent(entry, options=asked.value.readings[0]["options"]))
    assert "2-actor.pt as Agent 3" in entry.entries[0].read_as
