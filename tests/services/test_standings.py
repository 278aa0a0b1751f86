"""Points come only from play, or from a walkover against whoever failed to play."""

import csv
import os
import random
import shutil
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from arena.local.tournament import tournament as hold_locally
from arena.matchmaking.formats import FORMATS
from arena.services import jobs
from arena.services.agents.running import unload_idle
from arena.services.attempt import Attempt
from arena.services.matches.stoppages import review_waiting
from arena.store.blobs import BlobLost, name_of
from arena.store.database import fetch
from arena.store.jobs import JobKind
from arena.store.tables import Job
from tests.support import checkpoints
from tests.support.endpoint import Endpoint, Says, always, first_legal, refusal

EPISODES = 2


def start(arena, *agents, **terms):
    terms = {"name": "Cup", "game": "tic_tac_toe", "episodes": EPISODES, "seed": 1, **terms}
    return f"/tournaments/{arena.post('/tournaments', agents=agents, **terms)['id']}"


def matches_that_are(arena, status):
    return arena.call("GET", "/matches", 200, params={"status": status})["items"]


def after_the_grace(arena):
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=1)):
        arena.work()


def fails_after(calls):
    left = iter(range(calls))
    return lambda request: refusal(503) if next(left, None) is None else first_legal(request)


def give_up(arena, lease):
    with arena.site.database.writing() as db:
        jobs.give_up(db, fetch(db, Job, lease.job_id), "Its worker died.")


class Turmoil:
    """Disturbs a tournament at random, and remembers whose fault anything could be."""

    def __init__(self, arena, endpoints, clock, seed):
        self.arena, self.endpoints, self.clock = arena, endpoints, clock
        self.rng, self.culprits = random.Random(seed), set()

    def step(self):
        acts = {
            self.run_job: 14,
            self.kill_worker: 2,
            self.lose_job: 2,
            self.set_status: 1,
            self.resume: 2,
            self.outage: 2,
            self.pass_time: 1,
        }
        self.rng.choices(list(acts), list(acts.values()))[0](self.rng.choice(list(self.endpoints)))
        review_waiting(self.arena.site)

    def attempt(self, agent):
        """Something may befall the agent between a job's work and its commit."""
        if lease := self.arena.claim():
            commit = jobs.HANDLERS[lease.kind].run(Attempt(self.arena.site, lease))
            if self.rng.random() < 0.1:
                self.rng.choice([self.set_status, self.resume])(agent)
            return lease, commit
        return None

    def run_job(self, agent):
        if done := self.attempt(agent):
            jobs.finish_job(self.arena.site, *done)

    def kill_worker(self, agent):
        if done := self.attempt(agent):
            with self.arena.site.database.writing() as db:
                jobs.recover_jobs(db, ["test"])
            assert not jobs.finish_job(self.arena.site, *done)

    def lose_job(self, agent):
        if lease := self.arena.claim():
            if lease.kind in (JobKind.PLAY, JobKind.CONCLUDE):
                give_up(self.arena, lease)
            else:
                jobs.hand_back(self.arena.site, lease)

    def set_status(self, agent):
        self.culprits.add(agent)
        self.arena.patch(f"/agents/{agent}", status=self.rng.choice(["paused", "retired"]))

    def resume(self, agent):
        self.endpoints[agent].behaviour = first_legal
        self.arena.patch(f"/agents/{agent}", status="active")

    def outage(self, agent):
        self.culprits.add(agent)
        self.endpoints[agent].behaviour = fails_after(self.rng.randrange(6))

    def pass_time(self, agent):
        self.clock.shift(timedelta(minutes=self.rng.choice([6, 61])))


def check_points(arena, tournament, culprits):
    """Works the points out again from the matches themselves."""
    points = Counter()
    matches = {m["id"]: m for m in arena.get("/matches", tournament=tournament["id"])["items"]}
    for pairing in (each for each in tournament["pairings"] if each["decided"]):
        if pairing["match_id"] is None:
            assert pairing["second"] is None
            assert tournament["format"] in ("swiss", "knockout")
            points[pairing["first"]] += 1
            continue
        match = matches[pairing["match_id"]]
        if match["outcome"] == "played":
            assert match["episodes_done"] == EPISODES
            for tag, mean in zip(match["agents"], match["mean_returns"], strict=True):
                points[tag["name"]] += 0.5 if mean == 0 else mean > 0
        else:
            assert match["outcome"] == "walkover"
            assert set() < set(match["failed"]) <= culprits
            points.update(
                tag["name"] for tag in match["agents"] if tag["id"] not in match["failed"]
            )
    # A new round's byes reach the standings with its first result.
    newest = max((each["round"] for each in tournament["pairings"]), default=0)
    byes = {p["first"] for p in tournament["pairings"] if p["round"] == newest and not p["second"]}
    for row in tournament["standings"]:
        late = row["entrant"] in byes and row["last_round"] < newest
        assert row["points"] + late == points[row["entrant"]]
    if tournament["status"] == "finished":
        assert all(each["decided"] for each in tournament["pairings"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("TURMOIL_SEEDS", "1"))))
