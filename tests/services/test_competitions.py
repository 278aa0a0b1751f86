import csv
import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from arena.services import jobs
from arena.services.attempt import Attempt
from arena.services.backups import back_up, restore
from arena.services.competitions.rounds import review_phases
from arena.services.housekeeping import tidy_arena
from arena.services.site import Site
from arena.settings import Settings
from arena.store.columns import now
from arena.store.competitions import Slot
from arena.store.tables import Agent, Job, Tournament
from tests.support.arenas import ADMIN_TOKEN, LocalArena
from tests.support.courses import FIRST, LAST, Course, announce, bettor, in_hours, phase
from tests.support.pages import Visitor

BOLD, MIDDLING, TIMID = bettor(1), bettor(0.5), bettor(0)
VARIANT = "kuhn_poker(players=3)"
on_one_database = pytest.mark.parametrize("database_url", [None], ids=["sqlite"])


@pytest.fixture
def members(arena):
    return [arena.member(name) for name in ("a", "b", "c")]


def entered(arena, members, *phases, **terms):
    terms = {"episodes": 200, "seed": 1, **terms}
    course = announce(arena, *phases or [phase("Final")], **terms)
    policies = zip(members, (BOLD, MIDDLING, TIMID), strict=False)
    return course, [course.upload(member, policy)["id"] for member, policy in policies]


def end_extensions(arena):
    with arena.site.database.writing() as db:
        db.execute(update(Slot).where(Slot.closes.is_not(None)).values(closes=now()))


@on_one_database
def test_house_agents_take_no_place_and_no_points_and_no_ladder_moves(arena, members):
    course, _ = entered(arena, members, marks=None)
    course.close("Final")
    assert course.table("Final", "place", "points") == [("a", 1, 2), ("b", 2, 1), ("c", 3, 0)]
    standings = course.standings("Final", arena.nobody)
    assert (standings["final"], standings["practice"]) == (True, False)
    assert {"random", "cfr"} <= {mark["name"] for mark in standings["marks"]}
    assert all(0 < mark["score"] < 1 for mark in standings["marks"])
    [final] = course.finals()
    board = arena.get(f"/tournaments/{final['id']}")["leaderboard"]
    assert {row["name"] for row in board["entries"]} == {"policy", "policy (2)", "policy (3)"}
    assert not any(row["episodes"] for row in arena.board("kuhn_poker").values())
    assert "policy" not in arena.board("kuhn_poker")
    assert arena.client.get(f"/tournaments/{final['id']}").status_code == 200


@on_one_database
def test_an_opponent_gives_points_and_has_no_place(arena, members):
    course, _ = entered(arena, members)
    course.upload(members[0], TIMID, 403, opponent_in="Final")
    course.upload(arena, bettor(0.2), name="boss", opponent_in="Final")
    course.close("Final")
    assert course.table("Final", "place", "points") == [("a", 1, 3), ("b", 2, 2), ("c", 3, 0)]


def test_an_open_phase_has_practice_standings_that_follow_the_entries(arena, members):
    course, _ = entered(arena, members[:2])
    course.run()
    first = course.standings("Final")
    assert (first["practice"], first["final"], first["items"][0]["team"]) == (True, False, "a")
    with arena.site.database.writing() as db:
        long_ago = now() - timedelta(hours=1)
        db.execute(update(Tournament).values(created_at=long_ago, ended_at=long_ago))
    course.run()
    assert course.standings("Final")["tournaments"] == first["tournaments"]
    course.upload(members[0], TIMID)
    course.run()
    assert course.table("Final", "version") == [("b", 1), ("a", 2)]
    assert course.finals() == []


def test_a_late_upload_replaces_nothing_and_one_admitted_late_counts(arena, members):
    a, b, _ = members
    course, [_, kept] = entered(arena, [a, b], phase("One"), phase("Two", 30, 48))
    arena.work()
    in_time = course.upload(a, TIMID)["id"]
    course.close("One", run=False)
    assert "One closed at" in course.upload(b, TIMID, 409)["detail"]
    review_phases(arena.site)
    assert "admission of policy" in arena.get(course.path)["phases"][0]["reason"]
    arena.patch(f"{course.path}/phases/Two", opens=in_hours(0))
    later = course.upload(b, BOLD)["id"]
    course.run()
    assert course.table("One", "agent_id") == [("b", kept), ("a", in_time)]
    assert (course.entries(a), course.entries(b)) == ([in_time, in_time], [kept, later])


