"""A C program and a zipped package try what they must not, on this test's own canaries."""

import os
import socket

import numpy as np
import pytest

from arena.agents.hosting import Hosting
from arena.agents.packages import build_packages
from arena.errors import UnreadableAgent
from arena.games.decisions import Fault
from tests.support.entries import compiled, lay_out, offer_wheel, zipped
from tests.support.file_agents import UPLOAD, asked, load

HEADERS = "arpa/inet fcntl pthread signal stdio stdlib string sys/stat unistd"
PROGRAM = r"""
void *rest(void *unused) { sleep(5); return 0; }
int reach(int kind, int port) {
    struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return connect(socket(AF_INET, kind, 0), (void *)&to, sizeof to) == 0;
}
int main(int count, char **words) {
    char *line = 0; size_t size = 0; pthread_t thread;
    for (getline(&line, &size, stdin), puts("{\"protocol\":1}"); ; ) {
        fflush(stdout);
        if (getline(&line, &size, stdin) < 0) return 0;
        int could = 0;
        switch (atoi(strstr(line, "\"observation\":[") + 15) DEEDS
        printf("{\"action\":%d}\n", could);
    }
}
"""


def attempt(folder, deeds, **options):
    """By deed: whether its C expression held, or else the fault and its reason."""
    cases = "".join(f"case {n}: could = !!({deed}); break;\n" for n, deed in enumerate(deeds))
    source = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())
    source += PROGRAM.replace(" DEEDS", f") {{ {cases} }}")
    program, outcomes = compiled(folder / "upload" / "bot", source, "-w", "-pthread"), {}
    with load(program.parent, hosting=UPLOAD, **options) as agent:
        for number, deed in enumerate(deeds):
            answers = agent.act(asked(np.array([[number]]), 7))
            failed = answers.faults is not None
            outcomes[deed] = answers.notes[0]["error"] if failed else bool(answers.actions[0])
    return outcomes


def test_a_program_reaches_no_files_sockets_or_processes(method, tmp_path, monkeypatch):
    (canary := tmp_path / "secret.key").write_text("canary")
    before = canary.stat()
    monkeypatch.setenv("ARENA_ADMIN_TOKEN", "canary")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        forbidden = [
            f'open("{canary}", O_RDONLY) >= 0',
            f'open("{canary}", O_WRONLY | O_TRUNC) >= 0',
            f'chmod("{canary}", 0777) == 0',
            f'unlink("{canary}") == 0',
            'open("new", O_WRONLY | O_CREAT, 0600) >= 0',
            f'open("/proc/{os.getpid()}/environ", O_RDONLY) >= 0',
            f"reach(SOCK_STREAM, {port})",
            f"reach(SOCK_DGRAM, {port})",
            "socket(AF_UNIX, SOCK_STREAM, 0) >= 0",
            f"kill({os.getpid()}, 0) == 0",
            "({ int child = fork(); if (!child) _exit(0); child > 0; })",
            'system("true") == 0',
            "setsid() >= 0",
            'getenv("ARENA_ADMIN_TOKEN")',
        ]
        allowed = ['open("bot", O_RDONLY) >= 0', "pthread_create(&thread, 0, rest, 0) == 0"]
        outcomes = attempt(tmp_path, [*forbidden, *allowed])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert outcomes == dict.fromkeys(forbidden, False) | dict.fromkeys(allowed, True)
    assert (canary.read_text(), canary.stat().st_mode) == ("canary", before.st_mode)


@pytest.mark.slow
def test_each_cap_holds_for_a_program(method, tmp_path, monkeypatch):
    for name, value in {"MEMORY_MB": "400", "THREADS": "12", "OUTPUT_MB": "1"}.items():
        monkeypatch.setenv(f"ARENA_CHILD_{name}", value)
    threads = "({ for (int n = 0; n < 20; n++) pthread_create(&thread, 0, rest, 0); sleep(5); })"
    expected = {
        threads: "ARENA_CHILD_THREADS=12",
        '({ for (int n = 0; n < 3000; n++) fprintf(stderr, "%999d", n); sleep(5); })': "OUTPUT_MB",
        'printf("%2000000d", 1)': "too large",
        'puts("thinking")': "standard error",
        "sleep(30)": "within 2 s",
        "raise(SIGSEGV)": "SIGSEGV",
    }
    outcomes = attempt(tmp_path, [*expected, "malloc(600 << 20)", "1"], deadline=2)
    assert {deed: words in outcomes[deed] for deed, words in expected.items()} == dict.fromkeys(
        expected, True
    )
    assert (outcomes["malloc(600 << 20)"], outcomes["1"]) == (False, True)


@pytest.mark.slow
def test_a_script_stays_confined_in_its_interpreter(method, tmp_path):
    (canary := tmp_path / "secret.key").write_text("canary")
    source = f"""\
        #!/usr/bin/env sh
        read hello; echo '{{"protocol":1}}'
        while read line; do
            if read secret < {canary} || [ -n "$secret" ]; then echo '{{"action":1}}'
            else echo '{{"action":2}}'; fi
        done
    """
    with load(lay_out(tmp_path / "upload", {"bot": source}), hosting=UPLOAD) as agent:
        assert agent.act(asked(np.zeros((1, 84)), 7)).actions.tolist() == [2]


@pytest.mark.slow
def test_an_offered_package_is_confined_and_cannot_be_changed(method, tmp_path, monkeypatch):
    (canary := tmp_path / "secret.key").write_text("canary")
    files = {"helper.py": "import os, socket\ndef do(deed): exec(deed)", "json.py": "1 / 0"}
    offer_wheel(tmp_path / "index", monkeypatch, "helper", files)
    folder = build_packages(["helper"], tmp_path / "cache")
    deeds = [
        f"open('{canary}').read()",
        "open(__file__, 'a')",
        "open(os.path.dirname(__file__) + '/new.py', 'w')",
        "open('data/own.txt', 'a')",
        "socket.socket()",
        "os.fork() or os._exit(0)",
        "import json; json.loads(open('data/own.txt').read())",
    ]
    agent = f"import helper\ndef act(seen, legal): return helper.do({deeds!r}[seen[0]]) or 0"
    path = zipped(tmp_path / "upload" / "bot.zip", {"agent.py": agent, "data/own.txt": "1"})
    hosting = Hosting(isolated=True, trusted_owner=False, packages_folder=folder)
    with load(path.parent, hosting=hosting) as loaded:
        faults = loaded.act(asked(np.arange(len(deeds))[:, None], 7)).faults
    assert faults.tolist() == [Fault.CRASH] * 6 + [0]


def test_without_confinement_a_members_program_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_CONFINEMENT", "none")
    upload = lay_out(tmp_path / "upload", {"bot": f"#!/bin/sh\n: > {tmp_path / 'ran'}"})
    with pytest.raises(UnreadableAgent, match="administrators only"):
        load(upload, hosting=UPLOAD)
    assert not (tmp_path / "ran").exists()
