import pytest

from arena.games.language.hidden_role import FIRST_VOTE
from arena.games.registry import load_game
from tests.support.dialogues import Speaker
from tests.support.drawings import DRAW_ALL, offer_turn, play_episode, viewing
from tests.support.games import record_of

pytestmark = pytest.mark.slow
MARKUP = "<img src=x>" + "w" * 180


def spoken_episode(game, words):
    episode = record_of(game, Speaker(game, "random", words), episodes=1).episode(0)
    return episode, ["agent"] * game.seats


@pytest.mark.parametrize(
    "name", ["undercover", "chameleon(players=6)", "cost_sharing", "bargaining", "trading"]
)
def test_every_frame_is_drawn_and_words_stay_text_within_a_phones_width(browser, name):
    game = load_game(name)
    shown = spoken_episode(game, lambda known: MARKUP)
    with viewing(browser, game, *shown, public=True, phone=True) as page:
        page.evaluate(DRAW_ALL)
        assert page.locator(".bubble").last.text_content() == MARKUP
        assert not page.locator(".conversation img").count()
        for part in page.locator(".stage, .chat").all():
            assert part.evaluate("(part) => part.scrollWidth <= part.clientWidth")


def test_a_spectator_sees_words_and_withheld_remarks_only_at_the_end(browser):
    game = load_game("undercover")
    shown = spoken_episode(game, lambda known: known.topic.words[known.word])
    with viewing(browser, game, *shown, public=True) as page:
        page.evaluate("viewer.seek(viewer.last - 1)")
        assert page.locator(".word").all_text_contents() == ["?"] * 3
        assert not page.locator(".bubble, .moves q").count()
        page.evaluate("viewer.seek(viewer.last)")
        assert len(set(page.locator(".word").all_text_contents())) == 2
        assert page.locator(".withheld").count() == 6


def test_a_person_votes_by_clicking_a_card(browser):
    game = load_game("chameleon")
    episode, names = play_episode(game, ["literal"])
    with viewing(browser, game, episode, names, seat=0) as page:
        offer_turn(page, game, episode, 3)
        assert page.locator(".word-card.playable").count() == 2
        page.locator(".word-card").nth(2).click()
        assert page.evaluate("played") == [FIRST_VOTE + 2]
