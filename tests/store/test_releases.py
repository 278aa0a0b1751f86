"""What each release stored opens whole in this one. See docs/stored-formats.md."""

import json
import lzma
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from sqlalchemy import select

from arena import __version__
from arena.exploitability.league.run import run_league
from arena.games.registry import load_game
from arena.leaderboards.boards import build_board
from arena.services.agents.files import blobs_in_use
from arena.services.backups import restore
from arena.services.entries import request_publication
from arena.services.housekeeping import tidy_arena
from arena.services.ladders.history import earlier_ratings, histories
from arena.services.ladders.read import get_leaderboard
from arena.services.site import Site
from arena.services.tournaments.schedules import start_due_tournaments
from arena.settings import Settings
from arena.store.tables import Agent, Schedule
from tests.support.arenas import ADMIN_TOKEN, Api
from tests.support.endpoint import Endpoint
from tests.support.releases import ANSWERS, RELEASES, answer, opened

KEPT = sorted(path.parent.name for path in RELEASES.glob(f"*/{ANSWERS}"))
# Replays of physics and networks' probabilities differ in their last digits between processors.
TOLERANCE = 1e-4
LOCAL_PATH = re.compile(rb"/(?:home|root|tmp|work|Users|usr|var|opt)/\w")


@pytest.fixture(params=KEPT)
def folder(request, tmp_path):
    return shutil.copytree(RELEASES / request.param, tmp_path / "release")


@pytest.fixture
def kept(folder):
    return json.loads(lzma.decompress((folder / ANSWERS).read_bytes()))


@pytest.fixture
def endpoint():
    with Endpoint() as scripted:
        yield scripted


@pytest.fixture
def old(folder, kept, endpoint):
    """The release's data directory, with its LLM at this test's endpoint."""
    with opened(folder / "data", allowed_endpoints=f"127.0.0.1:{endpoint.port}") as arena:
        move_llm(arena, kept, endpoint)
        yield arena


def move_llm(arena, kept, endpoint):
    """Not through the API, which would drop the key."""
    with arena.site.database.writing() as db:
        llm = db.get_one(Agent, kept["llm"]["id"])
        llm.options = llm.options | {"base_url": endpoint.url}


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


def all_losses(arena, answers):
    assert answers
    return [
        loss
        for each in answers
        for loss in losses(each["answer"], answer(arena, each["token"], each["path"]), each["path"])
    ]


def test_this_release_is_kept():
    assert __version__ in KEPT, "Run scripts/keep_release.py, and commit what it writes."


def test_a_field_may_be_added_but_not_lost_or_changed():
    before = {"game": "duel(seconds=5)", "rows": [{"elo": 1.5, "name": "a"}]}
    grown = {"game": "duel-v1(seconds=5)", "rows": [{"elo": 1.5, "name": "a", "new": 0}]}
    assert list(losses(before, grown)) == []
    assert list(losses(before, {"game": "duel", "rows": [{"elo": 1.6}]})) == [
        ".game was 'duel(seconds=5)', and is 'duel'",
        ".rows[0].elo was 1.5, and is 1.6",
        ".rows[0].name is gone",
    ]
    assert len(list(losses(before, before | {"rows": []}))) == 1


def test_it_answers_as_it_did(folder, kept):
    with opened(folder / "data") as arena:
        assert all_losses(arena, kept["answers"]) == []
        with arena.site.database.reading() as db:
            assert blobs_in_use(db) <= arena.site.blobs.stored().keys()


@pytest.mark.slow
def test_its_backup_restores(folder, kept, endpoint, tmp_path, database_url):
    target = {"data_dir": tmp_path / "new", "database_url": database_url}
    with closing(Site.unchecked(Settings(**target))) as site:
        assert restore(site, folder / "backup.zip").warnings == []
    allowed = f"127.0.0.1:{endpoint.port}"
    with opened(**target, admin_token=ADMIN_TOKEN, allowed_endpoints=allowed) as arena:
        assert all_losses(arena, kept["answers"]) == []
        move_llm(arena, kept, endpoint)
        arena.work()
    assert keys_sent(endpoint) == {f"Bearer {kept['llm']['key']}"}


def keys_sent(endpoint):
    return {request.headers["authorization"] for request in endpoint.requests}


def test_its_member_signs_in(old, kept):
    name, password = kept["member"]["name"], kept["member"]["password"]
    token = old.nobody.post("/sign-in", name=name, password=password)["token"]
    assert Api(old.client, token).get("/account")["name"] == name


def test_its_agents_play_on(old, kept, endpoint):
    for agent, game in kept["players"].items():
        match = old.played(game, agent, "house/random", episodes=2)
        assert match["status"] == "finished", match
        assert len(old.get(f"/matches/{match['id']}/episodes")["items"]) == 2
        assert old.get(f"/matches/{match['id']}/episodes", fault="any")["items"] == []
    assert keys_sent(endpoint) == {f"Bearer {kept['llm']['key']}"}


def test_its_interrupted_match_resumes_without_paying_twice(old, kept, endpoint):
    old.work()
    path = f"/matches/{kept['interrupted']}"
    assert old.get(path)["status"] == "finished"
    frames = [
        frame for number in (0, 1) for frame in old.get(f"{path}/episodes/{number}")["frames"]
    ]
    calls = sum(1 for frame in frames for move in frame["moves"] if move["note"])
    assert len(endpoint.requests) == calls - kept["llm"]["journalled_calls"]


