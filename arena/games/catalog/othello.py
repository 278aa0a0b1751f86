"""Othello, with OpenSpiel's rules, action ids and tensor."""

from collections.abc import Collection, Mapping

import numpy as np
from pydantic import Field

from arena.games.adapters.openspiel.game import OpenSpielBatch, OpenSpielGame
from arena.games.arrays import Array, Floats, Ints, Json, Keys
from arena.games.decisions import Board, TextTurn
from arena.games.house import RANDOM, HouseAgent, HousePolicy, maximising
from arena.games.optional import Judge
from arena.games.options import Options
from arena.games.spaces import OPENSPIEL_VIEW

MARKS = "XO"
COLUMNS = "abcdefgh"
PASS = 64
JUDGE_DEPTH, JUDGE_SOLVES_FROM, JUDGE_MARGIN = 6, 12, 4


def _bitboards(tensors: Array) -> Keys:
    """The mover's discs and the opponent's."""
    planes = tensors.reshape(-1, 3, 64)[:, 1:].astype(np.bool_)
    return np.packbits(planes, axis=2, bitorder="little").view("<u8")[..., 0].astype(np.uint64)


def _values(tensors: Array, depth: int, solved_from: int, margin: int = 0) -> Floats:
    from arena.games.search.othello import move_values

    return move_values(_bitboards(tensors), depth, solved_from, margin).astype(np.float32)


class Othello(OpenSpielGame):
    id = "othello"
    version = 1
    title = "Othello"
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
    binary_tensors = True
    planes = ("empty", "mine", "theirs")
    judge = Judge(
        f"a search {JUDGE_DEPTH} plies deep, exact with {JUDGE_SOLVES_FROM} empty squares or fewer",
        OPENSPIEL_VIEW,
        lambda tensors: _values(tensors, JUDGE_DEPTH, JUDGE_SOLVES_FROM, JUDGE_MARGIN),
        positions=1000,
        tolerance=JUDGE_MARGIN,
    )

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters, {"name": "othello"})

    def start(self, deals: Keys) -> "OthelloBatch":
        return OthelloBatch(self, self.new_states(deals))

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


class OthelloBatch(OpenSpielBatch):
    def text(self, episode: int, seat: int) -> TextTurn:
        state = self.states[episode]
        grid = self._grid(episode)
        board = Board(_diagram(grid), grid, "12345678", COLUMNS)
        situation = (
            f"You are {self.game.seat_name(seat)} ({MARKS[seat]}).\n"
            f"Moves so far: {' '.join(map(_name, state.history())) or 'none'}\n"
            f"{board.text}"
        )
        moves = {action: _name(action) for action in state.legal_actions()}
        return TextTurn(situation, moves, board=board)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        grid, history = self._grid(episode), self.states[episode].history()
        placed = [action for action in history if action != PASS]
        return {"text": _diagram(grid), "grid": grid, "last": placed[-1] if placed else None}

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        return {
            "discs": self.observe(OPENSPIEL_VIEW, episodes, 0 * episodes)[:, 1:].sum(axis=(2, 3))
        }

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
