"""Every page, without a browser."""

import json
from xml.etree import ElementTree

import pytest
from sqlalchemy import select, update

from arena.store.columns import now
from arena.store.tables import Ladder, Report
from tests.support.endpoint import Endpoint
from tests.support.games import ready_game_ids
from tests.support.pages import Visitor, board_of

HOSTILE = """<img src=x onerror=alert(1)>'"</script>$x$"""
SECTIONS = ["/", "/live", "/leaderboards", "/agents", "/matches", "/tournaments", "/schedules"]
FORMS = ["/agents/new", "/matches/new", "/play", "/tournaments/new", "/schedules/new", "/rate"]
ALWAYS_BET = {
    state: [0, 1] for card in "012" for state in (card, f"{card}p", f"{card}b", f"{card}pb")
}


def upload(visitor, file, game, **typed):
    form = visitor.get(f"/agents/new?game={game}").one("form", action="/agents/new")
    return visitor.submit(form, files={"file": file}, **typed)


def publish(arena, board):
    with arena.site.database.writing() as db:
        published = {"board": board.model_dump_json(), "revision": 1, "published_at": now()}
        db.execute(update(Ladder).values(published))


@pytest.fixture
def bettor(arena, admin):
    """A policy table with a hostile name, which has played a rated match."""
    file = ("bettor.json", json.dumps(ALWAYS_BET))
    page = upload(admin, file, "kuhn_poker", name=HOSTILE, description=HOSTILE)
    agent_id = page["path"].split("/")[-1]
    arena.work()
    arena.played("kuhn_poker", agent_id, "house/random", episodes=400, seed=1)
    return agent_id


def test_an_empty_arena_says_how_to_fill_each_page(stranger):
    for path in ("/", "/live", "/agents", "/tournaments", "/schedules", "/leaderboards/chess"):
        assert stranger.get(path).one(class_="empty").one("pre").text.startswith(("curl", "arena"))
    for path in FORMS:
        assert "Sign in" in stranger.get(path).one(class_="notice").text


def test_an_error_is_a_page_that_explains(stranger):
    for path, status, says in [
        ("/nowhere", 404, "nothing at this address"),
        ("/agents/nobody", 404, "no agent with the id"),
        ("/matches/none", 404, "no match with the id"),
        ("/leaderboards/connect_five", 404, "connect_four"),
        ("/games/pettingzoo:classic/unknown", 404, "has not been added"),
        ("/leaderboards/connect_four?by=luck", 422, "by:"),
        ("/matches?status=lost", 422, "status"),
    ]:
        assert says in stranger.get(path, status).one(data_message=True).text


def test_signing_in_from_a_refusal_leads_back_to_the_page(stranger):
    refusal = stranger.get("/users", 401).one("main")
    assert refusal.link("Sign in") == "/sign-in?next=%2Fusers"


def test_hostile_names_stay_text_and_every_link_leads_somewhere(arena, admin, bettor):
    terms = {"name": HOSTILE, "game": "kuhn_poker", "episodes": 4}
    arena.post("/tournaments", **terms, format="knockout")
    arena.post("/schedules", **terms, cron="0 3 * * *")
    arena.work()
    waiting, kinds, named = [*SECTIONS, *FORMS, f"/agents/{bettor}"], set(), set()
    while waiting:
        path = waiting.pop().partition("#")[0]
        route, _, query = path.partition("?")
        parameters = {pair.partition("=")[0] for pair in query.split("&")}
        is_form = route.endswith("/new") or route.startswith("/charts")
        kind = (route if is_form else route.split("/")[1], route.count("/"), *sorted(parameters))
        if kind in kinds or route.startswith(("/sign", "/account", "/operations")):
            continue
        kinds.add(kind)
        if route.startswith(("/api", "/static", "/charts")):
            response = admin.client.get(path)
            assert response.status_code == 200, path
            if route.endswith(".svg"):
                assert not ElementTree.fromstring(response.content).findall(".//{*}img")
            continue
        page = admin.get(path)
        assert not page.all("img", src="x"), path
        named |= {route.split("/")[1]} if HOSTILE in page.text else set()
        waiting += [link["href"] for link in page.all("a", href=True) if link["href"][0] == "/"]
        waiting += [image["src"] for image in page.all("img")]
    assert named >= {"", "live", "leaderboards", "agents", "matches", "tournaments", "schedules"}


