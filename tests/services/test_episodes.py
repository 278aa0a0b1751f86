"""Listing and downloading a match's episodes, and what may be seen beside a move."""

import io
import json
from datetime import timedelta

import chess.pgn
import pytest
from sqlalchemy import update

from arena.games.registry import load_game
from arena.services.agents.career import career_of
from arena.services.ladders.history import earlier_ratings
from arena.services.ladders.read import get_leaderboard
from arena.store.columns import now
from arena.store.tables import RatingPoint
from tests.support.endpoint import Endpoint, always


def listed(api, match, **filters):
    found, cursor = [], 0
    while cursor is not None:
        page = api.get(f"/matches/{match['id']}/episodes", cursor=cursor, limit=500, **filters)
        found, cursor = found + page["items"], page["next"]
    return found


def downloaded(api, match, suffix="jsonl", **filters):
    response = api.request("GET", f"/matches/{match['id']}/episodes.{suffix}", params=filters)
    assert response.status_code == 200, response.text
    return response.text


def test_filters_agree_with_the_result_across_shards(arena, monkeypatch):
    monkeypatch.setattr(load_game("tic_tac_toe-v1"), "shard_episodes", 16)
    monkeypatch.setattr(load_game("tic_tac_toe"), "shard_episodes", 16)
    match = arena.played("tic_tac_toe", "house/random", "house/heuristic", episodes=600, seed=1)
    second = match["result"]["agents"][1]
    for result, count in (("win", "wins"), ("draw", "draws"), ("loss", "losses")):
        assert len(listed(arena, match, result=result, agent=1)) == second[count]
    assert {each["ending"] for each in listed(arena, match, result="loss")} == {"heuristic won."}
    lines = [json.loads(line) for line in downloaded(arena, match).splitlines()]
    assert [line["episode"] for line in lines] == list(range(600))
    frames = arena.get(f"/matches/{match['id']}/episodes/599")["frames"]
    assert lines[-1]["actions"] == [frame["moves"][0]["action"] for frame in frames[1:]]
    assert match["ending"].startswith(f"heuristic beat random {second['wins']}–{second['losses']}")
    arena.get(f"/matches/{match['id']}/episodes", 422, agent=2)
    assert "Use jsonl" in arena.get(f"/matches/{match['id']}/episodes.pgn", 422)["detail"]


def test_faults_are_found_and_replies_go_only_to_the_owner(arena):
    with Endpoint(always("Pass.")) as endpoint:
        agent = arena.admitted(arena.register("llm:mute", base_url=endpoint.url))
        match = arena.played("tic_tac_toe", agent["id"], "house/random", episodes=2)
    assert [each["ending"] for each in listed(arena.nobody, match, fault="unparsable")] == [
        f"mute forfeited with a reply that named no move at move {move}." for move in (1, 2)
    ]
    assert not listed(arena, match, fault="timeout")
    assert "Pass." in downloaded(arena, match, fault="any")
    assert "Pass." not in downloaded(arena.nobody, match, fault="any")
    with arena.site.database.reading() as db:
        career = career_of(db, agent["id"], load_game("tic_tac_toe"))
    assert (career.faults, career.faulty_match_id) == ({"unparsable": 2}, match["id"])
    assert [(each.name, each.losses) for each in career.encounters] == [("random", 2)]


def test_a_seat_that_faults_on_the_winning_side_is_not_listed_as_a_winner(arena):
    with Endpoint(always("")) as endpoint:
        agent = arena.admitted(arena.register("llm:mute", game="chameleon", base_url=endpoint.url))
        match = arena.played("chameleon", agent["id"], "house/random", episodes=12, seed=1)
    assert match["result"]["agents"][0]["wins"] == 0
    assert not listed(arena, match, result="win")
    episodes = listed(arena, match)
    assert any(
        max(each["returns"]) == each["returns"][each["seats"].index("mute")] for each in episodes
    )
    for each in episodes:
        outcome, _, penalty = each["ending"].partition(" A fault ranks ")
        assert "mute" not in outcome
        assert "mute" in penalty


