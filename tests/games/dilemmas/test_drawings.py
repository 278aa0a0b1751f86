import json

import pytest

from arena.games.registry import load_game
from tests.support.drawings import DRAW_ALL, play_episode, viewing
from tests.support.endpoint import Endpoint

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "agents", "mark", "count"),
    [
        ("prisoners_dilemma(players=5,rounds=6)", ["always_defect"], ".unkind", 30),
        ("commons(newcomer=true)", ["sustainable"], ".part:not(.left)", 3 * 4 + 12 * 5),
        ("public_goods(sequential=true,threshold=50)", ["generous", "selfish"], ".lost", 20),
        ("public_goods(punishment=true)", ["selfish", *["punisher"] * 3], ".fine", 3),
        ("donor_game", ["generous"], ".gift", 6),
    ],
)
def test_every_frame_is_drawn_within_a_phones_width(browser, name, agents, mark, count):
    game = load_game(name)
    with viewing(browser, game, *play_episode(game, agents), phone=True) as page:
        page.evaluate(DRAW_ALL)
        assert page.locator(f".stage {mark}").count() == count
        assert page.locator(".stage").evaluate("(stage) => stage.scrollWidth <= stage.clientWidth")


def test_a_meeting_is_shown_as_chat_whose_words_stay_text(browser):
    game, words = load_game("commons(months=2,utterances=2)"), "<img src=x>" + "w" * 250
    with Endpoint(lambda asked: json.dumps({"move": asked.legal[0], "say": words})) as endpoint:
        shown = play_episode(game, [endpoint.spec()])
    with viewing(browser, game, *shown, phone=True) as page:
        page.evaluate("viewer.seek(3)")
        assert page.locator(".chat span").all_text_contents() == [words] * 2
        assert page.locator(".stage").evaluate("(stage) => stage.scrollWidth <= stage.clientWidth")


@pytest.mark.parametrize(
    ("name", "agent", "mark", "count"),
    [
        ("prisoners_dilemma(rounds=90)", "always_defect", ".unkind", 2 * 60),
        ("rock_paper_scissors(rounds=90)", "random", "text:text-is('50 of 90')", 1),
        ("public_goods(rounds=90)", "generous", ".part", 4 * 50),
        ("commons(months=90)", "sustainable", ".tick:not(i)", 50),
    ],
)
def test_rounds_that_a_frame_no_longer_holds_are_still_drawn(browser, name, agent, mark, count):
    game = load_game(name)
    with viewing(browser, game, *play_episode(game, [agent])) as page:
        page.evaluate(f"viewer.seek({70 if game.id == 'prisoners_dilemma' else 50})")
        assert page.evaluate("viewer.frame.state.first") > 0
        assert page.locator(f".stage {mark}").count() == count
