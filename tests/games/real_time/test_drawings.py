import pytest

from arena.games.registry import load_game
from tests.support.drawings import DRAW_ALL, play_episode, viewing

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "agents", "words"),
    [
        ("duel", ["champion", "random"], "K.O."),
        ("kitchen(layout=pass,steps=80)", ["chef"], "{score:g} points"),
        ("harvest(steps=40,overtime=false)", ["bully"], "of 76 apples"),
        ("cleanup(players=12,steps=80,overtime=false)", ["random"], "% polluted"),
    ],
)
def test_every_frame_is_drawn_and_the_last_shows_the_outcome(browser, name, agents, words):
    game = load_game(name)
    episode, names = play_episode(game, agents)
    with viewing(browser, game, episode, names, phone=True) as page:
        page.evaluate(DRAW_ALL)
        stage = page.locator(".stage")
        assert words.format(score=episode.returns[0]) in stage.text_content()
        assert stage.evaluate("(stage) => stage.scrollWidth <= stage.clientWidth")
