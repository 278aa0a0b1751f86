from arena.api.pages.filters import exploitability, game_title, number, percent, signed, url


def test_numbers_never_mislead_by_rounding():
    assert (signed(-0.0001, 2), signed(0.25, 2), number(-1792.4)) == ("0.00", "+0.25", "−1792")
    exact = [exploitability(value, lower_bound=False) for value in (0.0002, 1e-16, 1 / 3)]
    assert exact == ["<0.001", "0.000", "0.333"]
    assert exploitability(0.0002, lower_bound=True) == "≥ 0.0002"
    assert percent(0.0001, 1) == "<0.1%"
    assert (percent(0.975), percent(1 - 0.975)) == ("98%", "2%")


def test_an_address_keeps_a_games_slashes_and_nothing_else():
    assert url("games", "pettingzoo:a/b(x=1)") == "/games/pettingzoo:a/b(x=1)"
    assert url("agents", "a?b#c", game=None) == "/agents/a%3Fb%23c"


def test_a_game_that_no_longer_loads_does_not_take_the_page_with_it():
    assert game_title("kuhn_poker(players=3)") == "Kuhn poker (players=3)"
    assert game_title("uninstalled") == "uninstalled"
