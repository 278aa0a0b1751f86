"""A game of one seat on a server."""

import pytest
from sqlalchemy import select

from arena.store.tables import Match
from tests.support.gymnasium_environments import NAME
from tests.support.one_seat import CATCH, write_agents
from tests.support.pages import Visitor


def seeds_of(arena, agent):
    with arena.site.database.reading() as db:
        matches = db.scalars(select(Match).filter_by(origin="ladder"))
        return {match.plan.seed for match in matches if match.agents[0].id == agent["id"]}


@pytest.mark.slow
def test_a_ladder_shares_deals_only_with_agents_that_could_not_have_seen_them(make_arena, tmp_path):
    arena = make_arena(ladder=True)
    stayer, twin, catcher = write_agents(tmp_path)
    early = [arena.upload(path, game=CATCH) for path in (stayer, twin)]
    arena.work()
    late = arena.admitted(arena.upload(catcher, game=CATCH))
    assert seeds_of(arena, early[0]) & seeds_of(arena, early[1])
    assert seeds_of(arena, late).isdisjoint(seeds_of(arena, early[0]) | seeds_of(arena, early[1]))
    board = arena.get(f"/leaderboards/{CATCH}")
    assert (board["entries"][0]["name"], board["entries"][0]["mean_return"]) == ("catcher", 1)
    refusal = arena.post(f"/agents/{late['id']}/exploitability", 422)
    assert "needs other players" in refusal["detail"]
    visitor = Visitor(arena)
    assert "Neighbours on the same seeds" in visitor.get(f"/leaderboards/{CATCH}").text
    for path in ("/", "/games", f"/games/{CATCH}", f"/agents/{late['id']}", "/matches"):
        visitor.get(path)


def test_a_tournament_and_a_comparison_are_paired(make_arena, tmp_path):
    arena = make_arena(ladder=False)
    ids = [arena.admitted(arena.upload(p, game=CATCH))["id"] for p in write_agents(tmp_path)]
    held = arena.post("/tournaments", name="Cup", game=CATCH, agents=ids, episodes=60)
    compared = arena.post("/comparisons", game=CATCH, new=ids[2], old=ids[0])
    arena.work()
    board = arena.get(f"/tournaments/{held['id']}")["leaderboard"]
    assert [gap["lead"]["value"] == 0 for gap in board["gaps"]] == [False, True]
    assert arena.get(f"/matches/{compared['id']}")["comparison"]["decision"] == "better"
    for path in (f"/tournaments/{held['id']}", f"/matches/{compared['id']}"):
        Visitor(arena).get(path)


def test_a_lone_person_is_not_shown_the_secrets(make_arena):
    arena = make_arena(ladder=False)
    match = f"/matches/{arena.post('/seats', game=f'{NAME}:Safe')['id']}"
    while turn := (view := arena.get(f"{match}/seat"))["your_turn"]:
        assert "The digit is" not in str(view)
        arena.post(f"{match}/moves", turn=turn["turn"], action=max(turn["moves"]))
    assert "The digit is" in view["frames"][-1]["state"]["text"]


def test_a_person_plays_alone(make_arena):
    arena = make_arena(ladder=False)
    arena.post("/games", game=CATCH)
    visitor = Visitor(arena)
    (form,) = visitor.get(f"/play?game={CATCH}").all("form", action="/play", method="post")
    match_id = visitor.submit(form)["path"].rpartition("/")[2]
    for turn in range(9):
        arena.call("POST", f"/matches/{match_id}/moves", 202, json={"turn": turn, "action": 1})
    arena.work()
    assert arena.get(f"/matches/{match_id}")["result"]["agents"][0]["mean_return"] in (-1, 1)