@pytest.mark.slow
def test_chess_is_downloaded_as_pgn(arena):
    match = arena.played("chess", "house/random", episodes=2, seed=1)
    text = io.StringIO(downloaded(arena, match, "pgn"))
    games = list(iter(lambda: chess.pgn.read_game(text), None))
    frames = arena.get(f"/matches/{match['id']}/episodes/1")["frames"]
    assert len(games) == 2
    assert [node.san() for node in games[1].mainline()] == [
        f["moves"][0]["name"] for f in frames[1:]
    ]


@pytest.mark.slow
def test_probabilities_are_the_policys_own_and_for_its_owner(arena, tmp_path):
    states = [card + rest for card in "012" for rest in ("", "p", "b", "pb")]
    (path := tmp_path / "keen.json").write_text(json.dumps(dict.fromkeys(states, (0.25, 0.75))))
    ada = arena.member("ada")
    agent = arena.admitted(ada.upload(path, game="kuhn_poker"))
    match = arena.played("kuhn_poker", agent["id"], "house/random", episodes=2)

    def weights(api):
        items = api.get(f"/matches/{match['id']}/episodes/0/probabilities")["items"]
        return {
            item["seat"]: {move["action"]: move["probability"] for move in item["moves"]}
            for item in items
        }

    even = {0: 0.5, 1: 0.5}
    assert weights(ada) == {0: {0: 0.25, 1: 0.75}, 1: even}
    assert weights(arena.nobody) == weights(arena.member("bo")) == {1: even}


def test_live_lists_what_is_on_and_varies_what_is_over(arena):
    kuhn = arena.played("kuhn_poker", "house/random", episodes=2)
    later = [arena.played("tic_tac_toe", "house/random", episodes=2) for _ in range(2)]
    own = arena.post("/seats", game="tic_tac_toe", agents=["house/random"], seat=1)
    assert arena.get("/live")["waiting"] == 1
    arena.work()
    live = arena.nobody.get("/live")
    assert [match["id"] for match in live["playing"]] == [own["id"]]
    recent = [match["id"] for match in live["recent"]]
    assert len({match["game"] for match in live["recent"][:2]}) == 2
    assert {kuhn["id"], later[0]["id"]} & set(recent)
    arena.get(f"/matches/{own['id']}/episodes/0/probabilities", 409)


def test_a_history_begins_once_the_rating_is_on_the_anchors_scale(arena):
    arena.played("tic_tac_toe", "house/perfect", "house/heuristic", episodes=40)
    assert arena.get("/agents/house-perfect/history")["items"] == []
    chart = {"game": "tic_tac_toe", "agent": "house-perfect"}
    assert arena.client.get("/charts/history.svg", params=chart).status_code == 200
    arena.played("tic_tac_toe", "house/heuristic", "house/random", episodes=40)
    [point] = arena.get("/agents/house-perfect/history")["items"]
    assert point["value"] == arena.board("tic_tac_toe")["perfect"]["elo"] > 1000


def test_the_recent_change_starts_from_a_rating_a_day_old(arena):
    arena.played("tic_tac_toe", "house/heuristic", "house/random", episodes=100, seed=1)
    game, elo = load_game("tic_tac_toe"), arena.board("tic_tac_toe")["heuristic"]["elo"]
    with arena.site.database.writing() as db:
        assert earlier_ratings(db, game, get_leaderboard(db, game)) == {}
        db.execute(update(RatingPoint).values(created_at=now() - timedelta(days=2)))
    arena.played("tic_tac_toe", "house/heuristic", "house/random", episodes=100, seed=2)
    with arena.site.database.reading() as db:
        assert earlier_ratings(db, game, get_leaderboard(db, game))[
            "house-heuristic"
        ] == pytest.approx(elo)
