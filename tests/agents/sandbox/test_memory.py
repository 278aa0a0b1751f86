"""The total of children's memory, which may cost an agent time but never a result."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from arena import machine
from arena.agents.limits import MEGABYTE, Limits
from arena.agents.sandbox import pool
from arena.agents.sandbox.memory import Usage, is_full, sharing_memory, to_evict
from arena.errors import AgentUnavailable
from arena.games.decisions import Fault
from tests.agents.sandbox.test_confinement import LEGAL, gone
from tests.support.file_agents import UPLOAD, asked, load, positions
from tests.support.programs import wait_for
from tests.support.scripts import script

HEAVY = f"ballast = b'x' * 200 * 2**20\n{LEGAL}"
ROOM_FOR_ONE_HEAVY = "400"


def faults_of(agent):
    return agent.act(asked(np.zeros((1, 1)), 7)).faults


def interpreters(parent):
    """Without the processes of bubblewrap around them."""
    found = []
    for process in psutil.Process(parent).children(recursive=True):
        try:
            command = process.cmdline()
        except psutil.Error:
            continue
        if command[:1] == [sys.executable] and "file_service" in command[-1]:
            found.append(process)
    return found


def test_the_longest_idle_go_until_the_rest_fit():
    states = ["pinned", "idle", "busy", "idle", "idle", "idle"]
    usages = [Usage(moment, 10, state) for moment, state in enumerate(states)]
    assert to_evict(usages, 60) == []
    assert to_evict(usages[::-1], 45) == [usages[1], usages[3]]
    assert to_evict(usages, 1) == [usages[1], usages[3], usages[4]]
    assert (is_full(usages, 20), is_full(usages, 21)) == (True, False)
    assert not is_full(usages[:2], 1)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 2**28}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 2**28, "memory.max": 2**29}),
        ("5:cpu:/\n4:memory:/docker/id\n0::/", {"memory/memory.limit_in_bytes": 2**28}),
    ],
)
def test_a_containers_limit_counts_as_the_machines_memory(groups, files, tmp_path):
    texts = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, text in {**texts, "proc/self/cgroup": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine.memory_limit(tmp_path) == 2**28
    assert machine.memory_limit(tmp_path / "bare") == psutil.virtual_memory().total
    assert Limits().children_memory_mb == machine.memory_limit() // 2 // MEGABYTE


@pytest.mark.slow
def test_another_workers_idle_child_makes_room(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_CHILDREN_MEMORY_MB", ROOM_FOR_ONE_HEAVY)
    upload = script(tmp_path, HEAVY)
    program = f"""if True:
        from tests.support.file_agents import UPLOAD, load, play
        agent = load({str(upload)!r}, hosting=UPLOAD)
        print(flush=True)
        input()
        print(len(play(agent).faults))
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with sharing_memory(), subprocess.Popen([sys.executable, "-c", program], **pipes) as worker:
        worker.stdout.readline()
        [theirs] = interpreters(worker.pid)
        with load(upload, hosting=UPLOAD) as agent:
            [own] = set(interpreters(os.getpid())) - {theirs}
            wait_for(lambda: gone(theirs), "the longer idle child to go")
            assert faults_of(agent) is None
            assert not gone(own)
        assert worker.communicate("\n")[0].strip() == "0"


@pytest.mark.slow
def test_a_child_with_an_episodes_globals_stays_until_its_shard_ends(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_CHILDREN_MEMORY_MB", "1")
    monkeypatch.setenv("ARENA_MAX_CHILDREN", "1")
    submission = script(tmp_path, "def agent(obs, config): return obs.board.index(0)")
    (tmp_path / "other").mkdir()
    with ExitStack() as stack:
        agent = stack.enter_context(load(submission, hosting=UPLOAD))
        shard = positions(count=1, moves=0)
        agent.act(shard)
        [child] = interpreters(os.getpid())
        other = stack.enter_context(load(script(tmp_path / "other", LEGAL), hosting=UPLOAD))
        assert faults_of(other) is None
        pool._pool._trim()
        assert not gone(child)
        shard.memory.clear()
        wait_for(lambda: gone(child), "the child to go")


def test_a_new_child_waits_for_working_ones_and_its_agent_is_not_blamed(tmp_path, monkeypatch):
    with load(script(tmp_path, LEGAL)) as agent:
        pool._pool.dismiss(agent._children._owner)
        busy = [Usage(0, 2**60, "busy")]
        others = iter([busy, busy])
        monkeypatch.setattr(pool, "exchange", lambda own: next(others, []))
        assert faults_of(agent) is None
        assert next(others, None) is None
    monkeypatch.setattr(pool, "exchange", lambda own: busy)
    monkeypatch.setenv("ARENA_LOAD_SECONDS", "0.001")
    with pytest.raises(AgentUnavailable, match="ARENA_CHILDREN_MEMORY_MB"):
        load(script(tmp_path, LEGAL))


@pytest.mark.slow
def test_a_death_is_no_fault_while_the_machine_is_out_of_memory(tmp_path, monkeypatch):
    kills = 0
    monkeypatch.setattr(pool, "out_of_memory_kills", lambda: kills)
    dying = "import os\ndef act(observation, legal_actions): os._exit(137)"
    with load(script(tmp_path, dying), hosting=UPLOAD) as agent:
        kills += 1
        with pytest.raises(AgentUnavailable, match="out of memory"):
            faults_of(agent)
        assert faults_of(agent).tolist() == [Fault.CRASH]


def test_each_holder_keeps_a_child_to_itself_and_then_passes_it_on():
    places, owner, limits = pool._Pool(), object(), Limits()
    places._trimming = True

    def child_for(holder):
        place = places.take(owner, limits, holder)
        place.child = place.child or object()
        places.give_back(place)
        return place.child

    first, second = threading.Event(), threading.Event()
    children = [child_for(first), child_for(second)]
    assert [child_for(first), child_for(second)] == children
    assert children[0] is not children[1]
    del first
    assert child_for(threading.Event()) is children[0]
