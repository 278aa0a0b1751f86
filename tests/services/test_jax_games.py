"""JaxMARL's and Pgx's games on a server."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support.games import installed_game
from tests.support.jax_games import SMAX

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("jaxmarl")]


@pytest.fixture
def database_url():
    return None


def test_a_flax_checkpoint_joins_a_smax_ladder_and_its_episodes_replay(make_arena, tmp_path):
    game = installed_game(SMAX)
    # Whatever it sees, it shoots if it can, and else goes east.
    size, preferences = game.roles[0].views["jaxmarl"].shape[0], [0, 10, 0, 0, 0, 40, 30, 20]
    layers = {"Dense_0": (size, np.zeros(4)), "Dense_1": (4, np.array(preferences))}
    arrays = {}
    for name, (inputs, bias) in layers.items():
        arrays[f"params,{name},kernel"] = np.full((inputs, len(bias)), 0.01, np.float32)
        arrays[f"params,{name},bias"] = bias.astype(np.float32)
    save_file(arrays, path := tmp_path / "charge.safetensors")

    arena = make_arena(ladder=True)
    agent = arena.admitted(arena.upload(path, game=SMAX, activation="tanh"))
    assert agent["status"] == "active", agent["log"]
    rows = arena.board(game.name)
    assert rows["charge"]["rank"] == 1
    assert rows["charge"]["mean_return"] > rows["random"]["mean_return"]
    match = arena.played(game.name, agent["id"], episodes=2)
    frames = arena.get(f"/matches/{match['id']}/episodes/0")["frames"]
    assert len(frames[0]["state"]["units"]) == 6
    assert frames[-1]["over"]
    assert frames[-1]["returns"][0] > 0


def test_a_member_cannot_add_such_a_game(arena):
    arena.member("ada").post("/seats", 404, game="pgx:hex", agents=["house/random"])


def test_a_person_at_pgxs_poker_sees_only_their_own_card(arena):
    game = installed_game("pgx:kuhn_poker")
    match = arena.post("/seats", game=game.name, agents=["house/random"], seat=0)
    arena.work()
    view = arena.get(f"/matches/{match['id']}/seat")
    assert view["your_turn"]["moves"] == {"0": "bet", "1": "pass"}
    for shown in (view["your_turn"]["situation"], view["frames"][0]["state"]["text"]):
        assert "Player 2 holds a hidden card" in shown
        assert "Player 1 holds a hidden card" not in shown
