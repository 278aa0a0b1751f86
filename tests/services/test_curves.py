import pytest

import arena as local
from tests.support.learners import READING, save_learner

OPTIONS = dict(pair.split("=") for pair in READING.split(","))


def submit_versions(arena, member, folder, skills):
    for n, skill in enumerate(skills):
        path = save_learner(folder / f"{n}.pt", skill, global_step=100 * (n + 1))
        agent = member.upload(path, name="ppo", **OPTIONS)
        member.patch(f"/agents/{agent['id']}", on_request=True)
    arena.work()
    return f"/agents/{agent['id']}/curve"


@pytest.mark.slow
def test_versions_give_the_curve_that_their_files_give(arena, tmp_path):
    ada, bob = arena.member("ada"), arena.member("bob")
    path = submit_versions(arena, ada, tmp_path / "run", [0.3, 1.2, -0.3])
    assert [point["elo"] for point in bob.get(path)["points"]] == [None] * 3
    chart = f"/charts/curve.svg?game=connect_four&agent={path.split('/')[2]}"
    assert "Nothing is rated yet" in arena.client.get(chart).text
    bob.post(path, 403)
    assert ada.post(path)["playing"]
    booked = len(ada.get("/matches", origin="curve")["items"])
    ada.post(path)
    assert len(ada.get("/matches", origin="curve")["items"]) == booked
    arena.work()
    curve = bob.get(path)
    assert not curve["playing"]
    assert not ada.post(path)["playing"]
    matches = ada.get("/matches", origin="curve")["items"]
    assert 8000 < sum(match["episodes"] for match in matches) <= 9000
    assert not any(match["rated"] for match in matches)
    assert [(r["later"], r["earlier"]) for r in curve["regressions"]] == [("ppo v3", "ppo v2")]
    assert "/charts/curve.svg" in arena.client.get(path.removesuffix("/curve")).text
    assert "Worse than an earlier one" in arena.client.get(chart).text
    own = local.curve("connect_four", f"{tmp_path}/run,{READING}", cache=False, seed=0)
    for there, here in zip(curve["points"], own.points, strict=True):
        assert there["step"] == here.step
        assert there["elo"] == pytest.approx(here.elo, abs=60)


def test_cancelling_a_match_stops_the_rounds(arena, tmp_path):
    path = submit_versions(arena, arena, tmp_path, [0.3, 1.2])
    arena.post(path)
    booked = arena.get("/matches", origin="curve")["items"]
    arena.post(f"/matches/{booked[0]['id']}/cancel", 200)
    arena.work()
    assert len(arena.get("/matches", origin="curve")["items"]) == len(booked)
    assert not arena.get(path)["playing"]


def test_a_house_agent_has_no_versions(arena):
    arena.played("connect_four", "house/random", episodes=2)
    assert "--versions" in arena.get("/agents/house-random/curve", 404)["detail"]
