"""Othello, with OpenSpiel's rules, action ids and tensor."""

from collections.abc import Collection, Mapping

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import ArrayBatch, Game, Kind, Speech
from arena.games.decisions import Board, TextTurn
from arena.games.house import RANDOM, HouseAgent, HousePolicy, maximising
from arena.games.optional import Judge
from arena.games.options import Options
from arena.games.spaces import (
    INFORMATION_STATE_VIEW,
    OPENSPIEL_VIEW,
    TEXT_VIEW,
    Discrete,
    Role,
    View,
)

MARKS = "XO"
COLUMNS = "abcdefgh"
PASS = 64
LONGEST_GAME = 128
FIRST_DISCS = (1 << 28 | 1 << 35, 1 << 27 | 1 << 36)
FIRST_MOVES = 1 << 19 | 1 << 26 | 1 << 37 | 1 << 44
BOARD = View(
    (3, 8, 8),
    "OpenSpiel's observation tensor.",
    channel_axis=0,
    planes=("empty", "mine", "theirs"),
)
JUDGE_DEPTH, JUDGE_SOLVES_FROM, JUDGE_MARGIN = 6, 12, 4


def _bitboards(tensors: Array) -> Keys:
    """The mover's discs and the opponent's."""
    planes = tensors.reshape(-1, 3, 64)[:, 1:].astype(np.bool_)
    return np.packbits(planes, axis=2, bitorder="little").view("<u8")[..., 0].astype(np.uint64)


def _values(tensors: Array, depth: int, solved_from: int, margin: int = 0) -> Floats:
    from arena.games.search.othello import move_values

    return move_values(_bitboards(tensors), depth, solved_from, margin).astype(np.float32)


class Othello(Game):
    id = "othello"
    version = 1
    title = "Othello"
    kind = Kind.COMPETITIVE
    zero_sum = True
    min_return, max_return = -1.0, 1.0
    roles = (Role("player", Discrete(PASS + 1), {OPENSPIEL_VIEW: BOARD}),) * 2
    string_views = (INFORMATION_STATE_VIEW, TEXT_VIEW)
    shard_episodes = 2048
    move_notation = ""
    board_style = "discs"
    rules = (
        "Black (X) and White (O) take turns placing a disc on an empty square of an 8 by 8 board. "
        "Black moves first. A disc must close a straight line of the opponent's discs, across, "
        "down or diagonally, against another of your own; every line that it closes is flipped "
        "to your colour. If you have no such move, you must pass. When neither player can move, "
        "the one with more discs wins, and equal counts draw. A move is a column from a to h and "
        "a row from 1 at the top to 8, such as d3; or pass."
    )
    drawing = "othello"
    opening_length = 4
    judge = Judge(
        f"a search {JUDGE_DEPTH} plies deep, exact with {JUDGE_SOLVES_FROM} empty squares or fewer",
        OPENSPIEL_VIEW,
        lambda tensors: _values(tensors, JUDGE_DEPTH, JUDGE_SOLVES_FROM, JUDGE_MARGIN),
        positions=1000,
        tolerance=JUDGE_MARGIN,
    )

    def start(self, deals: Keys) -> "OthelloBatch":
        return OthelloBatch(self, len(deals))

    def seat_name(self, seat: int) -> str:
        return ("Black", "White")[seat]

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "greedy": HouseAgent("Flips as many discs as it can.", _greedy, OPENSPIEL_VIEW),
            "positional": HouseAgent(
                "Values corners, edges and mobility, but does not look ahead.",
                lambda game, options: maximising(lambda tensors: _values(tensors, 1, 0)),
                OPENSPIEL_VIEW,
            ),
            "search": HouseAgent(
                "Alpha-beta search on the same values, which plays the last moves perfectly.",
                _search,
                OPENSPIEL_VIEW,
                OthelloSearchOptions,
            ),
        }


class OthelloSearchOptions(Options):
    depth: int = Field(4, ge=1, le=7, description="Plies to look ahead; twice that at the end.")


