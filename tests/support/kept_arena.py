"""Fills the arena that a release keeps with a little of everything. See `releases.py`."""

from collections import Counter

from sqlalchemy import select

from arena.games.registry import game_ids, load_game
from arena.services import jobs
from arena.services.attempt import Attempt
from arena.store.jobs import release
from arena.store.shares import Priority, Share, charge
from arena.store.tables import Job, Match
from tests.support.courses import announce, bettor, in_hours, phase
from tests.support.efg import BLUFF
from tests.support.endpoint import Says, always, first_legal, refusal
from tests.support.kept_agents import API_KEY, enter_agents
from tests.support.people import PASSWORD, join

SHORTENED = {
    "cleanup": "cleanup(steps=20,overtime=false)",
    "donor_game": "donor_game(players=4)",
    "duel": "duel(seconds=5)",
    "harvest": "harvest(steps=20,overtime=false)",
    "kitchen": "kitchen(steps=40)",
}
ADAPTED = ("openspiel:catch", "openspiel:nim", "pettingzoo:classic/tictactoe-v3")
JOURNALLED_CALLS = 2
A_CENTURY = 100 * 365 * 24
"""In hours. What is open must still be so when a later release is tested."""


def token_of(api):
    return api.headers["Authorization"].removeprefix("Bearer ")


def fill(arena, scratch, endpoint, remote):
    """Returns what the tests need to know of it."""
    member = join(arena, "member")
    entered = enter_agents(arena, member, scratch, endpoint, remote)
    ids = {name: agent for name, (agent, _) in entered.items()}
    for agent, game in entered.values():
        arena.played(game, *against_the_baseline(game, agent), episodes=4, seed=1)
    _play_every_game(arena)
    _drop_a_block(arena, endpoint, ids["harness"])
    rebuilt, onnx, script = ids["rebuilt"], ids["graph"], ids["script"]
    arena.post("/comparisons", game="connect_four", new=rebuilt, old=onnx, max_episodes=8, seed=1)
    luck = {"game": "kuhn_poker", "new": ids["table"], "old": "house/random"}
    arena.post("/comparisons", **luck, max_episodes=8, seed=1)
    field = [rebuilt, ids["plain"], script]
    terms = {"game": entered["rebuilt"][1], "agents": field, "episodes": 4, "seed": 1}
    arena.post("/tournaments", name="Cup ü", **terms)
    arena.post("/tournaments", name="Swiss", format="swiss", **terms)
    dilemma = {"game": "prisoners_dilemma(rounds=2)", "agents": ["house/grudger", "house/random"]}
    arena.post("/tournaments", name="Scenarios", **dilemma, episodes=2, seed=1)
    arena.post("/schedules", name="Nightly", cron="0 3 * * *", timezone="Europe/Paris", **terms)
    member.post(f"/agents/{ids['table']}/exploitability")
    learner = {"method": "learned", "steps": 1, "convolutions": True, "memory": True, "seed": 1}
    arena.post(f"/agents/{rebuilt}/exploitability", **learner)
    arena.work()
    _change_agents_and_accounts(arena, scratch)
    competition = _hold_a_competition(arena, member)
    seat = member.post("/seats", game="connect_four", agents=["house/random"])["id"]
    arena.work()
    member.post(f"/matches/{seat}/moves", turn=0, action=3)
    arena.work()
    with arena.site.database.writing() as db:
        charge(db, Share(member.id, Priority.REQUEST, "cpu"), 1.5, whole_job=1.5)
    return {
        "member": {"name": "member", "password": PASSWORD, "token": token_of(member)},
        "players": dict(entered.values()),
        "llm": {"id": ids["talker"], "key": API_KEY, "journalled_calls": JOURNALLED_CALLS},
        "seat": seat,
        "competition": competition,
        "waiting": _stop_a_match(arena, endpoint),
        "interrupted": _interrupt_a_match(arena, endpoint, ids["talker"]),
    }


def against_the_baseline(key, agent):
    game = load_game(key)
    return [agent, f"house/{game.baseline}"][: game.seats]


def _play_every_game(arena):
    files = {"file": ("bluff.efg", BLUFF.encode())}
    uploaded = arena.call("POST", "/game-files", 202, files=files)["name"]
    for game in [*(SHORTENED.get(game, game) for game in game_ids()), *ADAPTED, uploaded]:
        match = arena.played(game, f"house/{load_game(game).baseline}", episodes=1, seed=1)
        assert match["status"] == "finished", match
    arena.played("prisoners_dilemma", "house/grudger", "house/random", episodes=2, seed=1)
    arena.played(uploaded, "house/cfr", "house/random", episodes=4, seed=1)


