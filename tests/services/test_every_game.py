"""Each game on a server: its ladder, its pages, and a person in a seat."""

from urllib.parse import quote

import pytest

from arena.games.registry import game_ids, load_game
from arena.services.matches.human import playable_by_people

ADAPTED = ["openspiel:nim(pile_sizes=1;2;3)", "pettingzoo:mpe/simple_adversary"]


@pytest.fixture
def database_url():
    """What differs between the databases does not differ between games."""


@pytest.mark.slow
@pytest.mark.parametrize("name", [*game_ids(), *ADAPTED])
def test_its_ladder_books_matches_and_its_results_reach_the_pages(make_arena, name):
    arena = make_arena(ladder=True)
    name = arena.post("/games", game=name)["name"]
    arena.work(most=1)
    booked = arena.get("/matches", game=name, origin="ladder")["items"]
    assert booked or len(load_game(name).house_agents()) == 1
    for match in booked:
        arena.post(f"/matches/{match['id']}/cancel", 200)

    match = arena.post("/matches", game=name, agents=["house/random"], episodes=1)
    while arena.get(f"/matches/{match['id']}")["status"] != "finished":
        assert arena.work(most=1)
    assert arena.get(f"/matches/{match['id']}/episodes/0")["frames"][-1]["over"]
    assert "random" in arena.board(name)
    for page in (
        f"/leaderboards/{quote(name)}",
        f"/games/{quote(name)}",
        f"/matches/{match['id']}",
    ):
        assert arena.client.get(page).status_code == 200, page


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in game_ids() if playable_by_people(load_game(name))]
)
def test_a_person_can_take_a_seat_and_move(arena, name):
    others = [] if load_game(name).solo else ["house/random"]
    path = f"/matches/{arena.post('/seats', game=name, agents=others)['id']}"
    turns = []
    for _ in range(3):
        arena.work()
        if turn := arena.get(f"{path}/seat")["your_turn"]:
            turns.append(turn["turn"])
            arena.post(
                f"{path}/moves",
                turn=turn["turn"],
                action=int(next(iter(turn["moves"]))),
                say="Hello.",
            )
    arena.work()
    assert turns == sorted(set(turns))
    assert len(turns) == 3 or arena.get(path)["status"] == "finished"


def test_the_pages_of_boards_without_elo(arena):
    field = ["house/tit_for_tat", "house/always_defect"]
    for game in ("chicken", "stag_hunt"):
        arena.post("/tournaments", name="Cup", game=game, agents=field, episodes=2)
    fair = arena.post(
        "/tournaments",
        name="Fair",
        game="bargaining",
        agents=["house/shrewd", "house/eager"],
        episodes=2,
    )
    arena.work()
    expected = {
        "/leaderboards/chicken": ["Effect on others", "By scenario", "Cooperation rate"],
        "/leaderboards/bargaining?role=buyer": ["As seller", "buying from eager"],
        "/leaderboards/kitchen": ["Held out", "layout=island"],
        "/charts/others.svg?game=chicken": ["always_defect"],
        "/overall": ["tit_for_tat", "Percentile 50", "stag_hunt"],
        f"/tournaments/{fair['id']}": ["Standings as seller", "Standings as buyer"],
    }
    for page, words in expected.items():
        text = arena.client.get(page).text
        assert [word for word in words if word not in text] == [], page


def test_a_huge_parameter_is_refused_before_the_game_is_loaded(arena, monkeypatch):
    refusal = arena.post("/games", 422, game="openspiel:go(board_size=1000000)")
    assert "ARENA_MAX_GAME_PARAMETER=100000" in refusal["detail"]
    monkeypatch.setenv("ARENA_MAX_GAME_PARAMETER", "50")
    arena.post("/games", 422, game="prisoners_dilemma(rounds=51)")
    arena.post("/games", game="prisoners_dilemma(rounds=50)")
