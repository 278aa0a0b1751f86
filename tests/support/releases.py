"""Writes what a release stores, for later releases to open. `scripts/keep_release.py` runs it.

tests/releases/VERSION/data/            a data directory, whose secrets guard nothing
tests/releases/VERSION/backup.zip       the same arena, from `arena backup`
tests/releases/VERSION/league/          a league of one generation
tests/releases/VERSION/files/           what commands wrote with no server
tests/releases/VERSION/answers.json.xz  what the release answered about that arena and those files
"""

import argparse
import hashlib
import io
import json
import lzma
import os
import re
import shutil
import socket
import sqlite3
import tempfile
import zipfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import select, update

from arena import __version__
from arena.exploitability.league.run import run_league
from arena.games.readiness import missing
from arena.games.registry import game_ids, load_game
from arena.services.agents.running import unload_idle
from arena.services.backups import back_up
from arena.services.housekeeping import KEEP_EVENTS, tidy_arena
from arena.services.site import Site
from arena.settings import Settings
from arena.store.columns import now
from arena.store.engines import SQLITE_FILE
from arena.store.statuses import OPEN
from arena.store.tables import Match, Table, Worker
from arena.store.vault import ADMIN_TOKEN_FILE
from tests.support.arenas import ADMIN_TOKEN, Api, LocalArena
from tests.support.endpoint import Endpoint
from tests.support.kept_agents import remote_agent
from tests.support.kept_arena import fill
from tests.support.kept_files import write_files

RELEASES = Path(__file__).parents[1] / "releases"
ANSWERS = "answers.json.xz"
KEPT = sorted(path.parent.name for path in RELEASES.glob(f"*/{ANSWERS}"))
LOCAL_PATH = re.compile(rb"/(?:home|root|tmp|work|Users|usr|var|opt)/\w")
STREAMED_GAME = "kuhn_poker"
MOST_FRAMES = 12
# Replays of physics and networks' probabilities differ in their last digits between processors.
TOLERANCE = 1e-4


@cache
def _answers_of(version):
    return lzma.decompress((RELEASES / version / ANSWERS).read_bytes())


def notes_of(version):
    """What that release answered, and what the tests need to know of what it stored."""
    return json.loads(_answers_of(version))


def keeping(part):
    """The releases whose notes have this part. Earlier ones could not store it."""
    return [version for version in KEPT if part in notes_of(version)]


