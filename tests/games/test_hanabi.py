import numpy as np
import pytest

from arena.engine.replay import positions
from arena.errors import BadInput
from arena.games.catalog.hanabi.house import KNOWLEDGE_VIEW
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.strength import interval_of

GAMES = ["hanabi", "hanabi(players=4)", "hanabi(variant=mini)", "hanabi(variant=simple)"]


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("agent", ["novice", "newest"])
def test_what_a_seat_is_shown_is_what_openspiel_shows_it(name, agent):
    game = load_game(name)
    for position in positions(game, record_of(game, agent, episodes=1).episode(0)):
        for seat in position.movers:
            frame = position.batch.frame(0, [seat])
            told = position.batch.states[0].observation_string(seat)
            hands = frame["hands"][seat:] + frame["hands"][:seat]
            assert [
                (card["card"] or "XX", card["colours"] + card["ranks"])
                for hand in hands
                for card in hand
            ] == [(line[:2], line.split("|")[-1]) for line in told.splitlines() if "||" in line]
            piles = " ".join(f"{colour}{height}" for colour, height in frame["piles"].items())
            assert f"Life tokens: {frame['lives']}\nInfo tokens: {frame['hints'][0]}\n" in told
            assert f"Fireworks: {piles}" in told
            assert f"Deck size: {frame['deck']}\n" in told
            assert sorted(told.split("Discards:")[1].split()) == sorted(frame["discards"])
            seen = position.batch.observe(KNOWLEDGE_VIEW, ONLY, np.array([seat]))[0]
            assert {held.card for held in seen.hands[seat]} == {None}


@pytest.mark.parametrize(
    ("name", "cards", "best"), [*zip(GAMES, [50, 50, 8, 12], [25, 25, 4, 6], strict=True)]
)
def test_variants_have_their_published_sizes(name, cards, best):
    game = load_game(name)
    assert (sum(game.setup.copies), game.max_return) == (cards, best)


def test_a_small_deck_is_for_two():
    with pytest.raises(BadInput, match="two players only"):
        load_game("hanabi(variant=mini,players=3)")


def test_a_fault_costs_no_life():
    game = load_game("hanabi")
    for position in positions(game, record_of(game, "novice", episodes=1).episode(0)):
        for seat in position.movers:
            action = position.batch.default_actions(ONLY, np.array([seat]))[0]
            assert not position.batch.move_name(0, seat, action).startswith("play")


def test_partners_differ_in_skill():
    novice, cautious = (interval_of("hanabi", name, episodes=30) for name in ("novice", "cautious"))
    assert novice[1] < cautious[0]


@pytest.mark.slow
def test_a_convention_pays_only_when_it_is_shared():
    newest, oldest, cautious, crossed = (
        interval_of("hanabi", *team, episodes=200)
        for team in (["newest"], ["oldest"], ["cautious"], ["newest", "oldest"])
    )
    assert max(crossed[1], cautious[1]) < min(newest[0], oldest[0])
