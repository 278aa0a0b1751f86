"""What is shown of an unfinished episode must not depend on what was dealt."""

import re

import pytest
from sqlalchemy import select

from arena.services.matches import human
from arena.services.matches.conclude import match_failed
from arena.services.matches.events import events_after
from arena.store.tables import Match
from tests.support.people import Visitor

IDS_AND_TIMES = re.compile(r"[0-9a-v]{16}\b|\d{4}-\d\d-\d\d[T ][\d:.+Z]+|just now|1 min ago")


def everything_public(arena, match_id, browser):
    match = f"/matches/{match_id}"
    parts = ["", "/episodes", "/episodes.jsonl", "/seat", "/episodes/0/probabilities"]
    parts += [f"/episodes/0{query}" for query in ("", "?seat=0", "?seat=1")]
    paths = [f"/api/v1{match}{part}" for part in parts] + [match, f"{match}?episode=0&seat=1"]
    with arena.site.database.reading() as db:
        events = [event.data for event in events_after(db, match_id, 0)[0]]
    texts = [browser.client.get(path).text for path in paths] + events
    return [IDS_AND_TIMES.sub("", text) for text in texts]


@pytest.mark.slow
def test_no_route_tells_two_deals_apart_but_the_players_own(arena, monkeypatch):
    ada, onlookers = arena.member("ada"), [Visitor(arena), Visitor(arena).as_administrator()]
    public, own = [], []
    for seed in (1, 2):
        monkeypatch.setattr(human, "fresh_seed", lambda seed=seed: seed)
        # She moves first, so nothing that is public depends on the seed either.
        match_id = ada.post("/seats", game="leduc_poker", agents=["house/random"])["id"]
        arena.work()
        own.append(ada.get(f"/matches/{match_id}/seat")["your_turn"]["situation"])
        public.append([t for each in onlookers for t in everything_public(arena, match_id, each)])
    assert own[0] != own[1]
    for first, second in zip(*public, strict=True):
        assert first == second


def test_a_seed_stays_hidden_while_its_deals_may_yet_be_played(arena):
    path = f"/matches/{arena.post('/matches', game='kuhn_poker', agents=['house/cfr'])['id']}"
    assert arena.get(path)["seed"] is None
    with arena.site.database.writing() as db:
        match_failed(db, db.scalar(select(Match.id)), "Its job can be retried.")
    assert arena.nobody.get(path)["seed"] is None
    played = arena.played("kuhn_poker", "house/random", seed=5)
    assert arena.nobody.get(f"/matches/{played['id']}")["seed"] == 5


def test_a_seat_that_can_remember_gets_no_deal_twice(arena, endpoint):
    llm = arena.admitted(arena.register("llm:scripted", game="kuhn_poker", base_url=endpoint.url))
    matches = [
        arena.post(path, game="kuhn_poker", agents=agents)["id"]
        for path, agents in (
            ("/seats", ["house/random"]),
            ("/matches", [llm["id"], "house/random"]),
            ("/matches", ["house/random"]),
        )
    ]
    with arena.site.database.reading() as db:
        assert [db.get(Match, each).plan.shared_deals for each in matches] == [
            False,
            False,
            True,
        ]


def test_an_unnamed_remote_agent_is_not_named_after_its_address(arena, endpoint):
    first, second = (arena.register(f"remote:{endpoint.url}") for _ in range(2))
    assert (second["name"], second["version"]) == (first["name"], 2)
    assert "127.0.0.1" not in arena.nobody.request("GET", "/agents").text
