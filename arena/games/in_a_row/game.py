"""What Connect Four and tic-tac-toe share: the batch, its views and two house agents."""

from abc import abstractmethod
from collections.abc import Collection, Mapping

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import ArrayBatch, Game, Kind, Speech
from arena.games.decisions import Answers, Board, Decisions, TextTurn
from arena.games.house import RANDOM, HouseAgent, HousePolicy
from arena.games.in_a_row import kernel
from arena.games.options import Options
from arena.games.spaces import (
    INFORMATION_STATE_VIEW,
    OPENSPIEL_VIEW,
    PETTINGZOO_VIEW,
    TEXT_VIEW,
    Discrete,
    Role,
    View,
)

MARKS = "XO"
BITBOARD_VIEW = "bitboards"


class InARow(Game):
    kind = Kind.COMPETITIVE
    zero_sum = True
    min_return, max_return = -1.0, 1.0
    string_views = (INFORMATION_STATE_VIEW, TEXT_VIEW)

    rows: int
    columns: int
    length: int
    gravity: bool
    preferences: tuple[int, ...]
    """The heuristic's weight for each action, among moves that are tactically alike."""
    openspiel_layout: str
    openspiel_order: tuple[str, ...]

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters)
        row, column = np.indices((self.rows, self.columns))
        self.cells: Ints = 1 << (column * (self.rows + 1) + self.rows - 1 - row)
        self.slots: Ints = self.cells.sum(axis=0) if self.gravity else self.cells.ravel()
        views = {
            PETTINGZOO_VIEW: View(
                (self.rows, self.columns, 2),
                "Row (top first), column, then the seat's own stones and the opponent's.",
                channel_axis=-1,
                planes=("mine", "theirs"),
            ),
            OPENSPIEL_VIEW: View(
                (3, self.rows, self.columns),
                self.openspiel_layout,
                channel_axis=0,
                planes=self.openspiel_order,
                top_first=not self.gravity,
            ),
        }
        self.roles = (Role("player", Discrete(len(self.slots)), views),) * 2

    @abstractmethod
    def openspiel_planes(self, first: Bools, second: Bools, empty: Bools) -> Bools:
        """Arrange grids (episode, row from the top, column) as OpenSpiel's tensor."""

    @abstractmethod
    def diagram(self, grid: list[str]) -> str:
        """The board as text, with what a reader needs to name a move."""

    def board(self, grid: list[str]) -> Board:
        return Board(self.diagram(grid), grid)

    def start(self, deals: Keys) -> "InARowBatch":
        return InARowBatch(self, len(deals))

    def seat_name(self, seat: int) -> str:
        return MARKS[seat]

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "heuristic": HouseAgent(
                "Wins if it can, blocks if it must, and otherwise leans to the centre.",
                _heuristic,
                BITBOARD_VIEW,
            ),
            "mcts": HouseAgent(
                "Monte Carlo tree search with random playouts.",
                _tree_search,
                BITBOARD_VIEW,
                SearchOptions,
                gives_moves=True,
            ),
        }


class InARowBatch(ArrayBatch):
    def __init__(self, game: InARow, size: int) -> None:
        self.game = game
        self.stones = np.zeros((size, 2), dtype=np.int64)
        self.history = np.zeros((size, game.cells.size), dtype=np.int8)
        self.plies = np.zeros(size, dtype=np.int64)
        self.to_move = np.tile([True, False], (size, 1))
        self.winner = np.full(size, -1, dtype=np.int8)

    def movers(self, episodes: Ints) -> Bools:
        return self.to_move.take(episodes, axis=0)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return kernel.legal_moves(self.stones, episodes, self.game.slots)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        game = self.game
        position = (self.stones, self.history, self.plies, self.to_move, self.winner)
        kernel.place(*position, episodes, actions, game.slots, game.rows, game.length)

    def returns(self, episodes: Ints) -> Floats:
        by_winner = np.array([[1.0, -1.0], [-1.0, 1.0], [0.0, 0.0]])
        return by_winner[self.winner[episodes]]

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        cells = self.game.cells
        if view == PETTINGZOO_VIEW:
            planes = kernel.own_and_other_planes(self.stones, episodes, seats, cells.ravel())
            return planes.reshape(-1, *cells.shape, 2)
        if view == BITBOARD_VIEW:
            return np.stack([self.stones[episodes, seats], self.stones[episodes, 1 - seats]], 1)
        if view == INFORMATION_STATE_VIEW:
            return objects([self._moves_so_far(episode) for episode in episodes.tolist()])
        first, second = (self.stones[episodes].T[..., None, None] & cells) != 0
        return self.game.openspiel_planes(first, second, ~(first | second)).astype(np.float32)

    def text(self, episode: int, seat: int) -> TextTurn:
        board = self.game.board(self._grid(episode))
        situation = (
            f"You are {MARKS[seat]}.\n"
            f"Moves so far: {self._moves_so_far(episode) or 'none'}.\n"
            f"{board.text}"
        )
        legal = self.legal(np.array([episode]), np.array([seat]))[0]
        moves = {action: str(action) for action in legal.nonzero()[0].tolist()}
        return TextTurn(situation, moves, board=board)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        grid = self._grid(episode)
        return {
            "text": self.game.diagram(grid),
            "grid": grid,
            "last": self._last_cell(episode),
            "line": self._winning_cells(episode),
        }

    def _moves_so_far(self, episode: int) -> str:
        return ", ".join(map(str, self.history[episode, : self.plies[episode]].tolist()))

    def _grid(self, episode: int) -> list[str]:
        first, second = (self.stones[episode, :, None, None] & self.game.cells) != 0
        return ["".join(row) for row in np.where(first, MARKS[0], np.where(second, MARKS[1], "."))]

    def _last_cell(self, episode: int) -> list[int] | None:
        if not self.plies[episode]:
            return None
        slot = self.game.slots[self.history[episode, self.plies[episode] - 1]]
        highest = 1 << (int(slot & self.stones[episode].sum()).bit_length() - 1)
        return [int(index) for index in np.argwhere(self.game.cells == highest)[0]]

    def _winning_cells(self, episode: int) -> list[list[int]]:
        if self.winner[episode] < 0:
            return []
        game, stones = self.game, int(self.stones[episode, self.winner[episode]])
        lit = 0
        for stride in (1, game.rows, game.rows + 1, game.rows + 2):
            shape = sum(1 << step * stride for step in range(game.length))
            for start in range(stones.bit_length()):
                if (stones >> start) & shape == shape:
                    lit |= shape << start
        cells: list[list[int]] = np.argwhere(game.cells & lit).tolist()
        return cells


class SearchOptions(Options):
    simulations: int = Field(100, ge=1, le=100_000, description="Playouts per move.")


def _heuristic(game: InARow, options: Options) -> HousePolicy:
    preferences = np.array(game.preferences, dtype=np.float32)

    def weigh(decisions: Decisions) -> Floats:
        ranks = kernel.rank_tactics(decisions.observations, game.slots, game.rows, game.length)
        return np.where(ranks == ranks.max(axis=1, keepdims=True), preferences, 0)

    return weigh


def _tree_search(game: InARow, options: SearchOptions) -> HousePolicy:
    def choose(decisions: Decisions) -> Answers:
        boards, keys = decisions.observations, decisions.keys
        geometry = (game.slots, game.rows, game.length)
        actions = kernel.tree_search(boards, keys, options.simulations, *geometry)
        return Answers(decisions.tickets, actions)

    return choose
