"""What a match keeps, and what an LLM's owner pays, when play stops early."""

import pytest

from arena.games.registry import load_game
from arena.matchmaking.fixtures import pairing
from arena.matchmaking.next_matches import Booking
from arena.services.ladders.booking import book
from tests.support.endpoint import Endpoint, first_legal, last_legal
from tests.support.timing import steady_ladder


def on_call(endpoint, number, act):
    """Acts while that call, counted from now, is in flight."""
    endpoint.requests.clear()

    def behave(request):
        if len(endpoint.requests) == number:
            act()
        return first_legal(request)

    endpoint.behaviour = behave


@pytest.mark.usefixtures("lockstep")
def test_a_cancelled_match_keeps_its_score_and_is_not_rated(arena, endpoint, enter_llm):
    agent = enter_llm(concurrency=1)["id"]
    match = arena.post("/matches", game="tic_tac_toe", agents=[agent, "house/perfect"], episodes=40)
    path = f"/matches/{match['id']}"
    on_call(endpoint, 70, lambda: arena.patch(f"/agents/{agent}", status="paused"))
    arena.work()
    seen = arena.get(path)
    assert (seen["status"], 0 < seen["episodes_done"] < 40) == ("waiting", True)
    assert arena.board("tic_tac_toe")["talker"]["episodes"] == seen["episodes_done"]

    arena.post(f"{path}/cancel", 200)
    arena.work()
    cancelled = arena.get(path)
    assert (cancelled["outcome"], cancelled["mean_returns"]) == ("cancelled", seen["mean_returns"])
    assert cancelled["result"]["episodes"] == seen["episodes_done"]
    assert len(arena.get(f"{path}/episodes")["items"]) >= seen["episodes_done"]
    assert arena.get(f"{path}/episodes/0")["frames"]
    assert arena.board("tic_tac_toe")["talker"]["episodes"] == 0


def test_spending_stops_at_the_next_call(arena, endpoint, enter_llm):
    changes = [{"status": "paused"}, {"status": "retired"}, {"options": {"budget_calls": 1}}]
    for number, change in enumerate(changes):
        agent = enter_llm(f"talker{number}", concurrency=1)["id"]
        on_call(endpoint, 5, lambda a=agent, c=change: arena.patch(f"/agents/{a}", **c))
        arena.played("tic_tac_toe", agent, "house/random", episodes=40)
        assert len(endpoint.requests) == 5, change


def test_newcomers_spend_only_what_a_settled_llms_owner_allows(make_arena, endpoint, monkeypatch):
    steady_ladder(monkeypatch, 1e-6, agent_seconds=900, chip_margin=0.02)
    arena = make_arena(ladder=True, ladder_elo_margin=200)

    def enter(name, url):
        return arena.admitted(arena.register("llm:m", game="kuhn_poker", name=name, base_url=url))

    def calls_for(newcomer):
        endpoint.requests.clear()
        with Endpoint(last_legal) as other:
            enter(newcomer, other.url)
        assert arena.board("kuhn_poker")[newcomer]["episodes"] > 0
        return len(endpoint.requests)

    agent = enter("settled", endpoint.url)
    assert calls_for("first") == 0
    arena.patch(f"/agents/{agent['id']}", options={"ladder_calls": 40})
    assert 0 < calls_for("second") <= 40


def test_a_match_that_waits_for_one_llm_does_not_hold_the_other_up(
    make_arena, endpoint, monkeypatch
):
    steady_ladder(monkeypatch, 1e-6)
    arena, game = make_arena(ladder=True), load_game("kuhn_poker")
    away, here = (
        arena.register("llm:m", game=game.name, name=name, base_url=endpoint.url)["id"]
        for name in ("away", "here")
    )
    while any(arena.get(f"/agents/{each}")["status"] != "active" for each in (away, here)):
        assert arena.work(most=1)
    with arena.site.database.writing() as db:
        match_id = book(db, game, Booking(pairing(game, away, here), 16)).id
    arena.patch(f"/agents/{away}", status="paused")
    while arena.board("kuhn_poker").get("here", {}).get("episodes", 0) < 100:
        assert arena.work(most=5)
    assert arena.get(f"/matches/{match_id}")["status"] == "waiting"


def test_only_a_match_that_is_being_played_links_to_its_live_game(arena, endpoint, enter_llm):
    agent = enter_llm(concurrency=1)["id"]
    match = arena.post("/matches", game="tic_tac_toe", agents=[agent, "house/random"], episodes=2)

    def links():
        page = arena.client.get(f"/matches/{match['id']}?episode=0")
        assert page.status_code == 200
        return "Back to the live game" in page.text

    assert links()
    on_call(endpoint, 2, lambda: arena.patch(f"/agents/{agent}", status="paused"))
    arena.work()
    assert (arena.get(f"/matches/{match['id']}")["status"], links()) == ("waiting", False)
