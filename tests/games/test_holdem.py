import numpy as np
import pytest

from arena.engine.replay import positions
from arena.games.catalog.holdem.hand import RANKS, SUITS, Hand
from arena.games.catalog.holdem.strength import CATEGORY_SHIFT, equities, score
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.strength import interval_of


def cards(names):
    return np.array([4 * RANKS.index(name[0]) + SUITS.index(name[1]) for name in names.split()])


def test_hands_rank_as_in_openspiels_showdowns():
    record = record_of("holdem", "caller", episodes=2000)
    deals = record.actions.reshape(len(record), -1)[:, [0, 1, 2, 3, 6, 7, 8, 11, 14]].astype(int)
    first, second = (
        [score(np.delete(deal, other)) for deal in deals] for other in ([2, 3], [0, 1])
    )
    assert np.array_equal(2 * np.sign(np.subtract(first, second)), record.returns[:, 0])


@pytest.mark.parametrize(
    ("hand", "category"),
    [
        ("Ah 2h 3h 4h 5h Kd Kc", 8),
        ("9c 9d 9h 9s Kd Kc Ks", 7),
        ("9c 9d 9h 2s Kd Kc Ks", 6),
        ("5h 6h 7h 8h 9d Kh 2c", 5),
        ("Ah 2d 3h 4h 5c Kd Kc", 4),
        ("Qh Kd Ah 2h 3c 9d 8c", 0),
    ],
)
def test_rare_hands_have_their_categories(hand, category):
    assert score(cards(hand)) >> CATEGORY_SHIFT == category


def test_equity_on_the_river_is_the_share_of_all_opposing_hands_beaten():
    known = cards("Jh 9d Jc 4s Kd 2h 9s")
    rest = np.setdiff1d(np.arange(52), known)
    theirs = np.array([score(np.append(known[2:], [a, b])) for a in rest for b in rest if a < b])
    exact = (np.sign(score(known) - theirs).mean() + 1) / 2
    assert equities(known[None], 20_000)[0] == pytest.approx(exact, abs=0.005)


def test_the_stakes_that_are_told_are_those_that_are_paid():
    game = load_game("holdem")
    record = record_of(game, "maniac", "random", episodes=60)
    for index in range(len(record)):
        *_, end = positions(game, record.episode(index))
        hand, returns = Hand.of(end.batch.states[0]), end.batch.returns(ONLY)[0]
        assert -returns.min() in (0, hand.stakes[returns.argmin()])
        assert (hand.folded is None) == (None not in end.batch.frame(0, [])["holes"])
    assert np.abs(record_of(game, "maniac").returns).max() == game.max_return == 48


@pytest.mark.parametrize(("stronger", "weaker"), [("pairs", "caller"), ("equity", "pairs")])
def test_house_agents_differ_in_strength(stronger, weaker):
    assert interval_of("holdem", stronger, weaker, episodes=600)[0] > 0
