"""The pages in Chromium. Each test also fails on a console error or a request to another host."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from arena.games.registry import game_ids, load_game
from arena.settings import bundled
from tests.support import checkpoints, drawings
from tests.support.arenas import Server
from tests.support.browser import PHONE, serious_faults, signed_in, watched_page
from tests.support.endpoint import Endpoint
from tests.support.entries import PACKAGE, lay_out
from tests.support.programs import wait_for
from tests.support.readings import board_onnx, stacker

pytestmark = pytest.mark.slow

OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
SMALL_PRINT = """() => [...document.querySelectorAll(".stage *")].filter((each) => {
  const written = [...each.childNodes].some((node) => node.data?.trim());
  const { a = 1, b = 0 } = each.getScreenCTM?.() ?? {};
  const pixels = parseFloat(getComputedStyle(each).fontSize) * Math.hypot(a, b);
  return written && each.checkVisibility() && pixels < 10.5;
}).map((each) => each.outerHTML).slice(0, 4)"""
SCRUB_TO_THE_END = """() => {
  const scrubber = document.querySelector(".scrub input");
  const stride = Math.ceil(scrubber.max / 100);
  while (scrubber.value !== scrubber.max) {
    scrubber.valueAsNumber += stride;
    scrubber.dispatchEvent(new Event("input"));
  }
}"""


def played(server, game, *agents, **terms):
    match = server.post("/matches", game=game, agents=agents, **terms)
    return server.settled(f"/matches/{match['id']}")


def at_move(page, index):
    expect(page.locator(".viewer")).to_have_attribute("data-index", str(index))


def forgive_refusal(page):
    """Chromium reports a 4xx answer as a console error."""
    assert len(page.complaints) == 1
    assert "status of 4" in page.complaints.pop()


def test_a_dropped_checkpoint_is_ranked_and_its_probabilities_shown(browser, tmp_path):
    model = checkpoints.connect_four_sb3(tmp_path / "mine.zip")
    settings = {"ladder_elo_margin": 150}
    with (
        Server(tmp_path / "data", "--workers", "1", **settings) as server,
        signed_in(browser, server) as page,
    ):
        page.goto("/agents/new")
        page.evaluate(DROP, [model.name, list(model.read_bytes())])
        expect(page.locator(".drop")).to_contain_text("mine.zip")
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("h1")).to_have_text("mine active")
        expect(page.locator(".figures dd").first).to_contain_text(re.compile(r"\d+ to .?\d+"))
        agent_page = page.url

        page.goto("/leaderboards/connect_four")
        row = page.locator(".standings tr", has_text="mine")
        expect(row.locator(".rank")).to_have_text(re.compile(r"\d"))
        expect(row.locator(".bar")).to_be_visible()
        page.get_by_role("link", name="Nash average").click()
        expect(row.locator(".lead")).to_have_text(re.compile(r"0\.\d+"))

        match = played(server, "connect_four", agent_page.split("/")[-1], "house/mcts", episodes=2)
        page.goto(f"/matches/{match['id']}?move=1")
        expect(page.locator(".odds > div")).to_have_count(7)
        expect(page.locator(".beside h3")).to_have_text("mine's probabilities")


def test_a_folder_is_uploaded_as_it_is_laid_out(page, server, tmp_path):
    page.goto("/agents/new?game=connect_four")
    folder = lay_out(tmp_path / "mybot", PACKAGE | {".env": "KEY=1", "env/pyvenv.cfg": ""})
    page.get_by_label("Or choose a folder").set_input_files(folder)
    expect(page.locator("[data-drop] strong")).to_contain_text("mybot/search/book.py")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("h1")).to_have_text("mybot active")
    [agent] = server.get("/agents", name="mybot")["items"]
    assert {file["name"] for file in agent["files"]} == {f"mybot/{name}" for name in PACKAGE}


def test_a_missing_option_is_asked_for_without_a_second_upload(page, server, tmp_path):
    page.goto("/agents/new")
    page.set_input_files("[name=file]", checkpoints.connect_four_state_dict(tmp_path / "bare.pt"))
    page.get_by_label("Name").fill("mcts")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("the name of a house agent")
    forgive_refusal(page)
    page.get_by_label("Name").fill("bare")
    page.get_by_role("button", name="Upload").click()
    page.get_by_label("Activation").select_option("relu")
    page.get_by_role("button", name="Check it again").click()
    expect(page.locator("h1")).to_have_text("bare active")
    assert len(server.get("/agents", name="bare")["items"]) == 1


@pytest.mark.parametrize("phone", [False, True])
def test_a_reading_is_chosen_with_one_click(browser, server, phone, tmp_path):
    path = board_onnx(tmp_path / f"planes_{phone}.onnx", stacker(3, 0), 3, 6, 7)
    with signed_in(browser, server, phone=phone) as page:
        page.goto("/agents/new")
        page.set_input_files("[name=file]", path)
        page.get_by_role("button", name="Upload").click()
        best = page.locator(".readings li").first
        expect(best).to_contain_text("3 planes (its own stones;")
        assert page.evaluate(OVERFLOW) <= 0
        best.get_by_role("button", name="Choose").click()
        expect(page.locator("h1")).to_have_text(f"{path.stem} active")
        expect(page.locator("#about")).to_contain_text("3 planes (its own stones;")


def test_moves_and_talk_arrive_during_a_slow_match(browser, page, server):
    game, permits = "prisoners_dilemma(rounds=3,talk=true)", threading.Semaphore(10**6)

    def behave(request):
        permits.acquire()
        return json.dumps({"move": request.legal[0], "say": "<b>Trust me</b>"})

    server.post("/games", game=game)
    with Endpoint(behave) as endpoint:
        page.goto(f"/agents/new?kind=llm&game={game}")
        page.get_by_label("Model").fill("talker")
        page.get_by_label("Base URL").fill(endpoint.url)
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_role("alert")).to_contain_text("talker answered")
        page.get_by_role("button", name="Register").click()
        expect(page.locator("h1")).to_have_text("talker active")

        permits = threading.Semaphore(0)
        endpoint.requests.clear()
        page.get_by_role("link", name="Watch it play").click()
        page.get_by_label("Episodes").fill("2")
        page.get_by_role("button", name="Start the match").click()
        at_move(page, 0)
        address = page.url
        # Two episodes are played at once, so a round takes two calls.
        wait_for(lambda: len(endpoint.requests) == 2, "the first round's calls")
        permits.release(2)
        at_move(page, 1)
        expect(page.locator(".talk")).to_contain_text("<b>Trust me</b>")

        with watched_page(browser, server.url) as latecomer:
            latecomer.goto("/live")
            expect(latecomer.locator(".tile[data-playing] .stage > *")).to_be_visible()
            latecomer.locator(".tile[data-playing]").click()
            at_move(latecomer, 1)
            assert latecomer.url == address

        page.evaluate("window.stop()")  # Drops the stream.
        permits.release(10**6)
        expect(page.locator("#score h2")).to_have_text("Result")
        at_move(page, 3)
        expect(page.locator(".moves li")).to_have_count(4)
        expect(page.locator(".beside")).to_contain_text("100 tokens in, 10 out")


def test_the_live_score_is_written_as_the_page_writes_it(page, server):
    permits = threading.Semaphore(10**6)

    def behave(request):
        permits.acquire()
        return json.dumps({"move": request.legal[0]})

    game = "prisoners_dilemma(rounds=1)"
    server.post("/games", game=game)
    with Endpoint(behave) as endpoint:
        agent = server.register("llm:saint", game=game, base_url=endpoint.url, concurrency=1)
        server.settled(f"/agents/{agent['id']}")
        permits = threading.Semaphore(0)
        lineup = [agent["id"], "house/always_defect"]
        match = server.post("/matches", game=game, agents=lineup, episodes=40, rated=False)
        page.goto(f"/matches/{match['id']}")
        # So that what follows can only come from the stream.
        page.route(f"**/matches/{match['id']}", lambda route: route.fulfill(status=204))
        means = page.locator("#score [data-score=mean_return]")
        expect(means).to_have_text(["–", "–"])
        permits.release(20)
        expect(means).to_have_text(["0.00", "5.00"])
        permits.release(10**6)
        server.settled(f"/matches/{match['id']}")
        page.unroute_all()
        page.reload()
        expect(page.locator("#score h2")).to_have_text("Result")
        expect(means).to_have_text(["0.00", "5.00"])


@pytest.mark.parametrize("game", game_ids())
def test_stepping_through_a_replay(page, server, game):
    match = played(server, game, "house/random", episodes=1, seed=1, rated=False)
    replay = server.get(f"/matches/{match['id']}/episodes/0")
    page.goto(f"/matches/{match['id']}?move=0")
    at_move(page, 0)
    page.keyboard.press("ArrowRight")
    at_move(page, 1)
    page.evaluate(SCRUB_TO_THE_END)
    at_move(page, len(replay["frames"]) - 1)
    expect(page.locator(".panel > .status")).to_have_text(replay["headline"])
    expect(page.locator(".stage > *")).to_be_visible()
    assert page.locator(".moves .count").last.evaluate("(it) => it.scrollWidth <= it.clientWidth")
    assert page.locator(".stage > .text-frame").count() == (load_game(game).drawing is None)
    # Thousands of moves, all alike, would take axe a minute.
    page.eval_on_selector_all(
        ".moves > li", "(all) => all.slice(0, -40).forEach((e) => e.remove())"
    )
    assert not (found := serious_faults(page)), "\n".join(found)
    page.set_viewport_size(PHONE)
    assert page.evaluate(SMALL_PRINT) == []
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(".panel > .status")).to_be_in_viewport(ratio=1)
    assert page.evaluate(OVERFLOW) == 0


def test_a_replay_has_keys_links_and_points_of_view(page, server):
    match = played(server, "leduc_poker", "house/random", episodes=2, seed=1)
    page.goto(f"/matches/{match['id']}")
    expect(page.locator(".viewer")).to_have_attribute("data-over", "true")
    page.keyboard.press("Home")
    page.locator(".moves a").nth(1).click()
    page.wait_for_url("**/*episode=0&move=1")
    assert page.locator(".card-back").count() == 0
    page.get_by_label("Seen by").select_option("1")
    page.wait_for_url("**/*seat=1*")
    at_move(page, 1)
    assert page.locator(".card-back").count() == 1
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Play or pause")


def test_playing_tic_tac_toe_to_its_end(page):
    page.goto("/play")
    page.get_by_label("Game").select_option("tic_tac_toe")
    page.wait_for_url("**/play?game=tic_tac_toe")
    page.get_by_label("Opponent").select_option("house-perfect")
    page.get_by_role("button", name="Start playing").click()
    squares, again = page.locator(".playable"), page.get_by_role("button", name="Play again")
    moves = 0
    while squares.or_(again).first.wait_for() or not again.is_visible():
        if moves % 2:
            squares.first.press("Enter")
        else:
            squares.first.click()
        moves += 1
    assert moves >= 3
    expect(page.locator(".panel > .status")).to_have_text("perfect won.")


@pytest.mark.parametrize("name", ["connect_four", "tic_tac_toe", "liars_dice"])
def test_a_drawing_offers_exactly_the_legal_moves(browser, name):
    game = load_game(name)
    episode, names = drawings.play_episode(game)
    with drawings.viewing(browser, game, episode, names) as page:
        legal = drawings.offer_turn(page, game, episode, 1)
        for target in page.locator(".playable").all():
            target.click()
        assert sorted(page.evaluate("played")) == legal


def test_a_tournament_is_scheduled_and_another_is_followed_to_its_end(page):
    page.goto("/schedules/new?game=tic_tac_toe")
    page.get_by_label("Name").fill("Nightly")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    page.get_by_role("button", name="Schedule it").click()
    expect(page.locator(".card", has_text="Nightly")).to_contain_text("03:00 JST")

    page.goto("/tournaments/new?game=tic_tac_toe")
    page.get_by_label("Name").fill("Cup")
    page.get_by_role("radio", name=re.compile("^Knockout")).check()
    page.get_by_role("button", name="Start it").click()
    expect(page.locator("h1")).to_have_text("Cup finished")
    expect(page.locator(".tie .through")).to_have_count(3)


def test_a_leaderboard_updates_but_not_under_a_selection(page, server):
    played(server, "rock_paper_scissors", "house/random", "house/cycle", episodes=10)
    page.goto("/leaderboards/rock_paper_scissors")
    episodes = page.locator(".standings tr", has_text="anchor").locator("td").last
    expect(episodes).to_have_text("10")
    episodes.select_text()
    played(server, "rock_paper_scissors", "house/random", "house/cycle", episodes=10)
    for _ in range(2):
        page.wait_for_event("response", lambda response: "leaderboards" in response.url)
    assert episodes.inner_text() == "10"
    page.evaluate("getSelection().removeAllRanges()")
    expect(episodes).to_have_text("20")


def test_results_are_rated_in_place_and_exported(page, tmp_path):
    (path := tmp_path / "games.csv").write_text("left,right,winner\n" + "ash,birch,left\n" * 9)
    page.goto("/rate")
    page.set_input_files("[name=file]", path)
    page.get_by_role("button", name="Rate it").click()
    expect(page.locator("#rated .standings")).to_contain_text("birch")
    with page.expect_download() as download:
        page.get_by_role("button", name="LaTeX").click()
    assert r"\begin{tabular}" in download.value.path().read_text()


def test_the_browser_understands_every_css_declaration(page):
    """It drops one with a slip in it without a word."""
    sheets = "".join(path.read_text() for path in bundled("web").rglob("*.css"))
    blocks = re.findall(r"\{([^{}]*)\}", sheets)
    declarations = [each for block in blocks for each in block.split(";") if each.strip()]
    assert len(declarations) > 1000
    assert page.evaluate("(all) => all.filter((each) => !CSS.supports(each))", declarations) == []


def test_a_token_is_revoked_only_once_that_is_confirmed(page):
    page.goto("/account")
    page.get_by_role("button", name="Make a token").click()
    revoke = page.get_by_role("button", name="Revoke")
    page.once("dialog", lambda dialog: dialog.dismiss())
    revoke.click()
    page.goto("/account")
    page.once("dialog", lambda dialog: dialog.accept())
    revoke.click()
    expect(revoke).to_have_count(0)


def test_every_page_fits_a_phone_and_the_theme_is_kept(browser, server):
    match = played(server, "kuhn_poker", "house/cfr", "house/random", episodes=100)
    tournament = server.post("/tournaments", name="W" * 200, game="kuhn_poker", episodes=2)
    server.settled(f"/tournaments/{tournament['id']}")
    paths = "/ /live /leaderboards /leaderboards/kuhn_poker /agents /agents/new /agents/house-cfr"
    paths += " /matches /matches/new /play /games /games/connect_four /tournaments /schedules"
    paths += f" /schedules/new /rate /docs /matches/{match['id']} /tournaments/{tournament['id']}"
    with signed_in(browser, server, phone=True) as page:
        page.goto("/docs")
        page.get_by_label("Switch between light and dark").click()
        for path in paths.split():
            page.goto(path)
            assert page.evaluate(OVERFLOW) == 0, path
            assert page.evaluate("getComputedStyle(document.body).colorScheme") == "dark"


def test_a_refused_stream_is_explained_and_tried_again(browser, tmp_path):
    settings = {"ladder": "off", "max_streams_per_address": 1}
    with (
        Server(tmp_path / "data", "--workers", "0", **settings) as server,
        signed_in(browser, server) as page,
    ):
        match = server.post("/matches", game="chicken", agents=["house/random"])
        with server.client.stream("GET", f"/api/v1/matches/{match['id']}/events"):
            page.goto(f"/matches/{match['id']}")
            expect(page.locator("#refused")).to_be_visible()
        expect(page.locator("#refused")).to_be_hidden()
        assert all("status of 429" in complaint for complaint in page.complaints)
        page.complaints.clear()


def test_the_operations_page_says_when_it_has_lost_the_server(page):
    page.goto("/operations")
    page.route("**/operations", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer", timeout=60_000)
    page.unroute("**/operations")
    expect(page.get_by_role("alert")).to_have_count(0, timeout=60_000)
    page.complaints.clear()
