from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.support.arenas import tick
from tests.support.endpoint import always, refusal

FIELD = [
    "house/random",
    "house/mcts,simulations=300",
    "house/heuristic",
    "house/mcts,simulations=10",
    "house/mcts,simulations=2",
]
SCRIPT = "def act(observation, legal_actions):\n    return legal_actions[0]\n"
BEST = "mcts,simulations=300"


def hold(arena, **terms):
    terms = {"name": "Cup", "game": "connect_four", "episodes": 40, "seed": 1, **terms}
    tournament = arena.post("/tournaments", **terms)
    arena.work()
    return arena.get(f"/tournaments/{tournament['id']}")


@pytest.mark.parametrize(
    ("format_", "matches", "byes"),
    [("round_robin", 10, 0), ("swiss", 6, 3), ("knockout", 4, 3), ("gauntlet", 4, 0)],
)
def test_each_format_runs_to_its_standings(arena, format_, matches, byes):
    tournament = hold(arena, format=format_, agents=FIELD)
    assert tournament["status"] == "finished"
    assert tournament["matches_done"] == tournament["matches_planned"] == matches
    assert sum(row["byes"] for row in tournament["standings"]) == byes
    assert BEST in [row["entrant"] for row in tournament["standings"] if row["rank"] == 1]
    assert sum(row["episodes"] for row in tournament["leaderboard"]["entries"]) == 2 * 40 * matches
    assert tournament["rules"]


def test_a_seed_repeats_a_tournament_and_final_standings_never_change(arena, enter_llm):
    agents = [enter_llm()["id"], "house/random", "house/heuristic"]
    first, second = (hold(arena, game="tic_tac_toe", agents=agents, episodes=4) for _ in range(2))
    assert (first["standings"], first["leaderboard"]) == (
        second["standings"],
        second["leaderboard"],
    )
    assert arena.board("tic_tac_toe")["talker"]["episodes"] == 8
    arena.patch(f"/agents/{agents[0]}", status="retired")
    arena.work()
    assert arena.get(f"/tournaments/{first['id']}") == first
    arena.post(f"/tournaments/{first['id']}/cancel", 409)


def test_entrants_are_frozen_at_the_start(arena, enter_llm):
    tournament = arena.post("/tournaments", name="Open", game="tic_tac_toe", episodes=2)
    enter_llm()
    entries = arena.get(f"/tournaments/{tournament['id']}")["leaderboard"]["entries"]
    assert {entry["name"] for entry in entries} == {"random", "heuristic", "mcts", "perfect"}


@pytest.mark.parametrize("format_", ["round_robin", "swiss", "knockout"])
def test_an_agent_that_fails_stalls_nobody(arena, endpoint, enter_llm, format_):
    agents = [enter_llm()["id"], "house/random", "house/heuristic", "house/perfect"]
    endpoint.behaviour = always(refusal(503))
    tournament = hold(arena, game="tic_tac_toe", format=format_, agents=agents)
    assert (tournament["status"], "then a walkover" in tournament["reason"]) == ("running", True)
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=1)):
        arena.work()
    tournament = arena.get(f"/tournaments/{tournament['id']}")
    rows = {row["entrant"]: row for row in tournament["standings"]}
    assert tournament["status"] == "finished"
    assert (rows["talker"]["withdrawn"], rows["talker"]["points"]) == (True, 0)
    assert "talker could not play on." in tournament["leaderboard"]["notes"]


def test_cancelling_stops_its_matches(arena):
    tournament = arena.post(
        "/tournaments", name="Cup", game="connect_four", agents=FIELD, episodes=2
    )
    arena.work(most=4)
    assert arena.post(f"/tournaments/{tournament['id']}/cancel", 200)["status"] == "cancelled"
    arena.work()
    statuses = [
        match["status"] for match in arena.get("/matches", tournament=tournament["id"])["items"]
    ]
    assert sorted(statuses) == ["cancelled"] * 9 + ["finished"]
    assert arena.get(f"/tournaments/{tournament['id']}")["status"] == "cancelled"


def test_a_dilemma_is_ranked_on_its_scenarios_and_never_by_knockout(arena):
    terms = {"game": "prisoners_dilemma", "agents": ["house/always_defect", "house/tit_for_tat"]}
    board = hold(arena, **terms, episodes=2)["leaderboard"]
    assert [(row["name"], row["elo"]) for row in board["entries"]] == [
        ("tit_for_tat", None),
        ("always_defect", None),
    ]
    assert board["payoffs"]["matrix"] == [[60, 19], [24, 20]]
    assert (
        "round_robin"
        in arena.post("/tournaments", 422, name="Cup", format="knockout", **terms)["detail"]
    )


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"agents": ["house/random"]}, "two entrants"),
        ({"agents": ["house/random"] * 2}, "twice"),
        ({"format": "league"}, "round_robin"),
        ({"cron": "every night"}, "five fields"),
        ({"timezone": "Berlin"}, "Europe/Berlin"),
    ],
)
def test_wrong_terms_are_explained(arena, terms, cause):
    terms = {"name": "Nightly", "game": "kuhn_poker", "cron": "0 3 * * *", **terms}
    assert cause in arena.post("/schedules", 422, **terms)["detail"]


def at(*moment):
    return time_machine.travel(datetime(*moment, tzinfo=UTC))


def schedule(arena, cron, timezone="UTC", **terms):
    terms = {"name": "Nightly", "game": "kuhn_poker", "episodes": 2, **terms}
    return arena.post("/schedules", cron=cron, timezone=timezone, **terms)


