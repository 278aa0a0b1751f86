"""Nobody but its owner, or an administrator who names it, makes an LLM spend."""

import pytest

from arena.store.tables import Schedule
from tests.services.test_tournaments import at, next_run, schedule

GAME = "kuhn_poker"


@pytest.fixture
def arena(make_arena, endpoint):
    return make_arena(allowed_endpoints=f"127.0.0.1:{endpoint.port}")


@pytest.fixture
def llms(arena, endpoint, enter_llm):
    """The ids of a member's and of the administrator's, which have made no call since admission."""
    ids = [enter_llm("adas", arena.member("ada"), game=GAME), enter_llm("admins", game=GAME)]
    endpoint.requests.clear()
    return [each["id"] for each in ids]


def names(tournament):
    return [tag["name"] for tag in tournament["agents"]]


def test_another_member_cannot_set_it_to_play(arena, endpoint, llms):
    bob, llm = arena.member("bob"), llms[0]
    bob.post("/matches", 403, game=GAME, agents=["house/random", llm])
    bob.post("/comparisons", 403, game=GAME, new="house/random", old=llm)
    bob.post("/seats", 403, game=GAME, agents=[llm])
    bob.post(f"/agents/{llm}/exploitability", 403)
    bob.post("/tournaments", 403, name="Cup", game=GAME, agents=["house/random", llm])
    bob.patch(f"/agents/{llm}", 403, options={"ladder_calls": 100})
    arena.work()
    assert endpoint.requests == []


def test_a_tournament_of_everyone_takes_only_the_llms_of_whoever_starts_it(arena, llms):
    before = arena.get(f"/agents/{llms[0]}")["usage"]
    cup = arena.post("/tournaments", name="Open", game=GAME, episodes=2)
    arena.work()
    assert (names(cup), cup["left_out"]) == (["admins", "cfr", "random"], ["adas"])
    assert arena.get(f"/agents/{llms[0]}")["usage"] == before
    assert "must be named: adas." in arena.client.get(f"/tournaments/{cup['id']}").text


def test_a_schedule_of_everyone_plays_only_the_llms_that_it_names(arena, endpoint, llms):
    with at(2027, 1, 1, 12) as clock:
        path = f"/schedules/{schedule(arena, '@daily')['id']}"
        run = next_run(arena, clock)
        assert (names(run), run["left_out"]) == (["cfr", "random"], ["adas", "admins"])
        assert (run["status"], run["matches_done"], endpoint.requests) == ("finished", 1, [])
        assert arena.patch(path, format="gauntlet")["challenger"] == "house-cfr"
        arena.patch(path, challenger=llms[0])
        run = next_run(arena, clock)
        assert (names(run), run["left_out"]) == (["adas", "cfr", "random"], ["admins"])

        # As 0.1.0 stored a gauntlet, whose challenger was whoever came first by name.
        with arena.site.database.writing() as db:
            row = db.get_one(Schedule, run["schedule_id"])
            row.terms = row.terms.model_copy(update={"challenger": None})
        assert next_run(arena, clock)["id"] == run["id"]
        assert "budget of adas" in arena.get(path)["reason"]
