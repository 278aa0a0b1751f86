"""On a ladder and in a server's tournament, the entrants of each side meet those of the other."""

import csv

import pytest


@pytest.mark.slow
def test_a_ladder_fills_the_table_of_sellers_by_buyers_and_comes_to_rest(make_arena, monkeypatch):
    monkeypatch.setattr("arena.matchmaking.next_matches.MOST_SCENARIO_BLOCKS", 24)
    arena = make_arena(ladder=True)
    arena.post("/games", game="bargaining")
    arena.work()
    sellers = arena.get("/leaderboards/bargaining")
    (buyers,) = sellers["other_roles"]
    for own, other in ((sellers, buyers), (buyers, sellers)):
        assert own["payoffs"]["opponents"] == [entry["name"] for entry in other["entries"]]
        assert None not in [cell for line in own["payoffs"]["matrix"] for cell in line]
        weights = [entry["measures"]["equilibrium_weight"]["value"] for entry in own["entries"]]
        assert sum(weights) == pytest.approx(1)
    asked = {"format": "csv", "table": "cross_play", "role": "buyer"}
    table = arena.request("GET", "/leaderboards/bargaining", params=asked).text
    cells = {(row["agent"], row["with"]): row for row in csv.DictReader(table.splitlines())}
    assert len(cells) == 36
    assert float(cells["hardliner", "eager"]["value"]) > float(cells["eager", "hardliner"]["value"])


def test_a_tournament_plays_each_way_round_and_an_agent_against_itself(arena):
    terms = {
        "name": "Market",
        "game": "bargaining",
        "agents": ["house-eager", "house-shrewd"],
        "episodes": 4,
    }
    started = arena.post("/tournaments", **terms)
    arena.work()
    ended = arena.get(f"/tournaments/{started['id']}")
    assert sum(pairing["second"] is not None for pairing in ended["pairings"]) == 4
    assert None not in [cell for line in ended["leaderboard"]["payoffs"]["matrix"] for cell in line]
    page = arena.client.get(f"/tournaments/{started['id']}").text
    assert page.count("<h2>Cross-play</h2>") == 2
