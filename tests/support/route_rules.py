"""Every route, with who may use it and a request that works. A new route needs a line here.

In a request, `{name}` is filled in from `Crowded`.
"""

from dataclasses import dataclass, field

from arena.games.files import name_for
from tests.support.crowded import EFG, TABLE
from tests.support.people import PASSWORD

ROLES = ("nobody", "other", "owner", "administrator")
ANYONE, MEMBERS, OWNER, ADMINISTRATORS = ROLES, ROLES[1:], ROLES[2:], ROLES[3:]
ONLY_THE_OWNER = ("owner",)


@dataclass(frozen=True)
class Rule:
    who: tuple[str, ...]
    path: str = ""
    """By default, the route's own."""
    body: dict = field(default_factory=dict)
    file: tuple[str, bytes] | None = None
    refusals: dict[str, int] = field(default_factory=dict)
    """For those who are refused with neither 401 nor 403."""


GAME = {"game": "{game}"}
MATCH = {**GAME, "agents": ["{agent}"]}
COMPARISON = {**GAME, "new": "{agent}", "old": "house/random"}
TOURNAMENT = {**GAME, "name": "{name}"}
SCHEDULE = {**TOURNAMENT, "cron": "0 3 * * *"}
MOVE = {"turn": 0, "action": 1}
UPLOAD = Rule(MEMBERS, body={**GAME, "name": "{name}"}, file=("policy.json", TABLE))
RESULTS = Rule(MEMBERS, file=("games.csv", b"a,b,winner\n<script>x(),y,y\ny,<script>x(),draw\n"))
GAME_FILE = Rule(ADMINISTRATORS, file=("game.efg", EFG))
NEW_PASSWORD = {"password": PASSWORD, "again": PASSWORD}
NOT_YOURS = {"other": 404, "administrator": 404}
NO_PASSWORD = {"administrator": 409}
COURSE, NEW_COURSE = "/competitions/{competition}", "/competitions/{new_competition}"
LATER = "2999-01-01T00:00"
PHASE = {"name": "Final", "opens": "2020-01-01T00:00", "closes": LATER}
REASON = {"reason": "{name}"}
# A route and a page do each of these, at one address.
COMPETITIONS = {
    "GET /competitions": Rule(ANYONE),
    "GET /competitions/{competition_id}": Rule(ANYONE, COURSE),
    "POST /competitions/{competition_id}/phases/{phase}/close": Rule(
        ADMINISTRATORS, f"{NEW_COURSE}/phases/Final/close"
    ),
    "POST /competitions/{competition_id}/phases/{phase}/extensions": Rule(
        ADMINISTRATORS,
        f"{COURSE}/phases/Open/extensions",
        {"team": "owner", "closes": "2999-02-01T00:00"},
    ),
    "POST /competitions/{competition_id}/phases/{phase}/replay": Rule(
        ADMINISTRATORS, "/competitions/{closed_competition}/phases/Final/replay", REASON
    ),
    "POST /competitions/{competition_id}/phases/{phase}/publish": Rule(
        ADMINISTRATORS, "/competitions/{closed_competition}/phases/Final/publish"
    ),
    "POST /competitions/{competition_id}/teams": Rule(
        MEMBERS, f"{NEW_COURSE}/teams", {"name": "{name}"}
    ),
    "POST /competitions/{competition_id}/teams/{team}/invitations": Rule(
        OWNER, "{new_team}/invitations", {"member": "other"}
    ),
    "POST /competitions/{competition_id}/teams/{team}/join": Rule(("other",), "{inviting}/join"),
    "POST /competitions/{competition_id}/teams/{team}/remove": Rule(
        OWNER, "{new_team}/remove", {"member": "owner"}
    ),
    "POST /competitions/{competition_id}/teams/{team}/entry": Rule(
        OWNER, "{new_team}/entry", {"agent": ""}
    ),
    "POST /competitions/{competition_id}/teams/{team}/disqualify": Rule(
        ADMINISTRATORS, "{new_team}/disqualify", REASON
    ),
    "POST /competitions/{competition_id}/teams/{team}/reinstate": Rule(
        ADMINISTRATORS, "{disqualified}/reinstate", REASON
    ),
}

