import pytest

from arena.local.play import play

PAIR = ("house/heuristic", "house/random")


def test_the_server_plays_the_very_match_that_the_command_does(arena):
    match = arena.played("leduc_poker", "house/cfr", "house/random", episodes=20_001, seed=7)
    local = play("leduc_poker", "cfr", "random", episodes=20_001, seed=7)
    assert (match["status"], match["result"]["episodes"]) == ("finished", 20_002)
    assert match["result"] | {"seconds": 0} == local.model_dump(mode="json") | {"seconds": 0}
    last = arena.get(f"/matches/{match['id']}/episodes/20001")
    assert [seat["name"] for seat in last["seats"]] == ["random", "cfr"]
    assert last["frames"][-1]["returns"] == last["returns"]
    assert "0 to 20001" in arena.get(f"/matches/{match['id']}/episodes/20002", 404)["detail"]


def test_the_stream_shows_an_episode_ends_and_resumes(arena):
    match = arena.played("connect_four", *PAIR, episodes=10)
    events = arena.events(match["id"])
    frames = [data for _, kind, data in events if kind == "frame"]
    replay = arena.get(f"/matches/{match['id']}/episodes/0")
    assert [number for number, _, _ in events] == list(range(1, len(events) + 1))
    assert [frame["state"] for frame in frames] == [frame["state"] for frame in replay["frames"]]
    assert [kind for _, kind, _ in events[-2:]] == ["progress", "end"]
    assert events[-2][2]["episodes"] == 10
    assert events[-2][2]["text"] == {
        "episodes": "10",
        "agents": [
            {"mean_return": "1.00", "wins": "10", "draws": "0", "losses": "0"},
            {"mean_return": "−1.00", "wins": "0", "draws": "0", "losses": "10"},
        ],
    }
    assert arena.events(match["id"], after=3) == events[3:]
    assert arena.events(match["id"], after=len(events)) == []
    arena.get("/matches/none/events", 404)


def test_nothing_hidden_shows_before_the_end(arena):
    match = arena.post("/matches", game="kuhn_poker", agents=["house/cfr"], episodes=2, seed=5)
    assert match["seed"] is None
    arena.work()
    *during, last = [data for _, kind, data in arena.events(match["id"]) if kind == "frame"]
    assert all(frame["state"]["cards"] == [None, None] for frame in during)
    assert all(last["state"]["cards"])
    assert arena.get(f"/matches/{match['id']}")["seed"] == 5


def test_only_an_administrators_match_is_rated_and_a_repeat_counts_once(arena):
    arena.member("ada").post("/matches", game="connect_four", agents=PAIR, episodes=50)
    arena.work()
    assert arena.board("connect_four")["heuristic"]["episodes"] == 0
    arena.played("connect_four", *PAIR, episodes=20, seed=1)
    arena.played("connect_four", *PAIR[::-1], episodes=40, seed=1)
    arena.played("connect_four", *PAIR, episodes=10, seed=2)
    assert arena.board("connect_four")["heuristic"]["episodes"] == 50


def test_a_cancelled_match_stops_and_is_not_rated(arena):
    match = arena.post(
        "/matches", game="kuhn_poker", agents=["house/cfr", "house/random"], episodes=50_000
    )
    arena.work(most=3)
    assert arena.get(f"/matches/{match['id']}")["episodes_done"] == 16_384
    assert arena.post(f"/matches/{match['id']}/cancel", 200)["status"] == "cancelled"
    arena.work()
    assert arena.get(f"/matches/{match['id']}")["episodes_done"] == 16_384
    assert arena.events(match["id"])[-1][2]["status"] == "cancelled"
    assert arena.board("kuhn_poker")["cfr"]["episodes"] == 0
    finished = arena.played("kuhn_poker", "house/cfr", episodes=2)
    arena.post(f"/matches/{finished['id']}/cancel", 409)


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"agents": ["house/nobody"]}, 404, "random, heuristic, mcts"),
        ({"agents": ["12345"]}, 404, "no agent with the id"),
        ({"agents": ["house/random"] * 3}, 422, "2 seats"),
        ({"agents": ["house/mcts,simulations=0"]}, 422, "simulations"),
        ({"agents": []}, 422, "agents"),
        ({"episodes": 0}, 422, "episodes"),
        ({"episodes": 10**9}, 422, "ARENA_MAX_EPISODES"),
        ({"seed": -1}, 422, "seed"),
        ({"epsiodes": 4}, 422, "epsiodes"),
    ],
)
def test_a_wrong_request_gets_a_problem_document(arena, request_, status, cause):
    response = arena.request(
        "POST", "/matches", json={"game": "connect_four", "agents": PAIR, **request_}
    )
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status
    assert cause in response.json()["detail"]
    assert arena.get("/matches")["items"] == []