def started(arena):
    return len(arena.get("/tournaments")["items"])


def test_two_schedulers_start_one_tournament_for_each_due_time(arena, make_arena):
    sites = [arena.site, make_arena().site] * 2
    with at(2027, 1, 1, 12):
        created = schedule(arena, "0 3 * * *")
        assert created["next_runs"][:2] == ["2027-01-02T03:00:00Z", "2027-01-03T03:00:00Z"]
        tick(arena.site)
    for day in (2, 3):
        with at(2027, 1, day, 3), ThreadPoolExecutor(4) as pool:
            assert started(arena) == day - 2
            list(pool.map(tick, sites * 2))
            assert started(arena) == day - 1


@pytest.mark.parametrize("night", [(2027, 3, 27, 22), (2027, 10, 30, 22)])
def test_a_time_that_the_clock_skips_or_repeats_starts_one(arena, night):
    with at(*night) as clock:
        schedule(arena, "30 2 * * *", "Europe/Berlin")
        for _ in range(24):
            clock.shift(timedelta(minutes=15))
            tick(arena.site)
    assert started(arena) == 1


def test_after_downtime_one_run_catches_up_and_a_pause_starts_none(arena):
    with at(2027, 1, 1, 12) as clock:
        path = f"/schedules/{schedule(arena, '0 * * * *')['id']}"
        clock.shift(timedelta(days=9, minutes=5))
        tick(arena.site)
        tick(arena.site)
        assert started(arena) == 1
        arena.work()
        assert arena.patch(path, paused=True)["next_runs"] == []
        clock.shift(timedelta(days=1))
        tick(arena.site)
        arena.patch(path, paused=False)
        tick(arena.site)
        assert started(arena) == 1
        arena.call("DELETE", path, 204)
        arena.get(path, 404)
        assert arena.get("/tournaments")["items"][0]["status"] == "finished"


def test_a_schedule_says_why_it_started_nothing_and_carries_on(arena, enter_llm):
    agent = enter_llm()
    with at(2027, 1, 1, 12) as clock:
        created = schedule(
            arena, "@daily", game="tic_tac_toe", agents=[agent["id"], "house/random"]
        )
        for status, count in (("paused", 0), ("active", 1)):
            arena.patch(f"/agents/{agent['id']}", status=status)
            clock.shift(timedelta(days=1))
            tick(arena.site)
            reason = arena.get(f"/schedules/{created['id']}")["reason"]
            assert (started(arena), "two entrants" in (reason or "")) == (count, not count)


def next_run(arena, clock):
    clock.shift(timedelta(days=1))
    tick(arena.site)
    arena.work()
    return arena.get("/tournaments")["items"][0]


def test_a_schedule_plays_the_newest_versions_and_never_the_same_deals(arena, enter_llm):
    first = enter_llm()["id"]
    with at(2027, 1, 1, 12) as clock:
        made = schedule(arena, "@daily", game="tic_tac_toe", agents=[first, "house/random"], seed=7)
        runs = [next_run(arena, clock)]
        second = enter_llm()["id"]
        runs.append(next_run(arena, clock))
        arena.patch(f"/agents/{first}", status="retired")
        runs.append(next_run(arena, clock))
    assert [run["agents"][0]["id"] for run in runs] == [first, second, second]
    assert len({run["seed"] for run in runs}) == 3
    assert arena.patch(f"/schedules/{made['id']}", episodes=4)["agents"][0] == second


def test_a_gauntlet_keeps_its_challenger_or_does_not_start(arena, tmp_path):
    def enter(name):
        (file := tmp_path / f"{name}.py").write_text(SCRIPT)
        return arena.admitted(arena.upload(file, game="tic_tac_toe"))["id"]

    challenger = enter("bold")
    terms = {"game": "tic_tac_toe", "format": "gauntlet"}
    with at(2027, 1, 1, 12) as clock:
        path = f"/schedules/{schedule(arena, '@daily', **terms)['id']}"
        enter("aardvark")
        run = next_run(arena, clock)
        assert [tag["name"] for tag in run["agents"][:2]] == ["bold", "aardvark"]
        arena.patch(path, agents=["house/random", "house/perfect"], challenger=challenger)
        assert arena.patch(path, agents=["house/random"])["challenger"] == challenger
        arena.patch(f"/agents/{challenger}", status="paused")
        assert next_run(arena, clock)["id"] == run["id"]
        assert "bold is paused" in arena.get(path)["reason"]


def test_a_schedule_for_one_time_runs_once_even_if_the_server_was_down_then(arena):
    with at(2030, 3, 1, 12):
        made = schedule(arena, "2030-03-01 18:00", "Europe/Berlin")
        assert made["next_runs"] == ["2030-03-01T17:00:00Z"]
        assert made["when"] == "Once, at 18:00 on 2030-03-01 (Europe/Berlin)"
        late = {"name": "Late", "game": "kuhn_poker", "cron": "2030-03-01T12:30+01:00"}
        assert "has passed" in arena.post("/schedules", 422, **late)["detail"]
        tick(arena.site)
        assert not arena.get("/tournaments")["items"]
    for day in (3, 4):
        with at(2030, 3, day):
            tick(arena.site)
            assert len(arena.get("/tournaments")["items"]) == 1
            assert arena.patch(f"/schedules/{made['id']}", name="Done")["next_runs"] == []