class OthelloBatch(ArrayBatch):
    """A pass is a move, so the seats take turns throughout."""

    def __init__(self, game: Othello, size: int) -> None:
        self.game = game
        self.discs = np.tile(np.array(FIRST_DISCS, np.uint64), (size, 1))
        self.squares = np.full(size, FIRST_MOVES, np.uint64)
        """Where the mover may put a disc."""
        self.history = np.zeros((size, LONGEST_GAME), np.int8)
        self.plies = np.zeros(size, np.int64)
        self.to_move = np.tile([True, False], (size, 1))

    def movers(self, episodes: Ints) -> Bools:
        return self.to_move.take(episodes, axis=0)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        from arena.games.search.othello import legal_moves

        return legal_moves(self.squares.take(episodes))

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        from arena.games.search.othello import place

        place(self.discs, self.squares, self.history, self.plies, self.to_move, episodes, actions)

    def returns(self, episodes: Ints) -> Floats:
        black, white = self._counts(episodes).T
        lead = np.where(self.movers(episodes).any(axis=1), 0, np.sign(black - white))
        return np.stack([lead, 0 - lead], axis=1)

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        if view == INFORMATION_STATE_VIEW:
            return objects([", ".join(map(str, self._moves(each))) for each in episodes.tolist()])
        own, other = self.discs[episodes, seats], self.discs[episodes, 1 - seats]
        boards = np.stack([~(own | other), own, other], axis=1).astype("<u8")
        planes = np.unpackbits(boards.view(np.uint8), axis=1, bitorder="little")
        return planes.reshape(-1, *BOARD.shape).astype(np.float32)

    def text(self, episode: int, seat: int) -> TextTurn:
        grid = self._grid(episode)
        board = Board(_diagram(grid), grid, "12345678", COLUMNS)
        situation = (
            f"You are {self.game.seat_name(seat)} ({MARKS[seat]}).\n"
            f"Moves so far: {' '.join(map(_name, self._moves(episode))) or 'none'}\n"
            f"{board.text}"
        )
        legal = self.legal(np.array([episode]), np.array([seat]))[0] & self.to_move[episode].any()
        moves = {action: _name(action) for action in legal.nonzero()[0].tolist()}
        return TextTurn(situation, moves, board=board)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return _name(action)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        grid = self._grid(episode)
        placed = [action for action in self._moves(episode) if action != PASS]
        return {"text": _diagram(grid), "grid": grid, "last": placed[-1] if placed else None}

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        return {"discs": self._counts(episodes)}

    def _counts(self, episodes: Ints) -> Floats:
        return np.bitwise_count(self.discs[episodes]).astype(np.float64)

    def _moves(self, episode: int) -> list[int]:
        moves: list[int] = self.history[episode, : self.plies[episode]].tolist()
        return moves

    def _grid(self, episode: int) -> list[str]:
        planes = self.observe(OPENSPIEL_VIEW, np.array([episode]), np.array([0]))[0]
        return ["".join(row) for row in np.array([".", *MARKS])[planes.argmax(axis=0)]]


def _name(action: int) -> str:
    return "pass" if action == PASS else f"{COLUMNS[action % 8]}{action // 8 + 1}"


def _diagram(grid: list[str]) -> str:
    rows = [f"{row + 1} {' '.join(discs)}" for row, discs in enumerate(grid)]
    counts = ", ".join(f"{mark} has {''.join(grid).count(mark)}" for mark in MARKS)
    return "\n".join([f"  {' '.join(COLUMNS)}", *rows, f"Discs: {counts}."])


def _greedy(game: Othello, options: Options) -> HousePolicy:
    from arena.games.search.othello import disc_counts

    return maximising(lambda tensors: disc_counts(_bitboards(tensors)))


def _search(game: Othello, options: OthelloSearchOptions) -> HousePolicy:
    return maximising(lambda tensors: _values(tensors, options.depth, 2 * options.depth))


GAME = Othello
