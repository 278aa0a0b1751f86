"""Connect Four. Action ids and both tensor views agree with PettingZoo's and OpenSpiel's."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from arena.games.arrays import Bools, Floats, Ints
from arena.games.decisions import Board
from arena.games.house import HouseAgent, HousePolicy, maximising
from arena.games.in_a_row.game import BITBOARD_VIEW, InARow
from arena.games.optional import Judge
from arena.games.options import Options

JUDGE_DEPTH, JUDGE_SOLVES_FROM = 10, 14


def _move_values(
    boards: Ints, depth: int = JUDGE_DEPTH, solved_from: int = JUDGE_SOLVES_FROM
) -> Floats:
    from arena.games.search.connect_four import move_values

    return move_values(boards, depth, solved_from).astype(np.float64)


class AlphaBetaOptions(Options):
    depth: int = Field(8, ge=1, le=14, description="Plies to look ahead; 14 more at the end.")


def _alpha_beta(game: InARow, options: AlphaBetaOptions) -> HousePolicy:
    def values(boards: Ints) -> Floats:
        # Of moves that come to the same, a lost game's too, it takes the best at a glance.
        deep = _move_values(boards, options.depth, 28 - options.depth)
        return deep + _move_values(boards, 2, 42) / 2**12

    return maximising(values)


class ConnectFour(InARow):
    id = "connect_four"
    version = 1
    title = "Connect Four"
    move_notation = ""
    board_style = "marks"
    rules = (
        "Two players, X and O, take turns dropping a disc into one of the 7 columns of an "
        "upright board with 6 rows. X moves first. A disc falls to the lowest empty cell of its "
        "column, and a full column cannot be played. The first player with four discs in a line, "
        "across, up or diagonally, wins. A full board with no such line is a draw. "
        "A move is the number of a column, from 0 on the left to 6 on the right."
    )
    drawing = "connect_four"
    opening_length = 4
    judge = Judge(
        f"a solver, or with under {JUDGE_SOLVES_FROM} discs a search {JUDGE_DEPTH} plies deep",
        BITBOARD_VIEW,
        _move_values,
        positions=1000,
        tolerance=1,
    )

    rows, columns, length, gravity = 6, 7, 4, True
    preferences = (1, 2, 4, 8, 4, 2, 1)
    openspiel_layout = "Planes for X, O and empty; then row (bottom first) and column."
    openspiel_order = ("first", "second", "empty")

    def openspiel_planes(self, first: Bools, second: Bools, empty: Bools) -> Bools:
        return np.stack([first[:, ::-1], second[:, ::-1], empty[:, ::-1]], axis=1)

    def diagram(self, grid: list[str]) -> str:
        numbers = "".join(map(str, range(self.columns)))
        return "\n".join(" ".join(row) for row in [numbers, *grid])

    def board(self, grid: list[str]) -> Board:
        return Board(self.diagram(grid), grid, columns="".join(map(str, range(self.columns))))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        words = "Alpha-beta search on threats, which plays the second half of the game perfectly."
        search = HouseAgent(words, _alpha_beta, BITBOARD_VIEW, AlphaBetaOptions)
        return {**super().house_agents(), "search": search}


GAME = ConnectFour