def test_uploads_a_day_are_a_teams_and_rejected_ones_are_free(arena, members):
    a, b, _ = members
    course = announce(arena, phase("Final", per_day=2))
    a.post(f"{course.path}/teams", name="Pair")
    a.post(f"{course.path}/teams/Pair/invitations", 200, member="b")
    b.post(f"{course.path}/teams/Pair/join", 200)
    rejected = arena.admitted(course.upload(a, b"{}"))
    assert rejected["status"] == "rejected"
    oldest = course.upload(a, BOLD)["id"]
    course.upload(b, TIMID)
    assert "at most 2 a day" in course.upload(a, BOLD, 429)["detail"]
    a.patch(f"/agents/{rejected['id']}", 429, status="active")
    arena.work()
    b.call("DELETE", f"/agents/{course.entries(b)[0]}", 204)
    course.upload(b, BOLD, 429)
    a.call("POST", f"{course.path}/teams/Pair/remove", 204, json={"member": "a"})
    course.upload(a, BOLD)
    course.upload(a, BOLD, 429)
    arena.patch(f"{course.path}/phases/Final", opens=in_hours(-48))
    with arena.site.database.writing() as db:
        day_ago = now() - timedelta(hours=25)
        db.execute(update(Agent).filter_by(id=oldest).values(created_at=day_ago))
        db.execute(update(Agent).filter_by(id=rejected["id"]).values(cleared_at=day_ago))
    course.upload(a, BOLD)
    tidy_arena(arena.site)
    arena.get(f"/agents/{rejected['id']}", 404)


def test_a_member_has_one_team_and_a_team_one_entry(arena, members):
    a, b, c = members
    course = announce(arena, phase("Final"), team_size=2)
    team = f"{course.path}/teams/Pair"
    a.post(f"{course.path}/teams", name="Pair")
    a.post(f"{course.path}/teams", 409, name="Second")
    c.post(f"{course.path}/teams", 409, name="pair")
    b.post(f"{team}/join", 403)
    for name in "bc":
        a.post(f"{team}/invitations", 200, member=name)
    b.post(f"{team}/join", 200)
    assert "full" in c.post(f"{team}/join", 409)["detail"]
    older, newer = course.upload(a, BOLD)["id"], course.upload(b, TIMID)["id"]
    arena.work()
    assert course.entries(a) == [newer]
    b.post(f"{team}/entry", 200, agent=older)
    newest = arena.admitted(course.upload(b, MIDDLING))["id"]
    assert course.entries(a) == [older]
    a.post(f"{team}/entry", 422, agent=arena.admitted(course.upload(c, BOLD))["id"])
    c.post("/matches", 403, game="kuhn_poker", agents=[older])
    assert [each["owner"] for each in c.get("/agents", house=False)["items"]] == ["c"]
    a.call("POST", f"{team}/remove", 204, json={"member": "a"})
    assert course.entries(b) == [newest]
    course.close("Final")
    b.call("POST", f"{team}/remove", 403, json={"member": "b"})
    b.post(f"{team}/invitations", 200, member="a")
    a.post(f"{team}/join", 200)
    assert dict(course.table("Final", "members")) == {"Pair": ["b"], "c": ["c"]}


def test_a_choice_carries_over_to_a_phase_that_is_opened_early(arena, members):
    a = members[0]
    course, [chosen] = entered(arena, [a], phase("One"), phase("Two", 30, 48))
    arena.admitted(course.upload(a, TIMID))
    a.post(f"{course.path}/teams/a/entry", 200, agent=chosen)
    arena.patch(f"{course.path}/phases/Two", opens=in_hours(-1))
    assert course.entries(a) == [chosen, chosen]