def answer(arena, token, path):
    """What a route says, without what follows from the date; a long replay is thinned."""
    api = Api(arena.client, token)
    if path.endswith("/events"):
        return [list(event) for event in api.events(path.split("/")[2])]
    response = api.request("GET", path)
    assert response.status_code == 200, f"{path}: {response.text}"
    if "/files/" in path or path.startswith("/game-files/"):
        return hashlib.sha256(response.content).hexdigest()
    document = response.json()
    document.pop("next_runs", None)
    if frames := document.get("frames"):
        document["frame_count"] = len(frames)
        document["frames"] = [*frames[: -1 : len(frames) // MOST_FRAMES + 1], frames[-1]]
    return document


def losses(before, after, where=""):
    """What `after` lacks or has changed. It may have further fields."""
    if isinstance(before, dict) and isinstance(after, dict):
        for name, value in before.items():
            if name in after:
                yield from losses(value, after[name], f"{where}.{name}")
            else:
                yield f"{where}.{name} is gone"
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from losses(*pair, f"{where}[{index}]")
    elif isinstance(before, float):
        if after != pytest.approx(before, abs=TOLERANCE):
            yield f"{where} was {before}, and is {after}"
    elif before != after and not (is_superseded_name(before, after) or is_reworded(before, after)):
        yield f"{where} was {before!r:.200}, and is {after!r:.200}"


def is_superseded_name(before, after):
    """A game's name gains its version once there is a newer one."""
    versioned = isinstance(after, str) and re.fullmatch(r"(\w+)-v\d+(\(.*\))?", after)
    return bool(versioned) and before == "".join(versioned.groups(""))


def is_reworded(before, after):
    """0.1.0 called a short clean sweep "within the margin of error". The changelog says so."""
    sweep = re.fullmatch(r"(.+ beat .+ \d–0), within the margin of error\.", str(before))
    return bool(sweep) and after == f"{sweep[1]}, in too few different games to be sure."


@contextmanager
def opened(data_dir, **settings):
    site = Site.open(Settings(data_dir=data_dir, ladder=False, **settings))
    try:
        yield LocalArena(site)
    finally:
        unload_idle(keep=0)
        site.close()


def traces(folder, pattern):
    """The files, also inside archives, that hold this pattern."""

    def search(name, data):
        if name.endswith(".xz"):
            data = lzma.decompress(data)
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                for member in archive.namelist():
                    yield from search(f"{name}/{member}", archive.read(member))
        elif found := pattern.search(data):
            yield f"{name}: {data[found.start() : found.end() + 40]}"

    files = [path for path in folder.rglob("*") if path.is_file()]
    return [
        each for path in files for each in search(str(path.relative_to(folder)), path.read_bytes())
    ]


def write_release(folder, scratch):
    data = folder / "data"
    data.mkdir(parents=True)
    (data / ADMIN_TOKEN_FILE).write_text(ADMIN_TOKEN)
    kept = write_files(folder / "files")
    with (
        Endpoint() as endpoint,
        remote_agent() as remote,
        opened(data, allowed_endpoints="127.0.0.1") as arena,
    ):
        kept |= fill(arena, scratch, endpoint, remote)
        _drop_most_streams(arena)
        _require_rows(arena)
        kept["answers"] = [
            question | {"answer": answer(arena, question["token"], question["path"])}
            for question in _questions(arena, kept)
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
    found = traces(folder, LOCAL_PATH)
    # A host's name that is a plain word would be found anywhere.
    if not (host := socket.gethostname()).isalpha():
        found += traces(folder, re.compile(re.escape(host.encode())))
    assert not found, f"These name this machine, or a path on it: {found}"


def _drop_most_streams(arena):
    """As housekeeping does after a week. Their frames would be most of the database."""
    with arena.site.database.writing() as db:
        bulky = Match.status.not_in(OPEN) & ~Match.game.startswith(STREAMED_GAME)
        db.execute(update(Match).where(bulky).values(updated_at=now() - 2 * KEEP_EVENTS))
    tidy_arena(arena.site)


def _require_rows(arena):
    """So that a new table is not forgotten. A worker's row lasts only while it runs."""
    tables = set(Table.metadata.tables.values()) - {Worker.__table__}
    with arena.site.database.reading() as db:
        empty = [table.name for table in tables if not db.execute(select(table)).first()]
    assert not empty, f"Store something in these tables, in kept_arena.py: {empty}"


def _questions(arena, kept):
    """One that replays an episode names its `game`, which must be installed to answer it."""

    def listed(path, **filters):
        page = arena.get(path, limit=100, **filters)
        assert page["items"], path
        rest = listed(path, **filters | {"cursor": page["next"]}) if page["next"] else []
        return page["items"] + rest

    paths, replays = ["/users", "/log", "/agents/house-random/history"], {}
    for agent in listed("/agents", house=False):
        own = f"/agents/{agent['id']}"
        paths += [own, f"{own}/history", f"{own}/exploitability"]
        paths += [f"{own}/files/{file['name']}" for file in agent["files"]]
    matches = listed("/matches")
    for match in matches:
        own = f"/matches/{match['id']}"
        paths.append(own)
        replays[f"{own}/episodes/0"] = load_game(match["game"]).id
        if match["status"] == "finished":
            paths += [f"{own}/episodes", f"{own}/events"]
            if match["agents"][0]["id"] in kept["players"]:
                paths.append(f"{own}/episodes/0/probabilities")
    games = sorted({load_game(match["game"]).key for match in matches})
    paths += [f"/leaderboards/{game}" for game in games]
    paths += [f"/game-files/{game}" for game in games if game.startswith("efg:")]
    for each in listed("/tournaments"):
        paths += [f"/tournaments/{each['id']}", f"/tournaments/{each['id']}/standings"]
    paths += [f"/schedules/{each['id']}" for each in listed("/schedules")]
    competition = f"/competitions/{kept['competition']['id']}"
    paths += [competition, f"{competition}/record", f"{competition}/duplicates"]
    phases = arena.get(competition)["phases"]
    paths += [f"{competition}/standings?phase={phase['name']}" for phase in phases]
    private = ["/account", "/account/tokens", f"/matches/{kept['seat']}/seat"]
    # A member's lists lack whatever is hidden.
    private += [competition, "/tournaments"]
    return [
        *({"token": ADMIN_TOKEN, "path": path} for path in paths),
        *({"token": ADMIN_TOKEN, "path": path, "game": game} for path, game in replays.items()),
        *({"token": kept["member"]["token"], "path": path} for path in private),
    ]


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
        if name != "ARENA_ENVIRONMENTS_DIR":
            del os.environ[name]
    lacks = [lack.explain(game) for game in game_ids() if (lack := missing(load_game(game)))]
    if lacks:
        parser.error("\n".join(["A release keeps a replay of every game.", *lacks]))
    with tempfile.TemporaryDirectory() as scratch:
        write_release(draft := Path(scratch, "release"), Path(scratch))
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(draft, target)
    print(f"Wrote {target}. Commit all of it.")
