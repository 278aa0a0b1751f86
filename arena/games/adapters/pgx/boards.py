"""Pgx's games on a grid, with named moves, a board in text and a drawing."""

from collections.abc import Collection
from typing import Any

import numpy as np

from arena.games.adapters.jax.batch import Snapshot
from arena.games.adapters.pgx.game import PgxGame
from arena.games.arrays import Json

LETTERS = "abcdefghijklmnopqrstuvwxyz"
EMPTY = "."
SHOGI_PIECES = (*"PLNSBRGK", "+P", "+L", "+N", "+S", "+B", "+R")


class Board(PgxGame):
    """Rows are numbered from the top, and columns lettered from the left."""

    drawing = "grid_board"
    has_chance = False
    has_words = True
    opening_length = 2
    style = "stones"
    last_action = "pass"
    """The name of the one that follows the cells."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.roles[0].views[self.view_name].shape

    def cells(self, now: Snapshot) -> list[list[str]]:
        """The first two planes hold the mover's stones and the other's."""
        planes, mover = now.seen.reshape(self.shape), self.mover(now.state)
        marks = np.select([planes[..., mover], planes[..., 1 - mover]], ["X", "O"], EMPTY)
        return [*marks.tolist()]

    def labels(self) -> tuple[list[str], list[str]]:
        """Of the rows and of the columns."""
        rows, columns = self.shape[:2]
        return [str(row + 1) for row in range(rows)], list(LETTERS[:columns])

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        if self.action_names:
            return self.action_names[action]
        rows, columns = self.labels()
        row, column = divmod(action, len(columns))
        return columns[column] + rows[row] if row < len(rows) else self.last_action

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        cells, (rows, columns) = self.cells(now), self.labels()
        table = [[*row] for row in cells]
        if columns:
            table = [["", *columns], *([n, *row] for n, row in zip(rows, cells, strict=True))]
        width = max(len(cell) for row in table for cell in row)
        text = "\n".join(" ".join(cell.rjust(width) for cell in row) for row in table)
        return {"text": text, "style": self.style, "cells": cells, "rows": rows, "columns": columns}

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        return str(self.frame(now, turn, [seat])["text"])


class TicTacToe(Board):
    style = "marks"
    opening_length = 0
    summary = "Player 1 is X, and Player 2 is O. Three in a line win."


class ConnectFour(Board):
    style = "discs"
    opening_length = 4
    action_names = tuple("abcdefg")
    summary = "Player 1 is X, and Player 2 is O. Discs fall down a column, and four in a line win."


class Othello(Board):
    opening_length = 4
    summary = (
        "Player 1 is X, and Player 2 is O. A disc must enclose a line of the other's, which it "
        "turns over. The one with more discs at the end wins."
    )


class Go(Board):
    style = "go"
    summary = (
        "Player 1 is X (black), and Player 2 is O (white), who gets the komi. Two passes end the "
        "game, and areas are counted by Tromp and Taylor's rules."
    )


class Hex(Board):
    style = "hex"
    last_action = "swap"
    summary = (
        "Player 1 is X, and joins the top row to the bottom. Player 2 is O, and joins the left "
        "column to the right. Each row lies half a cell to the right of the one above. The second "
        "move may be a swap, which takes over the first stone, mirrored."
    )


class Chess(Board):
    """Pgx keeps the board file by file, and turns it to the mover's side."""

    style = "chess"
    opening_length = 4
    summary = "Player 1 is White, in capitals. Moves are written as in UCI, such as e2e4 or a7a8q."

    def _position(self, own: Any) -> tuple[Any, int]:
        """The pieces, the mover's positive, and whether that is Black."""
        return own._x.board, int(own._x.color)

    def _destinations(self) -> Any:
        """By square and plane."""
        from pgx._src.games.chess import FROM_PLANE

        return FROM_PLANE

    def labels(self) -> tuple[list[str], list[str]]:
        rows, columns = super().labels()
        return rows[::-1], columns

    def cells(self, now: Snapshot) -> list[list[str]]:
        pieces, black = self._position(now.state.own)
        ranks = pieces.reshape(self.shape[:2]).T
        rows = -ranks if black else ranks[::-1]
        return [[".PNBRQKkqrbnp"[piece] for piece in row] for row in rows.tolist()]

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        (pieces, black), size = self._position(now.state.own), self.shape[0]
        destinations = np.asarray(self._destinations())
        source, plane = divmod(action, destinations.shape[1])
        squares = [divmod(square, size) for square in (source, int(destinations[source, plane]))]
        name = "".join(f"{LETTERS[x]}{size - y if black else y + 1}" for x, y in squares)
        promotes = pieces[source] == 1 and squares[1][1] == size - 1
        return name + ("rbn"[plane // 3] if plane < 9 else "q" if promotes else "")


class GardnerChess(Chess):
    opening_length = 2

    def _position(self, own: Any) -> tuple[Any, int]:
        return own._board, int(own._turn)

    def _destinations(self) -> Any:
        from pgx.gardner_chess import TO_MAP

        return TO_MAP


class Shogi(Board):
    """Pgx keeps the board file by file from the right, and turns it to the mover's side."""

    style = "shogi"
    summary = (
        "Player 1 is Black, in capitals, and moves up. Moves are written as in USI: 7g7f, 8h2b+ to "
        "promote, and P*5e to drop."
    )

    def labels(self) -> tuple[list[str], list[str]]:
        return list(LETTERS[:9]), list("987654321")

    def cells(self, now: Snapshot) -> list[list[str]]:
        game = now.state.own._x
        mine, theirs = SHOGI_PIECES, tuple(piece.lower() for piece in SHOGI_PIECES)
        names = [*theirs, *mine, EMPTY] if game.color else [*mine, *theirs, EMPTY]
        pieces = game.board[::-1] if game.color else game.board
        return [[names[piece] for piece in row] for row in np.rot90(pieces.reshape(9, 9), 3)]

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        game, frame = now.state.own._x, super().frame(now, turn, informed)
        hands = [
            " ".join(f"{piece}×{n}" for piece, n in zip(SHOGI_PIECES, hand, strict=False) if n)
            for hand in (game.hand[::-1] if game.color else game.hand)
        ]
        note = " ".join(f"{self.seat_name(s)} holds {h or 'nothing'}." for s, h in enumerate(hands))
        return frame | {"text": f"{frame['text']}\n{note}", "note": note}

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        from pgx._src.games.shogi import LEGAL_FROM_IDX

        game, (direction, to) = now.state.own._x, divmod(action, 81)

        def name(square: int) -> str:
            file, rank = divmod(80 - square if game.color else square, 9)
            return f"{file + 1}{LETTERS[rank]}"

        if direction >= 20:
            return f"{SHOGI_PIECES[direction - 20]}*{name(to)}"
        behind = np.asarray(LEGAL_FROM_IDX)[direction % 10, to].tolist()
        source = next(square for square in behind if game.board[square] >= 0)
        return name(source) + name(to) + "+" * (direction >= 10)


class Solo(Board):
    has_chance = True
    opening_length = 0

    def labels(self) -> tuple[list[str], list[str]]:
        return [], []


class Play2048(Solo):
    style = "tiles"
    good_return = 20_000
    action_names = ("left", "up", "right", "down")
    summary = "Slide the tiles. Two equal ones merge and earn their sum, and a new tile appears."

    def cells(self, now: Snapshot) -> list[list[str]]:
        powers = now.state.own._board.reshape(4, 4).tolist()
        return [[str(2**power) if power else EMPTY for power in row] for row in powers]


class MinAtar(Solo):
    style = "pixels"
    good_return = 50
    summary = "Each cell shows the highest channel of the observation that is set there."

    def cells(self, now: Snapshot) -> list[list[str]]:
        planes = now.seen.reshape(self.shape)
        highest = (planes * np.arange(1, planes.shape[-1] + 1)).max(axis=-1).tolist()
        return [[str(each - 1) if each else EMPTY for each in row] for row in highest]

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        full = np.asarray(self.env.minimal_action_set)[action] if self._minimal else action
        return ("wait", "left", "up", "right", "down", "fire")[int(full)]

    @property
    def _minimal(self) -> bool:
        return bool(self.env.use_minimal_action_set)


ARCADE = ("asterix", "breakout", "freeway", "seaquest", "space_invaders")
BOARDS: dict[str, type[PgxGame]] = {
    "2048": Play2048,
    "chess": Chess,
    "connect_four": ConnectFour,
    "gardner_chess": GardnerChess,
    "go_9x9": Go,
    "go_19x19": Go,
    "hex": Hex,
    "othello": Othello,
    "shogi": Shogi,
    "tic_tac_toe": TicTacToe,
    **{f"minatar-{name}": MinAtar for name in ARCADE},
}
