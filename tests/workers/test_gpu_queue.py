"""Which jobs go to a GPU worker, and who is blamed without one. /dev/zero stands for the device."""

import time

import pytest
from sqlalchemy import select

from arena.agents import gpus
from arena.errors import AgentUnavailable
from arena.services import jobs, workers
from arena.services.agents.running import unload_idle
from arena.services.attempt import Attempt
from arena.services.matches.play import play
from arena.store.tables import Job

NEEDS_GPU = """
import os
def act(observation, legal_actions):
    assert os.environ["CUDA_VISIBLE_DEVICES"], "There is no GPU"
    return legal_actions[0]
"""


@pytest.fixture
def script(arena, tmp_path, monkeypatch):
    monkeypatch.setenv(gpus.VISIBLE, "0")
    monkeypatch.setattr(gpus, "device_nodes", lambda: [] if gpus.is_hidden() else ["/dev/zero"])
    with arena.site.database.writing() as db:
        workers.report_alive(db, "elsewhere:1", ["cpu", "gpu"])
    (path := tmp_path / "agent.py").write_text(NEEDS_GPU)
    return path


def queues(arena, kind):
    with arena.site.database.reading() as db:
        return set(db.scalars(select(Job.queue).filter_by(kind=kind)))


def test_only_an_agent_that_asks_is_admitted_on_the_gpu(arena, script):
    plain = arena.upload(script, name="plain")
    assert queues(arena, "admit") == {"cpu"}
    assert "There is no GPU" in arena.admitted(plain)["reason"]

    asking = arena.upload(script, name="asking", device="cuda")
    assert queues(arena, "admit") == {"gpu"}
    assert arena.admitted(asking)["entries"][0]["details"]["device"] == "cuda"
    match = arena.post(
        "/matches", game="connect_four", agents=[asking["id"], "house-random"], episodes=4
    )
    assert queues(arena, "play") == {"gpu"}
    arena.work()
    assert not any(arena.get(f"/matches/{match['id']}")["result"]["agents"][0]["faults"].values())


@pytest.mark.parametrize("slow", [False, True])
def test_its_faults_on_a_worker_without_the_gpu_are_not_kept(arena, script, slow, monkeypatch):
    agent = arena.admitted(arena.upload(script, device="cuda", slow=slow))
    agents = [agent["id"], "house-random"]
    match = arena.post("/matches", game="connect_four", agents=agents, episodes=4)
    monkeypatch.setenv(gpus.VISIBLE, "")
    attempt = Attempt(arena.site, arena.claim())
    with pytest.raises(AgentUnavailable, match="admitted on a GPU"):
        play(attempt)

    jobs.hand_back(arena.site, attempt.lease)
    unload_idle(keep=0)
    monkeypatch.setenv(gpus.VISIBLE, "0")
    arena.work()
    result = arena.get(f"/matches/{match['id']}")["result"]
    assert (result["episodes"], sum(result["agents"][0]["faults"].values())) == (4, 0)


def test_asking_for_a_gpu_that_no_worker_sees_earns_no_excuse(arena, script, monkeypatch):
    monkeypatch.setenv(gpus.VISIBLE, "")
    script.write_text("def act(observation, legal_actions):\n    return legal_actions[0]")
    agent = arena.admitted(arena.upload(script, device="cuda"))
    assert agent["status"] == "active"
    assert "device" not in agent["entries"][0]["details"]


@pytest.mark.parametrize(("used", "lacking"), [(80_000, True), (900, False)])
def test_only_the_driver_says_that_others_filled_it(used, lacking, tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{used}, 81559'")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpus, "device_nodes", lambda: ["/dev/zero"])
    monkeypatch.setattr(gpus, "_last_crowded", gpus._last_crowded)
    gpus.note_full()
    assert gpus.was_lacking(time.monotonic()) == lacking
    assert not gpus.was_lacking(time.monotonic() + 2 * gpus.RETRY_SECONDS)
