"""Tic-tac-toe. Action ids and both tensor views agree with PettingZoo's and OpenSpiel's."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from arena.games.arrays import Bools, Ints, Keys
from arena.games.house import HouseAgent, maximising
from arena.games.in_a_row.game import BITBOARD_VIEW, InARow, InARowBatch
from arena.games.optional import Judge
from arena.games.options import Options

LINES = np.array(
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]]
)
PLACE_VALUES = 3 ** np.arange(9)
ILLEGAL = -2


class TicTacToe(InARow):
    id = "tic_tac_toe"
    version = 1
    title = "Tic-tac-toe"
    move_notation = ""
    board_style = "marks"
    rules = (
        "Two players, X and O, take turns marking an empty cell of a 3 by 3 grid. X moves first. "
        "The first player with three marks in a line, across, down or diagonally, wins. A full "
        "grid with no such line is a draw. A move is the number of a cell: 0, 1, 2 in the top "
        "row, 3, 4, 5 in the middle row and 6, 7, 8 in the bottom row, from left to right."
    )
    drawing = "tic_tac_toe"
    opening_length = 2

    rows, columns, length, gravity = 3, 3, 3, False
    preferences = (2, 1, 2, 1, 4, 1, 2, 1, 2)
    openspiel_layout = "Planes for empty, O and X; then row (top first) and column."
    openspiel_order = ("empty", "second", "first")

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters)
        self.judge = Judge("minimax", BITBOARD_VIEW, self.best_moves, positions=100_000)

    def openspiel_planes(self, first: Bools, second: Bools, empty: Bools) -> Bools:
        return np.stack([empty, second, first], axis=1)

    def diagram(self, grid: list[str]) -> str:
        return "\n".join(" ".join(row) for row in grid)

    def start(self, deals: Keys) -> "TicTacToeBatch":
        return TicTacToeBatch(self, len(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        perfect = HouseAgent(
            "Never loses: any move that minimax allows.",
            lambda game, options: maximising(game.best_moves),
            BITBOARD_VIEW,
        )
        return {**super().house_agents(), "perfect": perfect}

    def best_moves(self, boards: Ints) -> Bools:
        own, other = (boards.T[..., None] & self.slots) != 0
        values = self._move_values[(own + 2 * other) @ PLACE_VALUES]
        best: Bools = values == values.max(axis=1, keepdims=True)
        return best

    @cached_property
    def _move_values(self) -> Ints:
        """Minimax for the mover. A position is a base-3 number: 0 empty, 1 own, 2 other."""
        cells = np.arange(3**9)[:, None] // PLACE_VALUES % 3
        lost = (cells[:, LINES] == 2).all(axis=2).any(axis=1)
        full = (cells != 0).all(axis=1)
        swapped = (-cells % 3) @ PLACE_VALUES
        successors = np.where(cells == 0, swapped[:, None] + 2 * PLACE_VALUES, 0)
        position_values = np.zeros(3**9, dtype=np.int64)
        for _ in range(10):
            move_values = np.where(cells == 0, -position_values[successors], ILLEGAL)
            position_values = np.where(lost, -1, np.where(full, 0, move_values.max(axis=1)))
        return move_values


class TicTacToeBatch(InARowBatch):
    game: TicTacToe

    def opening_moves(self, episodes: Ints, seats: Ints) -> Bools:
        """Only moves that keep the draw: otherwise the opening would decide the episode."""
        return self.game.best_moves(self.observe(BITBOARD_VIEW, episodes, seats))


GAME = TicTacToe