def test_entries_freeze_at_the_close(arena, members):
    a = members[0]
    course, [entry, *_] = entered(arena, members)
    withdrawn = arena.admitted(course.upload(a, TIMID))["id"]
    a.patch(f"/agents/{withdrawn}", status="retired")
    course.close("Final", run=False)
    a.patch(f"/agents/{withdrawn}", 409, status="active")
    [account] = [each["id"] for each in arena.get("/users")["items"] if each["name"] == "a"]
    for step in (lambda: review_phases(arena.site), arena.work):
        for api in (a, arena):
            api.patch(f"/agents/{entry}", 409, status="paused")
            api.call("DELETE", f"/agents/{entry}", 409)
        arena.call("DELETE", f"/users/{account}", 409)
        a.post(f"{course.path}/teams/a/entry", 409, agent=None)
        step()
    a.call("DELETE", f"/agents/{entry}", 409)
    a.call("DELETE", f"/agents/{withdrawn}", 204)
    arena.call("DELETE", f"/users/{account}", 204)
    team, place, [member] = course.table("Final", "place", "members")[0]
    assert (team, place, member.partition(" (")[0]) == (member, 1, "a former member")


def test_the_final_starts_once_with_two_schedulers_and_a_job_that_runs_twice(make_arena):
    arena = make_arena()
    course, _ = entered(arena, [arena.member(name) for name in "ab"])
    arena.work()
    course.close("Final", run=False)
    restarted, together = make_arena(), threading.Barrier(2)

    def tick(site):
        together.wait()
        review_phases(site)

    threads = [threading.Thread(target=tick, args=(each.site,)) for each in (arena, restarted)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    lease = arena.claim()
    commits = [jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease)) for _ in range(2)]
    assert (lease.kind, jobs.finish_job(arena.site, lease, commits[0])) == ("round", True)
    with arena.site.database.writing() as db:
        commits[1](db)
    for each in (restarted, make_arena()):
        review_phases(each.site)
        each.work()
    assert [each["status"] for each in course.finals()] == ["finished"]


@pytest.mark.slow
def test_an_extension_a_disqualification_and_a_replay_are_on_record(arena, members):
    a, b, c = members
    course, _ = entered(arena, members)
    at, late = f"{course.path}/phases/Final", {"team": "c", "closes": in_hours(30)}
    arena.post(f"{at}/extensions", 200, **late, reason="Illness")
    course.close("Final")
    assert course.finals() == []
    course.upload(b, BOLD, 409)
    course.upload(c, bettor(0.75))
    end_extensions(arena)
    course.run()
    assert course.table("Final", "points") == [("a", 2), ("c", 1), ("b", 0)]

    arena.post(f"{course.path}/teams/a/disqualify", 200, reason="Copied")
    assert course.table("Final", "place", "points") == [("c", 1, 1), ("b", 2, 0), ("a", None, None)]
    assert (course.team(a)["reason"], "Copied" in str(b.get(course.path))) == ("Copied", False)
    arena.post(f"{course.path}/teams/a/reinstate", 200, reason="Appeal")

    before = course.standings("Final")
    arena.post(f"{at}/replay", reason="A slow worker")
    assert not course.standings("Final")["final"]
    course.run()
    after = course.standings("Final")
    assert after["final"]
    assert after["tournaments"] != before["tournaments"]
    assert [r["agent_id"] for r in after["items"]] == [r["agent_id"] for r in before["items"]]

    assert "`replay`" in arena.post(f"{at}/extensions", 409, **late)["detail"]
    arena.post(f"{at}/extensions", 200, **late, replay=True)
    course.upload(c, TIMID)
    end_extensions(arena)
    course.run()
    assert course.table("Final", "version") == [("a", 1), ("b", 1), ("c", 3)]
    record = str(arena.get(f"{course.path}/record"))
    assert all(reason in record for reason in ("Illness", "Copied", "Appeal", "A slow worker"))


def test_a_member_who_missed_the_deadline_altogether_can_be_let_in(arena, members):
    course, _ = entered(arena, members[1:2])
    course.close("Final")
    late = {"team": "a", "closes": in_hours(1), "replay": True}
    arena.post(f"{course.path}/phases/Final/extensions", 404, **late | {"team": "nobody"})
    arena.post(f"{course.path}/phases/Final/extensions", 200, **late)
    course.upload(members[2], BOLD, 409)
    course.upload(members[0], TIMID)
    end_extensions(arena)
    course.run()
    assert course.table("Final", "place", "members") == [("b", 1, ["b"]), ("a", 2, ["a"])]


