"""Arenas made of real processes, and the means to disturb them at a known moment."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import psutil
from sqlalchemy import select

from arena.services.site import Site
from arena.settings import Settings
from arena.store.tables import Job, Match, Shard
from tests.support.arenas import ADMIN_TOKEN, Api
from tests.support.programs import free_port, wait_for

LEASE_SECONDS = 5
SHARDS = 3
# Swiss, so that a result counted wrongly would change the later rounds too.
TOURNAMENT = {
    "name": "Under fire",
    "game": "rock_paper_scissors(rounds=3)",
    "format": "swiss",
    "agents": ["house/random", "house/cycle", "house/copy", "house/frequency"],
    "episodes": 20_000,
    "seed": 5,
}


class Held(NamedTuple):
    pid: int
    match_id: str
    shard: int


def outcome(api, site, tournament_id):
    """All that a tournament decided, less what differs between runs: ids and timings."""
    tournament = api.get(f"/tournaments/{tournament_id}")
    assert tournament["status"] == "finished", tournament["reason"]
    matches = []
    for pairing in (each for each in tournament["pairings"] if each["match_id"]):
        match = api.get(f"/matches/{pairing['match_id']}")
        with site.database.reading() as db:
            shards = db.scalars(select(Shard).filter_by(match_id=match["id"])).all()
        assert sorted(shard.number for shard in shards) == list(range(SHARDS))
        assert sum(shard.tally.episodes for shard in shards) == TOURNAMENT["episodes"]
        assert match["result"]["episodes"] == match["episodes"] == TOURNAMENT["episodes"]
        counted = [d["episodes"] for _, kind, d in api.events(match["id"]) if kind == "progress"]
        assert len(counted) == SHARDS
        assert counted[-1] == TOURNAMENT["episodes"]
        matches.append(match["result"] | {"seconds": None})
    with site.database.reading() as db:
        booked = db.scalars(select(Match.id).filter_by(tournament_id=tournament_id)).all()
    assert len(booked) == len(matches) > 1
    return tournament["standings"], tournament["leaderboard"]["entries"], matches


def unhurried(condition):
    """For a condition that costs the processes under test a request each time."""
    return lambda: condition() or time.sleep(0.25)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Deployment(Api):
    """`commands` gives each machine's arguments to `arena`; the one named `api` is called."""

    def __init__(self, folder, commands, *, own_data_dirs=False, **settings):
        self.folder, self.commands, self.port = Path(folder), commands, free_port()
        self.own_data_dirs = own_data_dirs
        self.switches = self.folder / "switches"
        (self.switches / "held").mkdir(parents=True)
        self.settings = {
            "admin_token": ADMIN_TOKEN,
            "ladder": "off",
            "preload": "off",
            "lease_seconds": LEASE_SECONDS,
            "stop_seconds": 1,
            "log_format": "json",
            "log_level": "debug",
            **settings,
        }
        self.processes, self._everyone = {}, set()
        client = httpx2.Client(
            base_url=f"http://127.0.0.1:{self.port}", timeout=120, trust_env=False
        )
        super().__init__(client, ADMIN_TOKEN)

    def __enter__(self):
        try:
            self.start(*self.commands)
            self.site = Site.open(Settings(data_dir=self._data_dir("test"), **self.settings))
        except BaseException:
            self._end_everyone()
            raise
        return self

    def __exit__(self, *exception):
        self._end_everyone()
        self.site.close()
        self.client.close()

    def start(self, *names):
        for name in names:
            settings = {"data_dir": self._data_dir(name), **self.settings}
            environment = {
                **os.environ,
                **{f"ARENA_{key.upper()}": str(value) for key, value in settings.items()},
                "PYTHONPATH": str(Path(__file__).parent / "faults"),
                "FAULT_SWITCHES": str(self.switches),
            }
            port = ["--port", str(self.port)] if name == "api" else []
            command = [sys.executable, "-m", "arena", *self.commands[name], *port]
            with (self.folder / f"{name}.log").open("a") as log:
                process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            self.processes[name] = process
        wait_for(unhurried(self._is_up), "the API")

    def kill(self, *names):
        """Returns the processes that they had started, which are left to notice."""
        orphans = [child for name in names for child in self.children(name)]
        for name in names:
            self.processes[name].kill()
            self.processes[name].wait()
        return orphans

    def children(self, name):
        found = psutil.Process(self.processes[name].pid).children(recursive=True)
        self._everyone.update(found)
        return found

    def wait_for_workers(self, **wanted):
        def all_there():
            queues = self.get("/operations")["queues"]
            return wanted == {q["name"]: q["workers"] for q in queues if q["workers"]}

        wait_for(unhurried(all_there), f"workers: {wanted}")

    def logged(self, text):
        """The records, of any process, whose message has this text."""
        lines = [
            line
            for name in self.commands
            for line in (self.folder / f"{name}.log").read_text().split("\n")[:-1]
        ]
        records = [json.loads(line) for line in lines if line.startswith("{")]
        return [record for record in records if text in record["message"]]

    def jobs(self, **wanted):
        return self.call("GET", "/jobs", 200, params=wanted)["items"]

    def job(self, held):
        with self.site.database.reading() as db:
            query = select(Job).filter_by(kind="play", subject=held.match_id, part=held.shard)
            return db.scalar(query)

    def held(self):
        marks = [mark.name.split() for mark in (self.switches / "held").iterdir()]
        return [Held(int(pid), match_id, int(shard)) for pid, match_id, shard in marks]

    @contextmanager
    def holding(self):
        shutil.rmtree(self.switches / "held")
        (self.switches / "held").mkdir()
        (self.switches / "hold").touch()
        try:
            yield
        finally:
            (self.switches / "hold").unlink(missing_ok=True)

    @contextmanager
    def in_mid_tournament(self):
        """Meanwhile one shard is stored, two workers are about to store theirs, and more wait."""
        with self.holding():
            self.tournament_id = self.post("/tournaments", **TOURNAMENT)["id"]
            held = wait_for(lambda: len(found := self.held()) >= 2 and found, "two busy workers")
            running = self.get(f"/tournaments/{self.tournament_id}")
            assert (running["status"], running["matches_done"]) == ("running", 0)
            assert [self.job(each).status for each in held] == ["running", "running"]
            yield held

    def outcome(self):
        self.settled(f"/tournaments/{self.tournament_id}")
        return outcome(self, self.site, self.tournament_id)

    def settled(self, path):
        def is_over():
            response = self.request("GET", path)
            waiting = ("checking", "queued", "running", 503)
            return response.json()["status"] not in waiting and response.json()

        return wait_for(unhurried(is_over), path, seconds=240)

    def database_is_back(self):
        return self.site.database.answers() and self.request("GET", "/ready").is_success

    def _data_dir(self, name):
        return self.folder / (name if self.own_data_dirs else "data")

    def _is_up(self):
        for name, process in self.processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()
        try:
            return self.request("GET", "/health").is_success
        except httpx2.TransportError:
            return False

    def _end_everyone(self):
        for name in [name for name, each in self.processes.items() if each.poll() is None]:
            self.kill(name)
        for process in self._everyone:
            with suppress(psutil.NoSuchProcess):
                process.kill()
