from arena.api.pages.filters import FILTERS, game_title, url


def test_a_page_has_a_true_minus_sign_and_a_dash_for_no_number():
    assert [FILTERS["number"](value) for value in (-1792.4, None)] == ["−1792", "–"]


def test_an_address_keeps_a_games_slashes_and_nothing_else():
    assert url("games", "pettingzoo:a/b(x=1)") == "/games/pettingzoo:a/b(x=1)"
    assert url("agents", "a?b#c", game=None) == "/agents/a%3Fb%23c"


def test_a_game_that_no_longer_loads_does_not_take_the_page_with_it():
    assert game_title("kuhn_poker(players=3)") == "Kuhn poker (players=3)"
    assert game_title("uninstalled") == "uninstalled"