@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.usefixtures("lockstep")
def test_no_turmoil_gives_an_unearned_point_or_changes_final_standings(
    arena, enter_llm, format_, seed
):
    with ExitStack() as stack:
        endpoints = {}
        for name in "abc":
            endpoint = stack.enter_context(Endpoint())
            endpoints[enter_llm(name, base_url=endpoint.url, concurrency=1)["id"]] = endpoint
        path = start(
            arena, *endpoints, "house/random", "house/heuristic", format=format_, seed=seed
        )
        clock = stack.enter_context(time_machine.travel(datetime.now(UTC)))
        turmoil, final = Turmoil(arena, endpoints, clock, f"{format_} {seed}"), None
        checked = None
        for number in range(400):
            turmoil.step()
            tournament = arena.get(path)
            if (table := [tournament[k] for k in ("status", "pairings", "standings")]) != checked:
                check_points(arena, tournament, turmoil.culprits)
                checked = table
            if tournament["status"] == "finished":
                final = tournament
                break
            if number % 10 == 9:
                for match in arena.get("/matches", tournament=tournament["id"])["items"]:
                    if match["outcome"] == "error":
                        arena.post(f"/matches/{match['id']}/resume", 200)
        assert final, tournament["reason"]
        for _ in range(10):
            turmoil.step()
        for agent in endpoints:
            turmoil.resume(agent)
        arena.work()
        assert arena.get(path) == final
        check_points(arena, final, turmoil.culprits)


def test_pausing_and_resuming_does_not_turn_a_forfeit_into_a_draw(arena, enter_llm):
    agent = enter_llm()["id"]
    path = start(arena, agent, "house/random", format="knockout")
    arena.patch(f"/agents/{agent}", status="paused")
    while not matches_that_are(arena, "failed"):
        assert arena.work(most=1)
    arena.patch(f"/agents/{agent}", status="active")
    arena.work()
    rows = arena.get(f"{path}/standings")["items"]
    assert [(row["name"], row["points"]) for row in rows] == [("random", 1), ("talker", 0)]


def test_an_outage_that_ends_within_the_grace_costs_nothing(arena, endpoint, enter_llm):
    agents = enter_llm(concurrency=1)["id"], "house/random"
    whole = start(arena, *agents, episodes=8)
    arena.work()
    endpoint.behaviour = fails_after(15)
    path = start(arena, *agents, episodes=8)
    arena.work()
    assert arena.get(f"{path}/standings")["final"] is False
    endpoint.behaviour = first_legal
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=6)):
        arena.work()
    assert arena.get(f"{path}/standings") == arena.get(f"{whole}/standings")


def test_a_second_outage_in_one_long_episode_gets_a_grace_of_its_own(arena, endpoint, enter_llm):
    path = start(arena, enter_llm(concurrency=1)["id"], "house/random")
    for minutes in (0, 50, 100):
        endpoint.behaviour = fails_after(1)
        with time_machine.travel(datetime.now(UTC) + timedelta(minutes=minutes)):
            arena.work()
    (match,) = arena.get("/matches", tournament=arena.get(path)["id"])["items"]
    assert (match["status"], match["episodes_done"]) == ("waiting", 0)


def points_after(arena, path, *minutes):
    for each in minutes:
        with time_machine.travel(datetime.now(UTC) + timedelta(minutes=each)):
            arena.work()
    standings = arena.get(f"{path}/standings")
    return standings["final"] and {row["name"]: row["points"] for row in standings["items"]}


@pytest.mark.parametrize(("recovering", "points"), [("", (0, 0)), ("a", (1, 0)), ("b", (0, 1))])
def test_an_agent_whose_provider_is_down_too_wins_no_walkover(
    arena, endpoint, enter_llm, recovering, points
):
    with Endpoint() as other:
        endpoints = {"a": endpoint, "b": other}
        agents = [enter_llm(name, base_url=each.url)["id"] for name, each in endpoints.items()]
        path = start(arena, *agents, "house/perfect")
        endpoint.behaviour = other.behaviour = always(refusal(503))
        assert not points_after(arena, path, 0, 25)
        if recovering:
            endpoints[recovering].behaviour = first_legal
        earned = points_after(arena, path, 50, 61, 111)
    assert earned == {"a": points[0], "b": points[1], "perfect": 2}


