"""The log of administrators' actions, and groups of a server's agents."""

import numpy as np

from arena.agents.checkpoints.rebuilt import save_mlp


def test_lasting_actions_are_logged_once_and_a_deleted_account_is_not_named(arena):
    user = arena.post("/users", name="birch")
    path = f"/users/{user['id']}"
    for change in ({"admin": True}, {"admin": True}, {"admin": False}):
        arena.patch(path, **change)
    arena.post(f"{path}/reset", 200)
    logged = [(e["actor"], e["action"], e["subject"]) for e in arena.get("/log")["items"]]
    actions = ("reset the password of", "demoted", "promoted", "added")
    assert sorted(logged) == sorted(("admin", action, "birch") for action in actions)
    assert arena.request("DELETE", path).is_success
    after = arena.get("/log")["items"]
    assert (len(after), len({each["subject"] for each in after})) == (5, 1)
    assert "birch" not in str(after)


def test_a_group_holds_only_its_owners_agents_and_can_be_changed(arena, tmp_path):
    members, agents = {name: arena.member(name) for name in ("ash", "elm")}, []
    for number, owner in enumerate(("ash", "ash", "elm")):
        bias = np.random.default_rng(number).normal(size=7).astype(np.float32)
        layers, path = ([np.zeros((7, 84), np.float32)], [bias]), tmp_path / f"{number}.safetensors"
        save_mlp(path, *layers, activation="tanh", view="pettingzoo")
        agents.append(arena.admitted(members[owner].upload(path, group="ppo"))["id"])
    held = arena.post("/tournaments", name="Cup", game="connect_four", agents=agents, episodes=40)
    arena.work()
    for board in (
        arena.get("/leaderboards/connect_four"),
        arena.get(f"/tournaments/{held['id']}")["leaderboard"],
    ):
        groups = {group["name"]: sorted(group["members"]) for group in board["groups"]}
        assert groups == {"ppo (ash)": ["0", "1"], "ppo (elm)": ["2"]}
    for page in ("/leaderboards/connect_four", f"/tournaments/{held['id']}"):
        assert "too few members to tell ppo" in arena.client.get(page).text
    assert members["elm"].patch(f"/agents/{agents[2]}", options={"group": None})["group"] is None
    arena.work()
    assert [group["name"] for group in arena.get("/leaderboards/connect_four")["groups"]] == ["ppo"]
