"""One real worker, and a member who asks for hours of it. Everybody else is still served."""

import threading
from contextlib import ExitStack, suppress
from itertools import count

import psutil
import pytest

from arena.services.accounts.tokens import issue_token
from arena.store.tables import User
from tests.support.arenas import Api
from tests.support.deployments import Deployment, has_ended, unhurried
from tests.support.endpoint import Endpoint, first_legal
from tests.support.programs import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("fairness")]

GAME = "tic_tac_toe"
AGENT = "import time\ndef act(observation, legal):\n    time.sleep({})\n    return legal[0]\n"
_names = count()


@pytest.fixture(scope="module", params=["local", "celery"])
def running(request, tmp_path_factory):
    settings = {"ladder": "on", "ladder_elo_margin": 80, "llm_threads": 2}
    if request.param == "celery":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        settings["broker_url"] = request.getfixturevalue("redis").url.replace("/0", "/1")
    commands = {"api": ["serve", "--workers", "1"]}
    settings |= {"allowed_endpoints": "127.0.0.1", "lease_seconds": 30}
    deployment = Deployment(tmp_path_factory.mktemp("fair"), commands, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARENA_MOVE_SECONDS", "3600")
        deployment.__enter__()
    with ExitStack() as stack:
        stack.push(deployment)
        deployment.post("/games", game=GAME)
        deployment.post("/games", game="chess")
        yield deployment


@pytest.fixture
def arena(running):
    yield running
    for agent in running.get("/agents")["items"]:
        if agent["kind"] != "house" and agent["status"] != "retired":
            running.patch(f"/agents/{agent['id']}", status="retired")
    for job in running.jobs():
        if job["kind"] in ("play", "exploit"):
            running.request("POST", f"/jobs/{job['id']}/cancel")


def member(arena):
    with arena.site.database.writing() as db:
        db.add(user := User(name=f"member{next(_names)}"))
        db.flush()
        return Api(arena.client, issue_token(db, user_id=user.id, kind="api"))


def upload(owner, folder, pause, game=GAME):
    (path := folder / "agent.py").write_text(AGENT.format(pause))
    return owner.upload(path, game=game, name=f"agent{next(_names)}")["id"]


def status(arena, path):
    return arena.settled(path)["status"]


def is_running(arena, subject):
    return unhurried(lambda: arena.jobs(subject=subject, status="running"))


def is_rated(arena, agent, game=GAME):
    def rated():
        entries = arena.get(f"/leaderboards/{game}")["entries"]
        return any(each["agent_id"] == agent and each["elo"] is not None for each in entries)

    return unhurried(rated)


def children_of(arena, agent):
    """Their command lines name the agent's folder."""
    found = []
    for each in arena.children("api"):
        with suppress(psutil.Error):
            found += [each] * (agent in " ".join(each.cmdline()))
    return found


def test_cancelling_ends_a_child_in_the_middle_of_its_move(arena, tmp_path):
    """It comes first, so that no other job has been cancelled."""
    stuck = upload(member(arena), tmp_path, 3000)
    [job] = wait_for(is_running(arena, stuck), "its admission")
    wait_for(unhurried(lambda: arena.get(f"/jobs/{job['id']}")["seconds"] > 3), "its move")
    children = wait_for(lambda: children_of(arena, stuck), "its process")
    arena.post(f"/jobs/{job['id']}/cancel", 200)
    wait_for(lambda: all(map(has_ended, children)), "its processes to end")
    assert not arena.logged("does not stop")


def test_slow_uploads_hold_up_nobody_and_are_admitted_as_slow(arena, tmp_path):
    owner = member(arena)
    # The second knows its opening by heart.
    slow = [upload(owner, tmp_path, pause) for pause in (3, "3 * (len(legal) < 9)")]
    wait_for(is_running(arena, slow[0]), "its admission")
    quick = upload(member(arena), tmp_path, 0)
    assert status(arena, f"/agents/{quick}") == "active"
    for agent in slow:
        admitted = arena.settled(f"/agents/{agent}")
        assert admitted["status"] == "active"
        assert "treats it as slow" in admitted["entries"][0]["assumptions"][-1]
    wait_for(is_rated(arena, quick), "the quick one's rating")


def test_a_million_games_of_chess_leave_room_for_a_tournament_and_a_person(arena):
    terms = {"game": "chess", "agents": ["house/random"], "episodes": 10**6}
    endless = member(arena).post("/matches", **terms)["id"]
    wait_for(is_running(arena, endless), "the long match")
    cup = arena.post("/tournaments", name="Cup", game=GAME, episodes=20)["id"]
    person = member(arena)
    seat = person.post("/seats", game=GAME, agents=["house/random"], seat=1)["id"]
    wait_for(unhurried(lambda: person.get(f"/matches/{seat}/seat")["your_turn"]), "a reply")
    assert status(arena, f"/tournaments/{cup}") == "finished"
    assert arena.get(f"/matches/{endless}")["status"] == "running"


def test_exploiters_take_turns_and_a_result_is_the_same_with_pauses(arena, tmp_path):
    terms = {"game": GAME, "agents": ["house/mcts", "house/random"], "episodes": 2000, "seed": 1}
    alone = arena.settled(f"/matches/{arena.post('/matches', **terms)['id']}")["result"]
    reports = []
    for owner in (member(arena), member(arena)):
        path = f"/agents/{upload(owner, tmp_path, 0)}"
        assert status(arena, path) == "active"
        reports.append(owner.post(f"{path}/exploitability", method="learned", seconds=3600)["id"])

    def paused():
        return {job["subject"]["id"] for job in arena.jobs(status="running") if job["paused"]}

    for report in reports:
        wait_for(unhurried(lambda report=report: report in paused()), "it to give way")
    crowded = arena.settled(f"/matches/{arena.post('/matches', **terms)['id']}")["result"]
    assert crowded | {"seconds": 0} == alone | {"seconds": 0}
    held = [job for report in reports for job in arena.jobs(subject=report)]
    assert [(job["status"], job["failures"]) for job in held] == [("running", 0)] * 2
    assert len([r for r in arena.logged("Started.") if r["subject"] in reports]) == 2


def test_a_slow_llm_leaves_places_for_one_at_another_endpoint(arena):
    owner, release = member(arena), threading.Event()
    with Endpoint() as slow, Endpoint() as quick:
        first = owner.register("llm:a", name=f"slow{next(_names)}", base_url=slow.url)["id"]
        assert status(arena, f"/agents/{first}") == "active"
        slow.behaviour = lambda request: release.wait() and first_legal(request)
        try:
            terms = {"game": GAME, "agents": [first, "house/random"], "episodes": 1024}
            last = [owner.post("/matches", **terms)["id"] for _ in range(3)][-1]
            second = owner.register("llm:b", name=f"quick{next(_names)}", base_url=quick.url)["id"]
            assert status(arena, f"/agents/{second}") == "active"
            match = owner.post("/matches", **terms | {"agents": [second], "episodes": 2})["id"]
            assert status(arena, f"/matches/{match}") == "finished"
            reason = wait_for(unhurried(lambda: arena.get(f"/matches/{last}")["reason"]))
            assert "all the jobs that it may at once" in reason
        finally:
            release.set()


def test_the_first_entrant_of_a_game_is_rated_while_another_ladder_is_busy(arena, tmp_path):
    busy = upload(member(arena), tmp_path, 0.02, game="connect_four")
    assert status(arena, f"/agents/{busy}") == "active"
    endless = {"game": "connect_four", "agents": [busy, "house/random"], "episodes": 10**6}
    arena.post("/tournaments", name="Long", **endless)
    first = upload(arena, tmp_path, 0, game="kuhn_poker")
    wait_for(is_rated(arena, first, "kuhn_poker"), "its rating")
    assert any(job["tournament"] for job in arena.jobs())