def test_a_final_waits_for_an_upload_that_arena_failed_to_check(arena, members):
    course, [entry] = entered(arena, members[:1])
    with arena.site.database.writing() as db:
        job = db.scalars(select(Job).filter_by(subject=entry)).one()
        jobs.give_up(db, job, "The disk was full.")
    course.close("Final")
    assert "retry or cancel" in arena.get(course.path)["phases"][0]["reason"]
    arena.post(f"/jobs/{job.id}/retry", 200)
    course.run()
    assert course.table("Final", "place", "agent_id") == [("a", 1, entry)]


def test_uploads_that_arrive_together_are_counted_and_named_in_turn(arena, members):
    course = announce(arena, phase("Final", per_day=1))

    def upload(member):
        form = {"data": {"competition": course.id}, "files": {"file": ("policy.json", BOLD)}}
        return member.request("POST", "/agents", **form).status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(upload, members * 2)) == [202] * 3 + [429] * 3
    assert [len(team["uploads"]) for team in arena.get(course.path)["teams"]] == [1] * 3


@pytest.mark.slow
def test_a_backup_keeps_a_competition_and_its_secret(arena, members, tmp_path):
    course, _ = entered(arena, members, phase("Final", hidden=True))
    members[0].post(f"{course.path}/teams/a/invitations", 200, member="b")
    course.close("Final")
    back_up(arena.site, tmp_path / "backup.zip", with_secret_key=True)
    settings = Settings(data_dir=tmp_path / "new", admin_token=ADMIN_TOKEN, ladder=False)
    with closing(Site.unchecked(settings)) as vacant:
        restore(vacant, tmp_path / "backup.zip")
    with closing(Site.open(settings)) as site:
        copy = Course(LocalArena(site), course.id)
        copy.run()
        assert copy.arena.get(course.path) == arena.get(course.path)
        assert (copy.standings("Final"), len(copy.finals())) == (course.standings("Final"), 1)
        assert copy.arena.nobody.get("/matches")["items"] == []


@pytest.mark.slow
def test_a_hidden_phase_changes_nothing_that_a_member_sees_until_it_is_published(arena, members):
    a, b, c = members
    secret = phase("Final", hidden=True, games=[VARIANT], opponents=["house/random"])
    course = announce(arena, secret)
    ids = [course.upload(*each)["id"] for each in ((a, LAST), (b, FIRST), (c, BOLD))]
    arena.post(f"{course.path}/phases/Final/publish", 409)
    arena.work()
    course.close("Final", run=False)
    paths = [course.path, "/live", "/games", "/matches", "/tournaments", "/agents", "/overall"]
    paths += [f"/agents/{each}" for each in (*ids, "house-random")] + ["/leaderboards/kuhn_poker"]

    def seen():
        lines = a.request("GET", "/metrics").text.splitlines()
        counts = [line for line in lines if line.startswith(("arena_matches", "arena_jobs"))]
        return [counts, *(a.get(path) for path in paths)]

    before = seen()
    review_phases(arena.site)
    while arena.work(1):
        assert seen() == before
    assert "policy could not be loaded" in arena.get(course.path)["phases"][0]["reason"]
    assert "give a hidden phase away" in str(arena.post("/matches", 409, game=VARIANT, agents=ids))

    arena.post(f"{course.path}/phases/Final/publish", 200)
    arena.work()
    standings = course.standings("Final", arena.nobody)
    assert [row["note"] for row in standings["items"]] == ["", "", "Did not play"]
    assert VARIANT in a.get(f"/agents/{ids[0]}")["games"]
    [match, *_] = a.get("/matches", tournament=standings["tournaments"][VARIANT])["items"]
    assert a.get(f"/matches/{match['id']}/episodes/0")


@pytest.mark.slow
@on_one_database
def test_several_games_are_added_up_and_exported_with_faults(arena, members):
    a, b, c = members
    course = announce(arena, phase("Final"), games=["tic_tac_toe"], seed=1)
    a.post(f"{course.path}/teams", name="=cmd()")
    course.upload(a, LAST)
    course.upload(b, b"def act(observation, legal_actions):\n    return 99\n")
    c.post(f"{course.path}/teams", name="Idle")
    course.close("Final")
    text = arena.request("GET", f"{course.path}/standings?phase=Final&format=csv").text
    first, second, idle = csv.DictReader(io.StringIO(text))
    expected = {"place": "1", "team": "'=cmd()", "members": "a", "owner": "a", "points": "2.0"}
    assert first.items() >= (expected | {"faults": "0", "points in tic_tac_toe": "1.0"}).items()
    assert (second["place"], second["points"], int(second["faults"]) > 16) == ("2", "0.0", True)
    assert (idle["team"], idle["place"], idle["note"]) == ("Idle", "", "No entry")
    assert Visitor(arena).get(course.path).rows[0][3:6] == ["1", "1", "2"]


