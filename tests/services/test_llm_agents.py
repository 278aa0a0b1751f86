import json

import pytest

from arena.services import jobs
from arena.services.agents.running import unload_idle
from arena.services.attempt import Abandoned, Attempt
from tests.support.endpoint import Endpoint, Says, always, first_legal, refusal
from tests.support.timing import steady_ladder

KEY = "sk-a-very-secret-key"


def test_an_llm_is_ranked_on_the_same_ladder_and_the_ladder_rests(
    make_arena, endpoint, monkeypatch
):
    steady_ladder(monkeypatch, 1e-3)
    arena = make_arena(ladder=True, ladder_elo_margin=80)
    agent = arena.admitted(
        arena.register("llm:scripted", game="connect_four", base_url=endpoint.url)
    )
    assert (agent["name"], agent["status"]) == ("scripted", "active")
    assert agent["usage"]["calls"] == len(endpoint.requests)
    assert agent["usage"]["input_tokens"] == 100 * len(endpoint.requests)
    board = arena.board("connect_four")
    assert board["scripted"]["elo"] < board["heuristic"]["elo"]
    assert 24 <= board["scripted"]["episodes"] <= 160
    assert arena.work() == 0


@pytest.mark.parametrize(("filtered", "status"), [(1, "active"), (10**6, "paused")])
def test_a_few_filtered_prompts_do_not_keep_an_llm_out(arena, endpoint, filtered, status):
    seen = []

    def behaviour(request):
        seen.append(prompt := json.dumps(request.body["messages"]))
        struck = list(dict.fromkeys(seen)).index(prompt) < filtered
        return Says(None, stop="content_filter") if struck else first_legal(request)

    endpoint.behaviour = behaviour
    agent = arena.register("llm:scripted", game="liars_dice", base_url=endpoint.url)
    assert arena.admitted(agent)["status"] == status


def test_an_agent_on_request_plays_only_when_named_until_it_is_let_on_the_ladder(
    make_arena, endpoint, monkeypatch
):
    steady_ladder(monkeypatch, 1e-6, chip_margin=0.02)
    arena = make_arena(ladder=True, ladder_elo_margin=200)
    form = {"game": "kuhn_poker", "source": "llm:scripted", "on_request": True}
    form["options"] = json.dumps({"base_url": endpoint.url})
    agent = arena.admitted(arena.call("POST", "/agents", 202, data=form))
    everyone = arena.post("/tournaments", name="Open", game="kuhn_poker", episodes=2)
    arena.played("kuhn_poker", agent["id"], "house/random", episodes=4)

    assert [tag["name"] for tag in everyone["agents"]] == ["cfr", "random"]
    assert arena.board("kuhn_poker")["scripted"]["episodes"] == 4
    arena.patch(f"/agents/{agent['id']}", on_request=False)
    while arena.board("kuhn_poker")["scripted"]["episodes"] <= 4:
        assert arena.work(most=1)


def test_a_slow_match_counts_its_episodes_before_its_shard_ends(
    arena, endpoint, enter_llm, monkeypatch
):
    lineup = [enter_llm(concurrency=1)["id"], "house/perfect"]
    match = arena.post("/matches", game="tic_tac_toe", agents=lineup, episodes=8, seed=1)
    monkeypatch.setattr("arena.services.matches.broadcast.LIVE_SECONDS", 0)
    monkeypatch.setattr("arena.services.matches.broadcast.PLAY_PER_BROADCAST", 0)

    lease = arena.claim()
    jobs.HANDLERS[lease.kind].run(Attempt(arena.site, lease))

    uncommitted = arena.get(f"/matches/{match['id']}")
    assert uncommitted["episodes_done"] > 0
    assert uncommitted["mean_returns"][0] <= 0 <= uncommitted["mean_returns"][1]


def test_an_outage_pauses_the_agent_and_changes_no_rating(arena, endpoint, enter_llm):
    agent = enter_llm()
    arena.played("tic_tac_toe", agent["id"], "house/random", episodes=8)
    before = arena.board("tic_tac_toe")
    endpoint.behaviour = always(refusal(429))
    match = arena.played("tic_tac_toe", agent["id"], "house/random", episodes=200)
    assert (match["status"], match["episodes_done"]) == ("waiting", 0)
    paused = arena.get(f"/agents/{agent['id']}")
    assert (paused["status"], "429" in paused["reason"]) == ("paused", True)
    assert arena.board("tic_tac_toe") == before

    arena.post(f"/matches/{match['id']}/cancel", 200)
    endpoint.behaviour = first_legal
    arena.patch(f"/agents/{agent['id']}", status="active")
    assert (
        arena.played("tic_tac_toe", agent["id"], "house/random", episodes=2)["status"] == "finished"
    )


def test_an_endpoint_that_is_down_at_admission_waits_to_be_resumed(arena, endpoint, enter_llm):
    endpoint.behaviour = always(refusal(401, "Bad key."))
    agent = enter_llm()
    assert agent["status"] == "paused"
    endpoint.behaviour = first_legal
    arena.patch(f"/agents/{agent['id']}", options={"api_key": KEY})
    assert arena.admitted(agent)["status"] == "active"


