"""What each release stored opens whole in this one. See docs/stored-formats.md."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select, update

from arena import __version__
from arena.exploitability.league.run import run_league
from arena.games.registry import game_ids, load_game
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
from tests.support.courses import Course, bettor
from tests.support.endpoint import Endpoint
from tests.support.games import ready_game_ids
from tests.support.kept_agents import remote_agent
from tests.support.kept_arena import against_the_baseline
from tests.support.releases import (
    KEPT,
    LOCAL_PATH,
    RELEASES,
    answer,
    keeping,
    losses,
    notes_of,
    opened,
    traces,
)


# The first is small enough for the quick tests.
@pytest.fixture(params=[KEPT[0], *(pytest.param(v, marks=pytest.mark.slow) for v in KEPT[1:])])
def folder(request, tmp_path):
    return shutil.copytree(RELEASES / request.param, tmp_path / request.param)


@pytest.fixture
def kept(folder):
    return notes_of(folder.name)


@pytest.fixture
def endpoint():
    with Endpoint() as scripted:
        yield scripted


@pytest.fixture
def old(folder, endpoint):
    """The release's data directory, with its LLMs and remote agents at this test's servers."""
    with remote_agent() as remote:
        allowed = f"127.0.0.1:{endpoint.port},{remote.removeprefix('http://')}"
        with opened(folder / "data", allowed_endpoints=allowed) as arena:
            move_llms(arena, endpoint)
            with arena.site.database.writing() as db:
                db.execute(update(Agent).filter_by(kind="remote").values(source=remote))
            yield arena


def move_llms(arena, endpoint):
    """Not through the API, which would drop the key."""
    with arena.site.database.writing() as db:
        for llm in db.scalars(select(Agent).filter_by(kind="llm")):
            llm.options = llm.options | {"base_url": endpoint.url}


def all_losses(arena, answers):
    assert answers
    not_ready = set(game_ids()) - set(ready_game_ids())
    return [
        loss
        for each in answers
        if each.get("game") not in not_ready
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
        move_llms(arena, endpoint)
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
        match = old.played(game, *against_the_baseline(game, agent), episodes=2)
        assert match["status"] == "finished", match
        whole_blocks = max(2, load_game(game).seats)
        assert len(old.get(f"/matches/{match['id']}/episodes")["items"]) == whole_blocks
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


@pytest.mark.parametrize("folder", keeping("waiting"), indirect=True)
def test_its_waiting_match_goes_on_with_its_agent(old, kept):
    old.patch(f"/agents/{kept['waiting']['agent']}", status="active")
    old.work()
    match = old.get(f"/matches/{kept['waiting']['match']}")
    assert (match["status"], match["episodes"], match["failed"] or []) == ("finished", 2, [])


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


def test_it_holds_no_path_of_the_machine_that_wrote_it(folder):
    assert traces(folder, LOCAL_PATH) == []


@pytest.mark.slow
@pytest.mark.parametrize("folder", keeping("competition"), indirect=True)
def test_its_competition_goes_on(old, kept):
    notes = kept["competition"]
    course, rival = Course(old, notes["id"]), Api(old.client, notes["rival"])
    final = course.standings(notes["hidden"])
    [tournament] = final["tournaments"].values()
    rival.get(f"/tournaments/{tournament}", 404)
    old.post(f"{course.path}/phases/{notes['hidden']}/publish", 200)
    assert rival.get(f"/tournaments/{tournament}")["status"] == "finished"
    assert course.standings(notes["hidden"])["items"] == final["items"]

    entry = course.upload(rival, bettor(1.0))["id"]
    course.close(notes["open"])
    standings = course.standings(notes["open"])
    assert standings["final"]
    assert entry in [row["agent_id"] for row in standings["items"] if row["place"]]


@pytest.mark.parametrize("folder", ["0.1.0"], indirect=True)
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
