"""What a match keeps, and what an LLM's owner pays, when play stops early."""

from arena.services import jobs
from arena.services.attempt import Attempt
from tests.support import checkpoints
from tests.support.endpoint import first_legal


def on_call(endpoint, number, act):
    """Acts while that call, counted from now, is in flight."""
    endpoint.requests.clear()

    def behave(request):
        if len(endpoint.requests) == number:
            act()
        return first_legal(request)

    endpoint.behaviour = behave


def test_a_cancelled_match_keeps_its_score_and_is_not_rated(arena, endpoint, enter_llm):
    agent = enter_llm(concurrency=1)["id"]
    match = arena.post("/matches", game="tic_tac_toe", agents=[agent, "house/perfect"], episodes=40)
    path = f"/matches/{match['id']}"
    on_call(endpoint, 70, lambda: arena.patch(f"/agents/{agent}", status="paused"))
    arena.work()
    seen = arena.get(path)
    assert (seen["status"], 0 < seen["episodes_done"] < 40) == ("waiting", True)
    assert arena.board("tic_tac_toe")["talker"]["episodes"] == seen["episodes_done"]

    arena.post(f"{path}/cancel", 200)
    arena.work()
    cancelled = arena.get(path)
    assert (cancelled["outcome"], cancelled["mean_returns"]) == ("cancelled", seen["mean_returns"])
    assert cancelled["result"]["episodes"] == seen["episodes_done"]
    assert len(arena.get(f"{path}/episodes")["items"]) >= seen["episodes_done"]
    assert arena.get(f"{path}/episodes/0")["frames"]
    assert arena.board("tic_tac_toe")["talker"]["episodes"] == 0


def test_a_match_that_is_cancelled_between_shards_keeps_those_it_played(arena):
    match = arena.post("/matches", game="tic_tac_toe", agents=["house/random"], episodes=20_000)
    lease = arena.claim()
    while lease.kind != "play":
        jobs.finish_job(
            arena.site, lease, jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease))
        )
        lease = arena.claim()
    jobs.finish_job(arena.site, lease, jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease)))
    done = arena.post(f"/matches/{match['id']}/cancel", 200)["episodes_done"]
    arena.work()
    assert 0 < done == arena.get(f"/matches/{match['id']}")["result"]["episodes"] < 20_000


def test_spending_stops_at_the_next_call(arena, endpoint, enter_llm):
    changes = [{"status": "paused"}, {"status": "retired"}, {"options": {"budget_calls": 1}}]
    for number, change in enumerate(changes):
        agent = enter_llm(f"talker{number}", concurrency=1)["id"]
        on_call(endpoint, 5, lambda a=agent, c=change: arena.patch(f"/agents/{a}", **c))
        arena.played("tic_tac_toe", agent, "house/random", episodes=40)
        assert len(endpoint.requests) == 5, change


def test_others_uploads_spend_only_what_a_settled_llms_owner_allows(make_arena, endpoint, tmp_path):
    arena = make_arena(ladder=True, ladder_elo_margin=120)
    agent = arena.admitted(arena.register("llm:scripted", base_url=endpoint.url))
    assert arena.board("tic_tac_toe")["scripted"]["episodes"] > 0

    def calls_for_uploads(*seeds):
        endpoint.requests.clear()
        for seed in seeds:
            checkpoints.tic_tac_toe_onnx(path := tmp_path / f"rival{seed}.onnx", seed)
            assert arena.admitted(arena.upload(path, game="tic_tac_toe"))["status"] == "active"
        return len(endpoint.requests)

    assert calls_for_uploads(0, 1) == 0
    endpoint.requests.clear()
    arena.patch(f"/agents/{agent['id']}", options={"ladder_calls": 60})
    assert 0 < calls_for_uploads(2, 3) <= 60