def test_a_budget_holds_and_can_be_raised(arena, endpoint, enter_llm):
    agent = enter_llm(budget_calls=30)
    arena.played("tic_tac_toe", agent["id"], "house/random", episodes=40)
    # A block takes at most nine calls, and none is begun that the rest would not pay for.
    assert 30 - 9 < len(endpoint.requests) <= 30
    assert "budget" in arena.get(f"/agents/{agent['id']}")["reason"]
    arena.patch(f"/agents/{agent['id']}", status="active", options={"budget_calls": 100})
    assert (
        arena.played("tic_tac_toe", agent["id"], "house/random", episodes=2)["status"] == "finished"
    )


def test_results_under_two_wordings_of_the_prompt_are_not_pooled(
    arena, endpoint, enter_llm, monkeypatch
):
    old = enter_llm()
    arena.played("tic_tac_toe", old["id"], "house/random", episodes=2)
    before, calls = arena.board("tic_tac_toe"), len(endpoint.requests)
    monkeypatch.setattr("arena.agents.llm.prompt.PROMPT_VERSION", 2)
    unload_idle(keep=0)

    match = arena.played("tic_tac_toe", old["id"], "house/random", episodes=2)
    assert (match["episodes_done"], len(endpoint.requests)) == (0, calls)
    assert arena.board("tic_tac_toe") == before
    assert "Submit it again" in arena.get(f"/agents/{old['id']}")["reason"]
    assert (
        "new version"
        in arena.call("PATCH", f"/agents/{old['id']}", 422, json={"options": {"system": "Win."}})[
            "detail"
        ]
    )

    new = enter_llm()
    assert new["version"] == 2
    assert arena.played("tic_tac_toe", new["id"], "house/random", episodes=2)["episodes_done"] == 2


def test_a_shard_that_runs_again_pays_for_no_move_twice(arena, endpoint, enter_llm):
    agent = enter_llm(concurrency=1)
    terms = {"episodes": 4, "seed": 3}
    start = len(endpoint.requests)
    whole = arena.played("tic_tac_toe", agent["id"], "house/random", **terms)
    calls = len(endpoint.requests) - start

    match = arena.post(
        "/matches", game="tic_tac_toe", agents=[agent["id"], "house/random"], **terms
    )
    attempt = Attempt(arena.site, arena.claim())

    def stop_midway(request):
        if len(endpoint.requests) == start + calls + 6:
            attempt.stop.set()
        return first_legal(request)

    endpoint.behaviour = stop_midway
    with pytest.raises(Abandoned):
        jobs.HANDLERS[attempt.lease.kind].run(attempt)
    jobs.hand_back(arena.site, attempt.lease)
    arena.work()
    resumed = arena.get(f"/matches/{match['id']}")["result"]
    assert resumed["agents"][1] == whole["result"]["agents"][1]
    # Only the call that was in flight when the shard stopped may be lost.
    assert calls <= len(endpoint.requests) - start - calls <= calls + 1
    shown = [
        (d["episode"], d["index"]) for _, kind, d in arena.events(match["id"]) if kind == "frame"
    ]
    assert shown == sorted(set(shown))


def test_the_key_is_sent_but_never_shown_or_stored_in_the_clear(arena, endpoint, enter_llm):
    agent = enter_llm(api_key=KEY, system="Think hard.")
    match = arena.played("tic_tac_toe", agent["id"], "house/random", episodes=2)
    assert endpoint.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    own = [agent, arena.get(f"/matches/{match['id']}/episodes/0")]
    public = [
        arena.nobody.get(f"/agents/{agent['id']}"),
        arena.nobody.get(f"/matches/{match['id']}/episodes/0"),
    ]
    assert KEY not in json.dumps(own)
    assert all(private in json.dumps(own) for private in ("Think hard.", "attempts"))
    assert not any(private in json.dumps(public) for private in ("Think hard.", "attempts"))
    stored = [path for path in arena.site.settings.data_dir.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in stored)


def test_changing_the_url_drops_the_key(arena, enter_llm):
    agent = enter_llm(api_key=KEY)

    def change(**options):
        answer = arena.patch(f"/agents/{agent['id']}", options=options)
        return answer["has_key"], ["no API key" in note for note in answer["notes"]]

    assert change(timeout=5) == (True, [])
    assert change(api_key=None) == (False, [])
    assert change(api_key=KEY) == (True, [])
    with Endpoint() as elsewhere:
        assert change(base_url=elsewhere.url) == (False, [True])
        arena.played("tic_tac_toe", agent["id"], "house/random", episodes=2)
        assert "authorization" not in elsewhere.requests[0].headers


def test_only_its_owner_spends_an_llms_budget(arena, enter_llm):
    lineup = {"game": "tic_tac_toe", "agents": [enter_llm()["id"], "house/random"]}
    assert "budget" in arena.member("ada").post("/matches", 403, **lineup)["detail"]


def test_a_connection_can_be_tested_first(arena, endpoint):
    source = {"source": "llm:scripted", "options": {"base_url": endpoint.url}}
    assert "answered" in arena.post("/connection-tests", 200, **source)["message"]
    endpoint.behaviour = always(refusal(401))
    assert "401" in arena.post("/connection-tests", 424, **source)["detail"]
