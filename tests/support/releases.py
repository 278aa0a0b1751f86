"""Writes what a release stores, for later releases to open. `scripts/keep_release.py` runs it.

tests/releases/VERSION/data/            a data directory, whose secrets guard nothing
tests/releases/VERSION/backup.zip       the same arena, from `arena backup`
tests/releases/VERSION/league/          a league of one generation
tests/releases/VERSION/answers.json.xz  what the release answered about that arena
"""

import argparse
import hashlib
import json
import lzma
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import torch
from sqlalchemy import select, update

from arena import __version__
from arena.exploitability.league.run import run_league
from arena.games.registry import load_game
from arena.services import jobs
from arena.services.agents.running import unload_idle
from arena.services.attempt import Attempt
from arena.services.backups import back_up
from arena.services.housekeeping import KEEP_EVENTS, tidy_arena
from arena.services.site import Site
from arena.settings import Settings
from arena.store.columns import now
from arena.store.engines import SQLITE_FILE
from arena.store.jobs import release
from arena.store.statuses import OPEN
from arena.store.tables import Job, Match
from arena.store.vault import ADMIN_TOKEN_FILE
from tests.support.arenas import ADMIN_TOKEN, Api, LocalArena
from tests.support.checkpoints import BOARD, export_onnx, mlp
from tests.support.crowded import TABLE
from tests.support.endpoint import Endpoint, first_legal, refusal
from tests.support.games import ready_game_ids
from tests.support.people import PASSWORD, join

RELEASES = Path(__file__).parents[1] / "releases"
ANSWERS = "answers.json.xz"
API_KEY = "sk-kept-with-a-release"
SCRIPT = "def act(observation, legal_actions):\n    return legal_actions[-1]\n"
SHORTENED = {
    "cleanup": "cleanup(steps=20,overtime=false)",
    "harvest": "harvest(steps=20,overtime=false)",
    "duel": "duel(seconds=5)",
    "kitchen": "kitchen(steps=40)",
    "donor_game": "donor_game(players=4)",
}
STREAMED_GAME = "kuhn_poker"
MOST_FRAMES = 12
JOURNALLED_CALLS = 2


