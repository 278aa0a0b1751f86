"""Othello on bitboards: bit `8 * row + column`, as OpenSpiel numbers its actions."""

import numpy as np
from numba import njit

from arena.games.arrays import Bools, Ints, Keys

PASS = 64
WIN = 100_000
MOBILITY = 8
_QUARTER = np.array([[90, -15, 8, 4], [-15, -35, -3, -2], [8, -3, 1, 0], [4, -2, 0, 0]])
_HALF = np.hstack([_QUARTER, _QUARTER[:, ::-1]])
SQUARE_WORTH = np.vstack([_HALF, _HALF[::-1]]).ravel()
"""A corner is never flipped, and the squares beside it give it away."""
BEST_FIRST = np.argsort(-SQUARE_WORTH, kind="stable")
BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)
STRIDES = np.array([1, 7, 8, 9], dtype=np.uint64)
INNER_COLUMNS, EVERYWHERE = 0x7E7E7E7E7E7E7E7E, 2**64 - 1
FLIPPABLE = np.array([INNER_COLUMNS, INNER_COLUMNS, EVERYWHERE, INNER_COLUMNS], dtype=np.uint64)
"""By stride. Leaving out the outer columns keeps a line from wrapping round the board."""


@njit("UniTuple(u8, 2)(u8, u8, i8)", cache=True, nogil=True)
def _runs(starts: int, other: int, line: int) -> tuple[int, int]:
    """The opponent's discs that run on from `starts`, up and down one line."""
    stride, discs = STRIDES[line], other & FLIPPABLE[line]
    up, down = (starts << stride) & discs, (starts >> stride) & discs
    for _ in range(5):
        up |= (up << stride) & discs
        down |= (down >> stride) & discs
    return up, down


@njit("u8(u8, u8)", cache=True, nogil=True)
def _moves(own: int, other: int) -> int:
    ends = own ^ own
    for line in range(4):
        up, down = _runs(own, other, line)
        ends |= (up << STRIDES[line]) | (down >> STRIDES[line])
    return ends & ~(own | other)


@njit("UniTuple(u8, 2)(u8, u8, u8)", cache=True, nogil=True)
def _play(own: int, other: int, disc: int) -> tuple[int, int]:
    """The position for the opponent."""
    flipped = own ^ own
    for line in range(4):
        up, down = _runs(disc, other, line)
        if (up << STRIDES[line]) & own:
            flipped |= up
        if (down >> STRIDES[line]) & own:
            flipped |= down
    return other ^ flipped, own | flipped | disc


@njit(cache=True, nogil=True)
def legal_moves(squares: Keys) -> Bools:
    legal = np.empty((len(squares), PASS + 1), np.bool_)
    for row, free in enumerate(squares):
        for square in range(PASS):
            legal[row, square] = (free & BITS[square]) != 0
        legal[row, PASS] = free == 0
    return legal


@njit(cache=True, nogil=True)
def place(
    discs: Keys,
    squares: Keys,
    history: Ints,
    plies: Ints,
    to_move: Bools,
    episodes: Ints,
    actions: Ints,
) -> None:
    for row, episode in enumerate(episodes):
        seat = plies[episode] & 1
        own, other, action = discs[episode, seat], discs[episode, 1 - seat], actions[row, seat]
        if action != PASS:
            other, own = _play(own, other, BITS[action])
        discs[episode, seat], discs[episode, 1 - seat] = own, other
        history[episode, plies[episode]] = action
        plies[episode] += 1
        squares[episode] = _moves(other, own)
        to_move[episode, seat] = False
        to_move[episode, 1 - seat] = squares[episode] != 0 or _moves(own, other) != 0


@njit("i8(u8)", cache=True, nogil=True)
def _count(discs: int) -> int:
    count = 0
    while discs:
        discs &= discs - BITS[0]
        count += 1
    return count


@njit("i8(u8, u8, i8, i8, i8)", cache=True, nogil=True)
def _search(own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    moves = _moves(own, other)
    if not moves:
        if _moves(other, own):
            return -_search(other, own, depth, -beta, -alpha)
        return int(WIN * np.sign(_count(own) - _count(other)))
    if not depth:
        score = MOBILITY * (_count(moves) - _count(_moves(other, own)))
        for square in range(64):
            owner = int((own & BITS[square]) > 0) - int((other & BITS[square]) > 0)
            score += SQUARE_WORTH[square] * owner
        return score
    best = -WIN
    for square in BEST_FIRST:
        if moves & BITS[square]:
            theirs, ours = _play(own, other, BITS[square])
            best = max(best, -_search(theirs, ours, depth - 1, -beta, -max(alpha, best)))
            if best >= beta:
                break
    return best


@njit(cache=True, nogil=True)
def move_values(boards: Keys, depth: int, solved_from: int, margin: int) -> Ints:
    """Rows of own and other discs to rows of actions. Exact within `margin` of the best.

    With `solved_from` empty squares or fewer, the search goes to the end.
    """
    values = np.full((len(boards), PASS + 1), -2 * WIN)
    for row in range(len(boards)):
        own, other = boards[row, 0], boards[row, 1]
        moves, empty, best = _moves(own, other), _count(~(own | other)), -WIN
        left = empty if empty <= solved_from else depth - 1
        if not moves:
            values[row, PASS] = 0
        for square in BEST_FIRST:
            if moves & BITS[square]:
                theirs, ours = _play(own, other, BITS[square])
                values[row, square] = -_search(theirs, ours, left, -WIN, margin + 1 - best)
                best = max(best, values[row, square])
    return values


@njit(cache=True, nogil=True)
def disc_counts(boards: Keys) -> Ints:
    """Rows by actions: the mover's discs after each; 0 where it is illegal."""
    counts = np.zeros((len(boards), PASS + 1), dtype=np.int64)
    for row in range(len(boards)):
        own, other = boards[row, 0], boards[row, 1]
        moves = _moves(own, other)
        counts[row, PASS] = not moves
        for square in range(64):
            if moves & BITS[square]:
                counts[row, square] = _count(_play(own, other, BITS[square])[1])
    return counts
