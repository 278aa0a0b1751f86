"""What owners, spectators and players do on the pages, with one server and one browser."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support import checkpoints
from tests.support.arenas import ADMIN_TOKEN
from tests.support.browser import signed_in, watched_page
from tests.support.endpoint import Endpoint, always, first_legal, in_turn, refusal
from tests.support.people import PASSWORD
from tests.support.programs import wait_for
from tests.support.serving import listening
from tests.support.timing import steady_ladder

pytestmark = pytest.mark.slow

FIRST_LEGAL = "def act(observation, legal_actions):\n    return legal_actions[0]\n"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def played(server, game, *agents, **terms):
    match = server.post("/matches", game=game, agents=agents, **terms)
    return server.settled(f"/matches/{match['id']}")["id"]


def llm(server, endpoint, name, **options):
    agent = server.register(f"llm:{name}", base_url=endpoint.url, **options)
    return server.settled(f"/agents/{agent['id']}")["id"]


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def forgive(page, words):
    """Chromium reports a refusal, or a request that failed, as a console error."""
    assert page.complaints
    assert all(words in complaint for complaint in page.complaints)
    page.complaints.clear()


def test_a_new_version_starts_from_the_last_and_an_old_one_is_brought_back(page, server, tmp_path):
    (path := tmp_path / "eager.py").write_text(FIRST_LEGAL)
    games = ["connect_four", "tic_tac_toe"]
    first = server.upload(path, game=games, mode="greedy")["id"]
    server.settled(f"/agents/{first}")
    played(server, "connect_four", first, "house/random", episodes=40)
    page.goto(f"/agents/{first}")
    page.get_by_role("link", name="New version").click()
    expect(page.locator("[name='option.mode']")).to_have_value("greedy")
    page.set_input_files("[name=file]", path)
    press(page, "Upload")
    expect(page.locator("h1")).to_have_text("eager v2 active")
    second = server.get(page.url.removeprefix(server.url))
    assert (second["games"], second["options"]) == (games, {"mode": "greedy"})

    played(server, "connect_four", second["id"], "house/random", episodes=40)
    press(page, "Compare")
    page.wait_for_url("**/matches/*")
    server.settled(page.url.removeprefix(server.url))
    page.goto(f"/agents/{second['id']}")
    expect(page.locator("[data-comparison]")).to_contain_text("v2 is not better than v1")
    for row in page.locator("[data-version]").all():
        expect(row).to_contain_text(re.compile(r"\d+ to \d+"))
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Retire")
    expect(page.locator("#versions")).to_contain_text("No version stands")
    press(page, "Use v1")
    expect(page.locator("[data-version='1']")).to_contain_text("stands")
    wait_for(lambda: server.board("connect_four").get("eager", {}).get("agent_id") == first, "v1")
    page.get_by_role("link", name=re.compile("loss(es)? to random")).click()
    expect(page.locator("#episodes tbody a").first).to_have_text("random won.")


def test_a_new_version_is_compared_unasked(browser, make_arena, tmp_path, monkeypatch):
    steady_ladder(monkeypatch, 1e-3)
    monkeypatch.setattr("arena.services.ladders.versions.UNASKED_SECONDS", 1e9)
    arena = make_arena(ladder=True, ladder_elo_margin=300, max_member_episodes=512)
    policy = checkpoints.connect_four_onnx(tmp_path / "policy.onnx")
    first = arena.admitted(arena.upload(policy))["id"]
    with listening(arena.client.app) as url, watched_page(browser, url) as page:
        page.request.get(f"/sign-in?token={ADMIN_TOKEN}", max_redirects=0)
        page.goto(f"/agents/{first}")
        page.get_by_role("link", name="New version").click()
        page.set_input_files("[name=file]", policy)
        press(page, "Upload")
        expect(page.locator("h1")).to_contain_text("policy v2")
        arena.work()
        page.reload()
        verdict = page.locator("[data-comparison]")
        expect(verdict).to_contain_text(re.compile(r"v2 is (not )?better than v1.* Elo \(", re.S))
        [match] = arena.get("/matches", origin="comparison")["items"]
        expect(verdict.get_by_role("link")).to_have_attribute("href", f"/matches/{match['id']}")


def test_two_members_upload_an_unnamed_agent_py(browser, server, tmp_path):
    (path := tmp_path / "agent.py").write_text(FIRST_LEGAL)
    for member, name in (("ada", "agent"), ("bob", "agent (2)")):
        with watched_page(browser, server.url) as page:
            page.goto(f"/sign-up?invitation={server.post('/invitations')['invitation']}")
            page.locator("[name=name]").fill(member)
            for field in page.locator("[type=password]").all():
                field.fill(PASSWORD)
            press(page, "Make the account")
            expect(page.locator(".masthead")).to_contain_text(member)
            page.goto("/agents/new?game=tic_tac_toe")
            page.set_input_files("[name=file]", path)
            press(page, "Upload")
            expect(page.locator("h1")).to_have_text(f"{name} active")


def test_a_clean_sweep_is_not_called_doubtful(page, server):
    match = played(server, "connect_four", "house/mcts", "house/random", episodes=10, seed=1)
    page.goto(f"/matches/{match}")
    expect(page.locator("#summary")).to_contain_text("mcts beat random 10–0.")
    page.goto("/matches?game=connect_four")
    listed = page.locator(f".matches a[href='/matches/{match}']")
    expect(listed).to_have_text("mcts beat random 10–0.")


def test_an_llm_is_mended_where_its_failure_is_shown(page, server):
    def behave(request):
        known = request.body["model"] == "mended"
        return first_legal(request) if known else refusal(404, "No such model.")

    with Endpoint(behave) as endpoint, Endpoint() as elsewhere:
        agent = llm(server, endpoint, "mneded", api_key="sk-first")
        page.goto(f"/agents/{agent}")
        page.locator("[name=address]").fill("mended")
        press(page, "Check it again")
        expect(page.locator("h1")).to_have_text("mended active")
        assert endpoint.requests[-1].headers["authorization"] == "Bearer sk-first"

        page.get_by_text("Connection and budget").click()
        page.get_by_label("Base URL").fill(elsewhere.url)
        page.get_by_label(re.compile("^\\s*Timeout")).fill("45")
        page.get_by_label(re.compile("^\\s*Concurrency")).fill("2")
        page.get_by_label("Budget in calls").fill("1")
        press(page, "Save the connection")
        expect(page.get_by_role("alert")).to_contain_text("Give the key for the new address")
        assert not elsewhere.requests
        page.get_by_label("API key").fill("sk-second")
        with page.expect_navigation():
            press(page, "Save the connection")
        assert elsewhere.requests[0].headers["authorization"] == "Bearer sk-second"
        expect(page.locator("#about")).to_contain_text(elsewhere.url)
        options = server.get(f"/agents/{agent}")["options"]
        assert (options["timeout"], options["concurrency"]) == (45, 2)

        match = played(server, "tic_tac_toe", agent, "house/random", episodes=2)
        page.reload()
        expect(page.locator("#verdict")).to_contain_text("Its budget of 1 calls")
        press(page, "Save, test and resume")
        expect(page.get_by_role("alert")).to_contain_text("it is still paused")
        page.get_by_label("Budget in calls").fill("1000")
        press(page, "Save, test and resume")
        expect(page.locator("h1")).to_have_text("mended active")
        expect(page.locator("#verdict")).to_be_empty()
        server.settled(f"/matches/{match}", "waiting", "queued", "running")
        forgive(page, "status of 4")


def test_a_retried_and_then_cancelled_match_says_so_everywhere(browser, page, server):
    with Endpoint() as endpoint, watched_page(browser, server.url) as spectator:
        agent = llm(server, endpoint, "flaky", retry_seconds=3600)
        endpoint.behaviour = always(refusal(503, "Private trouble."))
        lineup = [agent, "house/random"]
        match = server.post("/matches", game="tic_tac_toe", agents=lineup, episodes=2)["id"]
        page.goto(f"/agents/{agent}")
        expect(page.locator("#summary")).to_contain_text(re.compile("tried again.*Private trouble"))
        seat = server.post("/seats", game="tic_tac_toe", agents=[agent], seat=1)["id"]
        page.goto(f"/play/{seat}")
        expect(page.locator(".panel [role=status]", has_text="tried again")).to_be_visible()
        expect(page.locator("#summary")).not_to_contain_text("tried again")
        server.post(f"/matches/{seat}/cancel", 200)
        spectator.goto(f"/matches/{match}")
        expect(spectator.locator("#summary")).to_contain_text("Its endpoint answered 503")
        assert "Private trouble" not in spectator.content()
        spectator.goto("/live")
        expect(spectator.locator(".tile[data-playing]")).to_have_count(1)

        page.goto(f"/matches/{match}")
        expect(page.locator("#episode-bar")).to_contain_text("Episode 0 Live.")
        page.once("dialog", lambda dialog: dialog.dismiss())
        press(page, "Cancel the match")
        assert server.get(f"/matches/{match}")["status"] == "running"
        server.post(f"/matches/{match}/cancel", 200)
        expect(spectator.locator(".tile[data-playing]")).to_have_count(0)
        expect(page.locator(".panel > .status")).to_contain_text("cut short")
        page.goto(f"/matches/{match}")
        expect(page.locator(".panel > .status")).to_contain_text("no result. Cancelled by admin.")


def test_the_heading_names_the_episode_on_a_spectators_board(page, server):
    permits = threading.Semaphore(10**6)

    def behave(request):
        permits.acquire()
        return json.dumps({"move": request.legal[0]})

    game = "prisoners_dilemma(rounds=1)"
    server.post("/games", game=game)
    with Endpoint(behave) as endpoint:
        agent = llm(server, endpoint, "slow", game=game, concurrency=1)
        permits = threading.Semaphore(1)
        match = server.post("/matches", game=game, agents=[agent, "house/random"], episodes=2)
        page.goto(f"/matches/{match['id']}")
        heading = page.locator("#episode-bar strong")
        expect(heading).to_have_text("Episode 1")
        page.evaluate(
            """() => document.addEventListener("refreshed", () => {
              const heading = document.querySelector("#episode-bar strong");
              (window.headings ??= []).push(heading.textContent);
            })"""
        )
        permits.release(10**6)
        page.wait_for_url("**/*episode=1*")
        expect(page.get_by_role("link", name="Previous")).to_be_visible()
        assert set(page.evaluate("headings")) == {"Episode 1"}


def test_a_transcript_has_all_that_was_sent_and_only_for_its_owner(page, server):
    with Endpoint() as endpoint:
        agent = llm(server, endpoint, "wordy", system="Be <brief>.", concurrency=1)
        endpoint.behaviour = in_turn("Hmm.")
        match = played(server, "tic_tac_toe", agent, "house/random", episodes=2)
    page.goto(f"/matches/{match}?episode=0&move=1")
    parts = page.locator("#exchange summary")
    expect(parts).to_have_text(
        ["System prompt", "Rules", "Prompt", "Reply", "Re-prompt", "Second reply"]
    )
    system, rules, prompt, _, again, _ = page.locator("#exchange pre").all_text_contents()
    sent = next(r.body["messages"] for r in endpoint.requests if len(r.body["messages"]) == 4)
    assert [each["content"] for each in sent] == [system, f"{rules}\n\n{prompt}", "Hmm.", again]
    assert "Be " not in server.client.get(f"/matches/{match}?episode=0").text


def test_what_was_typed_survives_a_change_of_kind_or_game(page):
    page.goto("/agents/new")
    page.get_by_label("Name").fill("kept")
    page.locator("select[name=game]").select_option("hanabi")
    page.get_by_role("link", name="LLM").click()
    page.get_by_label("Model").fill("big")
    page.get_by_label("API key").fill("sk-secret")
    page.get_by_role("link", name="Remote").click()
    expect(page.locator("[name=address]")).to_have_value("")
    page.get_by_role("link", name="LLM").click()
    for name, value in {"name": "kept", "address": "big", "game": "hanabi", "api_key": ""}.items():
        expect(page.locator(f"[name={name}]").first).to_have_value(value)

    page.goto("/tournaments/new?game=tic_tac_toe")
    expect(page.get_by_label("Name")).to_have_value("")
    page.get_by_label("Name").fill("Cup")
    page.locator(".picker select").select_option("othello")
    page.wait_for_url("**/*game=othello")
    expect(page.get_by_label("Name")).to_have_value("Cup")


def test_a_signed_out_upload_is_never_sent(page):
    page.goto("/agents/new")
    page.set_input_files("[name=file]", {"name": "a.py", "mimeType": "text/plain", "buffer": b"1"})
    page.context.clear_cookies()
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("You are not signed in")
    assert "POST" not in methods
    forgive(page, "status of 401")
    page.reload()
    expect(page.get_by_role("button", name="Upload")).to_be_disabled()


def test_the_filter_holds_for_next_previous_and_a_seats_view(page, server):
    match = played(server, "kuhn_poker", "house/cfr", "house/random", episodes=40, seed=1)
    listed = server.get(f"/matches/{match}/episodes", agent=1, result="loss")["items"]
    lost = [each["episode"] for each in listed]
    page.goto(f"/matches/{match}?move=0")
    page.get_by_label("Whose result").select_option(label="random")
    page.wait_for_url("**/*agent=1*")
    page.get_by_label("Result", exact=True).select_option("loss")
    page.wait_for_url("**/*result=loss*")
    page.get_by_label("Seen by").select_option("1")
    page.wait_for_url("**/*seat=1*")
    for link, number in [*(("Next", each) for each in lost[1:5]), ("Previous", lost[3])]:
        page.get_by_role("link", name=link).click()
        expect(page.locator("#episode-bar strong")).to_have_text(f"Episode {number}")
    assert lost[:5] != list(range(lost[0], lost[0] + 5))


def test_an_exploit_leads_with_its_figure_and_an_episode_that_shows_it(page, server):
    played(server, "kuhn_poker", "house/random", episodes=2, rated=False)
    server.post("/agents/house-random/exploitability", game="kuhn_poker", method="exact")
    page.goto("/agents/house-random?game=kuhn_poker")
    page.get_by_role("button", name="Watch the exploit").first.click()
    page.wait_for_url("**/matches/*")
    server.settled(path := page.url.removeprefix(server.url).partition("?")[0])
    page.goto(path)
    expect(page.locator("#exploit")).to_contain_text("random is 0.458 chips an episode, exactly")
    expect(page.locator("#summary")).not_to_contain_text("beat")
    expect(page.locator(".panel > .status")).to_contain_text("exploiter of random won")
    page.goto("/matches?game=kuhn_poker")
    listed = page.locator(f".matches a[href='{path}']")
    expect(listed).to_have_text("A demonstration of the exploit of random.")


def test_a_page_has_the_apis_frames_and_a_talking_game_one_set_of_names(page, server):
    match = played(server, "hanabi", "house/random", episodes=1, seed=1, rated=False)
    piles = server.get(f"/matches/{match}/episodes/0")["frames"][0]["state"]["piles"]
    page.goto(f"/matches/{match}?move=0")
    expect(page.locator(".hanabi .unplayed .letter")).to_have_text(list(piles))

    match = played(server, "undercover", "house/random", episodes=1, seed=1, rated=False)
    names = server.get(f"/matches/{match}/episodes/0")["frames"][0]["state"]["names"]
    page.goto(f"/matches/{match}?move=9999")
    expect(page.locator(".players small")).to_have_text(names)
    assert not re.search(r"Player \d", page.locator("main").inner_text())


def tab_to(page, selector):
    for _ in range(80):
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard cannot reach {selector}.")


def test_a_game_is_played_with_the_keyboard_alone_and_its_result_fits_a_phone(browser, server):
    with signed_in(browser, server, phone=True) as page:
        page.set_viewport_size({"width": 360, "height": 640})
        page.goto("/play?game=tic_tac_toe&agent=house-perfect")
        tab_to(page, "main button.primary")
        page.keyboard.press("Enter")
        page.locator(".playable").first.wait_for()
        tab_to(page, ".playable")
        focused = page.locator(".playable:focus, #summary .primary:focus")
        while focused.wait_for() or focused.text_content() != "Play again":
            page.keyboard.press("Enter")
        result = page.locator(".panel > .status")
        expect(result).to_have_text("perfect won.")
        page.evaluate("scrollTo(0, 0)")
        expect(result).to_be_in_viewport(ratio=1)
        assert page.evaluate(OVERFLOW) == 0
        assert server.settled(page.url.replace(f"{server.url}/play", "/matches"))["ending"] == (
            "perfect beat admin."
        )


def test_a_person_opens_as_white_and_is_told_of_a_lost_connection_and_a_cancel(page, server):
    page.goto("/play?game=chess&agent=house-random")
    press(page, "Start playing")
    expect(page.locator("#summary")).to_contain_text("You are White.")
    page.route("**/moves", lambda route: route.abort())
    page.locator(".offers button").first.click()
    expect(page.locator(".beside").get_by_role("alert")).to_contain_text("could not be reached")
    forgive(page, "ERR_FAILED")
    server.post(f"/matches/{page.url.rpartition('/')[2]}/cancel", 200)
    expect(page.locator(".panel > .status")).to_contain_text("cut short")
    expect(page.locator(".beside")).to_be_empty()
    expect(page.get_by_role("button", name="Play again")).to_be_visible()


def test_stopping_with_a_spectator_logs_no_traceback(server):
    """Last, since it stops the server."""
    match = server.post("/seats", game="tic_tac_toe", agents=["house/random"])
    with server.client.stream("GET", f"/api/v1/matches/{match['id']}/events") as stream:
        server.stop()
        assert b"event: end" not in stream.read()
    assert "Traceback" not in server.log.read_text()