def test_lists_page_and_filter(arena):
    ids = [arena.post("/matches", game="connect_four", agents=PAIR)["id"] for _ in range(5)]
    other = arena.post("/matches", game="connect_four", agents=["house/mcts", "house/random"])["id"]
    first = arena.get("/matches", agent=PAIR, limit=3)
    second = arena.get("/matches", agent=PAIR, limit=3, cursor=first["next"])
    assert [match["id"] for match in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None
    assert [match["id"] for match in arena.get("/matches", agent="house/mcts")["items"]] == [other]
    assert arena.get("/matches", game="kuhn_poker")["items"] == []


@pytest.mark.parametrize(
    ("game", "new", "old", "decision"),
    [
        ("connect_four", "heuristic", "random", "better"),
        ("connect_four", "random", "heuristic", "not_better"),
        ("leduc_poker", "cfr", "random", "better"),
        ("simple_spread", "matching", "random", "better"),
        ("prisoners_dilemma", "tit_for_tat", "always_defect", "better"),
        ("bargaining", "eager", "shrewd", "not_better"),
    ],
)
def test_a_comparison_stops_as_soon_as_it_knows(arena, game, new, old, decision):
    match = arena.post("/comparisons", game=game, new=f"house/{new}", old=f"house/{old}", seed=1)
    arena.work()
    match = arena.get(f"/matches/{match['id']}")
    assert (match["status"], match["comparison"]["decision"]) == ("finished", decision)
    assert match["comparison"]["episodes"] == match["result"]["episodes"] < 3000
    if match["comparison"]["elo"] is None:
        lead = match["mean_returns"][0] - match["mean_returns"][1]
        assert match["comparison"]["mean_return"] == pytest.approx(lead)
    assert not match["rated"]


def test_a_person_plays_tic_tac_toe_to_its_end_and_holds_no_worker(arena):
    ada = arena.member("ada")
    match = ada.post("/seats", game="tic_tac_toe", agents=["house/perfect"], seat=1)
    path = f"/matches/{match['id']}"
    assert ada.get(f"{path}/seat")["your_turn"] is None
    arena.work()
    arena.get(f"{path}/seat", 403)
    while turn := ada.get(f"{path}/seat")["your_turn"]:
        move = {"turn": turn["turn"], "action": int(min(turn["moves"]))}
        ada.post(f"{path}/moves", 422, turn=turn["turn"], action=9)
        ada.post(f"{path}/moves", **move)
        ada.post(f"{path}/moves", 409, **move)
        arena.work()
    ended = ada.get(path)
    assert (ended["status"], ended["rated"], ended["result"]["episodes"]) == ("finished", False, 1)
    assert ended["result"]["agents"][0]["wins"] == 0
    assert ada.get(f"{path}/seat")["frames"][-1]["over"]


def test_a_person_sees_their_own_card_and_spectators_see_none(arena):
    match = arena.post("/seats", game="leduc_poker", agents=["house/cfr"], seat=0)
    arena.work()
    own, other = arena.get(f"/matches/{match['id']}/seat")["frames"][-1]["state"]["cards"]
    assert (bool(own), other) == (True, None)
    watched = arena.nobody.get(f"/matches/{match['id']}/episodes/0", seat=0)
    assert watched["frames"][-1]["state"]["cards"] == [None, None]
