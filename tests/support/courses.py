"""Competitions in a `LocalArena`, and small agents to enter in them."""

import json
from datetime import timedelta

from arena.services.competitions.rounds import review_phases
from arena.store.columns import now

FIRST = b"def act(observation, legal_actions):\n    return min(legal_actions)\n"
LAST = b"def act(observation, legal_actions):\n    return max(legal_actions)\n"
KUHN_STATES = [card + history for card in "012" for history in ("", "p", "b", "pb")]


def bettor(chance):
    """A Kuhn poker policy, which needs no process of its own. The bolder of two wins."""
    return json.dumps({state: [1 - chance, chance] for state in KUHN_STATES}).encode()


def in_hours(hours):
    return (now() + timedelta(hours=hours)).isoformat()


def phase(name, opens=-2, closes=24, **terms):
    return {"name": name, "opens": in_hours(opens), "closes": in_hours(closes), **terms}


def announce(arena, *phases, **terms):
    defaults = {"name": "Course", "game": "kuhn_poker", "episodes": 8, "marks": ["random"]}
    return Course(arena, arena.post("/competitions", **defaults | terms, phases=phases)["id"])


class Course:
    def __init__(self, arena, competition_id):
        self.arena, self.id = arena, competition_id
        self.path = f"/competitions/{competition_id}"

    def upload(self, api, content, status=202, **fields):
        files = {"file": ("policy.json" if content.startswith(b"{") else "agent.py", content)}
        data = {"competition": self.id, **fields}
        return api.call("POST", "/agents", status, data=data, files=files)

    def run(self):
        """Until neither the scheduler nor the workers have more to do."""
        self.arena.work()
        review_phases(self.arena.site)
        self.arena.work()

    def close(self, name, *, run=True):
        self.arena.post(f"{self.path}/phases/{name}/close", 200)
        if run:
            self.run()

    def standings(self, name, api=None):
        return (api or self.arena).get(f"{self.path}/standings", phase=name)

    def table(self, name, *fields):
        rows = self.standings(name)["items"]
        return [tuple(row[field] for field in ("team", *fields)) for row in rows]

    def team(self, api):
        return next(team for team in api.get(self.path)["teams"] if team["mine"])

    def entries(self, api):
        return [each["entry"] for each in self.team(api)["phases"]]

    def finals(self):
        listed = self.arena.get("/tournaments")["items"]
        return [each for each in listed if each["competition_id"] == self.id]
