"""What the cards gave each seat: how far each street moved the showdown's odds, times the stake."""

import numpy as np
from numba import njit

from arena.games.arrays import Floats, Ints, Keys
from arena.games.catalog.holdem.hand import BLINDS, HOLE_CARDS, RAISE, RAISE_SIZES
from arena.games.catalog.holdem.strength import score
from arena.games.keys import derive, uniform

DECK, BOARD = 52, 5
CARDS_BY_STREET = (4, 7, 8, 9)
BETS_TO_COME = (4.0, 4.0, 3.0, 2.0)
"""By street: about how much more than its stake so far the better hand goes on to win."""
BOARDS = (24, 0, 0, 22, 44, 1)
"""By the public cards so far: how many ways to complete the board are tried."""
PLACES = (0, 1, 7, 8, 2, 3, 4, 5, 6)
"""Where each card is laid as it is dealt: the two hands share the board between them."""
SHUFFLE_STREAM = 2**32
"""Past the numbers of the chance events, which are drawn from the same key."""


def card_luck(histories: Ints, lengths: Ints, deals: Keys) -> Floats:
    """The first seat's, as a column. `histories` has the cards and moves, episode by episode."""
    draws = uniform(derive(deals[:, None], SHUFFLE_STREAM, np.arange(DECK)))
    return _first_seats_luck(histories, lengths, draws.argsort(axis=1))[:, None]


@njit(cache=True, nogil=True)
def _first_seats_luck(histories: Ints, lengths: Ints, decks: Ints) -> Floats:
    luck, cards = np.zeros(len(lengths)), np.empty(HOLE_CARDS + BOARD, np.int64)
    end = 0
    for episode, length in enumerate(lengths):
        at, end = end, end + length
        dealt, stake, lead = 0, max(BLINDS), 0.0
        for street in range(len(CARDS_BY_STREET)):
            if at == end:
                break
            while dealt < CARDS_BY_STREET[street]:
                cards[dealt], dealt, at = histories[at], dealt + 1, at + 1
            before, lead = lead, _lead(cards[:dealt], decks[episode])
            luck[episode] += (stake + BETS_TO_COME[street]) * (lead - before)
            opening = at
            while at < end:
                raised, at = histories[at] == RAISE, at + 1
                stake += raised * RAISE_SIZES[street]
                if not raised and at > opening + 1:
                    break
    return luck


@njit(cache=True, nogil=True)
def _lead(cards: Ints, deck: Ints) -> float:
    """The first seat's chance to win a showdown, less its chance to lose it.

    Boards are completed from a shuffled deck, round and round. That is exact with one card to
    come, and with more it is unbiased, which is all that the luck's mean of zero needs.
    """
    taken = 0
    for card in cards:
        taken |= 1 << card
    rest, left = np.empty(DECK, np.int64), 0
    for card in deck:
        rest[left] = card
        left += not taken >> card & 1
    known = len(cards) - HOLE_CARDS
    table = np.empty(HOLE_CARDS + BOARD, np.int64)
    for number, card in enumerate(cards):
        table[PLACES[number]] = card
    first, second = table[:7], table[2:]
    drawn = wins = 0
    for _ in range(BOARDS[known]):
        for place in range(known, BOARD):
            table[2 + place] = rest[drawn % left]
            drawn += 1
        wins += np.sign(score(first) - score(second))
    return wins / BOARDS[known]
