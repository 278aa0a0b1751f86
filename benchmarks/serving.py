"""Real arenas for the benchmarks: on one machine, or on PostgreSQL, Redis and Celery."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import psutil

from benchmarks.common import CONNECT_FOUR_WIDTHS, random_layers, save_network
from tests.support.programs import free_port

GAME = "connect_four"
TOKEN = "benchmark"
PATIENCE_SECONDS = 1800


@dataclass(frozen=True)
class Arena:
    """Calls a running arena as its administrator."""

    client: httpx2.Client
    data_dir: Path
    processes: list[psutil.Process]

    def get(self, path: str) -> Any:
        return self.client.get(f"/api/v1{path}").raise_for_status().json()

    def submit(self, path: Path, options: Mapping[str, str] | None = None) -> str:
        files = {"file": (path.name, path.read_bytes())}
        data = {"game": GAME, "options": json.dumps(options or {})}
        answer = self.client.post("/api/v1/agents", data=data, files=files)
        return str(answer.raise_for_status().json()["id"])

    def upload(self, paths: Sequence[Path], options: Mapping[str, str] | None = None) -> list[str]:
        """The agents' ids, once they are admitted."""
        agent_ids = [self.submit(path, options) for path in paths]
        for agent_id in agent_ids:
            self.wait_for_status(f"/agents/{agent_id}", "active")
        return agent_ids

    def start_match(self, agents: Sequence[str], episodes: int, *, rated: bool = False) -> str:
        terms = {"game": GAME, "agents": agents, "episodes": episodes, "rated": rated}
        return str(self.client.post("/api/v1/matches", json=terms).raise_for_status().json()["id"])

    def wait_for_status(self, path: str, status: str) -> Any:
        open_statuses = ("checking", "queued", "running")
        found = wait_until(lambda: (now := self.get(path))["status"] not in open_statuses and now)
        if found["status"] != status:
            raise SystemExit(f"{path} is {found['status']}: {found['reason']}")
        return found

    def match_rate(self, agents: Sequence[str], episodes: int) -> float:
        """Moves a second from the request to the result: queue, storage and all."""
        started = time.perf_counter()
        match = self.wait_for_status(f"/matches/{self.start_match(agents, episodes)}", "finished")
        return float(match["result"]["moves"] / (time.perf_counter() - started))

    def wait_for_rest(self) -> None:
        def is_at_rest() -> bool:
            return not any(q["queued"] + q["running"] for q in self.get("/operations")["queues"])

        wait_until(is_at_rest, pause=1.0)

    def workers(self) -> list[psutil.Process]:
        """The processes that play."""
        family = [child for parent in self.processes for child in parent.children(recursive=True)]
        return [child for child in family if {"arena.workers.process", "cpu"} <= {*child.cmdline()}]


def networks(folder: Path, count: int) -> list[Path]:
    return [
        save_network(
            folder / f"network{seed}.safetensors",
            random_layers(CONNECT_FOUR_WIDTHS, seed),
            "pettingzoo",
        )
        for seed in range(count)
    ]


@contextmanager
def serving(folder: Path, workers: int, **settings: object) -> Iterator[Arena]:
    """Settings are named without `ARENA_`. With a `broker_url`, the workers are Celery's."""
    port = free_port()
    settings = {
        "data_dir": tempfile.mkdtemp(dir=folder),
        "admin_token": TOKEN,
        "ladder": "off",
        "log_level": "warning",
        **settings,
    }
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ARENA_")}
    environment |= {f"ARENA_{name.upper()}": str(value) for name, value in settings.items()}
    commands = [f"serve --port={port} --workers={workers}"]
    if "broker_url" in settings:
        commands = [f"serve --port={port} --workers=0", "scheduler"]
        commands += ["worker --queues=cpu --processes=1"] * workers

    with ExitStack() as stack:
        client = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=120,
            trust_env=False,
        )
        arena = Arena(stack.enter_context(client), Path(str(settings["data_dir"])), [])
        for command in commands:
            arguments = [sys.executable, "-m", "arena", *command.split()]
            process = subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL)
            stack.callback(stack.enter_context(process).terminate)
            arena.processes.append(psutil.Process(process.pid))
            wait_until(lambda: _count_workers(arena) is not None)
        wait_until(lambda: _count_workers(arena) == workers)
        yield arena


def _count_workers(arena: Arena) -> int | None:
    with suppress(httpx2.TransportError):
        queues = arena.get("/operations")["queues"]
        return sum(queue["workers"] for queue in queues if queue["name"] == "cpu")
    return None


def wait_until(condition: Callable[[], Any], pause: float = 0.1) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing came of {condition} in {PATIENCE_SECONDS} s.")
        time.sleep(pause)
    return value