def test_its_member_finishes_their_game(old, kept):
    member, path = Api(old.client, kept["member"]["token"]), f"/matches/{kept['seat']}"
    begun = member.get(f"{path}/seat")["frames"]
    while turn := member.get(f"{path}/seat")["your_turn"]:
        member.post(f"{path}/moves", turn=turn["turn"], action=int(min(turn["moves"])))
        old.work()
    ended = member.get(f"{path}/seat")
    assert ended["status"] == "finished"
    assert ended["frames"][: len(begun) - 1] == begun[:-1]


@pytest.mark.slow
def test_its_schedule_starts_a_tournament(old):
    with old.site.database.writing() as db:
        schedule = db.scalars(select(Schedule)).one()
        start_due_tournaments(db, old.site, schedule.next_due)
    old.work()
    [started] = old.get("/tournaments", schedule=schedule.id)["items"]
    assert started["status"] == "finished"


def test_its_tallies_add_up_to_its_leaderboards(old, kept):
    old.post(f"/matches/{kept['interrupted']}/cancel", 200)
    boards = {
        each["path"].removeprefix("/leaderboards/"): each["answer"]
        for each in kept["answers"]
        if each["path"].startswith("/leaderboards/")
    }
    with old.site.database.writing() as db:
        for game in boards:
            request_publication(db, game)
    assert old.work() >= len(boards)
    for game, board in boards.items():
        results = {
            entry["name"]: {name: entry[name] for name in ("episodes", "mean_return")}
            for entry in board["entries"]
        }
        assert list(losses(results, old.board(game), game)) == []


def test_its_leaderboards_have_the_kind_that_their_games_call_for(old, kept):
    paths = [each["path"] for each in kept["answers"]]
    boards = [old.get(path) for path in paths if path.startswith("/leaderboards/")]
    boards += [old.get(p)["leaderboard"] for p in paths if re.fullmatch(r"/tournaments/\w+", p)]
    for board in boards:
        kind = build_board(load_game(board["game"]), {}, []).kind
        assert {part["kind"] for part in (board, *board["other_roles"])} == {kind}
    assert {board["kind"] for board in boards} == {"pairwise", "chips", "scenarios"}


def test_its_league_resumes(folder):
    ledger = json.loads((folder / "league" / "league.json").read_text())
    league = run_league(load_game(ledger["game"]), folder / "league", generations=2, steps=20)
    assert len(league.members) == len(ledger["members"]) + 1
    assert list(losses(ledger["members"], league.model_dump()["members"][:-1])) == []


def test_it_holds_no_path_of_the_machine_that_wrote_it(folder, kept):
    def contents(path):
        if not zipfile.is_zipfile(path):
            return [path.read_bytes()]
        with zipfile.ZipFile(path) as archive:
            return [archive.read(name) for name in archive.namelist()]

    files = [path for path in folder.rglob("*") if path.is_file()]
    everything = [json.dumps(kept).encode(), *(each for path in files for each in contents(path))]
    assert [found for data in everything for found in LOCAL_PATH.findall(data)] == []


def test_its_leaderboards_are_ranked_anew_and_its_tournaments_stay(old, kept):
    tidy_arena(old.site)
    old.work()
    entries = old.get("/leaderboards/connect_four")["entries"]
    assert [(each["provisional"], each["rank"]) for each in entries] == [(True, None)] * 6
    tournaments = [each for each in kept["answers"] if each["path"].startswith("/tournaments/")]
    assert all_losses(old, tournaments) == []
    exported = old.get(f"{tournaments[0]['path']}/leaderboard")["entries"]
    assert [each["rank"] for each in exported] == [None] * 3
    tidy_arena(old.site)
    assert old.work() == 0


@pytest.mark.parametrize("folder", ["0.1.0"], indirect=True)
def test_an_elo_from_before_the_link_to_the_anchor_is_kept_but_shown_as_no_change(folder):
    """Its three uploads now meet each other first, and `random` only afterwards."""
    with closing(sqlite3.connect(folder / "data" / "arena.sqlite3")) as db, db:
        [[script]] = db.execute("SELECT id FROM agents WHERE name = 'script'")
        db.execute("UPDATE matches SET updated_at = '2020-01-03' WHERE agents LIKE '%random%'")
        db.execute("UPDATE matches SET updated_at = '2020-01-01' WHERE agents NOT LIKE '%random%'")
        db.execute("DELETE FROM rating_points WHERE agent_id = ?", [script])
        # The second is from a board that was being worked out as the link was made.
        points = [("2020-01-02", 4, 95), ("2020-01-04", 8, 260), ("2100-01-01", 12, 1502)]
        for day, episodes, value in points:
            db.execute(
                "INSERT INTO rating_points (id, created_at, agent_id, game, episodes, value, low, "
                "high) VALUES (:0, :0, :1, 'connect_four-v1', :2, :3, :3, :3)",
                dict(zip("0123", (f"{day} 00:00:00", script, episodes, value), strict=True)),
            )
    with opened(folder / "data") as arena:
        stored = arena.nobody.get(f"/agents/{script}/history")["items"]
        assert [(p["value"], p["anchored"]) for p in stored] == [
            (95, False),
            (260, False),
            (1502, True),
        ]
        game = load_game("connect_four-v1")
        with arena.site.database.reading() as db:
            assert [p.value for p in histories(db, game, [script])[script]] == [1502]
            assert script not in earlier_ratings(db, game, get_leaderboard(db, game))
