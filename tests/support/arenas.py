"""Two arenas to test against: one in this process, and a real `arena serve`."""

import json
import os
import subprocess
import sys
from copy import copy
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path

import httpx2
from fastapi.testclient import TestClient
from sqlalchemy import update
from starlette.datastructures import State

from arena.api.app import attach_site, routes_for
from arena.services import jobs, turns
from arena.services.accounts.tokens import issue_token
from arena.services.attempt import Attempt
from arena.services.matches.stoppages import review_waiting
from arena.store.columns import now
from arena.store.jobs import QUEUES
from arena.store.tables import Job, User
from arena.workers.scheduler import recover, run_due_work
from tests.support.programs import free_port, wait_for

ADMIN_TOKEN = "the-administrators-token"


class Api:
    """Calls under /api/v1 as one person, which fail the test unless the status is as expected."""

    def __init__(self, client, token=None):
        self.client = client
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method, path, *, headers=None, **arguments):
        headers = {**self.headers, **(headers or {})}
        return self.client.request(method, f"/api/v1{path}", headers=headers, **arguments)

    def call(self, method, path, status, **arguments):
        response = self.request(method, path, **arguments)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def get(self, path, status=200, **params):
        return self.call("GET", path, status, params=params)

    def post(self, path, status=202, **body):
        return self.call("POST", path, status, json=body or None)

    def patch(self, path, status=200, /, **body):
        return self.call("PATCH", path, status, json=body)

    def upload(self, *paths, game="connect_four", name="", status=202, **options):
        files = [("file", (Path(path).name, Path(path).read_bytes())) for path in paths]
        data = {"name": name, "game": game, "options": json.dumps(options)}
        return self.call("POST", "/agents", status, data=data, files=files)

    def register(self, source, *, game="tic_tac_toe", name="", status=202, **options):
        data = {"name": name, "game": game, "source": source, "options": json.dumps(options)}
        return self.call("POST", "/agents", status, data=data)

    def events(self, match_id, after=None):
        """The whole stream, as (id, event, data). It ends when the match has."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        text = self.request("GET", f"/matches/{match_id}/events", headers=headers).text
        blocks = [block.splitlines() for block in text.split("\n\n") if "data: " in block]
        fields = [dict(line.split(": ", 1) for line in block) for block in blocks]
        return [(int(each["id"]), each["event"], json.loads(each["data"])) for each in fields]

    def board(self, game):
        return {entry["name"]: entry for entry in self.get(f"/leaderboards/{game}")["entries"]}


shared_routes = cache(routes_for)


def app_for(site):
    """An application of its own, with routes that are built once, since that takes a while."""
    app = copy(shared_routes(site.settings.max_entrants))
    app.state, app.user_middleware = State(), []
    return attach_site(app, site)


class LocalArena(Api):
    """The application in this process, as the administrator. Jobs run when the test says so."""

    def __init__(self, site):
        super().__init__(TestClient(app_for(site)), ADMIN_TOKEN)
        self.site = site
        self.nobody = Api(self.client)
        self._seeds = count(10**6)

    def member(self, name):
        with self.site.database.writing() as db:
            db.add(user := User(name=name))
            db.flush()
            return Api(self.client, issue_token(db, user_id=user.id, kind="api"))

    def claim(self):
        with self.site.database.writing() as db:
            db.execute(update(Job).values(run_at=now() - timedelta(seconds=1)))
        lines = turns.next_turns(self.site, QUEUES)
        return turns.claim_from(self.site, lines[0], "test") if lines else None

    def work(self, most=2000):
        """Run jobs until none is left; a job's error is the test's. Returns how many ran."""
        for done in range(most):
            review_waiting(self.site)
            if (lease := self.claim()) is None:
                return done
            commit = jobs.HANDLERS[lease.kind].run(Attempt(self.site, lease))
            assert jobs.finish_job(self.site, lease, commit)
        return most

    def admitted(self, submitted):
        self.work()
        return self.get(f"/agents/{submitted['id']}")

    def played(self, game, *agents, **terms):
        terms.setdefault("seed", next(self._seeds))
        match = self.post("/matches", game=game, agents=agents, **terms)
        self.work()
        return self.get(f"/matches/{match['id']}")


class Server(Api):
    """A real `arena serve`, as the administrator. Settings are given without `ARENA_`."""

    def __init__(self, data_dir, *arguments, under=(), **settings):
        """`under` is a command that starts it, such as `prlimit`."""
        self.under = under
        self.port, self.arguments = free_port(), arguments
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = Path(f"{data_dir}-{self.port}.log")
        settings = {"data_dir": data_dir, "admin_token": ADMIN_TOKEN, **settings}
        self.environment = {f"ARENA_{name.upper()}": str(value) for name, value in settings.items()}
        super().__init__(
            httpx2.Client(base_url=self.url, timeout=120, trust_env=False), ADMIN_TOKEN
        )

    def start(self):
        command = [
            *self.under,
            sys.executable,
            "-m",
            "arena",
            "serve",
            "--port",
            str(self.port),
            *self.arguments,
        ]
        with self.log.open("a") as log:
            environment = {**os.environ, **self.environment}
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        wait_for(self._is_up, "the server")
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def settled(self, path, *open_statuses):
        """The document at that path, once its status is none of these."""
        waiting = open_statuses or ("checking", "queued", "running")
        return wait_for(lambda: (found := self.get(path))["status"] not in waiting and found, path)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        self.client.close()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.request("GET", "/health").is_success
        except httpx2.TransportError:
            return False


def tick(site):
    """One round of what the scheduler does by the clock."""
    recover(site)
    run_due_work(site)