def answer(arena, token, path):
    """What a route says, without what follows from the date; a long replay is thinned."""
    api = Api(arena.client, token)
    if path.endswith("/events"):
        return [list(event) for event in api.events(path.split("/")[2])]
    response = api.request("GET", path)
    assert response.status_code == 200, f"{path}: {response.text}"
    if "/files/" in path:
        return hashlib.sha256(response.content).hexdigest()
    document = response.json()
    document.pop("next_runs", None)
    if frames := document.get("frames"):
        document["frame_count"] = len(frames)
        document["frames"] = [*frames[: -1 : len(frames) // MOST_FRAMES + 1], frames[-1]]
    return document


@contextmanager
def opened(data_dir, **settings):
    site = Site.open(Settings(data_dir=data_dir, ladder=False, **settings))
    try:
        yield LocalArena(site)
    finally:
        unload_idle(keep=0)
        site.close()


def write_release(folder):
    data = folder / "data"
    data.mkdir(parents=True)
    (data / ADMIN_TOKEN_FILE).write_text(ADMIN_TOKEN)
    with Endpoint() as endpoint, opened(data, allowed_endpoints="127.0.0.1") as arena:
        kept = _fill(arena, endpoint)
        _drop_most_streams(arena)
        kept["answers"] = [
            {"token": token, "path": path, "answer": answer(arena, token, path)}
            for token, path in _questions(arena, kept)
        ]
        back_up(arena.site, folder / "backup.zip", with_secret_key=True)
    (folder / ANSWERS).write_bytes(lzma.compress(json.dumps(kept, indent=1).encode()))
    with closing(sqlite3.connect(data / SQLITE_FILE)) as database:
        # Small pages, since most tables hold a few rows; and no second file beside it.
        database.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=1024; VACUUM")
    shutil.rmtree(data / "cache")
    run_league(
        load_game("kuhn_poker"), folder / "league", method="self-play", generations=1, steps=1
    )


def _fill(arena, endpoint):
    member = join(arena, "member")
    players = _enter_agents(arena, member, endpoint)
    for agent, game in players.items():
        arena.played(game, agent, "house/random", episodes=4, seed=1)
    for game in ready_game_ids():
        arena.played(SHORTENED.get(game, game), "house/random", episodes=1, seed=1)
    rebuilt, onnx, script, table, llm = players
    arena.played("prisoners_dilemma", "house/grudger", "house/random", episodes=2, seed=1)
    arena.post("/comparisons", game="connect_four", new=rebuilt, old=onnx, max_episodes=8, seed=1)
    terms = {"game": players[onnx], "agents": [rebuilt, onnx, script], "episodes": 4, "seed": 1}
    arena.post("/tournaments", name="Cup ü", **terms)
    arena.post("/schedules", name="Nightly", cron="0 3 * * *", timezone="Europe/Paris", **terms)
    member.post(f"/agents/{table}/exploitability")
    seat = member.post("/seats", game="connect_four", agents=["house/random"])["id"]
    arena.work()
    member.post(f"/matches/{seat}/moves", turn=0, action=3)
    arena.work()
    return {
        "member": {
            "name": "member",
            "password": PASSWORD,
            "token": member.headers["Authorization"].removeprefix("Bearer "),
        },
        "players": players,
        "llm": {"id": llm, "key": API_KEY, "journalled_calls": JOURNALLED_CALLS},
        "seat": seat,
        "interrupted": _interrupt_a_match(arena, endpoint, llm),
    }


def _enter_agents(arena, member, endpoint):
    """By each agent's id, its game's key: a bare name passes to the game's next version."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        torch.save(mlp(84, 4, 7).state_dict(), folder / "rebuilt.pt")
        example = (torch.zeros(1, *BOARD),)
        export_onnx(mlp(84, 4, 7, seed=1), example, folder / "graph.onnx", outputs=["logits"])
        (folder / "script.py").write_text(SCRIPT)
        (folder / "table.json").write_bytes(TABLE)
        reach = {"base_url": endpoint.url, "api_key": API_KEY, "retry_seconds": 0, "concurrency": 1}
        submitted = [
            member.upload(folder / "rebuilt.pt", game="connect_four", activation="tanh"),
            member.upload(folder / "graph.onnx", game="connect_four"),
            arena.upload(folder / "script.py", game="connect_four"),
            member.upload(folder / "table.json", game="kuhn_poker"),
            member.register("llm:scripted", name="talker", system="Play well.", **reach),
        ]
    agents = [arena.admitted(each) for each in submitted]
    assert all(agent["status"] == "active" for agent in agents), agents
    return {agent["id"]: load_game(agent["games"][0]).key for agent in agents}


def _interrupt_a_match(arena, endpoint, llm):
    """As when a worker dies: some moves are in the journal, and the job is back in the queue."""
    last = len(endpoint.requests) + JOURNALLED_CALLS
    endpoint.behaviour = lambda request: (
        first_legal(request) if len(endpoint.requests) <= last else refusal(401)
    )
    match = arena.post("/matches", game="tic_tac_toe", agents=[llm, "house/random"], episodes=2)
    lease = arena.claim()
    jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease))
    with arena.site.database.writing() as db:
        release(db, db.scalars(select(Job).filter_by(subject=match["id"])).one())
    return match["id"]


def _drop_most_streams(arena):
    """As housekeeping does after a week. Their frames would be most of the database."""
    with arena.site.database.writing() as db:
        bulky = Match.status.not_in(OPEN) & ~Match.game.startswith(STREAMED_GAME)
        db.execute(update(Match).where(bulky).values(updated_at=now() - 2 * KEEP_EVENTS))
    tidy_arena(arena.site)


def _questions(arena, kept):
    def listed(path, **filters):
        page = arena.get(path, limit=100, **filters)
        assert page["items"], path
        assert page["next"] is None, path
        return page["items"]

    paths = ["/users", "/agents/house-random/history"]
    for agent in listed("/agents", house=False):
        own = f"/agents/{agent['id']}"
        paths += [own, f"{own}/history", f"{own}/exploitability"]
        paths += [f"{own}/files/{file['name']}" for file in agent["files"]]
    matches = listed("/matches")
    for match in matches:
        own = f"/matches/{match['id']}"
        paths += [own, f"{own}/episodes/0"]
        if match["status"] == "finished":
            paths += [f"{own}/episodes", f"{own}/events"]
            if match["agents"][0]["id"] in kept["players"]:
                paths.append(f"{own}/episodes/0/probabilities")
    paths += sorted({f"/leaderboards/{load_game(match['game']).key}" for match in matches})
    for kind in ("tournaments", "schedules"):
        paths += [f"/{kind}/{each['id']}" for each in listed(f"/{kind}")]
    private = ["/account", "/account/tokens", f"/matches/{kept['seat']}/seat"]
    member = kept["member"]["token"]
    return [(ADMIN_TOKEN, path) for path in paths] + [(member, path) for path in private]


def main():
    parser = argparse.ArgumentParser("keep_release.py", description=__doc__.partition(".")[0])
    parser.add_argument("--replace", action="store_true", help="only until it is released")
    target = RELEASES / __version__
    if not parser.parse_args().replace and target.exists():
        parser.error(
            f"{__version__} is kept already. Raise `arena.__version__`; or, if it has not been "
            "released, pass --replace."
        )
    for name in [name for name in os.environ if name.startswith("ARENA_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        write_release(draft := Path(scratch, "release"))
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(draft, target)
    print(f"Wrote {target}. Commit all of it.")
