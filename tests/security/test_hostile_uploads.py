"""A member's uploads misbehave on a real server, with this test's own canary and loopback port."""

import socket
from textwrap import dedent

import pytest

from arena.agents.sandbox.confinement import confinement
from tests.support.arenas import Api, Server
from tests.support.people import PASSWORD

pytestmark = pytest.mark.slow

MOVE_SECONDS = 2


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if confinement().method is None:
        pytest.skip(confinement().reason)
    folder = tmp_path_factory.mktemp("hostile") / "data"
    limits = {"move_seconds": MOVE_SECONDS, "child_memory_mb": 500}
    with Server(folder, "--workers", "2", ladder="off", sign_up="open", **limits) as running:
        account = Api(running.client).post("/sign-up", name="eve", password=PASSWORD)
        running.eve, running.folder = Api(running.client, account["token"]), folder
        yield running


def submit(server, tmp_path, name, deed):
    source = f"""
        import os, socket, time

        def act(observation, legal_actions):
            {deed}
            return legal_actions[0]
    """
    (tmp_path / f"{name}.py").write_text(dedent(source))
    return f"/agents/{server.eve.upload(tmp_path / f'{name}.py', game='tic_tac_toe')['id']}"


def test_each_is_stopped_and_told_why_while_other_matches_go_on(server, tmp_path):
    (canary := server.folder / "canary").write_text("the canary's song")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        deeds = {
            "hanger": ("time.sleep(60)", f"within {MOVE_SECONDS} s"),
            "reader": (f"print(open('{canary}').read())", "confined"),
            "caller": (f"socket.create_connection({listener.getsockname()})", "confined"),
            "forker": ("[os.fork() or os._exit(0) for _ in range(5)]", "confined"),
            "glutton": ("bytearray(700 << 20)", "ARENA_CHILD_MEMORY_MB=500"),
        }
        paths = {name: submit(server, tmp_path, name, deed) for name, (deed, _) in deeds.items()}
        honest = submit(server, tmp_path, "honest", "pass")
        match = server.eve.post("/matches", game="tic_tac_toe", agents=["house/random"])
        assert server.settled(f"/matches/{match['id']}")["result"]["episodes"] == 100
        assert server.settled(honest)["status"] == "active"

        for name, path in paths.items():
            assert server.settled(path)["status"] == "rejected"
            told = server.eve.get(path)
            assert deeds[name][1] in told["reason"]
            assert "song" not in str(told)
            assert "Its owner can see" in Api(server.client).get(path)["reason"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "song" not in server.log.read_text()


def test_an_oversized_upload_gets_its_answer_over_a_real_connection(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(
            b"POST /api/v1/agents HTTP/1.1\r\nHost: arena\r\nContent-Length: 99999999999\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\nExpect: 100-continue\r\n"
            + f"Authorization: {server.eve.headers['Authorization']}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    files = {"file": ("big.pt", bytes(20 << 20))}
    assert "sign in" in Api(server.client).call("POST", "/agents", 401, files=files)["detail"]
