import pytest

from arena.leaderboards.from_tables import rate_file

RESULTS = b"model_a,model_b,winner\n" + b"a,b,model_a\n" * 3 + b"a,b,model_b\n"


def test_reading_needs_no_token_and_writing_does(arena):
    assert arena.nobody.get("/health")["status"] == "ok"
    assert "connect_four" in [game["id"] for game in arena.nobody.get("/games")["items"]]
    match = {"game": "connect_four", "agents": ["house/random"]}
    assert "Bearer" in arena.nobody.post("/matches", 401, **match)["detail"]
    wrong = arena.request("POST", "/matches", json=match, headers={"Authorization": "Bearer no"})
    assert (wrong.status_code, wrong.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_game_that_nobody_has_played_has_an_empty_board_that_says_so(arena):
    board = arena.get("/leaderboards/kuhn_poker(players=3)")
    assert (board["game"], board["entries"]) == ("kuhn_poker(players=3)", [])
    assert "Submit an agent" in board["notes"][0]
    assert "Did you mean kuhn_poker" in arena.get("/leaderboards/kuhn_pokr", 404)["detail"]


def test_a_reader_cannot_make_the_server_load_a_game(arena):
    assert (
        "has not been added" in arena.nobody.get("/leaderboards/pettingzoo:this:s", 404)["detail"]
    )


def test_a_ladder_without_elo_examines_everyone_and_rests(make_arena):
    arena = make_arena(ladder=True)
    arena.post("/games", game="kuhn_poker(players=3)")
    assert arena.work() < 200
    board = arena.board("kuhn_poker(players=3)")
    assert board["cfr"]["interval"][0] > board["random"]["interval"][1]
    assert (board["cfr"]["rank"], board["cfr"]["elo"]) == (1, None)


@pytest.mark.parametrize(
    ("format_", "start"), [("csv", b"rank,"), ("md", b"| Rank"), ("png", b"\x89PNG")]
)
def test_a_board_can_be_exported(arena, format_, start):
    arena.played("connect_four", "house/heuristic", "house/random", episodes=100)
    response = arena.nobody.request("GET", "/leaderboards/connect_four", params={"format": format_})
    assert start in response.content[:200]


def test_results_played_elsewhere_are_rated(arena):
    board = arena.call("POST", "/ratings", 200, files={"file": ("games.csv", RESULTS)})
    files = {"file": ("games.csv", RESULTS + b"a,b,who\na,b,void\n")}
    skipping = arena.call("POST", "/ratings", 200, files=files, data={"skip": ["who", "void"]})
    assert skipping["entries"] == board["entries"]
    assert [entry["elo"] for entry in board["entries"]] == pytest.approx([95.42, -95.42], abs=0.01)
    problem = arena.call(
        "POST", "/ratings", 422, files={"file": ("games.csv", RESULTS + b"a,b,who\n")}
    )
    assert "line 6" in problem["detail"].lower()


@pytest.mark.slow
def test_a_file_is_rated_in_a_process_with_a_deadline_and_a_limit_on_memory(arena):
    def send(data, status):
        return arena.call("POST", "/ratings", status, files={"file": ("games.csv", data)})

    arena.site.settings.max_rating_memory_mb = 512
    assert send(RESULTS, 200) == rate_file(RESULTS, "games.csv").model_dump(mode="json")
    nested = b'{"a": [' + b"{}," * 5_000_000 + b"1]}"
    assert "ARENA_MAX_RATING_MEMORY_MB" in send(nested, 413)["detail"]
    arena.site.settings.max_rating_seconds = 0.001
    assert "ARENA_MAX_RATING_SECONDS" in send(RESULTS, 413)["detail"]


def test_a_game_with_two_roles_has_a_board_for_each(arena):
    arena.post(
        "/tournaments",
        name="Fair",
        game="bargaining",
        agents=["house/shrewd", "house/eager"],
        episodes=4,
    )
    arena.work()
    boards = [arena.get("/leaderboards/bargaining", role=role) for role in ("seller", "buyer")]
    assert [(board["role"], board["entries"][0]["name"]) for board in boards] == [
        ("seller", "shrewd"),
        ("buyer", "shrewd"),
    ]
    assert "seller and buyer" in arena.get("/leaderboards/bargaining", 404, role="judge")["detail"]


@pytest.mark.slow
def test_a_cooperative_tournament_gives_shapley_values_and_held_out_results_stay_apart(arena):
    for game in ("kitchen", "kitchen(layout=island)"):
        arena.post(
            "/tournaments", name="Cup", game=game, agents=["house/chef", "house/novice"], episodes=2
        )
    arena.work()
    board = arena.get("/leaderboards/kitchen")
    assert board["entries"][0]["measures"]["shapley"]["value"] > 0
    assert board["entries"][0]["episodes"] == 12
    assert [variant["game"] for variant in board["held_out"]] == ["kitchen(layout=island)"]
    arena.member("ada").post(
        "/matches", game="kitchen(layout=pass)", agents=["house/chef"], episodes=2
    )


def test_the_overall_board_takes_the_games_that_agents_share(arena):
    assert arena.get("/overall")["entries"] == []
    for game in ("connect_four", "tic_tac_toe"):
        arena.played(game, "house/heuristic", "house/random", episodes=100)
    arena.played("kuhn_poker", "house/cfr", "house/random", episodes=100)
    board = arena.get("/overall")
    assert board["payoffs"]["tasks"] == ["connect_four", "tic_tac_toe"]
    assert [entry["name"] for entry in board["entries"]] == ["heuristic", "random"]
    chosen = arena.get("/overall", game=["kuhn_poker", "tic_tac_toe"])
    assert [entry["name"] for entry in chosen["entries"]] == ["random"]
