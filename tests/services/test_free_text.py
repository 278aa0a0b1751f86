"""Games of free text, and games in a child, on a server."""

import pytest

from arena.errors import GameFailed
from arena.games.children.batch import ChildBatch
from tests.support.people import Visitor

NOUGHTS = "textarena:TicTacToe-v0"
FIRST_FREE = """
def act(observation, legal_actions):
    return observation.rpartition("Available Moves: '")[2][:3]
"""


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "first_free.py").write_text(FIRST_FREE)
    return path


@pytest.mark.slow
def test_an_upload_is_admitted_and_rated_against_guess(make_arena, script):
    arena = make_arena(ladder=True, ladder_elo_margin=200)
    agent = arena.admitted(arena.upload(script, game=NOUGHTS))
    assert agent["status"] == "active"
    assert "Trial against guess" in agent["log"]
    rows = arena.board(NOUGHTS)
    assert (rows["guess"]["elo"], "anchor" in rows["guess"]["flags"]) == (1000, True)
    assert rows["first_free"]["episodes"] > 0
    visitor = Visitor(arena)
    for path in (
        f"/agents/{agent['id']}",
        f"/games/{NOUGHTS}",
        f"/leaderboards/{NOUGHTS}",
        "/games",
    ):
        assert "house/random" not in visitor.open(path)


def test_a_game_that_fails_rejects_no_agent(arena, script, monkeypatch):
    def fail(*arguments):
        raise GameFailed("Its process ended.")

    agent = arena.upload(script, game=NOUGHTS)
    monkeypatch.setattr(ChildBatch, "call", fail)
    with pytest.raises(GameFailed):
        arena.work()
    assert arena.get(f"/agents/{agent['id']}")["status"] == "checking"


def test_a_member_cannot_add_such_a_game(arena):
    arena.member("ada").post("/seats", 404, game="textarena:Nim-v0", agents=["house/guess"])


def test_a_person_writes_moves_and_is_told_of_a_wrong_one(arena):
    arena.post("/games", game=NOUGHTS)
    ada = arena.member("ada")
    path = f"/matches/{ada.post('/seats', game=NOUGHTS, agents=['house/guess'])['id']}"
    arena.work()
    assert "between 0 and 8" in ada.post(f"{path}/moves", 422, turn=0, text="[9]")["detail"]
    assert "`text`" in ada.post(f"{path}/moves", 422, turn=0, action=0)["detail"]
    written = []
    while turn := ada.get(f"{path}/seat")["your_turn"]:
        assert (turn["moves"], turn["move_limit"]) == ({}, 2000)
        written.append(turn["situation"].rpartition("Available Moves: '")[2][:3])
        ada.post(f"{path}/moves", turn=turn["turn"], text=written[-1])
        arena.work()
    seat = ada.get(f"{path}/seat")
    moves = [move for frame in seat["frames"] for move in frame["moves"]]
    assert [move["name"] for move in moves if move["seat"] == 0] == written
    assert (seat["status"], all(move["name"] for move in moves)) == ("finished", True)
