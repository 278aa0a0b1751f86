"""An arena with something of every kind in it, much of it private or rudely named."""

import json
from contextlib import contextmanager
from itertools import count

from sqlalchemy import select, update

from arena.reports.exploitability import CurvePoint
from arena.services.accounts.tokens import issue_token
from arena.services.agents.running import unload_idle
from arena.services.attempt import Attempt
from arena.services.matches.conclude import match_failed
from arena.services.site import Site
from arena.services.tournaments.advance import advance
from arena.settings import Settings
from arena.store.columns import now
from arena.store.competitions import Phase
from arena.store.jobs import JobKind, Lease
from arena.store.shares import Share
from arena.store.tables import Job, Report
from tests.support.arenas import ADMIN_TOKEN, LocalArena
from tests.support.courses import FIRST, LAST, announce, phase
from tests.support.endpoint import Endpoint, Says, always, first_legal, refusal
from tests.support.people import Visitor, join

GAME, VARIANT = "kuhn_poker", "kuhn_poker(players=4)"
RUDE = """=1+1 "'><script>x()</script> $\\x{{7*7}}$ \\input{a}"""
KEY = "sk-key-canary"
PRIVATE = ("prompt-canary", "reply-canary", "address-canary", "complaint-canary", "body-canary")
STATES = [card + history for card in "012" for history in ("", "p", "b", "pb")]
EFG = b'EFG 2 R "<script>x()" { "A" } p "" 1 1 "" { "l" "r" } 0 t "" 0 t "" 1 "" { 1 }'
TABLE = json.dumps({state: [0.5, 0.5] for state in STATES}).encode()