@pytest.mark.slow
def test_a_leaderboard_shows_the_documents_figures_and_leads_to_the_matches(arena, admin, bettor):
    arena.played("kuhn_poker", bettor, "house/cfr", episodes=400, seed=2)
    entry = arena.board("kuhn_poker")[HOSTILE]
    page = admin.get("/leaderboards/kuhn_poker?by=elo")
    row = next(row for row in page.one(id="standings").rows if HOSTILE in row[1])
    low, high = entry["elo_interval"]
    assert {f"{entry['elo']:.0f}", f"{low:.0f} to {high:.0f}", "0.333 exact", "800"} <= set(row)
    assert "Exploitability (chips)" in page.text
    assert "misleads" in page.one(class_="caveat").text
    for cell in page.one("table", class_="heat").all("td"):
        for link in cell.all("a"):
            assert len(admin.get(link["href"]).one("main").rows) == 1


@pytest.mark.slow
def test_an_agents_page_has_its_opponents_weaknesses_and_exploit(arena, admin, stranger, bettor):
    page = admin.get(f"/agents/{bettor}")
    assert page.one(id="results").rows[0][0] == "random"
    report = page.one(id="exploitability")
    assert "0.333 chips exact" in report.text
    assert "bets 100%" in report.rows[0][0]
    exploit = admin.submit(report.one("form", action="/matches"))
    assert exploit.one("h1").text.startswith(f"exploiter of {HOSTILE} v {HOSTILE}")
    assert "Admission log" in page.text
    seen = stranger.get(f"/agents/{bettor}")
    assert "Admission log" not in seen.text
    assert not seen.all("form", method="post")


@pytest.mark.slow
def test_a_report_is_asked_for_and_cancelled(admin, bettor):
    form = admin.get(f"/agents/{bettor}").one("form", action=f"/agents/{bettor}/reports")
    asked = admin.submit(form, method="learned", seconds="30").one(class_="report")
    assert asked.text.startswith("Learned queued")
    assert "Cancelled by admin" in admin.submit(asked.one("form")).one(class_="report").text


@pytest.mark.slow
def test_compare_says_who_is_better(arena, admin, bettor):
    form = admin.get("/agents/house-cfr").one("form", action="/comparisons")
    path = admin.submit(form, old="house-random")["path"]
    arena.work()
    assert "cfr is better than random." in admin.get(path).one(id="comparison").text


@pytest.mark.slow
def test_an_agent_is_paused_and_resumed(arena, admin, bettor):
    for label, status in (("Pause", "paused"), ("Resume", "active"), ("Retire", "retired")):
        forms = admin.get(f"/agents/{bettor}").one(id="actions").all("form")
        admin.submit(next(form for form in forms if form.text == label))
        assert arena.get(f"/agents/{bettor}")["status"] == status


@pytest.mark.slow
def test_an_llm_is_registered_on_request_and_later_let_on_the_ladder(arena, admin):
    form = admin.get("/agents/new?kind=llm&game=tic_tac_toe").one("form", action="/agents/new")
    with Endpoint() as endpoint:
        typed = {"address": "scripted", "base_url": endpoint.url, "on_request": "true"}
        path = admin.submit(form, **typed)["path"]
        arena.work()
    assert "It plays only on request." in admin.get(path).text
    for label, on_request in (("Let the ladder play it", False), ("Play only on request", True)):
        forms = admin.get(path).one(id="actions").all("form")
        admin.submit(next(form for form in forms if form.text == label))
        assert arena.get(path)["on_request"] is on_request


@pytest.mark.slow
def test_a_file_that_is_no_model_is_rejected_with_the_cause(arena, admin):
    checking = upload(admin, ("notes.txt", b"Dear diary"), "tic_tac_toe")
    assert "Checking it" in checking.text
    arena.work()
    reason = arena.get(checking["path"])["reason"]
    assert " ".join(reason.replace("`", "").split()) in admin.get(checking["path"]).text


def test_a_form_without_its_token_is_refused(arena, admin):
    form = admin.get("/matches/new").one("form", action="/matches")
    assert "reload the page" in admin.submit(form, 403, csrf_token="stale").text
    assert not arena.get("/matches")["items"]


@pytest.mark.slow
def test_an_llm_is_tested_and_registered_and_its_key_is_never_shown(arena, admin):
    form = admin.get("/agents/new?kind=llm&game=tic_tac_toe").one("form", action="/agents/new")
    with Endpoint() as endpoint:
        typed = {"address": "scripted", "base_url": endpoint.url, "api_key": "sk-very-secret"}
        tested = admin.submit(form, to="/agents/connection-test", **typed)
        assert "scripted answered in" in tested.one(data_message=True).text
        assert not arena.get("/agents", house=False)["items"]
        path = admin.submit(form, **typed, input_price="2", output_price="8")["path"]
        arena.work()
    assert endpoint.requests[-1].headers["authorization"] == "Bearer sk-very-secret"
    assert "sk-very-secret" not in admin.client.get(path).text
    page = admin.get(path)
    assert f"Calls{len(endpoint.requests) - 1} Tokens" in page.text
    cost = (len(endpoint.requests) - 1) * (100 * 2 + 10 * 8) / 1e6
    assert f"Spent${cost:.4f}" in page.text