API = {
    "GET /openapi.json": Rule(ANYONE),
    "GET /health": Rule(ANYONE),
    "GET /ready": Rule(ANYONE),
    "GET /metrics": Rule(ANYONE),
    "GET /games": Rule(ANYONE),
    "POST /games": Rule(ADMINISTRATORS, body=GAME),
    "POST /game-files": GAME_FILE,
    "GET /game-files/{game}": Rule(ANYONE, f"/game-files/{name_for(EFG)}"),
    "GET /games/{game:path}/starter-kit": Rule(ANYONE, "/games/{game}/starter-kit"),
    "GET /games/{game:path}": Rule(ANYONE, "/games/{game}"),
    "POST /agents": UPLOAD,
    "POST /connection-tests": Rule(
        MEMBERS, body={"source": "llm:m", "options": {"base_url": "{url}"}}
    ),
    "GET /agents": Rule(ANYONE),
    "GET /agents/{agent_id}": Rule(ANYONE, "/agents/{paused}"),
    "PATCH /agents/{agent_id}": Rule(
        OWNER, "/agents/{new_llm}", {"options": {"budget_calls": 999}}
    ),
    "DELETE /agents/{agent_id}": Rule(OWNER, "/agents/{new_llm}"),
    "GET /agents/{agent_id}/files/{name:path}": Rule(OWNER, "/agents/{agent}/files/é;x='.json"),
    "GET /agents/{agent_id}/history": Rule(ANYONE, "/agents/{agent}/history"),
    "GET /agents/{agent_id}/curve": Rule(ANYONE, "/agents/{agent}/curve"),
    "POST /agents/{agent_id}/curve": Rule(OWNER, "/agents/{agent}/curve"),
    "GET /agents/{agent_id}/exploitability": Rule(ANYONE, "/agents/{paused}/exploitability"),
    "POST /agents/{agent_id}/exploitability": Rule(OWNER, "/agents/{llm}/exploitability"),
    "POST /agents/{agent_id}/exploitability/{report_id}/cancel": Rule(
        OWNER, "/agents/{agent}/exploitability/{open_report}/cancel"
    ),
    "POST /matches": Rule(MEMBERS, body=MATCH),
    "POST /comparisons": Rule(MEMBERS, body=COMPARISON),
    "GET /matches": Rule(ANYONE, "/matches?limit=500"),
    "GET /live": Rule(ANYONE),
    "GET /matches/{match_id}": Rule(ANYONE, "/matches/{void_match}"),
    "POST /matches/{match_id}/cancel": Rule(OWNER, "/matches/{open_match}/cancel"),
    "POST /matches/{match_id}/resume": Rule(ADMINISTRATORS, "/matches/{stuck_match}/resume"),
    "GET /matches/{match_id}/episodes": Rule(ANYONE, "/matches/{match}/episodes"),
    "GET /matches/{match_id}/episodes.{suffix}": Rule(ANYONE, "/matches/{match}/episodes.jsonl"),
    "GET /matches/{match_id}/dataset.{suffix}": Rule(ANYONE, "/matches/{match}/dataset.jsonl"),
    "GET /matches/{match_id}/episodes/{number}": Rule(ANYONE, "/matches/{match}/episodes/0"),
    "GET /matches/{match_id}/episodes/{number}/probabilities": Rule(
        ANYONE, "/matches/{match}/episodes/0/probabilities"
    ),
    "GET /matches/{match_id}/events": Rule(ANYONE, "/matches/{void_match}/events"),
    "POST /seats": Rule(MEMBERS, body=MATCH),
    "GET /matches/{match_id}/seat": Rule(ONLY_THE_OWNER, "/matches/{seat}/seat"),
    "POST /matches/{match_id}/moves": Rule(ONLY_THE_OWNER, "/matches/{open_seat}/moves", MOVE),
    "GET /leaderboards/{game:path}": Rule(ANYONE, "/leaderboards/{game}"),
    "GET /overall": Rule(ANYONE),
    "POST /ratings": RESULTS,
    "POST /tournaments": Rule(ADMINISTRATORS, body=TOURNAMENT),
    "GET /tournaments": Rule(ANYONE),
    "GET /tournaments/{tournament_id}": Rule(ANYONE, "/tournaments/{tournament}"),
    "GET /tournaments/{tournament_id}/leaderboard": Rule(
        ANYONE, "/tournaments/{tournament}/leaderboard?format=svg"
    ),
    "GET /tournaments/{tournament_id}/standings": Rule(
        ANYONE, "/tournaments/{tournament}/standings"
    ),
    "POST /tournaments/{tournament_id}/cancel": Rule(
        ADMINISTRATORS, "/tournaments/{open_tournament}/cancel"
    ),
    **COMPETITIONS,
    "POST /competitions": Rule(ADMINISTRATORS, body={**TOURNAMENT, "phases": [PHASE]}),
    "PATCH /competitions/{competition_id}": Rule(ADMINISTRATORS, NEW_COURSE, {"rules": "Be fair."}),
    "DELETE /competitions/{competition_id}": Rule(ADMINISTRATORS, NEW_COURSE),
    "GET /competitions/{competition_id}/standings": Rule(ANYONE, f"{COURSE}/standings"),
    "GET /competitions/{competition_id}/starter-kit": Rule(ANYONE, f"{COURSE}/starter-kit"),
    "GET /competitions/{competition_id}/record": Rule(ADMINISTRATORS, f"{COURSE}/record"),
    "GET /competitions/{competition_id}/duplicates": Rule(ADMINISTRATORS, f"{COURSE}/duplicates"),
    "PATCH /competitions/{competition_id}/phases/{phase}": Rule(
        ADMINISTRATORS, f"{NEW_COURSE}/phases/Final", {"per_day": 2}
    ),
    "POST /schedules": Rule(ADMINISTRATORS, body=SCHEDULE),
    "GET /schedules": Rule(ANYONE),
    "GET /schedules/{schedule_id}": Rule(ANYONE, "/schedules/{schedule}"),
    "PATCH /schedules/{schedule_id}": Rule(ADMINISTRATORS, "/schedules/{schedule}", {"seed": 1}),
    "DELETE /schedules/{schedule_id}": Rule(ADMINISTRATORS, "/schedules/{new_schedule}"),
    "POST /sign-up": Rule(
        ANYONE, body={"name": "{name}", "password": PASSWORD, "invitation": "{welcome}"}
    ),
    "POST /sign-in": Rule(ANYONE, body={"name": "other", "password": PASSWORD}),
    "GET /account": Rule(MEMBERS),
    "PUT /account/password": Rule(
        ("other", "owner"),
        body={"current_password": PASSWORD, "new_password": PASSWORD},
        refusals=NO_PASSWORD,
    ),
    "GET /account/tokens": Rule(MEMBERS),
    "POST /account/tokens": Rule(MEMBERS),
    "DELETE /account/tokens/{token_id}": Rule(
        ONLY_THE_OWNER, "/account/tokens/{token}", refusals=NOT_YOURS
    ),
    "GET /users": Rule(ADMINISTRATORS),
    "POST /users": Rule(ADMINISTRATORS, body={"name": "{name}"}),
    "DELETE /users/{user_id}": Rule(ADMINISTRATORS, "/users/{user}"),
    "PATCH /users/{user_id}": Rule(ADMINISTRATORS, "/users/{user}", {"admin": True}),
    "POST /users/{user_id}/reset": Rule(ADMINISTRATORS, "/users/{user}/reset"),
    "GET /invitations": Rule(ADMINISTRATORS),
    "POST /invitations": Rule(ADMINISTRATORS),
    "DELETE /invitations/{invitation_id}": Rule(ADMINISTRATORS, "/invitations/{invitation}"),
    "GET /operations": Rule(ADMINISTRATORS),
    "GET /log": Rule(ADMINISTRATORS),
    "GET /jobs": Rule(ADMINISTRATORS),
    "GET /jobs/{job_id}": Rule(ADMINISTRATORS, "/jobs/{failed_job}"),
    "POST /jobs/{job_id}/retry": Rule(ADMINISTRATORS, "/jobs/{failed_job}/retry"),
    "POST /jobs/{job_id}/cancel": Rule(ADMINISTRATORS, "/jobs/{failed_job}/cancel"),
}

