"""The commands that call a server."""

import socket

import pytest

from tests.support.commands import run
from tests.support.endpoint import Endpoint

pytestmark = pytest.mark.usefixtures("client")


def test_submit_then_read_the_leaderboard(arena, table, tmp_path):
    ended = run("submit", "kuhn_poker", f"{table},name=brave")
    assert "brave, version 1, is active in kuhn_poker." in ended.out
    assert "/agents/" in ended.err
    again = run("submit", "kuhn_poker", table, "--name", "brave", "--no-wait", "--json").json
    assert again == arena.get("/agents", name="brave")["items"][0]
    assert (again["version"], again["status"]) == (2, "checking")

    arena.work()
    assert run("leaderboard", "kuhn_poker", "--json").json == arena.get("/leaderboards/kuhn_poker")
    assert "brave" in run("leaderboard", "kuhn_poker", "--export", tmp_path / "board.md").out
    assert "brave" in (tmp_path / "board.md").read_text()


def test_a_folder_is_submitted_as_several_agents_or_as_versions(arena, table, tmp_path):
    for step in (1000, 200):
        (tmp_path / "run").mkdir(exist_ok=True)
        (tmp_path / f"run/step_{step}.json").write_text(table.read_text())
    submit = ("submit", "kuhn_poker", tmp_path / "run", "--on-request", "--json")
    names = [each["name"] for each in run(*submit, "--name", "cfr+").json["items"]]
    assert names == ["cfr+/step_200", "cfr+/step_1000"]
    assert "--name" in run(*submit, "--versions", status=2).err
    run(*submit, "--versions", "--name", "bold")
    points = run("agents", "curve", "bold", "--play", "--json").json["points"]
    assert [(each["name"], each["step"]) for each in points] == [
        ("bold v1", 200),
        ("bold v2", 1000),
    ]
    assert all(each["elo"] > 1000 for each in points)


def test_an_agent_from_start_to_end(arena, table):
    assert "arena submit" in run("agents", "list").out
    run("submit", "kuhn_poker", table, "--on-request")
    assert "active on request" in run("agents", "list", "--game", "kuhn_poker").out
    assert run("agents", "list", "--json").json == arena.get("/agents", house=False)
    assert run("agents", "list", "--owner", "ada", "--json").json["items"] == []

    changed = run("agents", "change", "bold", "--ladder", "--description", "Bets.", "--json").json
    assert (changed["on_request"], changed["description"]) == (False, "Bets.")
    assert "bold, version 1, is paused." in run("agents", "pause", "bold").out
    assert "is active." in run("agents", "resume", changed["id"]).out
    assert "new version" in run("agents", "change", "bold", "mode=greedy", status=2).err
    assert "sk-key" not in run("agents", "change", "bold", "sk-key", status=2).err
    assert "is retired." in run("agents", "retire", "bold").out
    assert "arena agents list" in run("agents", "pause", "timid", status=2).err


def test_a_game_is_added_under_its_usual_name(arena):
    assert "kuhn_poker(players=3) is open" in run("add-game", "kuhn_poker-v1( players = 3 )").out
    assert "kuhn_poker(players=3)" in [game["name"] for game in arena.get("/games")["items"]]


def test_a_rejection_is_bad_input(table):
    assert "bold was rejected" in run("submit", "connect_four", table, status=2).err


def test_a_server_that_is_away_is_not(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert (
            f"No answer came from {url}" in run("leaderboard", "chess", "--url", url, status=1).err
        )


def test_a_schedule_from_start_to_end(arena):
    assert "arena schedule add" in run("schedule", "list").out
    terms = ["--cron", "0 3 * * *", "--name", "Nightly", "--format", "swiss", "--episodes", 8]
    added = run("schedule", "add", "kuhn_poker", "random", "cfr", *terms, "--json").json
    assert (added["format"], added["episodes"], len(added["agents"])) == ("swiss", 8, 2)
    assert run("schedule", "list", "--json").json == arena.get("/schedules")
    assert "03:00 UTC" in run("schedule", "list").out
    changed = run("schedule", "change", "Nightly", "--cron", "30 4 * * *", "--json").json
    assert (changed["cron"], changed["agents"]) == ("30 4 * * *", added["agents"])
    assert "paused" in run("schedule", "pause", "Nightly").out
    assert run("schedule", "resume", added["id"], "--json").json["paused"] is False

    run("schedule", "add", "tic_tac_toe", *terms)
    assert added["id"] in run("schedule", "delete", "Nightly", status=2).err
    run("schedule", "delete", added["id"])
    assert [each["game"] for each in arena.get("/schedules")["items"]] == ["tic_tac_toe"]
    assert "no schedule" in run("schedule", "pause", added["id"], status=2).err
    assert "Error" in run("schedule", "add", "kuhn_poker", "--cron", "nightly", status=2).err


def test_a_new_address_is_said_to_drop_the_key(arena):
    with Endpoint() as endpoint:
        options = {"base_url": endpoint.url, "api_key": "key-canary"}
        arena.admitted(arena.register("llm:scripted", name="talker", **options))
    assert "no API key" not in run("agents", "change", "talker", "timeout=9").err
    assert "no API key" in run("agents", "change", "talker", f"base_url={endpoint.url}/b").err
