import pytest

from arena.games.registry import load_game
from tests.support.drawings import DRAW_ALL, offer_turn, play_episode, viewing
from tests.support.games import installed_game
from tests.support.jax_games import HANABI, OVERCOOKED, SMAX, SPEAKER

pytestmark = pytest.mark.slow


def short_episode(game):
    """Random chess goes on for hundreds of moves."""
    return play_episode(game, ["search", "random"] if game.id == "chess" else ["random"])


@pytest.mark.parametrize(
    ("name", "mark", "count"),
    [
        ("chess", ".piece", 32),
        ("othello", ".disc:not(.counter)", 4),
        ("holdem", ".back", 2),
        ("hanabi(players=5)", ".face-down", 4),
        ("rock_paper_scissors(rounds=20)", ".unplayed", 32),
        ("simple_tag", ".player", 4),
        ("simple_spread(continuous_actions=true)", ".landmark", 3),
        ("babyai", ".agent", 1),
        ("crafter(steps=40)", ".tile", 63),
        ("pettingzoo:classic/tictactoe", "img", 1),
    ],
)
def test_every_frame_is_drawn_and_the_first_shows_the_start(browser, name, mark, count):
    game = load_game(name)
    with viewing(browser, game, *short_episode(game), seat=0, phone=True) as page:
        page.evaluate(DRAW_ALL)
        page.evaluate("viewer.seek(0)")
        marks = page.locator(f".stage {mark}").all()
        assert [each.is_visible() for each in marks] == [True] * count


@pytest.mark.parametrize(
    ("name", "clicks", "move"),
    [
        ("chess", ["[data-square=g1]", "[aria-label='Play Nf3']"], "Nf3"),
        ("othello", ["[aria-label='Play d3']"], "d3"),
        ("babyai", [".target >> nth=1"], "turn right"),
        ("crafter(steps=40)", [".target >> nth=2"], "go north"),
    ],
)
def test_a_person_moves_on_the_board(browser, name, clicks, move):
    game = load_game(name)
    episode, names = short_episode(game)
    batch = game.start(episode.deal)
    with viewing(browser, game, episode, names) as page:
        offer_turn(page, game, episode, 0)
        for target in clicks:
            page.locator(f".stage {target}").click()
        assert page.evaluate("played") == [batch.text(0, game.first_seat).find(move)]


@pytest.mark.xdist_group("jaxmarl")
@pytest.mark.parametrize(
    ("name", "mark", "count"),
    [
        (SMAX, ".unit", 3),
        (SPEAKER, ".text-frame", 1),
        (HANABI, ".face-down", 5),
        (OVERCOOKED, ".pot", 2),
        ("pgx:tic_tac_toe", ".cell", 9),
    ],
)
def test_a_jax_game_is_drawn_as_a_seat_sees_it(browser, name, mark, count):
    installed_game(name)
    test_every_frame_is_drawn_and_the_first_shows_the_start(browser, name, mark, count)
