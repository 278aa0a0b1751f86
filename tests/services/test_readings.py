"""On a server, a question about a file is answered without a new upload."""

import json
import re
from html import unescape

import torch

from tests.support.checkpoints import mlp
from tests.support.readings import board_onnx, grid, spread_actor, stacker


def test_the_page_lists_the_readings_and_one_click_chooses(arena, tmp_path):
    path = board_onnx(tmp_path / "net.onnx", stacker(3, 0), 3, 6, 7)
    agent = arena.admitted(arena.upload(path))
    readings = agent["missing_option"]["readings"]
    assert (agent["status"], agent["missing_option"]["name"]) == ("rejected", "planes")
    assert arena.get("/matches")["items"] == []

    page = arena.client.get(f"/agents/{agent['id']}", headers=arena.headers).text
    offered = [unescape(each) for each in re.findall(r'name="options" value="([^"]+)"', page)]
    assert list(map(json.loads, offered)) == [each["options"] for each in readings]
    arena.client.post(f"/agents/{agent['id']}", data={"options": offered[0]}, headers=arena.headers)
    agent = arena.admitted(agent)
    assert (agent["status"], agent["options"]) == ("active", readings[0]["options"])
    assert agent["entries"][0]["read_as"] == readings[0]["read_as"]
    match = arena.played("connect_four", agent["id"], "house/random", episodes=400)
    assert match["result"]["agents"][0]["mean_return"] > 0.5


def test_the_author_s_outputs_are_stored_as_the_reading_that_they_led_to(arena, tmp_path):
    network = mlp(42, 7)
    torch.save(network.state_dict(), tmp_path / "net.pt")
    agent = arena.admitted(arena.upload(tmp_path / "net.pt"))
    path = f"/agents/{agent['id']}"

    arena.patch(path, options={"position": [3], "outputs": [1, 2, 3, 4, 5, 6, 7]})
    agent = arena.admitted(agent)
    assert ("No reading" in agent["reason"], agent["options"]) == (True, {})

    marks = torch.tensor(grid([3, 3, 4])[::-1] % 3, dtype=torch.float32)
    outputs = str(network(marks[None]).detach())
    arena.client.post(path, data={"position": "3,3,4", "outputs": outputs}, headers=arena.headers)
    agent = arena.admitted(agent)
    assert agent["status"] == "active", agent["reason"]
    assert agent["options"] == {"planes": "marks_mine", "rows": "bottom"}


def test_a_team_of_files_is_one_entrant(arena, tmp_path):
    paths = [tmp_path / f"actor_{seat}.pt" for seat in range(3)]
    for seat, path in enumerate(paths):
        torch.save(spread_actor(seat), path)
    options = {"activation": "relu", "mode": "greedy"}
    agent = arena.admitted(arena.upload(*paths, game="simple_spread", **options))
    team = "+".join(agent["missing_option"]["choices"])
    assert (
        f'value="{team}"' in arena.client.get(f"/agents/{agent['id']}", headers=arena.headers).text
    )
    arena.patch(f"/agents/{agent['id']}", options={"team": team})
    assert arena.admitted(agent)["entries"][0]["format"] == "team"
    match = arena.played("simple_spread", agent["id"], episodes=150)
    assert match["result"]["agents"][0]["mean_return"] > -13