@pytest.mark.usefixtures("lockstep")
def test_the_second_provider_to_fail_gets_its_whole_grace(arena, endpoint, enter_llm):
    with Endpoint() as other:
        late = enter_llm("late", base_url=other.url, concurrency=1)["id"]
        path = start(arena, enter_llm("early")["id"], late, episodes=4)
        endpoint.behaviour = other.behaviour = always(refusal(503))
        assert not points_after(arena, path, 0)
        other.behaviour = fails_after(1)
        assert not points_after(arena, path, 30, 61, 75)
        assert points_after(arena, path, 91) == {"early": 0, "late": 0}


def test_with_no_server_two_agents_that_fail_both_lose():
    with Endpoint(always(refusal(401))) as down:
        board = hold_locally("tic_tac_toe", down.spec("a"), down.spec("b"), episodes=2, seed=1)
    assert [(row.points, row.withdrawn) for row in board.standings] == [(0, True)] * 2


def test_clean_matches_elsewhere_buy_no_dropped_block_in_a_tournament(arena, endpoint, enter_llm):
    agent = enter_llm(game="kuhn_poker")["id"]
    arena.played("kuhn_poker", agent, "house/random", episodes=100)
    endpoint.behaviour = always(Says(None, stop="content_filter"))
    path = start(arena, agent, "house/random", game="kuhn_poker")
    arena.work()
    assert "refuses prompts" in (arena.get(path)["reason"] or "")
    after_the_grace(arena)
    rows = arena.get(f"{path}/standings")["items"]
    assert [(row["name"], row["points"]) for row in rows] == [("random", 1), ("talker", 0)]


@pytest.mark.usefixtures("lockstep")
def test_a_good_start_and_a_withdrawal_take_no_place_on_scenarios(arena, endpoint, enter_llm):
    game = "prisoners_dilemma(rounds=2)"
    agent = enter_llm(game=game, concurrency=1)["id"]
    path = start(arena, agent, "house/always_defect", game=game, episodes=8)
    # Every one of its matches gets a little way, and no further.
    while lease := arena.claim():
        endpoint.behaviour = fails_after(12)
        if lease.kind == JobKind.PLAY:
            arena.patch(f"/agents/{agent}", status="active")
        commit = jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease))
        jobs.finish_job(arena.site, lease, commit)
    own = matches_that_are(arena, "waiting")
    assert any(match["episodes_done"] for match in own)
    arena.patch(f"/agents/{agent}", status="paused")
    arena.work()
    standings = arena.get(f"{path}/standings")
    assert standings["final"]
    assert {row["name"]: (row["place"], row["withdrawn"]) for row in standings["items"]} == {
        "always_defect": (1, False),
        "talker": (None, True),
    }


def test_a_damaged_blob_makes_the_tournament_wait_until_it_is_resumed(arena, tmp_path):
    checkpoints.connect_four_onnx(tmp_path / "policy.onnx")
    agent = arena.admitted(arena.upload(tmp_path / "policy.onnx"))
    path = start(arena, agent["id"], "house/random", game="connect_four", format="knockout")
    unload_idle(keep=0)
    shutil.rmtree(arena.site.settings.data_dir / "cache" / "agents")
    blob = arena.site.settings.data_dir / "blobs" / name_of(agent["files"][0]["sha256"])
    whole = blob.read_bytes()
    blob.write_bytes(whole[:-1])
    while lease := arena.claim():
        try:
            commit = jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease))
        except BlobLost as error:
            jobs.fail_attempt(arena.site, lease, str(error))
        else:
            jobs.finish_job(arena.site, lease, commit)
    after_the_grace(arena)
    waiting = arena.get(path)
    assert (waiting["status"], "not final" in waiting["reason"]) == ("waiting", True)
    assert [row["points"] for row in waiting["standings"]] == [0, 0]
    match = f"/matches/{waiting['pairings'][0]['match_id']}"
    assert arena.get(match)["outcome"] == "error"

    blob.write_bytes(whole)
    arena.member("ada").post(f"{match}/resume", 403)
    arena.post(f"{match}/resume", 200)
    arena.work()
    assert (arena.get(path)["status"], arena.get(match)["outcome"]) == ("finished", "played")
    arena.post(f"{match}/resume", 409)


def test_standings_are_exported_with_place_points_and_owner(make_arena, endpoint):
    arena = make_arena(allowed_endpoints=f"127.0.0.1:{endpoint.port}")
    ada = arena.member("ada")
    agent = arena.admitted(ada.register("llm:scripted", name="loser", base_url=endpoint.url))
    endpoint.behaviour = always("No idea.")
    path = start(arena, agent["id"], "house/random", "house/perfect", episodes=20)
    arena.work()
    text = arena.nobody.request("GET", f"{path}/standings", params={"format": "csv"}).text
    rows = csv.DictReader(text.splitlines())
    assert [(r["place"], r["name"], r["owner"], float(r["points"])) for r in rows] == [
        ("1", "perfect", "", 2),
        ("2", "random", "", 1),
        ("3", "loser", "ada", 0),
    ]