PAGES = {
    "GET /": Rule(ANYONE),
    "GET /static": Rule(ANYONE, "/static/icon.svg"),
    "GET /docs": Rule(ANYONE),
    "GET /live": Rule(ANYONE),
    "GET /leaderboards": Rule(ANYONE),
    "GET /leaderboards/{name:path}": Rule(ANYONE, "/leaderboards/{game}"),
    "GET /overall": Rule(ANYONE),
    "GET /rate": Rule(ANYONE),
    "POST /rate": RESULTS,
    "GET /charts/pareto.svg": Rule(ANYONE, "/charts/pareto.svg?game={game}"),
    "GET /charts/others.svg": Rule(ANYONE, "/charts/others.svg?game={game}"),
    "GET /charts/curve.svg": Rule(ANYONE, "/charts/curve.svg?game={game}&agent={agent}"),
    "GET /charts/history.svg": Rule(ANYONE, "/charts/history.svg?game={game}&agent={agent}"),
    "GET /charts/exploitability.svg": Rule(ANYONE, "/charts/exploitability.svg?game={game}"),
    "GET /charts/learning.svg": Rule(ANYONE, "/charts/learning.svg?agent={agent}&report={report}"),
    "GET /agents": Rule(ANYONE),
    "GET /agents/new": Rule(ANYONE),
    "POST /agents/new": UPLOAD,
    "POST /agents/connection-test": Rule(
        MEMBERS, body={"kind": "llm", "address": "m", "base_url": "{url}"}
    ),
    "GET /agents/{agent_id}": Rule(ANYONE, "/agents/{paused}"),
    "POST /agents/{agent_id}": Rule(OWNER, "/agents/{llm}", {"budget_calls": 999}),
    "POST /agents/{agent_id}/delete": Rule(OWNER, "/agents/{new_llm}/delete"),
    "POST /agents/{agent_id}/curve": Rule(OWNER, "/agents/{agent}/curve"),
    "POST /agents/{agent_id}/reports": Rule(OWNER, "/agents/{llm}/reports"),
    "POST /agents/{agent_id}/reports/{report_id}/cancel": Rule(
        OWNER, "/agents/{agent}/reports/{open_report}/cancel"
    ),
    "GET /matches": Rule(ANYONE),
    "GET /matches/new": Rule(ANYONE, "/matches/new?game={game}"),
    "POST /matches": Rule(MEMBERS, body=MATCH),
    "POST /comparisons": Rule(MEMBERS, body=COMPARISON),
    "GET /matches/{match_id}": Rule(ANYONE, "/matches/{match}"),
    "POST /matches/{match_id}/cancel": Rule(OWNER, "/matches/{open_match}/cancel"),
    "POST /matches/{match_id}/resume": Rule(ADMINISTRATORS, "/matches/{stuck_match}/resume"),
    "GET /play": Rule(ANYONE, "/play?game={game}"),
    "POST /play": Rule(MEMBERS, body=MATCH),
    "GET /play/{match_id}": Rule(ANYONE, "/play/{seat}"),
    "POST /play/{match_id}": Rule(ONLY_THE_OWNER, "/play/{open_seat}", MOVE),
    "GET /games": Rule(ANYONE),
    "POST /games": Rule(ADMINISTRATORS, body=GAME),
    "POST /game-files": GAME_FILE,
    "GET /games/{name:path}": Rule(ANYONE, "/games/{game}"),
    "GET /tournaments": Rule(ANYONE),
    "GET /tournaments/new": Rule(ANYONE, "/tournaments/new?game={game}"),
    "POST /tournaments": Rule(ADMINISTRATORS, body=TOURNAMENT),
    "GET /tournaments/{tournament_id}": Rule(ANYONE, "/tournaments/{tournament}"),
    "POST /tournaments/{tournament_id}/cancel": Rule(
        ADMINISTRATORS, "/tournaments/{open_tournament}/cancel"
    ),
    "GET /schedules": Rule(ANYONE),
    **COMPETITIONS,
    "GET /competitions/new": Rule(ANYONE),
    "POST /competitions": Rule(
        ADMINISTRATORS, body=TOURNAMENT | {f"phase0_{name}": PHASE[name] for name in PHASE}
    ),
    "GET /competitions/{competition_id}/organise": Rule(ADMINISTRATORS, f"{COURSE}/organise"),
    "POST /competitions/{competition_id}": Rule(ADMINISTRATORS, NEW_COURSE, {"rules": "Be fair."}),
    "POST /competitions/{competition_id}/delete": Rule(ADMINISTRATORS, f"{NEW_COURSE}/delete"),
    "POST /competitions/{competition_id}/phases/{phase}": Rule(
        ADMINISTRATORS, f"{NEW_COURSE}/phases/Final", {"per_day": 2}
    ),
    "GET /schedules/new": Rule(ANYONE),
    "POST /schedules": Rule(ADMINISTRATORS, body=SCHEDULE),
    "POST /schedules/{schedule_id}": Rule(ADMINISTRATORS, "/schedules/{schedule}", {"seed": 1}),
    "GET /schedules/{schedule_id}/edit": Rule(ANYONE, "/schedules/{schedule}/edit"),
    "POST /schedules/{schedule_id}/edit": Rule(
        ADMINISTRATORS, "/schedules/{schedule}/edit", SCHEDULE
    ),
    "POST /schedules/{schedule_id}/delete": Rule(
        ADMINISTRATORS, "/schedules/{new_schedule}/delete"
    ),
    "GET /operations": Rule(ADMINISTRATORS),
    "GET /log": Rule(ADMINISTRATORS),
    "POST /operations/jobs/{job_id}/{action}": Rule(
        ADMINISTRATORS, "/operations/jobs/{failed_job}/retry"
    ),
    "GET /sign-in": Rule(ANYONE),
    "POST /sign-in": Rule(ANYONE, body={"name": "other", "password": PASSWORD}),
    "GET /sign-up": Rule(ANYONE, "/sign-up?invitation={welcome}"),
    "POST /sign-up": Rule(
        ANYONE, body={"name": "{name}", "invitation": "{welcome}", **NEW_PASSWORD}
    ),
    "GET /set-password": Rule(ANYONE, "/set-password?code={code}"),
    "POST /set-password": Rule(ANYONE, body={"code": "{code}", **NEW_PASSWORD}),
    "POST /sign-out": Rule(ANYONE),
    "GET /account": Rule(MEMBERS),
    "POST /account/tokens": Rule(MEMBERS),
    "POST /account/tokens/{token_id}/revoke": Rule(
        ONLY_THE_OWNER, "/account/tokens/{token}/revoke", refusals=NOT_YOURS
    ),
    "POST /account/password": Rule(
        ("other", "owner"),
        body={"current_password": PASSWORD, **NEW_PASSWORD},
        refusals=NO_PASSWORD,
    ),
    "GET /users": Rule(ADMINISTRATORS),
    "POST /users": Rule(ADMINISTRATORS, body={"name": "{name}"}),
    "POST /users/{user_id}/delete": Rule(ADMINISTRATORS, "/users/{user}/delete"),
    "POST /users/{user_id}": Rule(ADMINISTRATORS, "/users/{user}", {"admin": True}),
    "POST /users/{user_id}/reset": Rule(ADMINISTRATORS, "/users/{user}/reset"),
    "POST /invitations": Rule(ADMINISTRATORS),
    "POST /invitations/{invitation_id}/withdraw": Rule(
        ADMINISTRATORS, "/invitations/{invitation}/withdraw"
    ),
}

RULES = {route.replace(" ", " /api/v1"): rule for route, rule in API.items()} | PAGES


def request_for(route, subjects):
    """The method, the path and the body, with subjects that no other request has used up."""

    def filled(value):
        if isinstance(value, dict):
            return {name: filled(each) for name, each in value.items()}
        if isinstance(value, list):
            return [filled(each) for each in value]
        return value.format_map(subjects) if isinstance(value, str) else value

    rule, (method, pattern) = RULES[route], route.split()
    prefix = "/api/v1" if pattern.startswith("/api/") else ""
    return method, prefix + filled(rule.path) if rule.path else pattern, filled(rule.body)
