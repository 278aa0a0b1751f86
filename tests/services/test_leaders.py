"""Reports that a ladder's leaders get unasked."""

import numpy as np
import pytest
from sqlalchemy import select

from arena.agents.checkpoints.rebuilt import save_mlp
from arena.games.registry import load_game
from arena.services.ladders.leaders import measure_a_leader
from arena.services.workers import report_alive
from arena.store.shares import Priority, metered_seconds
from arena.store.tables import Job
from tests.support.arenas import Server
from tests.support.endpoint import last_legal
from tests.support.programs import wait_for
from tests.support.timing import steady_ladder

GAME = "openspiel:tiny_hanabi"


def uniform_network(folder):
    role, path = load_game(GAME).roles[0], folder / "meek.safetensors"
    weights = np.zeros((role.actions.count, *role.views["openspiel"].shape))
    save_mlp(path, [weights], [weights[:, 0]], activation="relu", view="openspiel")
    return path


@pytest.fixture
def ladder(make_arena, tmp_path, monkeypatch):
    """A member's agent among the house's, all rated, and one idle worker."""
    steady_ladder(monkeypatch, 1e-3)

    def make(**settings):
        quick = {"idle_reports_after_seconds": 0, "max_exploit_seconds": 0.2, "idle_reports": 99}
        arena = make_arena(ladder=True, **quick | settings)
        arena.post("/games", game=GAME)
        arena.ada = arena.member("ada")
        arena.meek = arena.admitted(arena.ada.upload(uniform_network(tmp_path), game=GAME))["id"]
        return arena

    return make


def tick(arena):
    with arena.site.database.writing() as db:
        report_alive(db, "idler", ["cpu"])
    measure_a_leader(arena.site)
    with arena.site.database.reading() as db:
        return db.scalars(select(Job).filter_by(kind="exploit")).all()


def measured(arena):
    return [name for name, row in arena.board(GAME).items() if row["exploitability"]]


def test_each_leader_is_measured_once_and_one_at_a_time(ladder):
    arena = ladder()
    for count in (1, 2):
        tick(arena)
        (job,) = tick(arena)
        assert (job.priority, job.queue) == (Priority.BACKGROUND, "cpu")
        arena.work()
        assert measured(arena) == list(arena.board(GAME))[:count]
    assert not tick(arena)
    figure = next(iter(arena.board(GAME).values()))["exploitability"]
    assert (figure["method"], figure["lower_bound"], len(figure["interval"])) == (
        "learned",
        True,
        2,
    )


@pytest.mark.parametrize("settings", [{"idle_reports": 0}, {"idle_reports_after_seconds": 3600}])
def test_nothing_is_measured_when_off_or_before_the_ladder_has_rested(ladder, settings):
    assert not tick(ladder(**settings))


def test_only_the_leaders_are_measured(ladder):
    arena = ladder(idle_reports=1)
    while tick(arena):
        arena.work()
    assert measured(arena) == list(arena.board(GAME))[:1]


def test_nothing_is_measured_while_the_workers_are_busy(ladder):
    arena = ladder()
    arena.post("/matches", game=GAME, agents=[arena.meek, arena.meek], rated=False)
    assert not tick(arena)
    arena.work()
    assert tick(arena)


def test_a_ladder_of_house_agents_is_left_alone(make_arena, monkeypatch):
    steady_ladder(monkeypatch, 1e-3)
    arena = make_arena(ladder=True, idle_reports_after_seconds=0)
    arena.post("/games", game=GAME)
    arena.work()
    assert not tick(arena)


@pytest.mark.slow
def test_it_spends_no_quota_and_no_calls(ladder, endpoint):
    arena, endpoint.behaviour = ladder(max_open_work=1), last_legal
    talker = arena.admitted(arena.register("llm:x", game=GAME, name="llm", base_url=endpoint.url))
    assert talker["status"] == "active"
    assert arena.board(GAME)["llm"]["episodes"]
    calls = len(endpoint.requests)
    with arena.site.database.reading() as db:
        spent = metered_seconds(db)
    while tick(arena):
        if reports := arena.get(f"/agents/{arena.meek}/exploitability")["items"]:
            asked = arena.ada.post(f"/agents/{arena.meek}/exploitability")
            arena.ada.post(f"/agents/{arena.meek}/exploitability/{asked['id']}/cancel", 200)
            assert reports[-1]["match_id"] is None
        arena.work()
    assert set(arena.board(GAME)) - set(measured(arena)) == {"llm"}
    with arena.site.database.reading() as db:
        assert (len(endpoint.requests), metered_seconds(db)) == (calls, spent)


@pytest.mark.slow
def test_a_real_server_fills_the_column_by_itself(tmp_path):
    quick = {"idle_reports_after_seconds": 1, "max_exploit_seconds": 1}
    with Server(tmp_path / "data", "--workers", "1", **quick) as server:
        server.post("/games", game=GAME)
        server.upload(uniform_network(tmp_path), game=GAME)
        wait_for(lambda: "meek" in measured(server), "an unasked report")