def _drop_a_block(arena, endpoint, llm):
    """A match may drop one in fifty, so a first match finds a prompt that comes only once."""

    def play():
        return arena.played("holdem", llm, "house/caller", episodes=100, seed=2)

    endpoint.requests.clear()
    play()
    asked = Counter(request.prompt for request in endpoint.requests)
    struck = min(prompt for prompt, times in asked.items() if times == 1)
    endpoint.behaviour = lambda request: (
        Says(None, stop="content_filter") if request.prompt == struck else first_legal(request)
    )
    match = play()
    endpoint.behaviour = first_legal
    with arena.site.database.reading() as db:
        assert db.get_one(Match, match["id"]).tally.dropped_blocks == 1, match


def _change_agents_and_accounts(arena, scratch):
    """Versions, of which an older one is chosen; rejected uploads; and a deleted account."""

    def upload(api, name, content):
        (path := scratch / f"{name}.json").write_bytes(content)
        return arena.admitted(api.upload(path, game="kuhn_poker"))

    leaver = join(arena, "leaver")
    versions = [upload(arena, "versions", bettor(chance))["id"] for chance in (0.7, 0.3)]
    for agent in (*versions, upload(leaver, "gone", bettor(0.6))["id"]):
        arena.played("kuhn_poker", agent, "house/random", episodes=4, seed=1)
    arena.patch(f"/agents/{versions[0]}", chosen=True)
    assert upload(arena, "rejected", b"{}")["status"] == "rejected"
    asked = arena.admitted(arena.upload(scratch / "planes.pt", name="unexplained"))
    assert asked["missing_option"], asked
    arena.call("DELETE", f"/users/{leaver.id}", 204)
    arena.call("POST", "/users", 202, json={"name": "added"}, headers={"Idempotency-Key": "kept"})
    arena.work()


def _hold_a_competition(arena, member):
    """One phase is over, a hidden one is over but not published, and one is still open."""
    hidden = {"hidden": True, "games": ["kuhn_poker"], "opponents": ["house/random"]}
    phases = phase("Heats"), phase("Final", **hidden), phase("Open", closes=A_CENTURY)
    terms = {"rules": "Write your own code.", "timezone": "Europe/Berlin", "time_bank": 600}
    course = announce(arena, *phases, episodes=4, seed=1, **terms)
    mate, rival, cheat, _ = map(arena.member, ("mate", "rival", "cheat", "invited"))
    team = f"{course.path}/teams/Pair"
    member.post(f"{course.path}/teams", name="Pair")
    for name in ("mate", "invited"):
        member.post(f"{team}/invitations", 200, member=name)
    mate.post(f"{team}/join", 200)
    entries = [(member, 0.9), (mate, 0.5), (rival, 0.1), (cheat, 0.1)]
    first, *_ = [course.upload(api, bettor(chance))["id"] for api, chance in entries]
    course.upload(arena, bettor(0.2), name="boss", opponent_in="Final")
    arena.work()
    member.post(f"{team}/entry", 200, agent=first)
    course.run()
    arena.post(f"{course.path}/teams/cheat/disqualify", 200, reason="Copied")
    course.close("Heats")
    arena.post(f"{course.path}/phases/Heats/replay", reason="A slow worker")
    course.close("Final")
    late = {"team": "cheat", "closes": in_hours(A_CENTURY + 1), "reason": "Illness"}
    arena.post(f"{course.path}/phases/Open/extensions", 200, **late)
    return {"id": course.id, "hidden": "Final", "open": "Open", "rival": token_of(rival)}


def _stop_a_match(arena, endpoint):
    """Its LLM is paused by its provider, and it waits."""
    reach = {"base_url": endpoint.url, "retry_seconds": 0, "concurrency": 1}
    llm = arena.admitted(arena.register("llm:scripted", name="away", **reach))["id"]
    endpoint.behaviour = always(refusal(401))
    match = arena.played("tic_tac_toe", llm, "house/random", episodes=2, seed=1)
    assert match["status"] == "waiting", match
    return {"match": match["id"], "agent": llm}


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
