"""A game whose library is missing says so, and holds nothing else up."""

import sys

import pytest

import arena as package
from arena.errors import MissingExtra
from arena.games.catalog.chicken import GAME as CHICKEN
from arena.games.children.programs import missing_environment
from arena.games.optional import Missing
from arena.games.readiness import missing_extra, require_ready
from arena.games.registry import load_game, load_named
from arena.services.housekeeping import tidy_arena
from tests.support.commands import run
from tests.support.games import installed_game, ready_game_ids
from tests.support.serving import serving

COMMAND = "install '<wings>' && flap"


@pytest.fixture
def lacks(monkeypatch):
    """Chicken lacks whatever is in this list."""
    lacking = [Missing("wings", COMMAND)]

    class Needy(CHICKEN):
        def missing(self):
            return next(iter(lacking), None)

        def start(self, deals):
            return super(Needy, require_ready(self)).start(deals)

    monkeypatch.setattr("arena.games.catalog.chicken.GAME", Needy)
    load_named.cache_clear()
    yield lacking
    load_named.cache_clear()


def test_an_extra_is_looked_for_and_not_imported():
    assert missing_extra("poem", "this") is None
    assert "this" not in sys.modules
    assert missing_extra("poem", "this", "no_such_library").explain("ode") == (
        "ode is not ready: it needs the package no_such_library. "
        "In Arena's folder, run: pip install -c constraints.txt '.[poem]'"
    )


def test_an_environment_needs_its_interpreter_and_its_library(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(tmp_path))
    folder = tmp_path / "nim"
    install = f"{folder}/bin/python -m pip install nim==1"
    assert missing_environment("nim", "nim", "nim==1").command == (
        f"python3 -m venv {folder} && {install}"
    )
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").symlink_to(sys.executable)
    assert missing_environment("nim", "nim", "nim==1").command == install
    (folder / "lib/python3.11/site-packages/nim").mkdir(parents=True)
    assert missing_environment("nim", "nim", "nim==1") is None


def test_the_lists_say_which_games_are_ready(lacks):
    listed = run("games", "--json").json
    assert listed == package.list_games().model_dump(mode="json")
    games = {game["id"]: game for game in listed["games"]}
    assert (games["chess"]["ready"], games["chess"]["missing"]) == (True, None)
    assert (games["chicken"]["ready"], games["chicken"]["missing"]["command"]) == (False, COMMAND)
    assert f"chicken is not ready: it needs wings. Run: {COMMAND}" in run("games").out


def test_it_is_refused_before_anything_is_played(lacks, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('games = ["tic_tac_toe", "chicken"]\n[agents]\nrandom = "random"\n')
    for attempt in (
        lambda: package.play("chicken", "random"),
        lambda: package.environment("chicken"),
        lambda: package.overall(["tic_tac_toe", "chicken"], "random", out=tmp_path / "out"),
        lambda: package.run(study, tmp_path / "out"),
    ):
        with pytest.raises(MissingExtra, match="&& flap"):
            attempt()
    assert not (tmp_path / "out").exists()


def test_tests_skip_it_except_in_ci(lacks, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    assert "chicken" not in ready_game_ids()
    with pytest.raises(pytest.skip.Exception, match="needs wings"):
        installed_game("chicken")
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception, match="needs wings"):
        installed_game("chicken")
    with pytest.raises(pytest.fail.Exception, match="is not ready"):
        ready_game_ids()


def test_a_server_shows_the_command_and_refuses_requests(lacks, arena):
    games = {game["id"]: game for game in arena.get("/games")["items"]}
    assert (games["chicken"]["ready"], games["chicken"]["missing"]["command"]) == (False, COMMAND)
    for path in ("/games", "/games/chicken"):
        page = arena.client.get(path)
        assert page.status_code == 200
        assert "install &#39;&lt;wings&gt;&#39; &amp;&amp; flap" in page.text
    assert 'value="chicken"' not in arena.client.get("/matches/new").text
    agents = ["house/random", "house/grudger"]
    for refusal in (
        arena.post("/games", 422, game="chicken"),
        arena.post("/matches", 422, game="chicken", agents=agents),
        arena.post("/tournaments", 422, game="chicken", agents=agents, name="Cup"),
        arena.register("llm:any", game="chicken", status=422),
    ):
        assert COMMAND in refusal["detail"]
    assert arena.work() == 0
    assert arena.played("stag_hunt", "house/random", episodes=2)["status"] == "finished"


def test_a_ladder_rests_while_its_game_is_not_ready(lacks, make_arena):
    def statuses(game):
        return {match["status"] for match in arena.get("/matches", game=game)["items"]}

    lack, arena = lacks.pop(), make_arena(ladder=True)
    arena.post("/games", game="chicken")
    arena.work(most=1)
    assert statuses("chicken") == {"queued"}

    lacks.append(lack)
    tidy_arena(arena.site)
    assert arena.work(most=200) < 200
    assert statuses("chicken") == {"cancelled"}
    assert COMMAND in arena.get("/matches", game="chicken")["items"][0]["reason"]
    for path in (
        "/",
        "/leaderboards",
        "/leaderboards/chicken",
        "/overall",
        "/matches",
    ):
        assert arena.client.get(path).status_code == 200, path

    lacks.clear()
    tidy_arena(arena.site)
    arena.work(most=1)
    assert "queued" in statuses("chicken")


def test_its_results_are_still_shown_and_published(lacks, arena, tmp_path, monkeypatch):
    lack = lacks.pop()
    match = arena.played("chicken", "house/random", "house/grudger", episodes=2)
    lacks.append(lack)
    page = arena.client.get(f"/matches/{match['id']}")
    assert (page.status_code, "there is no replay" in page.text) == (200, True)
    assert COMMAND in arena.get(f"/matches/{match['id']}/episodes/0", 422)["detail"]
    with serving(arena, monkeypatch):
        copied = package.site(tmp_path / "site")
    assert (copied.matches, copied.replays) == (1, 0)


@pytest.mark.parametrize("name", ["pokemon", "diplomacy"])
def test_a_command_that_visitors_see_does_not_name_the_account(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    monkeypatch.delenv("ARENA_ENVIRONMENTS_DIR", raising=False)
    command = load_game(name).missing().command
    assert f" ~/.local/share/arena/environments/{name} " in command
    assert "alice" not in command
