"""How good a poker hand is. A card is `4 * rank + suit`, as in OpenSpiel; rank 0 is the two."""

import numpy as np
from numba import njit

from arena.games.arrays import Floats, Ints

CATEGORY_SHIFT = 26
"""A score is the category, then a bit for each rank that makes it, then one for each kicker."""
TOP_BIT = np.array([1 << ranks.bit_length() >> 1 for ranks in range(1 << 13)], dtype=np.int16)


@njit(cache=True, nogil=True)
def _highest(ranks: int, count: int) -> int:
    kept = 0
    for _ in range(count):
        kept |= TOP_BIT[ranks & ~kept]
    return kept


@njit(cache=True, nogil=True)
def _straight(ranks: int) -> int:
    """The bit of its top card, or 0. The ace also counts as lowest."""
    run = ranks << 1 | ranks >> 12
    return _highest((run & run << 1 & run << 2 & run << 3 & run << 4) >> 1, 1)


@njit(cache=True, nogil=True)
def score(cards: Ints) -> int:
    """Of the best five of seven cards; the higher score wins."""
    once = twice = thrice = all_four = suit_counts = 0
    for card in cards:
        bit = 1 << (card >> 2)
        all_four, thrice, twice = all_four | thrice & bit, thrice | twice & bit, twice | once & bit
        once |= bit
        suit_counts += 1 << 4 * (card & 3)
    flush = 0
    for card in cards:
        if suit_counts >> 4 * (card & 3) & 15 >= 5:
            flush |= 1 << (card >> 2)
    trips, pairs = _highest(thrice, 1), _highest(twice, 2)
    if _straight(flush):
        category, made, kickers = 8, _straight(flush), 0
    elif all_four:
        category, made, kickers = 7, all_four, _highest(once & ~all_four, 1)
    elif trips and twice & ~trips:
        category, made, kickers = 6, trips, _highest(twice & ~trips, 1)
    elif flush:
        category, made, kickers = 5, _highest(flush, 5), 0
    elif _straight(once):
        category, made, kickers = 4, _straight(once), 0
    elif trips:
        category, made, kickers = 3, trips, _highest(once & ~trips, 2)
    elif pairs & (pairs - 1):
        category, made, kickers = 2, pairs, _highest(once & ~pairs, 1)
    else:
        category, made, kickers = int(pairs > 0), pairs, _highest(once & ~pairs, 3 if pairs else 5)
    return category << CATEGORY_SHIFT | made << 13 | kickers


@njit(cache=True, nogil=True)
def equities(known: Ints, samples: int) -> Floats:
    """Each row's share of the pot at a showdown against a random hand.

    A row is two private cards and five public ones, with -1 for those to come. The samples are
    drawn from the row itself, so the same cards always get the same estimate.
    """
    shares = np.zeros(len(known))
    deck, cards = np.empty(52, dtype=np.int64), np.empty(9, dtype=np.int64)
    for row in range(len(known)):
        taken = 0
        for card in known[row]:
            taken |= 1 << card if card >= 0 else 0
        left = 0
        for card in range(52):
            deck[left] = card
            left += not taken >> card & 1
        stream = taken
        for _ in range(samples):
            drawn = 0
            for place in range(9):
                if place < 7 and known[row, place] >= 0:
                    cards[place] = known[row, place]
                    continue
                stream = stream * 6364136223846793005 + 1442695040888963407  # Knuth's MMIX.
                pick = drawn + ((stream >> 33 & 0x7FFFFFFF) * (left - drawn) >> 31)
                deck[drawn], deck[pick] = deck[pick], deck[drawn]
                cards[place] = deck[drawn]
                drawn += 1
            shares[row] += (np.sign(score(cards[:7]) - score(cards[2:])) + 1) / 2
    return shares / samples