class Crowded:
    """Attributes are ids. Methods make a subject afresh, for a request that uses it up."""

    def __init__(self, arena, endpoint):
        self.arena, self.endpoint, self._numbers = arena, endpoint, count()
        self.owner, self.other = join(arena, "owner"), join(arena, "other")
        self.apis = {"nobody": arena.nobody, "other": self.other, "owner": self.owner}
        self.apis["administrator"] = arena
        self.game, self.url = GAME, f"{endpoint.url}/address-canary"

        arena.call("POST", "/game-files", 202, files={"file": ("game.efg", EFG)})
        form = {"game": GAME, "name": RUDE, "description": RUDE + "\r\n\x1b[2J"}
        files = {"file": ("é;x='.json", TABLE)}
        self.agent = self.owner.call("POST", "/agents", 202, data=form, files=files)["id"]
        endpoint.behaviour = lambda request: Says(first_legal(request), reasoning="reply-canary")
        self.llm, self.paused = self._talker("talker"), self._talker("unlucky")
        arena.work()
        self.match = arena.played(GAME, self.llm, self.agent, episodes=4)["id"]
        entrants = [self.agent, self.llm, "house/random"]
        terms = {"name": RUDE, "game": GAME, "agents": entrants, "episodes": 2}
        self.tournament = arena.post("/tournaments", **terms)["id"]
        self.report = self.open_report()
        arena.work()
        with arena.site.database.writing() as db:
            report = db.get(Report, self.report)
            curve = [CurvePoint(steps=steps, seconds=1, mean_return=0.1) for steps in (1, 2)]
            report.findings = report.findings.model_copy(update={"curve": curve})

        self._hold_a_hidden_final()

        endpoint.behaviour = always(refusal(400, f"complaint-canary {KEY}"))
        self.owner.post(f"/agents/{self.paused}/exploitability", samples=2)
        arena.work()
        pairing = {"game": GAME, "agents": [self.paused, "house/random"], "episodes": 2}
        self.void_match = arena.post("/matches", **pairing)["id"]
        self.waiting_match = arena.post("/matches", **pairing)["id"]
        arena.work()
        # The events of a match that waits have no end to read to.
        arena.post(f"/matches/{self.void_match}/cancel", 200)
        endpoint.behaviour = first_legal
        self.seat = self.open_seat()
        self.schedule = self.new_schedule()

    def __getitem__(self, name):
        found = getattr(self, name)
        return found() if callable(found) else found

    def browser(self, role):
        """Signed in afresh, on a page that gives it a CSRF token."""
        browser = Visitor(self.arena, f"203.0.113.{next(self._numbers) % 250}")
        if role != "nobody":
            user_id = "admin" if role == "administrator" else self.apis[role].id
            with self.arena.site.database.writing() as db:
                secret = issue_token(db, user_id=user_id, kind="browser", site=self.arena.site)
            browser.client.cookies.set("arena_sign_in", secret, "testserver.local")
        browser.open("/sign-in")
        return browser

    def name(self):
        return f"name{next(self._numbers)}"

    def new_llm(self):
        return self._talker(self.name())

    def open_match(self):
        return self.owner.post("/matches", game=GAME, agents=[self.agent])["id"]

    def open_seat(self):
        return self.owner.post("/seats", game=GAME, agents=["house/random"])["id"]

    def open_report(self):
        return self.owner.post(f"/agents/{self.agent}/exploitability")["id"]

    def open_tournament(self):
        return self.arena.post("/tournaments", name="Open", game=GAME)["id"]

    def new_schedule(self):
        return self.arena.post("/schedules", name=RUDE, game=GAME, cron="0 3 * * *")["id"]

    def new_competition(self):
        return announce(self.arena, phase("Final"), game=GAME).id

    def closed_competition(self):
        course = announce(self.arena, phase("Final", closes=-1, hidden=True), game=GAME)
        with self.arena.site.database.writing() as db:
            db.execute(update(Phase).filter_by(competition_id=course.id).values(frozen_at=now()))
        return course.id

    def new_team(self):
        """The path of one that the owner has founded."""
        teams = f"/competitions/{self.new_competition()}/teams"
        return f"{teams}/{self.owner.post(teams, name='Team')['id']}"

    def inviting(self):
        self.owner.post(f"{(team := self.new_team())}/invitations", 200, member="other")
        return team

    def disqualified(self):
        self.arena.post(f"{(team := self.new_team())}/disqualify", 200, reason=RUDE)
        return team

    def _hold_a_hidden_final(self):
        """`hidden` is then what only an administrator may be shown."""
        secret = {"hidden": True, "games": [VARIANT], "opponents": ["house/random"]}
        phases = phase("Secret", **secret), phase("Open", closes=48)
        course = announce(self.arena, *phases, name=RUDE, rules=RUDE, game=GAME)
        self.competition = course.id
        self.other.post(f"{course.path}/teams", name=RUDE.replace("/", ""))
        self.entries = [course.upload(api, FIRST)["id"] for api in (self.owner, self.other)]
        self.opponent = course.upload(self.arena, LAST, name="boss-canary", opponent_in="Secret")
        course.close("Secret")
        [self.hidden_final] = course.standings("Secret")["tournaments"].values()
        matches = self.arena.get("/matches", tournament=self.hidden_final)["items"]
        self.hidden_matches = [match["id"] for match in matches]
        ids = [self.hidden_final, self.opponent["id"], *self.hidden_matches]
        self.hidden = ["boss-canary", "players=4", "players%3D4", *ids]

    def failed_job(self):
        match_id = self.open_match()
        with self.arena.site.database.writing() as db:
            failed = update(Job).filter_by(subject=match_id).values(status="failed")
            job_id = db.scalar(failed.returning(Job.id))
            match_failed(db, match_id, "A test said so.")
        return job_id

    def stuck_match(self):
        terms = {"name": "Stuck", "game": GAME, "agents": ["house/random", "house/cfr"]}
        tournament = self.arena.post("/tournaments", **terms)["id"]
        site = self.arena.site
        with site.database.writing() as db:
            job = db.scalars(select(Job).filter_by(subject=tournament)).one()
        commit = advance(
            Attempt(site, Lease(job.id, 0, JobKind.ADVANCE, tournament, 0, Share.of(job)))
        )
        with site.database.writing() as db:
            commit(db)
        [match] = self.arena.get("/matches", tournament=tournament)["items"]
        return self.arena.post(f"/matches/{match['id']}/cancel", 200)["id"]

    def token(self):
        return self.owner.post("/account/tokens", label=RUDE)["id"]

    def user(self):
        return self.arena.post("/users", name=self.name())["id"]

    def code(self):
        return self.arena.post("/users", name=self.name())["link"].partition("=")[2]

    def invitation(self):
        return self.arena.post("/invitations", label=RUDE)["id"]

    def welcome(self):
        return self.arena.post("/invitations")["invitation"]

    def _talker(self, name):
        options = {"base_url": self.url, "api_key": KEY, "retry_seconds": 0}
        options |= {"system": "prompt-canary", "extra_body": {"user": "body-canary"}}
        return self.owner.register("llm:scripted", game=GAME, name=name, **options)["id"]


@contextmanager
def crowded_arena(folder, database_url=None):
    with Endpoint() as endpoint:
        settings = Settings(
            data_dir=folder,
            database_url=database_url,
            admin_token=ADMIN_TOKEN,
            ladder=False,
            allowed_endpoints=f"127.0.0.1:{endpoint.port}",
            max_open_work=10_000,
            max_uploads_per_day=10_000,
        )
        site = Site.open(settings)
        try:
            yield Crowded(LocalArena(site), endpoint)
        finally:
            unload_idle(keep=0)
            site.close()
