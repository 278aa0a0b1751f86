import hashlib

import pytest

from tests.support import checkpoints
from tests.support.timing import steady_ladder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uploads")
    checkpoints.connect_four_onnx(folder / "policy.onnx")
    checkpoints.connect_four_sb3(folder / "ppo.zip")
    checkpoints.connect_four_state_dict(folder / "weights.pt")
    checkpoints.tic_tac_toe_onnx(folder / "other_game.onnx")
    (folder / "notes.zip").write_text("These are my notes on training.")
    return folder


@pytest.mark.parametrize("name", ["policy.onnx", pytest.param("ppo.zip", marks=pytest.mark.slow)])
def test_an_upload_is_admitted_ranked_and_still_there_after_a_restart(
    make_arena, files, name, monkeypatch
):
    steady_ladder(monkeypatch, 1e-3)
    arena = make_arena(ladder=True, ladder_elo_margin=60)
    submitted = arena.upload(files / name, name="mine")
    assert submitted["status"] == "checking"
    agent = arena.admitted(submitted)
    assert (agent["status"], agent["entries"][0]["view"]) == ("active", "pettingzoo")
    assert agent["entries"][0]["trial"]["episodes"] == 200
    assert "Trial against random" in agent["log"]

    board = arena.board("connect_four")
    assert set(board) == {"mine", "random", "heuristic", "mcts", "search"}
    row = board["mine"]
    assert row["elo_interval"][0] < row["elo"] < row["elo_interval"][1] < board["heuristic"]["elo"]
    assert row["nash_interval"][0] <= row["nash"] < 0
    assert board["random"]["elo"] == 1000
    assert all(r["elo_interval"][1] - r["elo"] <= 60 for r in board.values())
    assert arena.get(f"/agents/{agent['id']}/history")["items"]

    restarted = make_arena(ladder=True, ladder_elo_margin=60)
    assert restarted.work() == 0
    assert restarted.board("connect_four") == board
    original = restarted.request("GET", f"/agents/{agent['id']}/files/{name}").content
    assert original == (files / name).read_bytes()
    assert agent["files"][0]["sha256"] == hashlib.sha256(original).hexdigest()


@pytest.mark.parametrize(
    ("name", "causes"),
    [("notes.zip", ["text", "ONNX"]), ("other_game.onnx", ["connect_four", "6", "7", "3"])],
)
def test_a_wrong_file_is_rejected_with_the_cause_and_disturbs_nothing(arena, files, name, causes):
    arena.played("connect_four", "house/heuristic", "house/random", episodes=20)
    before = arena.get("/leaderboards/connect_four")
    agent = arena.admitted(arena.upload(files / name))
    assert agent["status"] == "rejected"
    assert all(cause in agent["reason"] for cause in causes), agent["reason"]
    assert str(arena.site.settings.data_dir) not in agent["reason"]
    assert arena.get("/leaderboards/connect_four") == before
    refusal = arena.post("/matches", 409, game="connect_four", agents=[agent["id"]])
    assert "rejected" in refusal["detail"]


@pytest.mark.slow
def test_a_missing_option_is_asked_for_and_needs_no_second_upload(arena, files):
    agent = arena.admitted(arena.upload(files / "weights.pt"))
    assert (agent["status"], agent["missing_option"]["name"]) == ("rejected", "activation")
    changed = arena.patch(f"/agents/{agent['id']}", options={"activation": "relu"})
    assert changed["status"] == "checking"
    assert arena.admitted(agent)["status"] == "active"
    refusal = arena.patch(f"/agents/{agent['id']}", 422, options={"activation": "tanh"})
    assert "new version" in refusal["detail"]


def test_a_new_version_takes_the_name_only_once_it_is_admitted(arena, files):
    first = arena.admitted(arena.upload(files / "policy.onnx", name="mine"))
    arena.played("connect_four", first["id"], "house/random", episodes=20)
    broken = arena.admitted(arena.upload(files / "notes.zip", name="mine"))
    assert (broken["version"], arena.board("connect_four")["mine"]["agent_id"]) == (2, first["id"])

    third = arena.admitted(arena.upload(files / "policy.onnx", name="mine"))
    assert arena.board("connect_four")["mine"]["agent_id"] == third["id"]
    match = arena.played("connect_four", third["id"], first["id"], episodes=2)
    assert [agent["name"] for agent in match["result"]["agents"]] == ["mine", "mine v1"]

    arena.patch(f"/agents/{third['id']}", status="retired")
    arena.work()
    assert "mine" not in arena.board("connect_four")
    assert arena.get(f"/agents/{first['id']}/history")["items"]


def test_a_name_belongs_to_whoever_took_it(arena, files):
    arena.member("ada").upload(files / "policy.onnx", name="mine")
    assert (
        "someone else"
        in arena.member("bob").upload(files / "policy.onnx", name="mine", status=409)["detail"]
    )
    assert "house agent" in arena.upload(files / "policy.onnx", name="mcts", status=409)["detail"]


@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        ({"game": "connect_four"}, 422, "either a file"),
        ({"source": "llm:m"}, 422, "No game"),
        ({"game": "connect5", "source": "llm:m"}, 404, "Did you mean connect_four"),
        ({"game": "connect_four", "source": "/etc/hostname"}, 422, "llm:MODEL"),
        ({"game": "connect_four", "source": "llm:m", "options": "[1]"}, 422, "JSON object"),
        (
            {"game": "connect_four", "source": "llm:m", "options": '{"key_env": "HOME"}'},
            422,
            "api_key",
        ),
        ({"game": "connect_four", "source": "llm:m", "name": "a\x1b[2J"}, 422, "printable"),
    ],
)
def test_a_wrong_submission_is_explained_and_stores_nothing(arena, data, status, cause):
    assert cause in arena.call("POST", "/agents", status, data=data)["detail"]
    assert arena.get("/agents", house=False)["items"] == []


def test_a_files_name_cannot_lead_out_of_its_folder(arena, files):
    upload = [("file", ("../../escape.onnx", (files / "policy.onnx").read_bytes()))]
    agent = arena.call("POST", "/agents", 202, data={"game": "connect_four"}, files=upload)
    assert (agent["name"], agent["files"][0]["name"]) == ("escape", "escape.onnx")