@pytest.mark.slow
@on_one_database
def test_in_scenarios_teams_are_ranked_by_mean_return(arena, members):
    course = announce(arena, phase("Final"), game="prisoners_dilemma", episodes=2)
    for member, policy in zip(members, (FIRST, LAST), strict=False):
        course.upload(member, policy)
    course.close("Final")
    standings = course.standings("Final")
    first, second = standings["items"]
    assert (first["place"], second["place"], first["points"] > second["points"]) == (1, 2, True)
    assert [mark["score"] is not None for mark in standings["marks"]] == [True]
    arena.post(f"{course.path}/teams/{first['team']}/disqualify", 200, reason="Copied")
    assert course.table("Final", "place")[0] == (second["team"], 1)
    for path in (course.path, f"/tournaments/{course.finals()[0]['id']}"):
        assert arena.client.get(path).status_code == 200


@pytest.mark.parametrize("format_", ["round_robin", "swiss"])
@pytest.mark.parametrize("teams", [0, 1, 3])
@on_one_database
def test_a_final_ends_however_few_have_entered(arena, members, teams, format_):
    course, _ = entered(arena, members[:teams], marks=[], format=format_)
    course.close("Final")
    assert course.standings("Final")["final"]
    places = [place for _, place in course.table("Final", "place")]
    assert (len(places), places[:1]) == (teams, [1][:teams])


def test_identical_files_of_different_teams_are_flagged(arena, members):
    course, _ = entered(arena, members)
    course.upload(members[0], BOLD)
    assert arena.get(f"{course.path}/duplicates")["items"] == []
    course.upload(members[2], BOLD, name="disguised")
    [found] = arena.get(f"{course.path}/duplicates")["items"]
    assert found["teams"] == ["a", "c"]


@on_one_database
@pytest.mark.slow
def test_a_file_is_found_again_inside_another_teams_zip(arena, members):
    course, _ = entered(arena, members)
    code, packed = b"def act(observation, legal): return legal[0]", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("mine/agent.py", code)
    course.upload(members[0], code)
    sent = {"data": {"competition": course.id}, "files": {"file": ("mine.zip", packed.getvalue())}}
    members[1].call("POST", "/agents", 202, **sent)
    arena.work()
    [found] = arena.get(f"{course.path}/duplicates")["items"]
    assert found["teams"] == ["a", "b"]


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"phases": [phase("One", 2, 1)]}, "closes before it opens"),
        ({"phases": [phase("One"), phase("One")]}, "same name"),
        ({"phases": [phase("One", games=["tic_tac_toe"])]}, "no variant"),
        ({"phases": [phase("One", hidden=True)], "endpoints": True}, "would see"),
        ({"marks": ["nobody"]}, "house agents are"),
        ({"timezone": "Mars"}, "no time zone"),
        ({"game": None}, "No game"),
    ],
)
@on_one_database
def test_terms_that_cannot_work_are_refused(arena, terms, words):
    body = {"name": "Course", "game": "kuhn_poker", "phases": [phase("One")], **terms}
    assert words in arena.request("POST", "/competitions", json=body).json()["detail"]
    assert arena.get("/competitions")["items"] == []


@on_one_database
def test_an_upload_keeps_to_the_competitions_terms(arena, members):
    course = announce(arena, phase("Final"))
    form = {"competition": course.id, "source": "remote:https://example.org"}
    assert "only files" in members[0].call("POST", "/agents", 422, data=form)["detail"]
    assert "Leave out `game`" in course.upload(members[0], BOLD, 422, game="tic_tac_toe")["detail"]
    course.upload(members[0], FIRST, 422, options='{"time_bank": 1000}')
    assert arena.get(course.path)["teams"] == []


@on_one_database
def test_a_private_opponent_cannot_be_found_by_taking_its_name(arena, members):
    course = announce(arena, phase("Final", hidden=True))
    course.upload(arena, BOLD, name="boss", opponent_in="Final")
    arena.work()
    assert course.upload(members[0], TIMID, name="boss")["name"] == "boss"