def test_a_replay_is_complete_without_scripts(arena, stranger):
    match = arena.played("kuhn_poker", "house/cfr", "house/random", episodes=2, seed=3)
    page = stranger.get(f"/matches/{match['id']}?move=0&seat=1")
    assert "Player 1: hidden card" in page.one(class_="text-frame").text
    assert "Player 2: hidden card" not in page.one(class_="text-frame").text
    assert "Move 1 of" in stranger.get(page.one(class_="still").link("Next")).text
    ending = arena.get(f"/matches/{match['id']}/episodes/0")["ending"]
    assert ending in stranger.get(page.one(class_="still").link("Last")).one(class_="still").text


def test_a_person_plays_without_scripts_and_others_only_watch(arena, admin):
    form = admin.get("/play?game=tic_tac_toe").one("form", action="/play")
    path = admin.submit(form, agents="house-perfect")["path"]
    assert Visitor(arena, arena.member("ada")).get(path)["path"] == path.replace("play", "matches")
    arena.work()
    while forms := admin.get(path).all("form", action=path):
        admin.submit(forms[0], action=forms[0].one("button")["value"])
        arena.work()
    assert admin.get(path).one(class_="still").text == "perfect won."
    assert not arena.get(path.replace("play", "matches"))["rated"]


@pytest.mark.slow
@pytest.mark.parametrize("format", ["round_robin", "swiss", "knockout", "gauntlet"])
def test_a_tournament_is_started_from_its_form(arena, admin, format):
    form = admin.get("/tournaments/new?game=rock_paper_scissors").one("form", action="/tournaments")
    entrants = [box["value"] for box in form.all("input", name="agents")][:3]
    typed = {"format": format, "agents": entrants, "challenger": entrants[2], "episodes": "4"}
    page = admin.submit(form, name="Open", **typed)
    assert "queued" in page.one("h1").text
    arena.work()
    document, page = arena.get(page["path"]), admin.get(page["path"])
    rows = page.one("table", class_="standings").rows
    assert [row[1] for row in rows] == [row["entrant"] for row in document["standings"]]
    assert len(page.all(class_="tie")) == (3 if format == "knockout" else 0)
    if format == "gauntlet":
        assert {f"house-{pairing['first']}" for pairing in document["pairings"]} == {entrants[2]}


def test_a_schedule_shows_its_next_runs_until_it_is_paused(arena, admin):
    form = admin.get("/schedules/new?game=tic_tac_toe").one("form", action="/schedules")
    assert "often" in admin.submit(form, 422, name="Nightly", cron="often").text
    page = admin.submit(form, name="Nightly", cron="30 3 * * *", timezone="Asia/Tokyo")
    assert page.text.count("03:30 JST") == 3
    pause, delete = page.one("main").all("form")
    assert "JST" not in admin.submit(pause).text
    assert "Nothing is scheduled" in admin.submit(delete).text


def test_a_scheduled_gauntlet_with_no_ticks_takes_the_ladder_of_the_day(arena, admin):
    form = admin.get("/schedules/new?game=tic_tac_toe").one("form", action="/schedules")
    admin.submit(form, name="Nightly", format="gauntlet")
    assert arena.get("/schedules")["items"][0]["agents"] is None


def edit_form(admin, schedule, query=""):
    path = admin.get("/schedules").link("Edit")
    assert path == f"/schedules/{schedule['id']}/edit"
    return admin.get(path + query).one("form", action=path)


def test_editing_a_schedule_changes_only_what_was_typed(arena, admin, bettor):
    terms = {"name": "Nightly", "game": "kuhn_poker-v1", "format": "gauntlet", "episodes": 6}
    terms |= {"agents": ["house-random", bettor, "house/cfr,iterations=2"], "seed": 0}
    terms |= {"timezone": "Asia/Tokyo", "paused": True}
    schedule = arena.post("/schedules", **terms, cron="0 3 * * *")
    arena.patch(f"/agents/{bettor}", status="paused")
    form = edit_form(admin, schedule)
    assert f"{HOSTILE} v1 (paused)" in form.text
    assert "often" in admin.submit(form, 422, cron="often").text
    admin.submit(form, cron="30 4 * * *")
    saved = arena.get(f"/schedules/{schedule['id']}")
    assert saved["cron"] == "30 4 * * *"
    assert {name: saved[name] for name in terms} == terms


