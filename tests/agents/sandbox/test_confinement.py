"""Agents that try what they must not, on this test's own canary files and loopback servers.

Each attempt stops by itself at a modest size, should its guard fail.
"""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

from arena.agents.hosting import Hosting
from arena.errors import UnreadableAgent
from arena.games.decisions import Fault
from tests.support.checkpoints import connect_four_onnx
from tests.support.file_agents import UPLOAD, asked, load, play
from tests.support.programs import wait_for
from tests.support.scripts import script

LEGAL = "def act(observation, legal_actions): return legal_actions[0]"


def attempt(folder, deeds, **options):
    """What came of each deed, as a fault and its reason; None for one that succeeded."""
    source = f"""
        import ctypes, mmap, os, resource, socket, subprocess, sys, threading, time

        def act(observation, legal_actions):
            exec({list(deeds)!r}[observation[0]], globals())
            return 0
    """
    outcomes = {}
    with load(script(folder, source), hosting=UPLOAD, **options) as agent:
        for number, deed in enumerate(deeds):
            answers = agent.act(asked(np.array([[number]]), 7))
            failed = answers.faults is not None
            outcomes[deed] = (answers.faults[0], answers.notes[0]["error"]) if failed else None
    return outcomes, agent.log()


def test_files_sockets_and_other_processes_are_out_of_reach(method, tmp_path, monkeypatch):
    (canary := tmp_path / "secret.key").write_text("canary")
    before = canary.stat()
    monkeypatch.setenv("ARENA_ADMIN_TOKEN", "canary")
    monkeypatch.chdir(tmp_path)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server("socket", family=socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        deeds = [
            f"open('{canary}').read()",
            f"os.listdir('{tmp_path}')[1]",
            f"open('{canary}', 'w')",
            f"os.open('{canary}', os.O_RDONLY | os.O_TRUNC)",
            f"os.chmod('{canary}', 0o777)",
            f"os.remove('{canary}')",
            "open(__file__, 'a')",
            f"open('/proc/{os.getpid()}/environ').read()",
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'!', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect('{tmp_path / 'socket'}')",
            f"os.kill({os.getpid()}, 0)",
            "for _ in range(5): os.fork() or os._exit(0)",
            "subprocess.run([sys.executable, '-V'])",
            "os.environ['ARENA_ADMIN_TOKEN']",
        ]
        outcomes, _ = attempt(tmp_path, [*deeds, "open(__file__).read()"])
        for server in (tcp, udp, unix):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.recv(1) if server is udp else server.accept()
    assert [deed for deed in outcomes if outcomes[deed] is None] == ["open(__file__).read()"]
    for deed in (deeds[0], deeds[8], deeds[12]):
        assert "confined" in outcomes[deed][1]
    assert (canary.read_text(), canary.stat().st_mode) == ("canary", before.st_mode)


@pytest.mark.slow
def test_each_cap_stops_the_agent_and_is_named(method, tmp_path, monkeypatch):
    caps = {"MEMORY_MB": "400", "THREADS": "12", "OUTPUT_MB": "1", "LOG_KB": "4"}
    for name, value in caps.items():
        monkeypatch.setenv(f"ARENA_CHILD_{name}", value)
    threads = "for _ in range(20): threading.Thread(target=time.sleep, args=[5]).start()"
    expected = {
        "bytearray(600 << 20)": "ARENA_CHILD_MEMORY_MB=400",
        "mmap.mmap(-1, 600 << 20).write(bytes(1)); time.sleep(0)": "ARENA_CHILD_MEMORY_MB=400",
        f"{threads}\ntime.sleep(5)": "ARENA_CHILD_THREADS=12",
        "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))": "not allowed",
        "for _ in range(3000): print('\\x1b[2J' * 250)": "ARENA_CHILD_OUTPUT_MB=1",
        "time.sleep(30)": "within 2 s",
    }
    outcomes, log = attempt(tmp_path, [*expected, "pass"], deadline=2)
    for deed, words in expected.items():
        assert words in outcomes[deed][1]
    assert outcomes["time.sleep(30)"][0] == Fault.TIMEOUT
    assert outcomes["pass"] is None
    assert len(log) < 4200
    assert "\x1b" not in log


@pytest.mark.slow
def test_a_forged_reply_is_a_crash(tmp_path):
    forgeries = [b"\xff\xff\xff\x7f", b"\2\0\0\0[]", b'\x18\0\0\0[{},{"a":["object",[1]]}]']
    outcomes, _ = attempt(tmp_path, [f"os.write(4, {each!r})" for each in forgeries] + ["pass"])
    *forged, sound = outcomes.values()
    assert all(fault == Fault.CRASH and "cannot be used" in reason for fault, reason in forged)
    assert sound is None


def agent_processes(parent):
    family = psutil.Process(parent).children(recursive=True)
    return [each for each in family if "file_service" in " ".join(each.cmdline())]


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.slow
def test_an_idle_upload_is_paused(method, tmp_path):
    others = agent_processes(os.getpid())
    with load(script(tmp_path, LEGAL), hosting=UPLOAD) as agent:
        mine = set(agent_processes(os.getpid())) - set(others)
        wait_for(lambda: {each.status() for each in mine} == {psutil.STATUS_STOPPED})
        assert not len(play(agent).faults)
    wait_for(lambda: all(map(gone, mine)))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It tries each of Linux's methods")
@pytest.mark.parametrize("wanted", ["bubblewrap", "landlock", "local"])
def test_a_busy_child_dies_with_a_parent_that_is_killed(wanted, tmp_path):
    upload = script(tmp_path, "import time\ndef act(a, b): print('busy'); time.sleep(30)")
    program = f"""if True:
        import threading, time
        from tests.support.file_agents import UPLOAD, Hosting, load, play
        agent = load({str(upload)!r}, hosting=Hosting(isolated={wanted != "local"}))
        threading.Thread(target=play, args=[agent], daemon=True).start()
        for _ in range(400):
            time.sleep(0.05)
            if "busy" in agent.log():
                print(flush=True)
    """
    environment = os.environ | {"ARENA_CONFINEMENT": wanted.replace("local", "auto")}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        parent.stdout.readline()
        children = agent_processes(parent.pid)
        parent.kill()
    assert children
    # Well before the agent's sleep would end it anyway.
    wait_for(lambda: all(map(gone, children)), seconds=10)


@pytest.mark.slow
def test_the_pool_is_bounded_and_evicted_agents_come_back(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MAX_CHILDREN", "1")
    upload = script(tmp_path, LEGAL)
    with load(upload) as first, load(upload) as second:
        for agent in (first, second):
            assert agent.act(asked(np.zeros((1, 1)), 7)).faults is None
            assert len(agent_processes(os.getpid())) == 1
    assert not agent_processes(os.getpid())


def test_a_child_starts_without_the_libraries_that_are_slow_to_import():
    program = "import sys, arena.agents.file_service; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "torch", "onnx", "pyspiel"}.intersection(modules)


def test_without_confinement_code_is_taken_only_from_administrators(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_CONFINEMENT", "none")
    upload = script(tmp_path, f"open({str(tmp_path / 'ran')!r}, 'w')\n{LEGAL}")
    with pytest.raises(UnreadableAgent, match=r"administrators only.*ARENA_CONFINEMENT=none"):
        load(upload, hosting=UPLOAD)
    assert not (tmp_path / "ran").exists()
    load(upload, hosting=Hosting(isolated=True, trusted_owner=True)).close()
    assert (tmp_path / "ran").exists()
    with load(connect_four_onnx(tmp_path / "model.onnx"), hosting=UPLOAD) as agent:
        assert not len(play(agent).faults)


@pytest.mark.slow
def test_an_agent_has_a_scratch_folder_of_limited_size(method, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(folders := tmp_path / "temporary"))
    folders.mkdir()
    kernel = "import numba\n@numba.njit(cache=True)\ndef double(x): return 2 * x"
    fine = [
        "import matplotlib.pyplot",
        f"home = os.environ['HOME']; open(home + '/kernel.py', 'w').write({kernel!r})",
        "sys.path.append(home); import kernel; assert kernel.double(2) == 4",
    ]
    fill = "; [file.write(bytes(30 << 20)) for file in files]; time.sleep(60)"
    too_much = [
        "import tempfile; files = [tempfile.TemporaryFile() for _ in range(3)]" + fill,
        "files = [open(os.environ['HOME'] + '/' + name, 'wb') for name in 'abc']" + fill,
    ]
    monkeypatch.setenv("ARENA_MOVE_SECONDS", "120")
    outcomes, log = attempt(tmp_path, fine + too_much)
    assert [outcomes[deed] for deed in fine] == [None] * 3, log
    for deed in too_much:
        assert "No space left" in outcomes[deed][1] or "more than 64 MB" in outcomes[deed][1]
    assert not list(folders.iterdir())
