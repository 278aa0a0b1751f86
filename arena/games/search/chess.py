"""A small chess engine: alpha-beta with quiescence search on a 0x88 board.

OpenSpiel keeps the rules and lists the moves to choose from; it is too slow to search through.
Square `16 * rank + file` holds 1 to 6 for a white pawn to king, negated for Black. The rest of
the position lies in cells off the board. A move is `origin | target << 7 | promotion << 14`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import njit

from arena.games.arrays import Ints

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(1, 7)
WORTH = np.array([0, 100, 320, 330, 500, 900, 0])
HOME_RANK = np.array([ROOK, KNIGHT, BISHOP, QUEEN, KING, BISHOP, KNIGHT, ROOK])
STEPS = np.array([1, -1, 16, -16, 15, -15, 17, -17, 14, -14, 18, -18, 31, -31, 33, -33])
FIRST_STEP = np.array([0, 0, 8, 4, 0, 0, 0])
LAST_STEP = np.array([0, 0, 16, 8, 4, 8, 8])
OFF_BOARD = 0x88
SIDE, RIGHTS, EN_PASSANT, KINGS = 8, 9, 10, 12
"""Cells off the board. The kings' squares are either side of KINGS, White's above."""
RIGHTS_LOST = np.zeros(128, dtype=np.int8)
RIGHTS_LOST[[7, 0, 4, 119, 112, 116]] = [1, 2, 3, 4, 8, 12]
MATE = 100_000
MOST_PLIES, MOST_MOVES = 32, 320
CAPTURE_PLIES = 6
ENDGAME_WORTH = 2600


def move_values(
    history: Sequence[str], moves: Sequence[str], depth: int, *, quiet: bool, margin: int
) -> list[int]:
    """In centipawns for the mover, given moves in UCI. Exact within `margin` of the best.

    With `quiet`, captures are played out before a position is valued. A move that repeats a
    position counts as a draw.
    """
    board, seen = _replay(history)
    boards = np.empty((MOST_PLIES, 128), dtype=np.int8)
    choices = np.empty((MOST_PLIES, MOST_MOVES), dtype=np.int64)
    values, floor = [0] * len(moves), -CAPTURE_PLIES * quiet
    # Each depth orders the moves for the next.
    for left in range(depth):
        best = -MATE
        for index in sorted(range(len(moves)), key=values.__getitem__, reverse=True):
            child = boards[1]
            child[:] = board
            _play(child, _code(moves[index]))
            if _fingerprint(child) not in seen:
                values[index] = -_search(boards, choices, 1, left, floor, -MATE, margin + 1 - best)
            best = max(best, values[index])
    return values


def _replay(history: Sequence[str]) -> tuple[Ints, set[int]]:
    """The position after these moves, and the fingerprints of those before it."""
    board = np.zeros(128, dtype=np.int8)
    board[:8], board[16:24], board[96:104], board[112:120] = HOME_RANK, PAWN, -PAWN, -HOME_RANK
    board[[SIDE, RIGHTS, EN_PASSANT, KINGS + 1, KINGS - 1]] = 1, 15, -1, 4, 116
    seen = _play_all(board, np.array(list(map(_code, history)), dtype=np.int64))
    return board, set(seen.tolist())


@cache
def _code(uci: str) -> int:
    origin, target = (16 * (int(uci[at + 1]) - 1) + ord(uci[at]) - ord("a") for at in (0, 2))
    return origin | target << 7 | (" pnbrq".index(uci[4]) if uci[4:] else 0) << 14


@njit("b1(i1[::1], i8, i8)", cache=True, nogil=True)
def _is_attacked(board: Ints, square: int, by: int) -> bool:
    for index in range(16):
        step = STEPS[index]
        at = square + step
        if index >= 8:
            if not at & OFF_BOARD and board[at] == by * KNIGHT:
                return True
            continue
        while not at & OFF_BOARD and not board[at]:
            at += step
        if at & OFF_BOARD:
            continue
        piece = board[at] * by
        if piece == QUEEN or piece == (ROOK if index < 4 else BISHOP):
            return True
        if at == square + step and (piece == KING or (piece == PAWN and -step * by in (15, 17))):
            return True
    return False


@njit("i8(i1[::1], i8, i8[::1], i8, b1)", cache=True, nogil=True)
def _pawn_moves(board: Ints, origin: int, moves: Ints, count: int, forcing: bool) -> int:
    side = board[SIDE]
    for step in (15, 16, 17, 32):
        target = origin + step * side
        if target & OFF_BOARD:
            continue
        promotes = target >> 4 in (0, 7)
        if step & 1:
            allowed = board[target] * side < 0 or target == board[EN_PASSANT]
        else:
            allowed = not board[target] and (promotes or not forcing)
        if step == 32:
            allowed = allowed and origin >> 4 == (1 if side > 0 else 6)
            allowed = allowed and not board[origin + 16 * side]
        if allowed:
            for promotion in range(KNIGHT, KING) if promotes else range(1):
                moves[count] = origin | target << 7 | promotion << 14
                count += 1
    return count


@njit("i8(i1[::1], i8[::1], b1)", cache=True, nogil=True)
def _generate(board: Ints, moves: Ints, forcing: bool) -> int:
    """Moves that may yet leave the king in check. The `forcing` ones capture or promote."""
    side, count = board[SIDE], 0
    for square in range(64):
        origin = square + (square & 56)
        piece = board[origin] * side
        if piece == PAWN:
            count = _pawn_moves(board, origin, moves, count, forcing)
        elif piece > PAWN:
            for index in range(FIRST_STEP[piece], LAST_STEP[piece]):
                target = origin + STEPS[index]
                while not target & OFF_BOARD and board[target] * side <= 0:
                    if board[target] or not forcing:
                        moves[count] = origin | target << 7
                        count += 1
                    if board[target] or piece in (KNIGHT, KING):
                        break
                    target += STEPS[index]
    king = int(board[KINGS + side])
    for right, way in ((1, 1), (2, -1)):
        if forcing or not board[RIGHTS] & (right if side > 0 else right << 2):
            continue
        blocked = board[king + way] or board[king + 2 * way] or (way < 0 and board[king - 3])
        if not (
            blocked or _is_attacked(board, king, -side) or _is_attacked(board, king + way, -side)
        ):
            moves[count] = king | (king + 2 * way) << 7
            count += 1
    return count


@njit("b1(i1[::1], i8)", cache=True, nogil=True)
def _play(board: Ints, move: int) -> bool:
    """False if the move was illegal."""
    origin, target, promotion = move & 127, move >> 7 & 127, move >> 14
    side = board[SIDE]
    piece = board[origin] * side
    board[origin], board[target] = 0, side * (promotion if promotion else piece)
    if piece == PAWN and target == board[EN_PASSANT]:
        board[target - 16 * side] = 0
    if piece == KING:
        board[KINGS + side] = target
        if abs(target - origin) == 2:
            board[target + 1 if target > origin else target - 2] = 0
            board[(origin + target) >> 1] = side * ROOK
    board[EN_PASSANT] = origin + 16 * side if piece == PAWN and abs(target - origin) == 32 else -1
    board[RIGHTS] &= ~(RIGHTS_LOST[origin] | RIGHTS_LOST[target])
    board[SIDE] = -side
    return not _is_attacked(board, int(board[KINGS + side]), -side)


@njit("i8(i8)", cache=True, nogil=True)
def _centrality(square: int) -> int:
    """From 0 in a corner to 6 in the centre."""
    rank, file = square >> 4, square & 7
    return min(rank, 7 - rank) + min(file, 7 - file)


@njit("i8(i1[::1])", cache=True, nogil=True)
def _evaluate(board: Ints) -> int:
    """Material, central pieces and advanced pawns. Kings hide at first, and later come out."""
    score, officers = 0, 0
    for index in range(64):
        square = index + (index & 56)
        if board[square]:
            side, piece = (1 if board[square] > 0 else -1), abs(board[square])
            advance = square >> 4 if side > 0 else 7 - (square >> 4)
            if piece == PAWN:
                bonus = advance * advance + 3 * _centrality(square)
            else:
                officers += WORTH[piece]
                bonus = _centrality(square) * (0, 0, 8, 5, 2, 1, 0)[piece]
            score += side * (WORTH[piece] + bonus)
    white, black = int(board[KINGS + 1]), int(board[KINGS - 1])
    if officers > ENDGAME_WORTH:
        score -= 10 * (_centrality(white) - _centrality(black))
    else:
        distance = abs((white >> 4) - (black >> 4)) + abs((white & 7) - (black & 7))
        closing_in = 5 * distance * np.sign(score) if abs(score) > WORTH[BISHOP] else 0
        score += 10 * (_centrality(white) - _centrality(black)) - closing_in
    return int(score * board[SIDE])


@njit("none(i1[::1], i8[::1], i8, i8)", cache=True, nogil=True)
def _bring_forward(board: Ints, moves: Ints, first: int, count: int) -> None:
    """Put the most promising of the moves left first: a large capture by a small piece."""
    best, best_promise = first, 0
    for index in range(first, count):
        move = moves[index]
        gain = WORTH[abs(board[move >> 7 & 127])] + WORTH[move >> 14]
        promise = gain - abs(board[move & 127])
        if promise > best_promise:
            best, best_promise = index, promise
    moves[first], moves[best] = moves[best], moves[first]


@njit("i8(i1[:, ::1], i8[:, ::1], i8, i8, i8, i8, i8)", cache=True, nogil=True)
def _search(
    boards: Ints, moves: Ints, ply: int, depth: int, floor: int, alpha: int, beta: int
) -> int:
    """Below depth 0 only forcing moves are tried, down to `floor`."""
    board, child, choices = boards[ply], boards[ply + 1], moves[ply]
    in_check = depth >= 0 and _is_attacked(board, int(board[KINGS + board[SIDE]]), -board[SIDE])
    forcing = depth <= 0 and not in_check
    best = -MATE + ply
    if forcing:
        best = _evaluate(board)
        if best >= beta or depth <= floor:
            return best
    count, can_move = _generate(board, choices, forcing), False
    for index in range(count):
        _bring_forward(board, choices, index, count)
        for cell in range(128):
            child[cell] = board[cell]
        if _play(child, choices[index]):
            can_move = True
            reply = _search(boards, moves, ply + 1, depth - 1, floor, -beta, -max(alpha, best))
            best = max(best, -reply)
            if best >= beta:
                break
    return best if can_move or forcing or in_check else 0


@njit("i8(i1[::1])", cache=True, nogil=True)
def _fingerprint(board: Ints) -> int:
    value = 0
    for cell in range(128):
        value = value * 1_000_003 + board[cell]
    return value


@njit("i8[::1](i1[::1], i8[::1])", cache=True, nogil=True)
def _play_all(board: Ints, moves: Ints) -> Ints:
    """Gives a fingerprint of the position before each move."""
    seen = np.empty(len(moves), dtype=np.int64)
    for index in range(len(moves)):
        seen[index] = _fingerprint(board)
        _play(board, moves[index])
    return seen