def test_editing_a_schedule_can_clear_its_terms_and_change_its_game(arena, admin):
    terms = {"name": "Nightly", "game": "kuhn_poker", "cron": "0 3 * * *", "seed": 7}
    schedule = arena.post("/schedules", **terms, agents=["house/cfr", "house/random"])
    admin.submit(edit_form(admin, schedule, "?game=tic_tac_toe"), seed="", format="gauntlet")
    saved = arena.get(f"/schedules/{schedule['id']}")
    changed = {"game": "tic_tac_toe", "format": "gauntlet", "agents": None, "seed": None}
    assert {name: saved[name] for name in changed} == changed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.0, "inconclusive"), (0.0002, "≥ 0.0002 lower bound"), (0.25, "≥ 0.250 lower bound")],
)
def test_a_lower_bound_is_shown_only_if_it_says_something(arena, admin, bettor, value, shown):
    with arena.site.database.writing() as db:
        report = db.scalars(select(Report).filter_by(agent_id=bettor)).one()
        report.findings = report.findings.model_copy(
            update={"exploitability": value, "lower_bound": True}
        )
    arena.played("kuhn_poker", bettor, "house/random", episodes=2)
    board, agent = admin.get("/leaderboards/kuhn_poker"), admin.get(f"/agents/{bettor}")
    assert shown in next(row for row in board.one(id="standings").rows if HOSTILE in row[1])
    assert ("Exploitability against rating" in board.text) == ("≥" in agent.text) == (value > 0)


def test_a_file_of_results_is_rated(admin):
    form = admin.get("/rate").one("form", action="/rate")
    results = "model_a,model_b,winner\n" + "ash,birch,model_a\n" * 75 + "ash,birch,model_b\n" * 25
    rows = admin.submit(form, files={"file": ("games.csv", results)}).one(id="rated").rows
    assert [row[:3] for row in rows] == [["1", "ash", "95"], ["2", "birch", "−95"]]
    files = {"file": ("games.csv", results + "ash,birch,void\nash,birch,timed out\n")}
    page = admin.submit(form, files=files, skip="void\r\ntimed out")
    assert "2 rows with a label to skip were left out" in page.one(id="rated").text
    table = "agent,sums,maps\nash,0.9,0.2\nbirch,0.1,0.7\n"
    page = admin.submit(form, files={"file": ("tasks.csv", table)}, kind="tasks")
    assert [cell.text for cell in page.one(class_="heat").all("th", scope="col")] == [
        "maps",
        "sums",
    ]
    admin.submit(form, 422, files={"file": ("games.csv", "nothing here")})


@pytest.mark.slow
def test_each_game_has_its_pages_and_its_snippet_runs(stranger):
    for game in ready_game_ids():
        page = stranger.get(f"/games/{game}")
        assert "random" in page.text
        for snippet in page.all(data_snippet=True):
            exec(snippet.raw_text, scope := {})
            alone = "agent_iter" not in snippet.raw_text
            assert scope["ended"] or scope["truncated"] if alone else not scope["env"].agents
        for link in page.one(class_="heading").all("a"):
            stranger.get(link["href"])
        stranger.get(f"/leaderboards/{game}")
        stranger.get(f"/tournaments/new?game={game}")


def test_five_hundred_agents_fit_a_page_of_a_fixed_size(arena, stranger):
    arena.post("/games", game="connect_four")
    publish(arena, board_of(500))
    page = stranger.get("/leaderboards/connect_four?page=10")
    assert page.one(id="standings").rows[-1][:2] == ["500", "agent 499"]
    assert len(page.all()) < 3000
    assert len(stranger.get("/leaderboards/connect_four?q=t+49").one(id="standings").rows) == 11


def test_a_search_stays_on_the_board_of_its_role(arena, stranger):
    arena.post("/games", game="simple_tag")
    prey = board_of(20).model_copy(update={"role": "prey"})
    publish(arena, board_of(20).model_copy(update={"role": "predator", "other_roles": [prey]}))
    search = stranger.get("/leaderboards/simple_tag?role=prey").one("form", role="search")
    assert search.one("input", name="role")["value"] == "prey"


def test_the_api_page_lists_every_operation(arena, stranger):
    paths = arena.get("/openapi.json")["paths"]
    page = stranger.get("/docs")
    listed = {
        summary.text.split()[0] + summary.one(class_="path").text for summary in page.all("summary")
    }
    assert {method.upper() + path for path in paths for method in paths[path]} <= listed
    targets = {element["id"] for element in page.all(id=True)}
    assert {link["href"][1:] for link in page.all("a") if link["href"][0] == "#"} <= targets
