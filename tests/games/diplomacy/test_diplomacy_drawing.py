import re

import numpy as np
import pytest

from arena.games.catalog.diplomacy import board
from arena.games.registry import load_game
from arena.settings import bundled
from tests.support.drawings import DRAW_ALL, offer_turn, play_episode, viewing


def test_two_provinces_touch_exactly_when_they_are_neighbours():
    source = (bundled("web") / "static/drawings/diplomacy/map.js").read_text()
    tiles = np.array([row.split() for row in source.split("`")[1].strip().splitlines()])
    pairs = [*zip(tiles[1:].flat, tiles[:-1].flat, strict=True)]
    pairs += zip(tiles[:, 1:].flat, tiles[:, :-1].flat, strict=True)
    touching = {frozenset(pair) for pair in pairs if len({*pair} - {"SWI"}) == 2}
    assert touching == {frozenset((p, q)) for p in board.PROVINCES for q in board.neighbours(p)}
    seas, neutral = (set(codes.split()) for codes in re.findall(r'"([A-Z ]{20,})"', source))
    assert seas == {p for p in board.PROVINCES if f"A {p}" not in board.MOVES}
    assert neutral == set(board.CENTRES).difference(*board.HOMES)


@pytest.mark.slow
def test_it_shows_units_orders_and_a_seats_messages(browser):
    game = load_game("diplomacy(years=2,press=1,orders=text)")
    episode, names = play_episode(game)
    with viewing(browser, game, episode, names, seat=0, phone=True) as page:
        page.evaluate(DRAW_ALL)
        page.evaluate("viewer.seek(1)")
        counts = [page.locator(f".stage .{mark}").count() for mark in ("unit", "centre", "order")]
        assert counts == [22, 34, 0]
        recipient, words = re.fullmatch(r"to (\w+): (.*)", episode.speech[0, 0]).groups()
        notes = page.locator(".stage .notes").inner_text()
        assert f"Austria to {recipient} Spring 1901, round 1\n{words}" in notes
        page.evaluate("viewer.seek(2)")
        orders = "; ".join(episode.speech[1, seat] for seat in range(7)).split("; ")
        drawn = [order for order in orders if not order.endswith(" H")]
        assert page.locator(".stage .order").count() == len(drawn)


@pytest.mark.slow
def test_a_person_moves_a_unit_by_clicking_a_province(browser):
    game = load_game("diplomacy(years=1)")
    episode, names = play_episode(game)
    with viewing(browser, game, episode, names, seat=0) as page:
        offer_turn(page, game, episode, 0)
        for province in ("SER", "BUD"):
            page.locator(f".stage [data-province={province}]").click()
        turn = game.start(episode.deal).text(0, 0)
        assert page.evaluate("played") == [turn.find("A BUD - SER"), turn.find("A BUD H")]
