"""A person writes their moves in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import serious_faults, signed_in
from tests.support.drawings import DRAW_ALL, play_episode, viewing
from tests.support.games import installed_game
from tests.web.test_browser import forgive_refusal

pytestmark = pytest.mark.slow
NOUGHTS = "textarena:TicTacToe-v0"


def take_seat(server):
    server.post("/games", game=NOUGHTS)
    return f"/play/{server.post('/seats', game=NOUGHTS, agents=['house/guess'])['id']}"


def test_a_wrong_move_is_kept_for_mending_and_the_game_is_played_out(page, server):
    page.goto(take_seat(server))
    box = page.get_by_role("textbox", name="Your move")
    box.fill("[9]")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Must be between 0 and 8")
    expect(box).to_have_value("[9]")
    forgive_refusal(page)
    assert not serious_faults(page)
    box.fill("<b>Mine</b> [4]")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".transcript .bubble").first).to_have_text("<b>Mine</b> [4]")
    for turn in (2, 4, 6, 8):
        expect(page.get_by_role("link", name="Replay").or_(box)).to_be_visible()
        if not box.is_visible():
            break
        box.fill(page.locator(".printed pre").inner_text().rpartition("'[")[2][0])
        box.press("Enter")
        expect(page.locator(".moves li").nth(turn + 1)).to_be_attached()
    expect(page.locator(".transcript .ending")).to_be_visible()


def test_a_move_is_written_without_scripts(browser, server):
    with signed_in(browser, server, java_script_enabled=False, phone=True) as page:
        page.goto(take_seat(server))
        page.get_by_role("textbox", name="Your move").fill("[4]")
        page.get_by_role("button", name="Send").click()
        expect(page.locator("form pre")).to_contain_text("placed their symbol (O) in cell 4")


@pytest.mark.parametrize(
    ("name", "agent", "mark"),
    [
        ("textarena:SecretMafia-v0", "guess", ".bubble"),
        ("rlgym:rocket_league(seconds=4)", "striker", ".car"),
    ],
)
def test_every_frame_is_drawn_legibly(browser, name, agent, mark):
    game = installed_game(name)
    with viewing(browser, game, *play_episode(game, [agent]), seat=0, phone=True) as page:
        page.evaluate(DRAW_ALL)
        expect(page.locator(f".stage {mark}").last).to_be_visible()
        # The test's bare page has neither a title nor a language.
        assert not [fault for fault in serious_faults(page) if "<html>" not in fault]
